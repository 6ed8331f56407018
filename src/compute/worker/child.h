/* A worker as the operating system sees it: starting it, what it prints, its priority and its end. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

enum { CHILD_TAIL_BYTES = 1500 };

struct child {
    pid_t pid;  /* also of its process group; 0 once it is gone */
    int socket; /* neither of these two blocks */
    int output;
    char tail[CHILD_TAIL_BYTES + 1]; /* the last of what it printed */
    size_t tail_bytes;
};

/* Sets errno on failure. Either way, child_free must follow. */
bool child_start(struct child *child, int shared_fd, bool is_for_user);
/* Reads some of what it has printed. False once nothing more can come. */
bool child_read_output(struct child *child);
void child_yield(const struct child *child);
/* For a child that has closed its socket, or misbehaved as `cause` says: ends it, and tells how it died. */
void child_reap(struct child *child, const char *cause, struct error *error);
/* Kills it if it lives. */
void child_free(struct child *child);

/* A state folder's lease: which machine uses the folder, and which commands it has served. Unlike a flock, it
 * holds between machines on any shared file system. docs/state-folder.md gives the rules. */
#pragma once

#include "os/host.h"

#include <time.h>

// clang-format off
#define LEASE_TERMS_FIELDS(X) \
    X(1, ONE, host, host) \
    X(2, INT, pid)     /* 0 once its node has given the folder up */ \
    X(3, IDS, labels)  /* of struct folder_request, the latest first */ \
    X(4, BOOL, is_for_jobs) /* a `gridnode JOB` made the folder */
CODEC_STRUCT(lease_terms, LEASE_TERMS_FIELDS);
// clang-format on

/* A folder's lease at one moment. */
struct lease_view {
    int64_t number;                  /* 0 if it has none */
    const struct lease_terms *terms; /* NULL if it has none, or they cannot be read */
    struct timespec renewed;         /* by the file server's clock, which need not agree with ours */
    int64_t seen_at;
};

struct lease;

/* The terms live in the pool. */
struct lease_view lease_look(const char *folder, struct pool *pool);
/* Blocks until the holder shows a sign of life, or has given none for a few seconds since the view. */
bool lease_has_lapsed(const char *folder, const struct lease_view *view);

/* Replaces the lease in the view, and renews the new one on a thread. Of several takers, one succeeds, and
 * the others get NULL with errno EWOULDBLOCK. */
struct lease *lease_take(const char *folder, const struct lease_view *view, const struct lease_terms *terms);
/* Whether another node has taken over, as it may while this one is suspended. Accepts NULL. */
bool lease_is_lost(const struct lease *lease);
/* Accepts NULL. */
void lease_give_up(struct lease *lease);

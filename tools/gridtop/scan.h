/* Asks the grid for its status and for a picture, on two threads, so that the screen never waits for it. */
#pragma once

#include "client/contact.h"
#include "model.h"
#include "output/picture.h"

struct scan;

/* A picture of a job's newest checkpoint. */
struct still {
    uint64_t job_key;
    int64_t step;
    char field[64];
    struct picture picture; /* without its job */
};

/* What the screen shows. It starts zeroed, and belongs to the screen's thread. */
struct sight {
    struct pool pool;
    const struct model *model;
    struct address member; /* that was asked */
    int64_t taken_us;
    struct still still; /* has no values until there is one */
};

/* Fails, with nothing started, unless the grid answers once. */
struct scan *scan_start(const char *grid, const char *key_file, int interrupt_fd, struct error *error);
void scan_stop(struct scan *scan);

/* Readable while scan_take has something new. */
int scan_fd(const struct scan *scan);
void scan_take(struct scan *scan, struct sight *sight);
/* A job id of 0 asks for no picture. Fields are counted round and round. */
void scan_want_picture(struct scan *scan, uint64_t job_key, size_t field);
void sight_free(struct sight *sight);

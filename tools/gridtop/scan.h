/* Asks the grid for its status and for a picture, on two threads, so that the screen never waits for it. */
#pragma once

#include "model.h"
#include "still.h"

struct scan;

/* What the screen shows. It starts zeroed, and belongs to the screen's thread. */
struct sight {
    struct pool pool;
    const struct model *model;
    struct address member; /* that was asked */
    int64_t taken_us;
    char trouble[512];  /* why the latest request failed; empty if it did not */
    struct still still; /* has no values until there is one */
};

/* Fails, with nothing started, unless the grid answers once. */
struct scan *scan_start(const char *grid, const char *key_file, int interrupt_fd, struct error *error);
/* Fetches no pictures, and does not wait for an answer: a sight has no model until the first. */
struct scan *scan_start_status(const char *grid, const char *key_file, struct error *error);
void scan_stop(struct scan *scan);

/* Readable while scan_take has something new. */
int scan_fd(const struct scan *scan);
void scan_take(struct scan *scan, struct sight *sight);
/* A job key of 0 asks for no picture. Fields are counted round and round. */
void scan_want_picture(struct scan *scan, uint64_t job_key, size_t field);
void sight_free(struct sight *sight);

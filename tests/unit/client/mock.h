/* A pretend grid of three member processes on loopback. It computes nothing: each cell's value is a hash of
 * its place and step, so that a test can tell where every byte belongs. */
#pragma once

#include "client/session.h"
#include "net/address.h"

#include <sys/types.h>

enum { MOCK_MEMBERS = 3, MOCK_JOB_ID = 7, MOCK_SPEC_BYTES = 1 << 16 };

/* Shared by the test and the members. Steps of 0 switch a fault off. */
struct mock {
    pid_t pids[MOCK_MEMBERS];
    struct address addresses[MOCK_MEMBERS];
    struct key key;
    int interrupt_fd;
    char folder[64]; /* the test's current folder */

    _Atomic int root;
    _Atomic int laters;      /* so many requests get `later` first */
    _Atomic int64_t stride;  /* steps for each poll */
    _Atomic int64_t hold_at; /* the job gets no further, and `interrupt_fd` is raised */
    _Atomic int64_t ends_at; /* as if by `until` */
    _Atomic int64_t fail_at;
    _Atomic int64_t checkpoint_lag; /* in steps */
    _Atomic int64_t root_dies_at;
    _Atomic int64_t dropped_before;        /* views and rows that are gone */
    _Atomic int dies_at_get[MOCK_MEMBERS]; /* counts down */
    _Atomic bool damages[MOCK_MEMBERS];    /* its chunks are a byte short */
    _Atomic bool refuses_put;              /* once */
    _Atomic bool is_spoiled;               /* the job has left its dataset */
    _Atomic bool is_spoiled_by_get;        /* the next request for a chunk comes just too late */
    _Atomic size_t extra_nodes;            /* in the status */
    _Atomic bool is_varied; /* those are in several zones and states, and one has markup in its name */
    _Atomic int64_t expected_steps; /* of a job with `until` */

    _Atomic int64_t state, step, fetched_to, input_blocks, wrong_inputs, gets;
    _Atomic bool fetched;
    _Atomic size_t spec_bytes;
    uint8_t spec[MOCK_SPEC_BYTES];
};

/* Also moves to a fresh folder with the key in it. Call it before the test makes any net of its own. */
struct mock *mock_start(void);
void mock_stop(struct mock *mock);

/* Fits every type. */
double mock_value(size_t field, int64_t component, const int64_t cell[3], int64_t step);
double mock_column(size_t column, int64_t step);

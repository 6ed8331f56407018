/* The tasks of a flow that are yet to start, the most urgent first. Planning holds up the root's event loop,
 * so only the head of this list is planned in full; this rough look at the whole flow chooses that head. */
#pragma once

#include "root/flow/estimates.h"

struct pending {
    int64_t task;
    int64_t run_us;  /* at speed 1 */
    double chain_us; /* of the longest chain of tasks that begins with this one */
};

struct horizon {
    struct pending *at; /* by falling chain, so each comes after the makers of its inputs */
    size_t count;
};

/* Leaves out the tasks that a failure keeps from starting. The result lives in the pool. */
struct horizon horizon_survey(const struct estimates *estimates, struct pool *pool);

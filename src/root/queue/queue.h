/* The live queue: it keeps the accounts and the time limits, has the scheduler plan, and allocates the nodes.
 */
#pragma once

#include "root/state/grid.h"

struct lease_end {
    int64_t id, at;
};

/* Starts zeroed but for the grid. */
struct queue {
    struct grid *grid;
    uint64_t participants; /* a hash of the jobs and nodes in the last plan */
    int64_t kept_at, publish_at, rebalance_at;
    bool has_planned, has_charges;

    /* From the last plan, to tell users what their jobs wait for. */
    int64_t cores;    /* of the whole grid */
    int64_t rival_id; /* of a job that holds cores, an elastic one if there is any; else 0 */
    VEC(struct lease_end) lease_ends;
};

void queue_free(struct queue *queue);
/* After every report and command, and twice a second. */
void queue_advance(struct queue *queue);

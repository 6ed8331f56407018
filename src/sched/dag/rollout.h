/* One pass of Spear's search through a flow: which tasks are ready, and which moves are open. A move puts one
 * ready task on one site. */
#pragma once

#include "sched/dag/partial_plan.h"

/* Moves are drawn from the ready tasks of highest rank, on the sites where each would end first. */
enum { ROLLOUT_TASKS = 6, ROLLOUT_SITES = 3, ROLLOUT_MOVES = ROLLOUT_TASKS * ROLLOUT_SITES };

/* By the task's rank, and then by the end. So the first is the one that HEFT would make. */
struct moves {
    size_t count;
    struct placement placements[ROLLOUT_MOVES];
    /* From HEFT: one for another task, and one for a site that is not the task's best. */
    int departures[ROLLOUT_MOVES];
};

struct rollout {
    struct partial_plan *partial;
    struct frontier ready;
    size_t *waiting; /* parents that are not placed */
    size_t placed;
};

void rollout_init(struct rollout *rollout, struct partial_plan *partial, struct pool *pool);
void rollout_restart(struct rollout *rollout);
/* Returns false at the end: all tasks are placed, or one has no place and the plan is spoilt. */
bool rollout_moves(struct rollout *rollout, struct moves *moves);
void rollout_apply(struct rollout *rollout, struct placement placement);

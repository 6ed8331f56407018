/* Starts a flow's ready tasks on nodes, in the order of its plan and, where that pays, in the planned zone.
 */
#pragma once

#include "root/flow/schedule.h"

typedef VEC(int64_t) task_heap;

struct dispatcher {
    struct task_table *table;
    attempt_list *attempts;
    const struct clusters *clusters;
    struct estimates estimates;
    struct schedule schedule;
    task_heap commands, simulations; /* by planned start; tasks that are no longer ready are dropped late */
    int64_t too_wide;                /* a ready task that no node can take; else -1 */
    int64_t misfit;                  /* the first such command, even if it is not ready */
    bool must_refill;
};

void dispatcher_init(struct dispatcher *dispatcher, struct task_table *table, attempt_list *attempts,
                     struct clusters *clusters);
void dispatcher_free(struct dispatcher *dispatcher);
void dispatcher_advance(struct dispatcher *dispatcher);
/* The next ready command, if the plan keeps it for a pilot that has not joined; else -1. */
int64_t dispatcher_kept_task(const struct dispatcher *dispatcher);

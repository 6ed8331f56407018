/* A plan in the making, and the one cost model: what a task would cost on a site, given those placed so far.
 * The planners differ only in which task they place next, and where. */
#pragma once

#include "sched/dag/task_graph.h"
#include "sched/profile.h"

/* When one task would run on one site. */
struct placement {
    size_t task, site;
    int64_t ready_us;         /* its files have arrived, and the queue wait has passed */
    int64_t start_us, end_us; /* NEVER if the site cannot take it */
};

struct partial_plan {
    const struct task_graph *graph;
    struct pool pool;
    struct profile *cores, *links; /* for each site */
    struct dag_slot *slots;
    VEC(struct dag_transfer) transfers;
    VEC(size_t) earlier_transfers; /* for each transfer, the one of the same file before it */
    size_t *last_transfers;        /* for each file */
    int64_t makespan_us;           /* NEVER once a task has found no place */
    size_t stuck;                  /* that task */
    int64_t effort;                /* spent since partial_init */

    /* The shortest complete plan that partial_keep has seen. */
    struct dag_plan best;
    struct pool best_pool;
};

void partial_init(struct partial_plan *partial, const struct task_graph *graph);
void partial_free(struct partial_plan *partial);
/* Takes every task off. */
void partial_clear(struct partial_plan *partial);

/* Adds to the effort what a search through all of the profile would take. */
void partial_charge_search(struct partial_plan *partial, const struct profile *profile);

/* All of the task's parents must be placed. */
struct placement partial_evaluate(struct partial_plan *partial, size_t task, size_t site,
                                  int64_t not_before_us);
/* The placement must be from after the last change. Returns false, and spoils the plan, if it is NEVER. */
bool partial_place(struct partial_plan *partial, struct placement placement);
/* Clears the partial plan, and gives each task in turn its best placement. */
void partial_list_schedule(struct partial_plan *partial, const size_t *order);
/* Remembers a complete plan if it is the shortest so far, and says whether it was. */
bool partial_keep(struct partial_plan *partial, enum planner planner);

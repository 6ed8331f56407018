/* A plan in the making, and the one cost model: what a task would cost on a site, given those placed so far.
 * The planners differ only in which task they place next, and where. */
#pragma once

#include "sched/dag/task_graph.h"
#include "sched/profile.h"

/* The price of one task on one site. */
struct offer {
    size_t task, site;
    int64_t ready_us;         /* its files have arrived, and the queue wait has passed */
    int64_t start_us, end_us; /* NEVER if the site cannot take it */
};

struct board {
    const struct task_graph *graph;
    struct pool pool;
    struct profile *cores, *links; /* for each site */
    struct dag_slot *slots;
    VEC(struct dag_transfer) transfers;
    VEC(size_t) earlier_transfers; /* for each transfer, the one of the same file before it */
    size_t *last_transfers;        /* for each file */
    int64_t makespan_us;           /* NEVER once a task has found no place */
    size_t stuck;                  /* that task */
    int64_t effort;                /* spent since board_init */

    /* The shortest complete plan that board_keep has seen. */
    struct dag_plan best;
    struct pool best_pool;
};

void board_init(struct board *board, const struct task_graph *graph);
void board_free(struct board *board);
/* Takes every task off. */
void board_clear(struct board *board);

/* Adds to the effort what a search through all of the profile would take. */
void board_charge_search(struct board *board, const struct profile *profile);

/* All of the task's parents must be placed. */
struct offer board_offer(struct board *board, size_t task, size_t site, int64_t not_before_us);
/* On the site where it ends first. */
struct offer board_best_offer(struct board *board, size_t task);
/* The offer must be from after the last change. Returns false, and spoils the plan, if it is NEVER. */
bool board_place(struct board *board, struct offer offer);
/* Clears the board, and gives each task in turn its best offer. */
void board_fill(struct board *board, const size_t *order);
/* Remembers a complete plan if it is the shortest so far, and says whether it was. */
bool board_keep(struct board *board, enum planner planner);

/* Each planner leaves its result in `best`, unless that is shorter already. */
void board_plan_backfill(struct board *board, int64_t effort);
/* A part of the flow keeps HEFT's order unless a layout beats it, or `is_unaided` is set. */
void board_plan_graphene(struct board *board, int64_t effort, bool is_unaided);
void board_plan_spear(struct board *board, int64_t effort, const struct policy_net *policy);

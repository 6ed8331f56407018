/* Plans a dag with one planner, or with all and keeps the shortest plan. Pure and repeatable. */
#pragma once

#include "sched/dag/dag.h"

struct planner_options {
    enum planner planner;
    /* Bounds the search of each planner but HEFT, in trials of a task on a site. 0 means the default, which
     * takes a few seconds. */
    int64_t effort;
    /* For comparing the methods. Without it, GRAPHENE and Spear fall back on HEFT where they lose to it. */
    bool is_unaided;
    bool is_unguided; /* likewise: Spear's rollouts pick among their moves at random */
};

/* An effort that takes some tens of milliseconds, for an event loop. */
enum { PLANNER_QUICK_EFFORT = 200000 };

/* The plan lives in the pool. Fails, naming a task, on a cycle or when no site can take a task. */
bool planner_plan(const struct dag *dag, struct planner_options options, struct pool *pool,
                  struct dag_plan *plan, struct error *error);

/* NULL and "" mean PLANNER_SHORTEST. */
bool planner_parse(const char *name, enum planner *planner, struct error *error);
const char *planner_name(enum planner planner);

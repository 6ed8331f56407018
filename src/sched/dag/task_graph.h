/* What every planner derives from a dag before it places anything: edges, orders, ranks and the lower bound.
 */
#pragma once

#include "sched/dag/dag.h"

struct task_list {
    size_t *at;
    size_t count;
};

struct vertex {
    struct task_list parents, children;
    size_t depth;       /* edges on the longest chain above it */
    double mean_run_us; /* over the sites that can take it */
    double rank_us;     /* HEFT's upward rank: the mean time from its start to the flow's end */
};

struct task_graph {
    const struct dag *dag;
    size_t count;
    struct vertex *vertices;
    size_t *by_depth, *by_rank; /* both have parents first */
    int64_t cores, lower_bound_us;
};

bool task_graph_derive(struct task_graph *graph, const struct dag *dag, struct pool *pool,
                       struct error *error);

/* At least 1, so that a task always starts after its parents do; NEVER where it cannot run. */
int64_t task_graph_run_us(const struct dag *dag, size_t task, size_t site);
int64_t task_graph_crossing_us(const struct dag *dag, size_t file, size_t from, size_t to);
/* Where a file without a maker starts. */
const struct dag_copy *task_graph_copies(const struct dag_file *file, size_t *count);

/* All tasks by rising key, and parents first among equals. The caller frees the array. */
size_t *task_graph_sorted(const struct task_graph *graph, const double *keys);

/* For each place in by_depth: whether all tasks before it must end before any from it on can start. */
bool *task_graph_barriers(const struct task_graph *graph, struct pool *pool);

/* A set of tasks that is walked in a given order. */
struct frontier {
    const size_t *order;
    size_t count, *places;
    uint64_t *bits;
};

#define FRONTIER_END SIZE_MAX

void frontier_init(struct frontier *frontier, const size_t *order, size_t count, struct pool *pool);
void frontier_clear(struct frontier *frontier);
void frontier_add(struct frontier *frontier, size_t task);
void frontier_remove(struct frontier *frontier, size_t task);
/* Both give a task, or FRONTIER_END. `task` need not be a member. */
size_t frontier_first(const struct frontier *frontier);
size_t frontier_after(const struct frontier *frontier, size_t task);

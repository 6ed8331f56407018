/* How long one flow's tasks are expected to take. It feeds what the nodes report to the cost model, and
 * supplies the guesses that stand in until something has been measured. */
#pragma once

#include "root/flow/task_table.h"
#include "sched/dag/costs.h"

struct estimates {
    const struct task_table *table;
    struct run_costs costs;
    double *limits_used;     /* by sweep: the share of its time limit that the latest run took, or 0 */
    double runs, run_us;     /* of all that have ended */
    double surprise;         /* the sum of the squared logarithms of each run time over its estimate */
    int64_t sweeps_measured; /* each replaces a guess for many tasks, and so spoils a plan */
};

void estimates_init(struct estimates *estimates, const struct task_table *table, struct zone_costs *zones);
void estimates_free(struct estimates *estimates);
void estimates_observe(struct estimates *estimates, int64_t task, const char *zone, int64_t run_us);

/* From the task's sweep, or its earlier run; else from its time limit, or the flow's other tasks. The zone ""
 * stands for one of speed 1. */
int64_t estimates_run_us(const struct estimates *estimates, int64_t task, const char *zone);
/* Whether that rests on a measurement of this task or its sweep. */
bool estimates_are_measured(const struct estimates *estimates, int64_t task);
/* The zone's speed, bandwidth and queue wait. */
struct dag_site estimates_site(const struct estimates *estimates, const char *zone);
/* The factor by which nine in ten run times are expected to be off, at most. */
double estimates_doubt(const struct estimates *estimates);

/* How long one flow's tasks are expected to take. It feeds what the nodes report to the cost model, and
 * supplies the guesses that stand in until something has been measured. */
#pragma once

#include "run/flow/taskboard.h"
#include "sched/flow_costs.h"

/* Starts zeroed but for the board. */
struct estimates {
    const struct taskboard *board;
    struct costs costs;
    double runs, run_us; /* of all that have ended */
    double surprise;     /* the sum of the squared logarithms of each run time over its estimate */
};

void estimates_free(struct estimates *estimates);
void estimates_observe(struct estimates *estimates, int64_t task, const char *zone,
                       const struct task_outcome *outcome);

/* From the task's earlier run, or its sweep; else from its time limit, or the flow's other tasks. */
int64_t estimates_run_us(const struct estimates *estimates, int64_t task, const char *zone);
/* Whether that rests on a measurement of this task or its sweep. */
bool estimates_are_measured(const struct estimates *estimates, int64_t task);
double estimates_bytes_per_second(const struct estimates *estimates, const char *zone);
/* The factor by which nine in ten run times are expected to be off, at most. */
double estimates_doubt(const struct estimates *estimates);

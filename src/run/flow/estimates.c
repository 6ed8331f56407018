#include "run/flow/estimates.h"

#include <math.h>

#define UNKNOWN_RUN_US (10 * SECOND)
#define LEAST_RUN_US MILLISECOND
#define LONGEST_RUN_US (365 * DAY) /* so that sums over all tasks cannot overflow */
#define FIRST_SURPRISE 0.5         /* about a factor of two */
#define NORMAL_95TH_PERCENTILE 1.645

void estimates_free(struct estimates *estimates)
{
    costs_free(&estimates->costs);
}

static uint64_t kind_of(const struct flow_task *task)
{
    return (uint64_t)task->family;
}

/* A simulation runs on the whole grid, wherever its client is. */
static uint64_t zone_of(const struct flow_task *task, const char *zone)
{
    return flow_task_is_command(task) ? hash_text(zone) : 0;
}

bool estimates_are_measured(const struct estimates *estimates, int64_t index)
{
    const struct flow_task *task = &estimates->board->flow->tasks[index];
    return costs_work_us(&estimates->costs, kind_of(task), 0) ||
           logbook_find_name(estimates->board->logbook, task->name);
}

static int64_t guess_us(const struct estimates *estimates, const struct flow_task *task, const char *zone)
{
    const struct task_outcome *earlier = logbook_find_name(estimates->board->logbook, task->name);
    if (earlier)
        return earlier->run_us;
    if (flow_time_limit(task, zone))
        return flow_time_limit(task, zone);
    return estimates->runs > 0 ? (int64_t)(estimates->run_us / estimates->runs) : UNKNOWN_RUN_US;
}

int64_t estimates_run_us(const struct estimates *estimates, int64_t index, const char *zone)
{
    const struct flow_task *task = &estimates->board->flow->tasks[index];
    int64_t guess = clamp64(guess_us(estimates, task, zone), LEAST_RUN_US, LONGEST_RUN_US);
    return clamp64(costs_run_us(&estimates->costs, kind_of(task), zone_of(task, zone), guess), LEAST_RUN_US,
                   LONGEST_RUN_US);
}

void estimates_observe(struct estimates *estimates, int64_t index, const char *zone,
                       const struct task_outcome *outcome)
{
    const struct flow_task *task = &estimates->board->flow->tasks[index];
    int64_t run_us = clamp64(outcome->run_us, LEAST_RUN_US, LONGEST_RUN_US);
    /* The first estimate rests on nothing, and so says nothing of the later ones. */
    if (estimates->runs > 0)
        estimates->surprise += pow(log((double)run_us / (double)estimates_run_us(estimates, index, zone)), 2);
    estimates->runs++;
    estimates->run_us += (double)run_us;
    costs_observe_run(&estimates->costs, kind_of(task), zone_of(task, zone), run_us);
    costs_observe_transfer(&estimates->costs, hash_text(zone), outcome->staged_bytes, outcome->staged_us);
}

double estimates_bytes_per_second(const struct estimates *estimates, const char *zone)
{
    return costs_site(&estimates->costs, hash_text(zone), 0).bytes_per_second;
}

double estimates_doubt(const struct estimates *estimates)
{
    return exp(NORMAL_95TH_PERCENTILE *
               sqrt((FIRST_SURPRISE + estimates->surprise) / fmax(estimates->runs, 1)));
}

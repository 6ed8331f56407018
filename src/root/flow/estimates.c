#include "root/flow/estimates.h"

#include <math.h>

#define UNKNOWN_RUN_US (10 * SECOND)
#define LEAST_RUN_US MILLISECOND
#define LONGEST_RUN_US (365 * DAY) /* so that sums over all tasks cannot overflow */
#define FIRST_SURPRISE 0.5         /* about a factor of two */
#define NORMAL_95TH_PERCENTILE 1.645

void estimates_init(struct estimates *estimates, const struct task_table *table, struct zone_costs *zones)
{
    *estimates = (struct estimates){.table = table, .costs = {.zones = zones}};
    estimates->limits_used = mem_zeroed(table->flow->tasks_count, sizeof *estimates->limits_used);
}

void estimates_free(struct estimates *estimates)
{
    free(estimates->limits_used);
    run_costs_free(&estimates->costs);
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
    const struct flow_task *task = &estimates->table->flow->tasks[index];
    return run_costs_know(&estimates->costs, kind_of(task)) ||
           (!task->limits_count && outcome_log_find_name(estimates->table->outcome_log, task->name));
}

/* The run time at speed 1, until one of the task's sweep has run. */
static int64_t guess_us(const struct estimates *estimates, const struct flow_task *task)
{
    const struct task_outcome *earlier = outcome_log_find_name(estimates->table->outcome_log, task->name);
    if (earlier)
        return earlier->run_us;
    if (task->time_us)
        return task->time_us;
    return estimates->runs > 0 ? (int64_t)(estimates->run_us / estimates->runs) : UNKNOWN_RUN_US;
}

int64_t estimates_run_us(const struct estimates *estimates, int64_t index, const char *zone)
{
    const struct flow_task *task = &estimates->table->flow->tasks[index];
    double own_limit_us = (double)flow_own_time_limit(task, zone),
           used = estimates->limits_used[task->family];
    /* Limits for each zone say how the zones compare for this very task, which a zone's speed cannot. */
    bool goes_by_limit = own_limit_us > 0 && flow_task_is_command(task) &&
                         !run_costs_know_in(&estimates->costs, kind_of(task), zone_of(task, zone));
    int64_t run_us = goes_by_limit ? llround(own_limit_us * (used > 0 ? used : 1))
                                   : run_costs_us(&estimates->costs, kind_of(task), zone_of(task, zone),
                                                  guess_us(estimates, task));
    return clamp64(run_us, LEAST_RUN_US, LONGEST_RUN_US);
}

static bool is_in_sweep(const struct flow *flow, int64_t index)
{
    size_t second = (size_t)flow->tasks[index].family + 1;
    return second < flow->tasks_count && flow->tasks[second].family == flow->tasks[index].family;
}

void estimates_observe(struct estimates *estimates, int64_t index, const char *zone, int64_t run_us)
{
    const struct flow_task *task = &estimates->table->flow->tasks[index];
    run_us = clamp64(run_us, LEAST_RUN_US, LONGEST_RUN_US);
    /* The first estimate rests on nothing, and so says nothing of the later ones. */
    if (estimates->runs > 0)
        estimates->surprise += pow(log((double)run_us / (double)estimates_run_us(estimates, index, zone)), 2);
    if (flow_time_limit(task, zone))
        estimates->limits_used[task->family] = fmin((double)run_us / (double)flow_time_limit(task, zone), 1);
    if (is_in_sweep(estimates->table->flow, index) && !run_costs_know(&estimates->costs, kind_of(task)))
        estimates->sweeps_measured++;
    estimates->runs++;
    estimates->run_us += (double)run_us;
    run_costs_observe(&estimates->costs, kind_of(task), zone_of(task, zone), run_us);
}

struct dag_site estimates_site(const struct estimates *estimates, const char *zone)
{
    return zone_costs_site(estimates->costs.zones, hash_text(zone));
}

double estimates_doubt(const struct estimates *estimates)
{
    return exp(NORMAL_95TH_PERCENTILE *
               sqrt((FIRST_SURPRISE + estimates->surprise) / fmax(estimates->runs, 1)));
}

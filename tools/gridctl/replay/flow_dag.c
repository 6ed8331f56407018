#include "gridctl/replay/flow_dag.h"

/* A zone's own limit was written with that zone's speed in mind, so only the general one is scaled. */
static const int64_t *site_run_times(const struct flow_task *task, int64_t general_us,
                                     const struct sites *sites, struct pool *pool)
{
    int64_t *times_us = pool_alloc(pool, sites->count, sizeof *times_us);
    for (size_t site = 0; site < sites->count; site++) {
        double scaled_us = (double)general_us / sites->costs[site].speed;
        int64_t own_us = flow_own_time_limit(task, sites->at[site].name);
        times_us[site] = own_us ? own_us : scaled_us < (double)(NEVER / 2) ? (int64_t)scaled_us : NEVER;
    }
    return times_us;
}

static struct dag_task convert_task(const struct flow_task *task, const struct sites *sites,
                                    struct pool *pool)
{
    int64_t run_us = task->time_us ? task->time_us : FLOW_DAG_GUESS_US;
    size_t *inputs = pool_alloc(pool, task->inputs_count, sizeof *inputs);
    for (size_t i = 0; i < task->inputs_count; i++)
        inputs[i] = (size_t)task->inputs[i];
    return (struct dag_task){.name = task->name,
                             .cores = max64(task->cores, 1),
                             .run_us = run_us,
                             .site_run_us =
                                 task->limits_count ? site_run_times(task, run_us, sites, pool) : NULL,
                             .inputs = inputs,
                             .inputs_count = task->inputs_count};
}

struct dag flow_dag(const struct flow *flow, const struct sites *sites, struct pool *pool)
{
    struct dag_file *files = pool_alloc(pool, flow->files_count, sizeof *files);
    struct dag_task *tasks = pool_alloc(pool, flow->tasks_count, sizeof *tasks);
    for (size_t i = 0; i < flow->files_count; i++) {
        int64_t maker = flow->files[i].maker;
        files[i] = (struct dag_file){.bytes = flow->files[i].blob.size,
                                     .maker = maker == FLOW_NO_MAKER ? DAG_NO_TASK : maker};
    }
    for (size_t i = 0; i < flow->tasks_count; i++)
        tasks[i] = convert_task(&flow->tasks[i], sites, pool);
    return (struct dag){.sites = sites->costs,
                        .files = files,
                        .tasks = tasks,
                        .sites_count = sites->count,
                        .files_count = flow->files_count,
                        .tasks_count = flow->tasks_count};
}

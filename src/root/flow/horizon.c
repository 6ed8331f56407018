#include "root/flow/horizon.h"

#include <math.h>

static int64_t maker_of(const struct flow *flow, const struct flow_task *task, size_t input)
{
    return flow->files[task->inputs[input]].maker;
}

static bool is_doomed(const struct task_table *table, const bool *doomed, int64_t index)
{
    const struct flow_task *task = &table->flow->tasks[index];
    for (size_t i = 0; i < task->inputs_count; i++)
        if (maker_of(table->flow, task, i) != FLOW_NO_MAKER && doomed[maker_of(table->flow, task, i)])
            return true;
    return table->rows[index].state == TASK_FAILED;
}

/* The tasks come in the order of their dependencies, so a walk from the end sees each one's users first. */
static void measure_chains(const struct flow *flow, struct horizon horizon, struct pool *pool)
{
    double *tails_us = pool_alloc(pool, flow->tasks_count, sizeof *tails_us);
    for (size_t at = horizon.count; at-- > 0;) {
        struct pending *pending = &horizon.at[at];
        const struct flow_task *task = &flow->tasks[pending->task];
        pending->chain_us = (double)pending->run_us + tails_us[pending->task];
        for (size_t i = 0; i < task->inputs_count; i++) {
            int64_t maker = maker_of(flow, task, i);
            if (maker != FLOW_NO_MAKER)
                tails_us[maker] = fmax(tails_us[maker], pending->chain_us);
        }
    }
}

static int by_falling_chain(const void *left, const void *right)
{
    const struct pending *a = left, *b = right;
    if (a->chain_us != b->chain_us)
        return a->chain_us > b->chain_us ? -1 : 1;
    return (a->task > b->task) - (a->task < b->task);
}

struct horizon horizon_survey(const struct estimates *estimates, struct pool *pool)
{
    const struct task_table *table = estimates->table;
    size_t count = table->flow->tasks_count;
    struct horizon horizon = {.at = pool_alloc(pool, count, sizeof *horizon.at)};
    bool *doomed = pool_alloc(pool, count, sizeof *doomed);
    for (size_t t = 0; t < count; t++) {
        int64_t task = table->spec->links.order[t];
        doomed[task] = is_doomed(table, doomed, task);
        if (!doomed[task] && table->rows[task].state < TASK_RUNNING)
            horizon.at[horizon.count++] =
                (struct pending){.task = task, .run_us = estimates_run_us(estimates, task, "")};
    }
    measure_chains(table->flow, horizon, pool);
    qsort(horizon.at, horizon.count, sizeof *horizon.at, by_falling_chain);
    return horizon;
}

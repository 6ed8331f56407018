#include "compute/engine/sample.h"

#include "compute/engine/state.h"
#include "job/outputs.h"

/* A restored state has its sample's values already. STAGE(monitor) may read them, and so must not run again.
 */
static bool take_monitor(struct frame *frame, struct driver *driver, struct pool *pool, struct sample *sample,
                         struct work_done *done, struct fault *fault)
{
    const struct job *job = driver->model->job;
    const struct program *program = &driver->program;
    size_t count = job->monitor.values_count;
    sample->scalars = pool_copy(pool, program->numbers, job->scalars_count, sizeof(double));
    sample->scalars_count = job->scalars_count;
    if (driver->is_restored && job->monitor.feeds_kernel &&
        plan_total_due(driver->model->plan, sample->step)) {
        sample->values = pool_copy(pool, program->numbers + job->scalars_count, count, sizeof(double));
        sample->values_count = count;
        return true;
    }
    struct reduction *totals = pool_alloc(pool, count, sizeof *totals);
    sample->words = (int64_t *)totals;
    sample->words_count = count * REDUCE_WORDS;
    return !count || frame_run_monitor(frame, driver, sample->step, totals, done, fault);
}

static bool take(struct frame *frame, struct driver *driver, struct pool *pool, struct sample *sample,
                 struct work_done *done, struct fault *fault)
{
    return (!plan_monitor_due(driver->model->plan, sample->step) ||
            take_monitor(frame, driver, pool, sample, done, fault)) &&
           state_probe(driver, sample->step, pool, sample, fault);
}

bool sample_take(struct frame *frame, struct driver *driver, int64_t step, struct pool *pool,
                 struct work_done *done, struct fault *fault)
{
    done->samples = pool_copy(pool, &(struct sample){.step = step}, 1, sizeof *done->samples);
    done->samples_count = 1;
    return take(frame, driver, pool, done->samples, done, fault);
}

bool sample_feed(struct driver *driver, const double *values, size_t count, struct fault *fault)
{
    const struct job *job = driver->model->job;
    if (count != job->monitor.values_count)
        return state_refuse("its values are not the monitor's", fault);
    for (size_t n = 0; n < count; n++)
        program_set_number(&driver->program, job->scalars_count + n, values[n]);
    return true;
}

/* The words are the whole field's, so they are rounded here. Returns whether the job goes on. */
static bool conclude(struct driver *driver, struct sample *sample, struct pool *pool, struct fault *fault)
{
    const struct job_monitor *monitor = &driver->model->job->monitor;
    sample->values_count = sample->words_count / REDUCE_WORDS;
    sample->values = pool_alloc(pool, sample->values_count, sizeof *sample->values);
    for (size_t v = 0; v < sample->values_count; v++)
        sample->values[v] = reduce_result((const struct reduction *)sample->words + v, monitor->values[v].op);
    sample->words_count = 0;
    if (!plan_total_due(driver->model->plan, sample->step))
        return true;
    return (!monitor->feeds_kernel || sample_feed(driver, sample->values, sample->values_count, fault)) &&
           !job_until_is_met(monitor, sample->step, sample->values, sample->scalars);
}

bool sample_run(struct frame *frame, struct driver *driver, const struct work *work, struct pool *pool,
                struct work_done *done, struct fault *fault)
{
    const struct plan *plan = driver->model->plan;
    if (driver->blocks.owned_cells != plan->cells || work->step < 0 || work->steps < 1 ||
        work->steps > plan->job->steps - work->step)
        return state_refuse("it needs all blocks, and steps that the job has", fault);
    VEC(struct sample) samples = {0};
    bool ok = true, goes_on = true;
    for (int64_t step = work->step, end = step + work->steps; ok && goes_on && step < end;) {
        struct work next = {.step = fault->step = step,
                            .steps = min64(plan_next_stop(plan, step), end) - step};
        ok = frame_inner(frame, driver, &next, done, fault) && frame_outer(frame, driver, done, fault);
        step += next.steps;
        if (!ok || !plan_sample_due(plan, step))
            continue;
        vec_push(&samples, (struct sample){.step = fault->step = step});
        ok = take(frame, driver, pool, vec_last(&samples), done, fault);
        goes_on = ok && conclude(driver, vec_last(&samples), pool, fault);
    }
    done->samples = pool_copy(pool, samples.at, samples.count, sizeof *samples.at);
    done->samples_count = samples.count;
    vec_free(&samples);
    return ok;
}

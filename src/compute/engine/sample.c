#include "compute/engine/sample.h"

#include "compute/engine/observe.h"
#include "compute/engine/state.h"
#include "job/outputs.h"

/* A restored state has its sample's values already. STAGE(monitor) may read them, and so must not run again.
 */
static bool take_monitor(struct frame *frame, struct driver *driver, struct pool *pool, struct sample *sample,
                         struct work_done *done, struct fault *fault)
{
    const struct job *job = driver->model->job;
    struct program *program = &driver->program;
    size_t count = job->monitor.values_count;
    const double *scalars = frame->watch.step < sample->step && sample->step < frame->watch.end
                                ? program_scalars(program, sample->step - frame->step)
                                : program->numbers;
    sample->scalars = pool_copy(pool, scalars, job->scalars_count, sizeof(double));
    sample->scalars_count = job->scalars_count;
    if (driver->is_restored && job->monitor.feeds_kernel &&
        plan_total_due(driver->model->plan, sample->step)) {
        sample->values = pool_copy(pool, program->numbers + job->scalars_count, count, sizeof(double));
        sample->values_count = count;
        return true;
    }
    const struct reduction *taken = watch_totals(&frame->watch, sample->step);
    struct reduction *totals =
        taken ? pool_copy(pool, taken, count, sizeof *totals) : pool_alloc(pool, count, sizeof *totals);
    struct moment moment = {.step = sample->step, .generation = driver->blocks.generation};
    sample->words = (int64_t *)totals;
    sample->words_count = count * REDUCE_WORDS;
    return !count || taken ||
           (program_prepare(program, sample->step, 0, &(struct gn_findings){0}, fault) &&
            observe_monitor(driver, &frame->monitor_tiles, moment, totals, &done->busy_us, fault));
}

/* The probe's numbers begin at that slot. */
static bool take_probe(const struct watch *watch, struct driver *driver, const struct tap *tap, int64_t slot,
                       struct sample *sample, struct fault *fault)
{
    const struct job_field *field = &driver->model->job->fields[tap->field];
    const uint8_t *taken = watch_sample(watch, tap, sample->step);
    uint8_t *fresh = taken ? NULL : mem_zeroed((size_t)tap->bytes, 1);
    bool ok = taken || observe_tap(driver, tap, driver->blocks.generation, fresh, fault);
    const uint8_t *next = taken ? taken : fresh;
    int64_t apart = taken && driver->class->observes ? (int64_t)sizeof(uint64_t) : type_bytes(field->type);
    vec_each (number, &tap->numbers) {
        for (int64_t q = 0; q < field->components; q++, next += apart) {
            sample->probe_slots[sample->probe_slots_count++] = slot + *number * field->components + q;
            sample->probe_values[sample->probe_values_count++] = type_load(field->type, next);
        }
    }
    free(fresh);
    return ok;
}

/* The taps of the probes come first, and in their order. */
static bool take_probes(const struct watch *watch, struct driver *driver, struct pool *pool,
                        struct sample *sample, struct fault *fault)
{
    const struct job *job = driver->model->job;
    size_t most = (size_t)plan_probe_numbers(driver->model->plan, sample->step), next = 0;
    sample->probe_slots = pool_alloc(pool, most, sizeof *sample->probe_slots);
    sample->probe_values = pool_alloc(pool, most, sizeof *sample->probe_values);
    int64_t slot = 0;
    for (size_t p = 0; p < job->probes_count; p++) {
        const struct job_probe *probe = &job->probes[p];
        const struct tap *tap =
            next < watch->taps.count && watch->taps.at[next].probe == probe ? &watch->taps.at[next++] : NULL;
        if (sample->step % probe->every)
            continue;
        if (tap && !take_probe(watch, driver, tap, slot, sample, fault))
            return false;
        slot += (int64_t)(probe->points_count / 3) * job->fields[probe->field].components;
    }
    return true;
}

static bool take(struct frame *frame, struct driver *driver, struct pool *pool, struct sample *sample,
                 struct work_done *done, struct fault *fault)
{
    return (!plan_monitor_due(driver->model->plan, sample->step) ||
            take_monitor(frame, driver, pool, sample, done, fault)) &&
           take_probes(&frame->watch, driver, pool, sample, fault);
}

bool sample_take(struct frame *frame, struct driver *driver, int64_t step, struct pool *pool,
                 struct work_done *done, struct fault *fault)
{
    done->samples = pool_copy(pool, &(struct sample){.step = step}, 1, sizeof *done->samples);
    done->samples_count = 1;
    return take(frame, driver, pool, done->samples, done, fault);
}

typedef VEC(struct sample) sample_list;

/* Those of the frame that has just ended, before that step. */
static bool take_all(struct frame *frame, struct driver *driver, int64_t end, struct pool *pool,
                     sample_list *samples, struct work_done *done, struct fault *fault)
{
    const struct plan *plan = driver->model->plan;
    for (int64_t step = frame->step; step < plan->job->steps && (step = plan_next_stop(plan, step)) < end;) {
        if (!plan_sample_due(plan, step))
            continue;
        vec_push(samples, (struct sample){.step = fault->step = step});
        if (!take(frame, driver, pool, vec_last(samples), done, fault))
            return false;
    }
    return true;
}

static void answer_with(sample_list *samples, struct pool *pool, struct work_done *done)
{
    done->samples = pool_copy(pool, samples->at, samples->count, sizeof *samples->at);
    done->samples_count = samples->count;
    vec_free(samples);
}

bool sample_collect(struct frame *frame, struct driver *driver, struct pool *pool, struct work_done *done,
                    struct fault *fault)
{
    sample_list samples = {0};
    bool ok = take_all(frame, driver, frame->step + frame->steps, pool, &samples, done, fault);
    answer_with(&samples, pool, done);
    return ok;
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
    sample_list samples = {0};
    bool ok = true, goes_on = true;
    for (int64_t step = work->step, end = step + work->steps; ok && goes_on && step < end;) {
        struct work next = {.step = fault->step = step, .steps = plan_next_break(plan, step, end) - step};
        size_t first = samples.count;
        step += next.steps;
        ok = frame_inner(frame, driver, &next, done, fault) && frame_outer(frame, driver, done, fault) &&
             take_all(frame, driver, step + 1, pool, &samples, done, fault);
        for (size_t n = first; ok && n < samples.count; n++)
            goes_on = conclude(driver, &samples.at[n], pool, fault);
    }
    answer_with(&samples, pool, done);
    return ok;
}

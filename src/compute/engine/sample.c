#include "compute/engine/sample.h"

#include "compute/engine/legs.h"
#include "compute/engine/observe.h"
#include "compute/engine/state.h"
#include "job/cadence.h"
#include "job/outputs.h"
#include "job/spread.h"

/* A restored state has its sample's values already. STAGE(monitor) may read them, and so must not run again.
 * For its arrays it must, so then it gets the values that it saw. */
static bool take_monitor(struct frame *frame, struct driver *driver, struct pool *pool, struct sample *sample,
                         struct work_done *done, struct fault *fault)
{
    const struct job *job = driver->model->job;
    struct program *program = &driver->program;
    size_t values = job->monitor.values_count, fed_from = job_number_count(job) - values,
           count = job_reduction_count(job, NULL);
    const double *scalars = frame->watch.step < sample->step && sample->step < frame->watch.end
                                ? program_scalars(program, sample->step - frame->step)
                                : program->numbers;
    sample->scalars_count = job_sampled_numbers(job);
    sample->scalars = pool_copy(pool, scalars, sample->scalars_count, sizeof(double));
    bool has_values =
        driver->is_restored && job->monitor.feeds_kernel && plan_total_due(driver->model->plan, sample->step);
    if (has_values && count == values) {
        sample->values = pool_copy(pool, program->numbers + fed_from, values, sizeof(double));
        sample->values_count = values;
        return true;
    }
    for (size_t n = fed_from; has_values && n < fed_from + values; n++)
        program_set_number(program, n, program->numbers[n + values]);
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

/* A probe's numbers begin at these slots: those of its positions, and those of their cells. */
struct slots {
    int64_t positions, cells;
};

/* `values` are those of the tap's cells, so many bytes apart. */
struct tapped {
    const struct job *job;
    const struct tap *tap;
    const uint8_t *values;
    int64_t apart;
};

static double value_of(const struct tapped *tapped, size_t n, int64_t component)
{
    const struct job_field *field = &tapped->job->fields[tapped->tap->field];
    return type_load(field->type,
                     tapped->values + ((int64_t)n * field->components + component) * tapped->apart);
}

/* The root does the same for the positions that lie across a cut. */
static double interpolate(const struct tapped *tapped, size_t first, int64_t component)
{
    const struct tap *tap = tapped->tap;
    if (!tap->probe->spread.width)
        return value_of(tapped, first, component);
    double sum = 0;
    for (size_t n = first; n < first + (size_t)probe_cells(tap->probe, tapped->job); n++)
        sum += tap->weights.at[n] * value_of(tapped, n, component);
    return sum;
}

static void add_numbers(const struct tapped *tapped, struct slots slots, struct sample *sample)
{
    const struct tap *tap = tapped->tap;
    const int32_t *numbers = tap->numbers.at;
    int64_t components = tapped->job->fields[tap->field].components,
            cells = probe_cells(tap->probe, tapped->job);
    for (size_t n = 0; n < tap->numbers.count;) {
        size_t last = n + (size_t)cells - 1;
        bool is_whole =
            numbers[n] % cells == 0 && last < tap->numbers.count && numbers[last] == numbers[n] + cells - 1;
        for (int64_t q = 0; q < components; q++) {
            sample->probe_slots[sample->probe_slots_count++] =
                (is_whole ? slots.positions + numbers[n] / cells * components
                          : slots.cells + numbers[n] * components) +
                q;
            sample->probe_values[sample->probe_values_count++] =
                is_whole ? interpolate(tapped, n, q) : value_of(tapped, n, q);
        }
        n = is_whole ? last + 1 : n + 1;
    }
}

static bool take_probe(const struct watch *watch, struct driver *driver, const struct tap *tap,
                       struct slots slots, struct sample *sample, struct fault *fault)
{
    const struct job_field *field = &driver->model->job->fields[tap->field];
    const uint8_t *taken = watch_sample(watch, tap, sample->step);
    uint8_t *fresh = taken ? NULL : mem_zeroed((size_t)tap->bytes, 1);
    bool ok = taken || observe_tap(driver, tap, driver->blocks.generation, fresh, fault);
    int64_t apart = taken && driver->class->observes ? (int64_t)sizeof(uint64_t) : type_bytes(field->type);
    add_numbers(
        &(struct tapped){
            .job = driver->model->job, .tap = tap, .values = taken ? taken : fresh, .apart = apart},
        slots, sample);
    free(fresh);
    return ok;
}

/* The taps of the probes come first, and in their order. */
static bool take_probes(const struct watch *watch, struct driver *driver, struct pool *pool,
                        struct sample *sample, struct fault *fault)
{
    const struct job *job = driver->model->job;
    size_t most = (size_t)plan_probed_values(driver->model->plan, sample->step), next = 0;
    int64_t *found_slots = sample->probe_slots = mem_resize(NULL, most, sizeof *sample->probe_slots);
    double *found_values = sample->probe_values = mem_resize(NULL, most, sizeof *sample->probe_values);
    struct slots slots = {.cells = plan_probe_numbers(driver->model->plan, sample->step)};
    bool ok = true;
    for (size_t p = 0; p < job->probes_count; p++) {
        const struct job_probe *probe = &job->probes[p];
        const struct tap *tap =
            next < watch->taps.count && watch->taps.at[next].probe == probe ? &watch->taps.at[next++] : NULL;
        if (sample->step % probe->every)
            continue;
        ok = ok && (!tap || take_probe(watch, driver, tap, slots, sample, fault));
        int64_t numbers = probe_positions(probe, job) * job->fields[probe->field].components;
        slots.positions += numbers;
        slots.cells += numbers * probe_cells(probe, job);
    }
    sample->probe_slots = pool_copy(pool, found_slots, sample->probe_slots_count, sizeof *found_slots);
    sample->probe_values = pool_copy(pool, found_values, sample->probe_values_count, sizeof *found_values);
    free(found_slots);
    free(found_values);
    return ok;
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
    for (size_t n = 0, number = job_number_count(job) - count; n < count; n++, number++) {
        driver->program.numbers[number + count] = driver->program.numbers[number];
        program_set_number(&driver->program, number, values[n]);
    }
    return true;
}

/* The words are the whole field's, so they are rounded here. Returns whether the job goes on. */
static bool conclude(struct driver *driver, struct sample *sample, struct pool *pool, struct fault *fault)
{
    const struct job *job = driver->model->job;
    size_t values = job->monitor.values_count;
    sample->values_count = sample->words_count / REDUCE_WORDS;
    sample->values = pool_alloc(pool, sample->values_count, sizeof *sample->values);
    for (size_t v = 0; v < sample->values_count; v++)
        sample->values[v] =
            reduce_result((const struct reduction *)sample->words + v, job_reduction_op(job, NULL, v));
    sample->words_count = 0;
    if (!plan_total_due(driver->model->plan, sample->step))
        return true;
    double *columns = pool_alloc(pool, job_column_count(job), sizeof *columns);
    memcpy(mempcpy(columns, sample->values, values * sizeof *columns), sample->scalars,
           sample->scalars_count * sizeof *columns);
    return (!job->monitor.feeds_kernel || sample_feed(driver, sample->values, values, fault)) &&
           !job_until_is_met(job, sample->step, columns);
}

static bool take_frame(struct frame *frame, struct driver *driver, int64_t step, int64_t end,
                       struct work_done *done, struct fault *fault)
{
    const struct plan *plan = driver->model->plan;
    struct work work = {.step = fault->step = step, .steps = plan_next_break(plan, step, end) - step};
    return plan->legs.count
               ? legs_step(frame, driver, step, done, fault)
               : frame_inner(frame, driver, &work, done, fault) && frame_outer(frame, driver, done, fault);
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
        size_t first = samples.count;
        ok = take_frame(frame, driver, step, end, done, fault);
        step = frame->step + frame->steps;
        ok = ok && take_all(frame, driver, step + 1, pool, &samples, done, fault);
        for (size_t n = first; ok && n < samples.count; n++)
            goes_on = conclude(driver, &samples.at[n], pool, fault);
        goes_on &= !plan->job->clock || !cadence_any_strikes(plan->job, frame->time_before,
                                                             driver->program.numbers[plan->job->clock - 1]);
    }
    answer_with(&samples, pool, done);
    return ok;
}

#include "model/workload.h"

#include <assert.h>
#include <math.h>

/* A total is a whole number, which says how many rounds are to come and, in units below those, which it is.
 */
enum { ROUND_UNITS = 1 << 16 };

static double term_sum(struct range blocks, int64_t step)
{
    return (double)((blocks.end * blocks.end - blocks.begin * blocks.begin) * (step + 1));
}

double workload_sum(const struct workload *workload, struct range blocks, int64_t step)
{
    return term_sum(range_intersect(blocks, (struct range){0, workload->plan->layout.blocks}), step);
}

static double probe_value(int64_t slot, int64_t step)
{
    return (double)step + 1 / (double)(slot + 2);
}

static int64_t rounds_needed(const struct solver_recipe *solver, int64_t step, const struct course *course,
                             bool is_outer)
{
    if (!is_outer && step + 1 == solver->unmet_step)
        return solver->rounds + 1;
    uint64_t draw = hash_pair((uint64_t)step, is_outer ? 0 : (uint64_t)course->rounds[1] + 1);
    return 1 + (int64_t)(draw % (uint64_t)(is_outer ? solver->outer_rounds : solver->rounds));
}

double workload_total(const struct workload *workload, struct range blocks, int64_t step,
                      const struct course *course, int64_t total)
{
    bool is_outer = total == 2;
    int64_t left =
        rounds_needed(&workload->recipe.solver, step, course, is_outer) - course->rounds[is_outer] - 1;
    uint64_t mark = hash_pair(hash_pair((uint64_t)step, (uint64_t)course->finished), (uint64_t)total);
    return term_sum(blocks, max64(left, 0) * ROUND_UNITS + (int64_t)(mark % (ROUND_UNITS - 1)));
}

double workload_step_cost(const struct workload *workload)
{
    const struct solver_recipe *solver = &workload->recipe.solver;
    return (double)((solver->rounds + 1) * (max64(solver->outer_rounds, 1) + 1)) / (solver->rounds ? 4 : 2);
}

double workload_time(int64_t step)
{
    return (double)step + (double)(hash_pair((uint64_t)step, 0) % 8) / 8;
}

bool workload_view_is_due(const struct workload *workload, size_t view, int64_t step)
{
    const struct job *job = workload->plan->job;
    const struct job_view *about = &job->views[view];
    if (step <= job->start.step)
        return step == job->start.step && about->is_initial;
    if (about->every)
        return step % about->every == 0;
    double before = about->clock ? workload_time(step - 1) : (double)(step - 1);
    double after = about->clock ? workload_time(step) : (double)step;
    return floor(after / about->period) > floor(before / about->period);
}

bool workload_has_view(const struct workload *workload, uint64_t series, int64_t step)
{
    for (size_t v = 0; v < workload->plan->job->views_count; v++)
        if (workload->plan->views[v].id == series && workload_view_is_due(workload, v, step))
            return true;
    return false;
}

static struct buf *encode(const struct recipe *recipe)
{
    struct pool pool = {0};
    struct job job = recipe_job(recipe, &pool);
    struct range all = layout_all(&plan_make(&job, &pool)->layout);
    if (job.monitor.every)
        job.monitor.until_limit = job.monitor.until_column ? workload_time(recipe->until_step - 1)
                                                           : term_sum(all, recipe->until_step - 1);
    for (size_t n = 0; n < job.loops_count; n++)
        job.loops[n].until.limit = term_sum(all, ROUND_UNITS - 1);
    struct buf *spec = codec_encode(&job_codec, &job);
    pool_free(&pool);
    return spec;
}

static void find_end(struct workload *workload)
{
    const struct recipe *recipe = &workload->recipe;
    const struct job *job = workload->plan->job;
    workload->last_step = job->steps;
    if (job->monitor.has_until)
        workload->last_step = min64(
            job->steps, next_multiple(max64(recipe->until_step - 1, job->start.step), job->monitor.every));
    workload->runs_out = recipe->solver.unmet_step && recipe->solver.unmet_step <= workload->last_step;
    if (workload->runs_out)
        workload->last_step = recipe->solver.unmet_step - 1;
}

/* The offsets of D3Q19, from its second on, and over again. The monitor reads the cell itself. */
static struct bytes survey_streams(const struct plan *plan, struct pool *pool)
{
    static const int8_t directions[][3] = {{1, 0, 0}, {0, 1, 0},  {0, 0, 1}, {1, 1, 0},  {1, -1, 0},
                                           {1, 0, 1}, {1, 0, -1}, {0, 1, 1}, {0, 1, -1}, {0, 0, 0}};
    size_t components = (size_t)plan->job->fields->components, size = 2 * components * SURVEY_SIDES;
    uint8_t *survey = memset(pool_alloc(pool, size, 1), SURVEY_ZERO, size);
    for (size_t q = 0; q < components; q++) {
        for (size_t axis = 0; axis < 3; axis++) {
            int64_t offset =
                plan->job->radius[axis] * directions[q / 2 % COUNT_OF(directions)][axis] * (q % 2 ? -1 : 1);
            survey[q * SURVEY_SIDES + axis] = (uint8_t)(SURVEY_ZERO - offset);
            survey[q * SURVEY_SIDES + 3 + axis] = (uint8_t)(SURVEY_ZERO + offset);
        }
    }
    return (struct bytes){.data = survey, .size = size};
}

struct workload *workloads_add(struct workloads *workloads, const struct recipe *recipe)
{
    struct buf *spec = encode(recipe);
    uint64_t hash = hash_bytes(spec->data, spec->size);
    struct workload *workload = map_get(&workloads->by_hash, hash);
    if (workload) {
        buf_unref(spec);
        return workload;
    }
    struct error error;
    workload = mem_zeroed(1, sizeof *workload);
    *workload = (struct workload){.recipe = *recipe, .spec = spec, .spec_hash = hash};
    const struct job *job = job_decode(spec->data, spec->size, &workload->pool, &error);
    assert(job);
    workload->identity = job_identity(job);
    workload->plan = plan_make(job, &workload->pool);
    struct bytes survey =
        recipe->streams ? survey_streams(workload->plan, &workload->pool) : (struct bytes){0};
    workload->footprint = footprint_make(workload->plan, survey, &workload->pool);
    workload->outputs = outputs_list(job, &workload->pool);
    find_end(workload);
    const struct workload *twin = map_get(&workloads->by_identity, workload->identity);
    workload->updates = twin ? twin->updates : pool_alloc(&workload->pool, 1, sizeof *workload->updates);
    vec_push(&workloads->all, workload);
    map_put(&workloads->by_hash, hash, workload);
    map_put(&workloads->by_identity, workload->identity, workload);
    return workload;
}

void workloads_free(struct workloads *workloads)
{
    vec_each (workload, &workloads->all) {
        buf_unref((*workload)->spec);
        pool_free(&(*workload)->pool);
        free(*workload);
    }
    vec_free(&workloads->all);
    map_free(&workloads->by_hash);
    map_free(&workloads->by_identity);
}

struct sample workload_sample(const struct workload *workload, struct range blocks, int64_t step,
                              struct pool *pool)
{
    const struct plan *plan = workload->plan;
    struct sample sample = {.step = step};
    if (plan_monitor_due(plan, step)) {
        size_t count = job_reduction_count(plan->job, NULL);
        struct reduction *sums = pool_alloc(pool, count, sizeof *sums);
        for (size_t n = 0; n < count; n++)
            reduce_add(&sums[n], REDUCE_SUM, term_sum(blocks, step + (int64_t)n));
        sample.words = (int64_t *)sums;
        sample.words_count = count * REDUCE_WORDS;
        sample.scalars = pool_copy(pool, &(double){workload_time(step)}, 1, sizeof(double));
        sample.scalars_count = plan->job->scalars_count;
    }
    int64_t slots = plan_probe_numbers(plan, step);
    sample.probe_slots = pool_alloc(pool, (size_t)slots, sizeof *sample.probe_slots);
    sample.probe_values = pool_alloc(pool, (size_t)slots, sizeof *sample.probe_values);
    for (int64_t point = 0, each = slots / PROBE_POINTS; slots && point < PROBE_POINTS; point++) {
        if (!range_has(blocks, layout_block_at(&plan->layout, &plan->job->probes->points[3 * point])))
            continue;
        for (int64_t slot = point * each; slot < (point + 1) * each; slot++) {
            sample.probe_slots[sample.probe_slots_count++] = slot;
            sample.probe_values[sample.probe_values_count++] = probe_value(slot, step);
        }
    }
    return sample;
}

bool workload_row_is_right(const struct workload *workload, const struct row *row)
{
    const struct plan *plan = workload->plan;
    bool is_right = (int64_t)row->probes_count == plan_probe_numbers(plan, row->step);
    for (size_t slot = 0; slot < row->probes_count; slot++)
        is_right &= row->probes[slot] == probe_value((int64_t)slot, row->step);
    /* It may have been the last step of another job. */
    if (!plan_monitor_due(plan, row->step) && !row->has_monitor)
        return is_right;
    struct range all = layout_all(&plan->layout);
    for (size_t bin = 0; bin < row->bins_count; bin++)
        is_right &= row->bins[bin] == term_sum(all, row->step + 1 + (int64_t)bin);
    return is_right && (int64_t)row->bins_count == workload->recipe.bins &&
           row->columns_count == job_column_count(plan->job) && row->columns[0] == term_sum(all, row->step) &&
           (!plan->job->clock || row->columns[1] == workload_time(row->step));
}

#include "model/workload.h"

#include <assert.h>

enum { PROBE_POINTS = 3 };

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

static void add_views(struct job *job, const struct recipe *recipe, struct job_view views[2])
{
    job->views = views;
    if (recipe->snapshot_every)
        views[job->views_count++] = (struct job_view){
            .name = "u", .field = 0, .slice = slice_whole(job->shape), .every = recipe->snapshot_every};
    if (!recipe->view_every)
        return;
    struct slice plane = slice_whole(job->shape);
    plane.start[1] = job->shape[1] / 2;
    plane.count[1] = 1;
    views[job->views_count++] =
        (struct job_view){.name = "plane", .field = 0, .slice = plane, .every = recipe->view_every};
}

static struct buf *encode(const struct recipe *recipe, int64_t blocks)
{
    struct job_rule rules[JOB_SIDES];
    int64_t first_field = 0, points[3 * PROBE_POINTS];
    struct job_field field = {.name = "u",
                              .type = TYPE_F32,
                              .components = max64(recipe->components, 1),
                              .has_components = true,
                              .from_file = recipe->has_input,
                              .rules = rules,
                              .rules_count = JOB_SIDES};
    struct job_stage stage = {
        .name = "update", .writes = &first_field, .writes_count = 1, .reads = &first_field, .reads_count = 1};
    struct job_value value = {.name = "total", .op = REDUCE_SUM};
    struct job_probe probe = {.name = "gauges",
                              .field = 0,
                              .points = points,
                              .points_count = COUNT_OF(points),
                              .every = recipe->probe_every};
    struct job_view views[2];
    struct job job = {.format = JOB_FORMAT,
                      .name = "job",
                      .steps = recipe->steps,
                      .fields = &field,
                      .fields_count = 1,
                      .stages = &stage,
                      .stages_count = 1,
                      .probes = &probe,
                      .probes_count = recipe->probe_every > 0,
                      .checkpoint_every_us = recipe->checkpoint_every_us,
                      .checkpoint_copies = recipe->copies ? recipe->copies : 2};
    for (size_t axis = 0; axis < 3; axis++) {
        job.shape[axis] = recipe->shape[axis];
        job.axes += job.axes || job.shape[axis] > 1 || axis == 2;
        job.radius[axis] = stage.radius[axis] = job.axes ? recipe->radius : 0;
        rules[2 * axis] = rules[2 * axis + 1] =
            (struct job_rule){.kind = recipe->is_periodic && job.axes ? RULE_PERIODIC : RULE_CLAMP};
        for (size_t p = 0; p < PROBE_POINTS; p++)
            points[3 * p + axis] = (job.shape[axis] - 1) * (int64_t)p / (PROBE_POINTS - 1);
    }
    if (recipe->monitor_every)
        job.monitor =
            (struct job_monitor){.every = recipe->monitor_every,
                                 .values = &value,
                                 .values_count = 1,
                                 .feeds_kernel = recipe->feeds_kernel,
                                 .has_until = recipe->until_step > 0,
                                 .until_column = 0,
                                 .until_above = true,
                                 .until_limit = term_sum((struct range){0, blocks}, recipe->until_step - 1)};
    job.seed = recipe->seed;
    job.needs = recipe->needs;
    job.verify = recipe->verify;
    add_views(&job, recipe, views);
    return codec_encode(&job_codec, &job);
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
    int64_t cell_bytes = type_bytes(TYPE_F32) * max64(recipe->components, 1);
    struct buf *spec = encode(recipe, layout_make(recipe->shape, (bool[3]){0}, cell_bytes).blocks);
    uint64_t hash = hash_bytes(spec->data, spec->size);
    struct workload *workload = map_get(&workloads->by_hash, hash);
    if (workload) {
        buf_unref(spec);
        return workload;
    }
    struct error error;
    workload = mem_zeroed(1, sizeof *workload);
    *workload =
        (struct workload){.recipe = *recipe, .spec = spec, .spec_hash = hash, .last_step = recipe->steps};
    const struct job *job = job_decode(spec->data, spec->size, &workload->pool, &error);
    assert(job);
    workload->identity = job_identity(job);
    workload->plan = plan_make(job, &workload->pool);
    struct bytes survey =
        recipe->streams ? survey_streams(workload->plan, &workload->pool) : (struct bytes){0};
    workload->footprint = footprint_make(workload->plan, survey, &workload->pool);
    workload->outputs = outputs_list(job, &workload->pool);
    if (job->monitor.has_until)
        workload->last_step = min64(job->steps, next_multiple(recipe->until_step - 1, job->monitor.every));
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
        struct reduction *sum = pool_alloc(pool, 1, sizeof *sum);
        reduce_add_f64(sum, REDUCE_SUM, &(double){term_sum(blocks, step)}, 1);
        sample.words = sum->words;
        sample.words_count = REDUCE_WORDS;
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
    return is_right && row->columns_count == 1 &&
           row->columns[0] == term_sum((struct range){0, plan->layout.blocks}, row->step);
}

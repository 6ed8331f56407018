#include "job/plan.h"

#include "base/random.h"
#include "job/cadence.h"
#include "job/outputs.h"
#include "job/spread.h"

/* Measured on a node that is root, worker and client at once. */
enum {
    BYTES_PER_PROBE_POINT = 110,
    BYTES_PER_PROBED_NUMBER = 150,
    BYTES_PER_PROBED_VALUE = 60, /* between cells */
    BYTES_PER_SOURCE_CELL = 120,
    BYTES_PER_BIN = 16 << 10,
    TABLE_COPIES = 8,
    FREE_DEVICE_BYTES = 8 << 20, /* so much is in a node's own reserve */
};

/* What a frame takes on its way may fill this share of the state's size, within these bounds. */
enum { SAMPLES_DIVISOR = 16, LEAST_SAMPLES_BYTES = 1 << 20, MOST_SAMPLES_BYTES = 16 << 20 };
enum { BYTES_PER_TAKEN_NUMBER = 40, BYTES_PER_TAKEN_VALUE = 2000, BYTES_PER_STOP = 200 };
/* A rarer monitor gains little from that, and what it reads would widen every halo. */
enum { RAREST_MONITOR_IN_FRAMES = 32 };
/* Small frames of a series share a chunk, which goes to the worker once for each. */
enum { SHARED_CHUNK_BYTES = 256 << 10 };
enum { MOST_LOOKED_AHEAD = 256 }; /* steps */

static int64_t room_for_samples(const struct plan *plan)
{
    return clamp64(plan->cells * plan->state.cell_bytes / SAMPLES_DIVISOR, LEAST_SAMPLES_BYTES,
                   MOST_SAMPLES_BYTES);
}

static int64_t cell_bytes_of(const struct job *job, const bool *fields)
{
    int64_t bytes = 0;
    for (size_t f = 0; f < job->fields_count; f++)
        bytes += (fields[f] + fields[job->fields_count + f]) * type_bytes(job->fields[f].type) *
                 job->fields[f].components;
    return bytes;
}

static struct series make_series(const struct plan *plan, uint64_t id, const bool *fields, struct slice slice)
{
    struct series series = {.id = id, .fields = fields, .slice = slice};
    int64_t block_bytes = series.cell_bytes = cell_bytes_of(plan->job, fields);
    for (int axis = 0; axis < 3; axis++)
        block_bytes *=
            min64(divide_up(plan->layout.block_shape[axis], slice.stride[axis]), slice.count[axis]);
    series.chunk_blocks = max64(CHUNK_BYTES / max64(block_bytes, 1), 1);
    /* Most blocks have no cell of a thin view. */
    if (slice.count[0] * slice.count[1] * slice.count[2] * series.cell_bytes <= CHUNK_BYTES)
        series.chunk_blocks = max64(series.chunk_blocks, plan->layout.blocks);
    return series;
}

static uint64_t journal_id(const struct job *job)
{
    if (!job->monitor.every && !job->probes_count)
        return 0;
    struct job sampled = {
        .monitor = job_monitor_rows(job), .probes = job->probes, .probes_count = job->probes_count};
    return codec_hash(&job_codec, &sampled);
}

static bool *just_field(const struct job *job, int64_t field, struct pool *pool)
{
    bool *fields = pool_alloc(pool, 2 * job->fields_count, sizeof *fields);
    fields[field] = true;
    return fields;
}

static void plan_views(struct plan *plan, struct pool *pool)
{
    const struct job *job = plan->job;
    plan->views = pool_alloc(pool, job->views_count, sizeof *plan->views);
    for (size_t v = 0; v < job->views_count; v++) {
        const struct job_view *view = &job->views[v];
        uint64_t id = hash_pair(codec_hash(&slice_codec, &view->slice), (uint64_t)view->field);
        plan->views[v] = make_series(plan, job->clock ? hash_pair(id, (uint64_t)job->clock) : id,
                                     just_field(job, view->field, pool), view->slice);
        plan->views[v].head_bytes = job->clock ? sizeof(double) : 0;
    }
}

static void plan_forcings(struct plan *plan, struct pool *pool)
{
    const struct job *job = plan->job;
    plan->forcings = pool_alloc(pool, job->forcings_count, sizeof *plan->forcings);
    for (size_t n = 0; n < job->forcings_count; n++) {
        struct series *series = &plan->forcings[n];
        *series = make_series(plan, SERIES_FORCING + n, just_field(job, job->forcings[n].field, pool),
                              slice_whole(job->shape));
        if (series->chunk_blocks >= plan->layout.blocks)
            series->chunk_blocks =
                max64(SHARED_CHUNK_BYTES / (plan->cells * series->cell_bytes), 1) * plan->layout.blocks;
    }
}

struct plan *plan_make(const struct job *job, struct pool *pool)
{
    struct plan *plan = pool_alloc(pool, 1, sizeof *plan);
    bool *all = pool_alloc(pool, 2 * job->fields_count, sizeof *all), periodic[3];
    bool *given = pool_alloc(pool, 2 * job->fields_count, sizeof *given);
    for (size_t f = 0; f < job->fields_count; f++) {
        all[f] = true;
        given[f] = job->fields[f].from_file;
        given[job->fields_count + f] = job->fields[f].is_carried;
    }
    for (size_t axis = 0; axis < 3; axis++)
        periodic[axis] = job->fields[0].rules[2 * axis].kind == RULE_PERIODIC;
    plan->job = job;
    plan->cells = job->shape[0] * job->shape[1] * job->shape[2];
    plan->layout = layout_make(job->shape, periodic, cell_bytes_of(job, all));
    plan->input = make_series(plan, SERIES_INPUT, given, slice_whole(job->shape));
    plan->state = make_series(plan, SERIES_STATE, all, slice_whole(job->shape));
    size_t fed =
        job->monitor.feeds_kernel ? job->monitor.values_count * (job->monitor.arrays_count ? 2 : 1) : 0;
    plan->state.head_bytes = (int64_t)((job->scalars_count + job->totals_count + fed) * sizeof(double));
    plan_views(plan, pool);
    plan_forcings(plan, pool);
    plan->legs = course_legs(job, pool);
    plan->journal_id = journal_id(job);
    struct job endless = *job;
    endless.steps = JOB_MAX_STEPS;
    plan->job = &endless;
    plan->first_stop = plan_next_stop(plan, 0);
    plan->first_break = plan_next_break(plan, 0, plan->first_stop + MOST_LOOKED_AHEAD);
    plan->job = job;
    return plan;
}

static struct plan *plan_of_flow(const struct flow *flow, struct pool *pool)
{
    struct job outline = flow_outline(flow);
    struct plan plan = {.job = pool_copy(pool, &outline, 1, sizeof outline)};
    return pool_copy(pool, &plan, 1, sizeof plan);
}

struct plan *plan_decode(const struct buf *spec, struct pool *pool, const struct flow **flow,
                         struct error *error)
{
    if (flow_is_spec(spec->data, spec->size)) {
        *flow = flow_decode(spec->data, spec->size, pool, error);
        return *flow ? plan_of_flow(*flow, pool) : NULL;
    }
    *flow = NULL;
    const struct job *job = job_decode(spec->data, spec->size, pool, error);
    return job ? plan_make(job, pool) : NULL;
}

const struct series *plan_series(const struct plan *plan, uint64_t id)
{
    if (id == SERIES_INPUT || id == SERIES_STATE)
        return id == SERIES_INPUT ? &plan->input : &plan->state;
    for (size_t v = 0; v < plan->job->views_count; v++)
        if (plan->views[v].id == id)
            return &plan->views[v];
    return NULL;
}

int64_t plan_chunk_bytes(const struct plan *plan, const struct series *series, struct range blocks)
{
    box_list boxes = {0};
    layout_boxes(&plan->layout, blocks, &boxes);
    int64_t cells = 0;
    vec_each (box, &boxes)
        cells += box_cells(slice_within(&series->slice, *box));
    vec_free(&boxes);
    return series->head_bytes + cells * series->cell_bytes;
}

struct range plan_first_chunk(const struct series *series, struct range blocks)
{
    return (struct range){blocks.begin, min64(blocks.end, next_multiple(blocks.begin, series->chunk_blocks))};
}

int64_t plan_state_copies(const struct plan *plan)
{
    return plan->job->verify == VERIFY_FULL ? 5 : 3;
}

int64_t plan_memory_per_cell(const struct plan *plan)
{
    return plan_state_copies(plan) * plan->state.cell_bytes;
}

int64_t plan_memory_per_device(const struct plan *plan)
{
    const struct job *job = plan->job;
    int64_t bytes = plan_probe_numbers(plan, 0) * BYTES_PER_PROBED_NUMBER;
    bytes += plan->first_break > plan->first_stop ? room_for_samples(plan) : 0;
    bytes += (plan_probed_values(plan, 0) - plan_probe_numbers(plan, 0)) * BYTES_PER_PROBED_VALUE;
    bytes += (int64_t)(job_reduction_count(job, NULL) - job->monitor.values_count) * BYTES_PER_BIN;
    for (size_t p = 0; p < job->probes_count; p++)
        bytes += probe_positions(&job->probes[p], job) * BYTES_PER_PROBE_POINT;
    for (const struct job_source *source = job->sources; source && source < job->sources + job->sources_count;
         source++)
        bytes += (int64_t)source->signal.size * (TABLE_COPIES + job_is_audited(job)) +
                 spread_positions(&source->spread, job) * spread_cells(&source->spread, job) *
                     BYTES_PER_SOURCE_CELL;
    for (size_t t = 0; t < job->tables_count; t++)
        bytes += (int64_t)job->tables[t].entries.size * (TABLE_COPIES + job_is_audited(job));
    bytes *= job->verify == VERIFY_FULL ? 2 : 1;
    return max64(bytes - FREE_DEVICE_BYTES, 0);
}

int64_t plan_cells_within(const struct plan *plan, int64_t memory)
{
    return (max64(memory, plan_memory_per_device(plan)) - plan_memory_per_device(plan)) /
           plan_memory_per_cell(plan);
}

bool plan_monitor_due(const struct plan *plan, int64_t step)
{
    int64_t every = plan->job->monitor.every;
    return every && (step % every == 0 || step == plan->job->steps);
}

bool plan_sample_due(const struct plan *plan, int64_t step)
{
    for (size_t p = 0; p < plan->job->probes_count; p++)
        if (step % plan->job->probes[p].every == 0)
            return true;
    return plan_monitor_due(plan, step);
}

bool plan_waits_for_monitor(const struct plan *plan)
{
    return plan->job->monitor.feeds_kernel || plan->job->monitor.has_until;
}

bool plan_total_due(const struct plan *plan, int64_t step)
{
    return plan_waits_for_monitor(plan) && step % plan->job->monitor.every == 0;
}

int64_t plan_next_view(const struct plan *plan, int64_t step)
{
    int64_t next = INT64_MAX;
    for (size_t v = 0; v < plan->job->views_count; v++)
        next = min64(next, cadence_next(&plan->job->views[v], step));
    return next;
}

int64_t plan_next_stop(const struct plan *plan, int64_t step)
{
    const struct job *job = plan->job;
    int64_t stop = min64(job->steps, plan_next_view(plan, step));
    if (job->monitor.every)
        stop = min64(stop, next_multiple(step, job->monitor.every));
    for (size_t p = 0; p < job->probes_count; p++)
        stop = min64(stop, next_multiple(step, job->probes[p].every));
    for (size_t n = 0; n < job->forcings_count; n++)
        stop = min64(stop, next_multiple(step, job->forcings[n].every));
    return stop;
}

bool plan_monitors_in_frames(const struct plan *plan)
{
    int64_t every = plan->job->monitor.every;
    return every && every <= RAREST_MONITOR_IN_FRAMES && !plan_waits_for_monitor(plan) && !plan->legs.count;
}

static int64_t bytes_taken_at(const struct plan *plan, int64_t step)
{
    const struct job *job = plan->job;
    int64_t bytes =
        BYTES_PER_STOP + plan_probe_numbers(plan, step) * BYTES_PER_TAKEN_NUMBER +
        (plan_probed_values(plan, step) - plan_probe_numbers(plan, step)) * (int64_t)sizeof(double);
    if (plan_monitor_due(plan, step))
        bytes += (int64_t)job_reduction_count(job, NULL) * BYTES_PER_TAKEN_VALUE;
    for (size_t v = 0; v < job->views_count; v++) {
        const int64_t *count = job->views[v].slice.count;
        if (job->views[v].every && step % job->views[v].every == 0)
            bytes += count[0] * count[1] * count[2] * plan->views[v].cell_bytes;
    }
    return bytes;
}

/* Whether no frame can run past this stop, however much room it has. */
static bool ends_frames(const struct plan *plan, int64_t step)
{
    const struct job *job = plan->job;
    bool ends = plan_monitor_due(plan, step) && !plan_monitors_in_frames(plan);
    for (size_t v = 0; v < job->views_count; v++)
        ends |= !job->views[v].every && cadence_next(&job->views[v], step - 1) == step;
    for (size_t n = 0; n < job->forcings_count; n++)
        ends |= step % job->forcings[n].every == 0;
    return ends;
}

int64_t plan_next_break(const struct plan *plan, int64_t step, int64_t limit)
{
    limit = min64(limit, plan->legs.count ? min64(step + 1, plan->job->steps) : plan->job->steps);
    for (int64_t room = room_for_samples(plan); (step = plan_next_stop(plan, step)) < limit;)
        if (ends_frames(plan, step) || (room -= bytes_taken_at(plan, step)) < 0)
            return step;
    return limit;
}

static int64_t count_probed(const struct job *job, int64_t step, bool counts_cells)
{
    int64_t numbers = 0;
    for (size_t p = 0; p < job->probes_count; p++) {
        const struct job_probe *probe = &job->probes[p];
        if (step % probe->every == 0)
            numbers += probe_positions(probe, job) * (counts_cells ? probe_cells(probe, job) : 1) *
                       job->fields[probe->field].components;
    }
    return numbers;
}

int64_t plan_probe_numbers(const struct plan *plan, int64_t step)
{
    return count_probed(plan->job, step, false);
}

int64_t plan_probed_values(const struct plan *plan, int64_t step)
{
    return count_probed(plan->job, step, true);
}

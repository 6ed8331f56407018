#include "compute/driver/watch.h"

#include "job/forcing.h"
#include "job/spread.h"

static int by_row(const void *a, const void *b)
{
    int64_t first = ((const struct gn_point *)a)->row, second = ((const struct gn_point *)b)->row;
    return (first > second) - (first < second);
}

static void add_probe(struct watch *watch, const struct blocks *blocks, const struct job_probe *probe)
{
    const struct model *model = watch->model;
    struct tap tap = {.field = (size_t)probe->field, .every = probe->every, .probe = probe};
    int64_t components = model->job->fields[tap.field].components, rows = model->job->shape[model->axes[1]];
    for (int64_t n = 0, at[3]; n < probe_positions(probe, model->job) * probe_cells(probe, model->job); n++) {
        double weight = probe_cell(probe, model->job, n, at);
        struct box cell = {.low = {at[0], at[1], at[2]}, .high = {at[0] + 1, at[1] + 1, at[2] + 1}};
        if (!blocks_owned_within(blocks, cell))
            continue;
        vec_push(&tap.points, (struct gn_point){.row = at[model->axes[0]] * rows + at[model->axes[1]],
                                                .column = (int)at[model->axes[2]],
                                                .place = (int)((int64_t)tap.numbers.count * components)});
        vec_push(&tap.numbers, (int32_t)n);
        if (probe->spread.width)
            vec_push(&tap.weights, weight);
    }
    if (!tap.points.count)
        return;
    qsort(tap.points.at, tap.points.count, sizeof *tap.points.at, by_row);
    tap.bytes = (int64_t)(tap.points.count * sizeof(uint64_t)) * components;
    vec_push(&watch->taps, tap);
}

static void add_view(struct watch *watch, const struct job_view *view, uint64_t series)
{
    vec_each (box, watch->owned) {
        if (box_is_empty(slice_within(&view->slice, *box)))
            continue;
        struct portion portion = {.field = (size_t)view->field,
                                  .components = watch->model->job->fields[view->field].components,
                                  .cells = slice_part(&view->slice, *box)};
        vec_push(&watch->taps, (struct tap){.field = portion.field,
                                            .every = view->every,
                                            .series = series,
                                            .cells = portion.cells,
                                            .bytes = portion_bytes(watch->model, &portion)});
    }
}

void watch_reset(struct watch *watch, const struct blocks *blocks)
{
    const struct job *job = blocks->model->job;
    watch_free(watch);
    *watch = (struct watch){.model = blocks->model, .owned = &blocks->boxes};
    for (size_t p = 0; p < job->probes_count && blocks->owned_cells; p++)
        add_probe(watch, blocks, &job->probes[p]);
    for (size_t v = 0; v < job->views_count; v++)
        if (job->views[v].every)
            add_view(watch, &job->views[v], blocks->model->plan->views[v].id);
}

void watch_free(struct watch *watch)
{
    vec_each (tap, &watch->taps) {
        vec_free(&tap->points);
        vec_free(&tap->numbers);
        vec_free(&tap->weights);
        free(tap->samples);
    }
    vec_free(&watch->taps);
    free(watch->totals);
}

/* Of those after the frame's first step, the samples before this one. */
static int64_t count_before(const struct watch *watch, int64_t every, int64_t step)
{
    return (step - 1) / every - watch->step / every;
}

static void begin_totals(struct watch *watch, bool may_take_last)
{
    const struct model *model = watch->model;
    const struct job_monitor *monitor = &model->job->monitor;
    size_t reductions = model->stages[model->monitor].reductions;
    watch->takes_last_total = may_take_last && reductions && plan_monitor_due(model->plan, watch->end) &&
                              border_is_empty(model->stages[model->monitor].reach) &&
                              !model->plan->legs.count &&
                              forcing_next(model->job, watch->end - 1) != watch->end;
    int64_t count =
        reductions ? count_before(watch, monitor->every, watch->end) + watch->takes_last_total : 0;
    free(watch->totals);
    watch->totals = count ? mem_zeroed((size_t)count * reductions, sizeof *watch->totals) : NULL;
    for (size_t c = 0; count && c < model->footprint->components_count; c++)
        watch->reads[model->footprint->components[c].field] |= model->footprint->components[c].monitor.any;
    watch->has_samples = count > 0;
}

void watch_begin(struct watch *watch, int64_t step, int64_t end, bool may_take_last_total)
{
    watch->step = step;
    watch->end = end;
    memset(watch->reads, 0, sizeof watch->reads);
    begin_totals(watch, may_take_last_total);
    vec_each (tap, &watch->taps) {
        int64_t count = count_before(watch, tap->every, end);
        free(tap->samples);
        tap->samples = count > 0 ? mem_zeroed((size_t)count, (size_t)tap->bytes) : NULL;
        watch->reads[tap->field] |= count > 0;
        watch->has_samples |= count > 0;
    }
}

static bool is_due(const struct watch *watch, int64_t every, int64_t step)
{
    return watch->step < step && step < watch->end && step % every == 0;
}

struct reduction *watch_totals(const struct watch *watch, int64_t step)
{
    const struct job_monitor *monitor = &watch->model->job->monitor;
    if (!watch->totals ||
        !(step == watch->end ? watch->takes_last_total : is_due(watch, monitor->every, step)))
        return NULL;
    return watch->totals + count_before(watch, monitor->every, step) *
                               (int64_t)watch->model->stages[watch->model->monitor].reductions;
}

uint8_t *watch_sample(const struct watch *watch, const struct tap *tap, int64_t step)
{
    return is_due(watch, tap->every, step) ? tap->samples + count_before(watch, tap->every, step) * tap->bytes
                                           : NULL;
}

/* Returns the end of what it has written. */
static uint8_t *copy_part(const struct tap *tap, const uint8_t *sample, int64_t size,
                          const struct portion *portion, uint8_t *to)
{
    struct box part = slice_within(&tap->cells, slice_bounds(&portion->cells));
    const int64_t *count = tap->cells.count;
    size_t bytes = (size_t)((part.high[2] - part.low[2]) * size);
    for (int64_t q = 0; q < portion->components; q++)
        for (int64_t i = part.low[0]; i < part.high[0]; i++)
            for (int64_t j = part.low[1]; j < part.high[1]; j++)
                to = mempcpy(to,
                             sample + (((q * count[0] + i) * count[1] + j) * count[2] + part.low[2]) * size,
                             bytes);
    return to;
}

bool watch_copy_view(const struct watch *watch, const struct series *series, int64_t step,
                     const portion_list *portions, uint8_t *to)
{
    vec_each (portion, portions) {
        const struct tap *holder = NULL;
        vec_each (tap, &watch->taps)
            if (!tap->probe && tap->series == series->id && watch_sample(watch, tap, step) &&
                !box_is_empty(slice_within(&tap->cells, slice_bounds(&portion->cells))))
                holder = tap;
        if (!holder)
            return false;
        to = copy_part(holder, watch_sample(watch, holder, step),
                       type_bytes(watch->model->job->fields[portion->field].type), portion, to);
    }
    return true;
}

#include "compute/engine/state.h"

#include "compute/engine/blame.h"
#include "job/forcing.h"

#include <math.h>

bool state_refuse(const char *why, struct fault *fault)
{
    return fault_set(fault, FAULT_CRASH, "the worker was given a command that it cannot carry out: %s", why);
}

static bool lies_in(struct range inner, struct range outer)
{
    return outer.begin <= inner.begin && inner.begin <= inner.end && inner.end <= outer.end;
}

static void add_fields(portion_list *portions, const struct job *job, const bool *fields, struct slice cells)
{
    for (size_t f = 0;
         f < 2 * job->fields_count && cells.count[0] > 0 && cells.count[1] > 0 && cells.count[2] > 0; f++)
        if (fields[f])
            vec_push(portions, (struct portion){.field = f,
                                                .components = job->fields[f % job->fields_count].components,
                                                .cells = cells});
}

static portion_list portions_of_chunk(const struct plan *plan, const struct series *series,
                                      struct range blocks)
{
    portion_list portions = {0};
    box_list boxes = {0};
    layout_blocks(&plan->layout, blocks, slice_bounds(&series->slice), &boxes);
    vec_each (block, &boxes)
        add_fields(&portions, plan->job, series->fields, slice_part(&series->slice, *block));
    vec_free(&boxes);
    return portions;
}

static bool move_portions(struct driver *driver, const portion_list *portions, uint8_t *bytes,
                          bool into_blocks, struct fault *fault)
{
    vec_each (portion, portions)
        portion->generation = blocks_generation(&driver->blocks, portion->field);
    return driver->class->transfer(driver, portions, bytes, into_blocks, fault);
}

static bool read_portions(struct driver *driver, const portion_list *portions, uint8_t *to,
                          struct fault *fault)
{
    return move_portions(driver, portions, to, false, fault);
}

static bool write_portions(struct driver *driver, const portion_list *portions, const uint8_t *from,
                           struct fault *fault)
{
    return move_portions(driver, portions, (uint8_t *)from, true, fault);
}

/* The position of the first value that is not finite, or `count`. */
static int64_t first_not_finite(int64_t type, const uint8_t *values, int64_t count)
{
    /* A float's exponent lies in its upper 32 bits. */
    uint32_t exponent = type == TYPE_F32 ? 0x7f800000 : 0x7ff00000;
    int64_t size = type_bytes(type), n = 0;
    for (uint32_t upper; n < count; n++) {
        memcpy(&upper, values + (n + 1) * size - sizeof upper, sizeof upper);
        if ((upper & exponent) == exponent)
            break;
    }
    return n;
}

static bool blame_cell(const struct model *model, const struct portion *portion, int64_t position,
                       double value, const char *when, struct fault *fault)
{
    int64_t cell[3];
    for (int axis = 2; axis >= 0; position /= portion->cells.count[axis--])
        cell[axis] =
            portion->cells.start[axis] + position % portion->cells.count[axis] * portion->cells.stride[axis];
    return blame_not_finite(model, portion->field, position, cell, isnan(value), when, fault);
}

static bool check_finite(const struct model *model, const portion_list *portions, const uint8_t *bytes,
                         const char *when, struct fault *fault)
{
    vec_each (portion, portions) {
        int64_t type = model->job->fields[portion->field].type, size = type_bytes(type);
        int64_t count = portion_bytes(model, portion) / size;
        int64_t position =
            type_is_float(type) && !model->job->allow_nan ? first_not_finite(type, bytes, count) : count;
        if (position < count)
            return blame_cell(model, portion, position, type_load(type, bytes + position * size), when,
                              fault);
        bytes += count * size;
    }
    return true;
}

/* Of an input that has both kinds, keeps the portions that are carried, or the others. Returns their bytes.
 */
static const uint8_t *keep_kind(const struct model *model, portion_list *portions, const uint8_t *bytes,
                                bool is_carried, uint8_t *room)
{
    size_t kept = 0, fields = model->job->fields_count;
    uint8_t *next = room;
    for (size_t n = 0; n < portions->count; n++) {
        struct portion portion = portions->at[n];
        portion.field %= fields;
        if ((portions->at[n].field >= fields) == is_carried) {
            next = mempcpy(next, bytes, (size_t)portion_bytes(model, &portion));
            portions->at[kept++] = portion;
        }
        bytes += portion_bytes(model, &portion);
    }
    portions->count = kept;
    return room;
}

static bool carries_fields(const struct job *job)
{
    bool carries = false;
    for (size_t f = 0; f < job->fields_count; f++)
        carries |= job->fields[f].is_carried;
    return carries;
}

/* Writes the command's blocks from the chunk that holds them. With `when`, their values must be finite. */
static bool write_chunk(struct driver *driver, const struct series *series, const struct work *work,
                        struct bytes bulk, bool is_carried, const char *when, struct fault *fault)
{
    const struct plan *plan = driver->model->plan;
    if (!lies_in(work->chunk, (struct range){0, plan->layout.blocks}) ||
        !lies_in(work->blocks, work->chunk) ||
        (int64_t)bulk.size != plan_chunk_bytes(plan, series, work->chunk))
        return state_refuse("its chunk does not hold its blocks", fault);
    const uint8_t *bytes =
        bulk.data + plan_chunk_bytes(plan, series, (struct range){work->chunk.begin, work->blocks.begin});
    portion_list portions = portions_of_chunk(plan, series, work->blocks);
    uint8_t *room = series == &plan->input && carries_fields(plan->job) ? mem_zeroed(bulk.size, 1) : NULL;
    bytes = room ? keep_kind(driver->model, &portions, bytes, is_carried, room) : bytes;
    bool ok = (!when || check_finite(driver->model, &portions, bytes, when, fault)) &&
              (!portions.count || write_portions(driver, &portions, bytes, fault));
    free(room);
    vec_free(&portions);
    return ok;
}

static bool check_owned(const struct driver *driver, struct range blocks, struct fault *fault)
{
    return blocks.begin == blocks.end || lies_in(blocks, driver->blocks.owned) ||
           state_refuse("it names blocks that are not owned", fault);
}

/* A chunk at a time. */
static bool fill_field(struct driver *driver, size_t f, double value, struct range blocks, const char *when,
                       struct fault *fault)
{
    const struct plan *plan = driver->model->plan;
    const struct job_field *field = &plan->job->fields[f];
    const int64_t *side = plan->layout.block_shape;
    bool only[2 * JOB_MAX_COMPONENTS] = {false}, ok = true;
    only[f] = true;
    struct series series = plan->state;
    series.fields = only;
    int64_t size = type_bytes(field->type);
    int64_t bytes = min64(series.chunk_blocks, range_length(blocks)) * side[0] * side[1] * side[2] * size *
                    field->components;
    uint8_t *values = mem_zeroed((size_t)(bytes + size), 1);
    type_store(field->type, value, values);
    for (int64_t done = size; done < bytes; done *= 2)
        memcpy(values + done, values, (size_t)min64(done, bytes - done));
    for (struct range chunk; ok && range_length(blocks); blocks.begin = chunk.end) {
        chunk = plan_first_chunk(&series, blocks);
        portion_list portions = portions_of_chunk(plan, &series, chunk);
        ok = (!when || isfinite(value) || check_finite(driver->model, &portions, values, when, fault)) &&
             write_portions(driver, &portions, values, fault);
        vec_free(&portions);
    }
    free(values);
    return ok;
}

static void start_numbers(struct driver *driver, double monitor_value)
{
    const struct job *job = driver->model->job;
    for (size_t n = 0; n < job_number_count(job) + job->monitor.values_count; n++)
        program_set_number(&driver->program, n,
                           n < job->scalars_count ? job->scalars[n].value : monitor_value);
    driver->is_restored = false;
}

/* Floats are often divided by, and integers are often indices. */
bool state_make_up(struct driver *driver, struct range blocks, struct fault *fault)
{
    const struct job *job = driver->model->job;
    bool ok = true;
    start_numbers(driver, 1);
    for (size_t f = 0; ok && f < job->fields_count; f++) {
        const struct job_field *field = &job->fields[f];
        ok = fill_field(driver, f, field->from_file ? type_is_float(field->type) : field->value, blocks, NULL,
                        fault);
    }
    return ok;
}

bool state_fill(struct driver *driver, const struct work *work, struct bytes bulk, struct fault *fault)
{
    const struct plan *plan = driver->model->plan;
    const struct job *job = plan->job;
    const char *when = job->has_init ? NULL : "before the first step"; /* STAGE(init) may yet replace it */
    start_numbers(driver, 0);
    bool ok = check_owned(driver, work->blocks, fault);
    for (size_t f = 0; ok && f < job->fields_count; f++)
        ok = job->fields[f].from_file ||
             fill_field(driver, f, job->fields[f].value, work->blocks, when, fault);
    return ok && (!plan->input.cell_bytes || !range_length(work->blocks) ||
                  write_chunk(driver, &plan->input, work, bulk, false, when, fault));
}

bool state_carry(struct driver *driver, const struct work *work, struct bytes bulk, struct fault *fault)
{
    const struct plan *plan = driver->model->plan;
    for (size_t n = 0; n < plan->job->start.numbers_count; n++)
        program_set_number(&driver->program, n, plan->job->start.numbers[n]);
    return !carries_fields(plan->job) || !range_length(work->blocks) ||
           write_chunk(driver, &plan->input, work, bulk, true, NULL, fault);
}

bool state_force(struct driver *driver, const struct work *work, struct bytes bulk, struct fault *fault)
{
    const struct plan *plan = driver->model->plan;
    const struct job_forcing *forcing = forcing_find(plan, work->series);
    const struct series *series = forcing ? &plan->forcings[forcing - plan->job->forcings] : NULL;
    if (!forcing || !lies_in(work->chunk, (struct range){0, forcing->frames * plan->layout.blocks}) ||
        !lies_in(work->blocks, work->chunk) ||
        (int64_t)bulk.size != forcing_chunk_bytes(plan, series, work->chunk))
        return state_refuse("its chunk does not hold its frame", fault);
    int64_t first = work->blocks.begin % plan->layout.blocks;
    struct range blocks = {first, first + range_length(work->blocks)};
    if (!check_owned(driver, blocks, fault))
        return false;
    portion_list portions = portions_of_chunk(plan, series, blocks);
    vec_each (portion, &portions)
        portion->field =
            (size_t)(forcing_loads_second(forcing, work->step) ? forcing->second : forcing->field);
    bool ok = write_portions(
        driver, &portions,
        bulk.data + forcing_chunk_bytes(plan, series, (struct range){work->chunk.begin, work->blocks.begin}),
        fault);
    vec_free(&portions);
    return ok;
}

bool state_import(struct driver *driver, const struct work *work, struct bytes bulk, struct fault *fault)
{
    const struct series *state = &driver->model->plan->state;
    if (!check_owned(driver, work->blocks, fault) ||
        !write_chunk(driver, state, work, bulk, false, NULL, fault))
        return false;
    for (size_t n = 0; n < (size_t)state->head_bytes / sizeof(double); n++)
        program_set_number(&driver->program, n, type_load(TYPE_F64, bulk.data + n * sizeof(double)));
    driver->is_restored = true;
    return true;
}

bool state_export(struct driver *driver, const struct watch *watch, const struct work *work, uint8_t *answer,
                  struct fault *fault)
{
    const struct plan *plan = driver->model->plan;
    const struct series *series = plan_series(plan, work->series);
    if (!check_owned(driver, work->blocks, fault))
        return false;
    if (!series || work->answer_bytes != plan_chunk_bytes(plan, series, work->blocks))
        return state_refuse("its series is unknown, or its answer has the wrong size", fault);
    if (series->head_bytes) {
        const double *numbers = series != &plan->state && watch->step < work->step && work->step < watch->end
                                    ? program_scalars(&driver->program, work->step - watch->step)
                                    : driver->program.numbers;
        memcpy(answer, series == &plan->state ? numbers : numbers + plan->job->clock - 1,
               (size_t)series->head_bytes);
        answer += series->head_bytes;
    }
    portion_list portions = portions_of_chunk(plan, series, work->blocks);
    bool ok = (watch_copy_view(watch, series, work->step, &portions, answer) ||
               read_portions(driver, &portions, answer, fault)) &&
              (series != &plan->state ||
               check_finite(driver->model, &portions, answer, "in the state to be saved", fault));
    vec_free(&portions);
    return ok;
}

static bool is_inside(const struct plan *plan, const struct halo_part *part)
{
    bool inside = part->field >= 0 && part->field < (int64_t)plan->job->fields_count &&
                  part->components > 0 && part->component >= 0 &&
                  part->component <= plan->job->fields[part->field].components - part->components;
    for (int axis = 0; axis < 3; axis++)
        inside &= lies_in((struct range){part->box.low[axis], part->box.high[axis]},
                          (struct range){0, plan->layout.shape[axis]});
    return inside;
}

/* The command's parts must hold so many bytes, and be all owned or not owned at all. */
static bool portions_of_halo(const struct driver *driver, const struct work *work, bool owned, int64_t bytes,
                             portion_list *portions, struct fault *fault)
{
    if (!driver->blocks.table)
        return state_refuse("it belongs to no frame", fault);
    for (const struct halo_part *part = work->parts; part && part < work->parts + work->parts_count; part++) {
        if (!is_inside(driver->model->plan, part))
            return state_refuse("one of its boxes is not inside the field", fault);
        if (blocks_owned_within(&driver->blocks, part->box) != (owned ? box_cells(part->box) : 0))
            return state_refuse(owned ? "it names cells that are not owned" : "its halo has owned cells",
                                fault);
        vec_push(portions, (struct portion){.field = (size_t)part->field,
                                            .component = part->component,
                                            .components = part->components,
                                            .cells = slice_of_box(part->box)});
        bytes = max64(bytes - portion_bytes(driver->model, vec_last(portions)), -1);
    }
    return !bytes || state_refuse("its halo has the wrong size", fault);
}

bool state_pack(struct driver *driver, const struct work *work, uint8_t *answer, struct fault *fault)
{
    portion_list portions = {0};
    bool ok = portions_of_halo(driver, work, work->op == WORK_PACK, work->answer_bytes, &portions, fault) &&
              read_portions(driver, &portions, answer, fault);
    vec_free(&portions);
    return ok;
}

bool state_halo(struct driver *driver, const struct work *work, struct bytes bulk, struct fault *fault)
{
    portion_list portions = {0};
    bool ok = portions_of_halo(driver, work, false, (int64_t)bulk.size, &portions, fault);
    box_list ghosts = {0}, spares = {0};
    for (const struct halo_part *part = work->parts; ok && part && part < work->parts + work->parts_count;
         part++) {
        box_list *boxes = blocks_generation(&driver->blocks, (size_t)part->field) < FIRST_SPARE_GENERATION
                              ? &ghosts
                              : &spares;
        if (!boxes->count || memcmp(&part->box, vec_last(boxes), sizeof part->box) != 0)
            vec_push(boxes, part->box);
    }
    ok = ok && blocks_add_ghosts(&driver->blocks, &ghosts, fault) &&
         blocks_add_spares(&driver->blocks, &spares, fault) &&
         write_portions(driver, &portions, bulk.data, fault);
    vec_free(&ghosts);
    vec_free(&spares);
    vec_free(&portions);
    return ok;
}

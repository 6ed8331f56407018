#include "compute/codegen/model.h"

enum { MONITOR_POSITION = 65535, CONTROL_POSITION = 65534, TABLE_ALIGNMENT_BYTES = 64 };
enum { LONG_ROW = 80, WORTH_TURNING = 3 };

static void mark_last_writers(struct model *model, size_t first, size_t end)
{
    for (size_t f = 0; f < model->job->fields_count; f++) {
        size_t s = end;
        while (s > first && !model->stages[s - 1].writes[f])
            s--;
        if (s > first)
            model->stages[s - 1].finishes[f] = true;
    }
}

static void describe_stages(struct model *model)
{
    const struct job *job = model->job;
    for (size_t s = 0; s < job->stages_count; s++) {
        const struct job_stage *given = &job->stages[s];
        struct model_stage *stage = &model->stages[s];
        *stage = (struct model_stage){.name = given->name,
                                      .exists = true,
                                      .is_once = given->is_once,
                                      .listed = given,
                                      .reductions = given->totals_count,
                                      .position = (int64_t)s + 1};
        memcpy(stage->radius, given->radius, sizeof stage->radius);
        for (size_t n = 0; n < given->reads_count; n++)
            stage->reads[given->reads[n]] = true;
        for (size_t n = 0; n < given->writes_count; n++)
            stage->writes[given->writes[n]] = true;
    }
    if (!model->plan->legs.count)
        mark_last_writers(model, 0, job->stages_count);
    vec_each (leg, &model->plan->legs)
        mark_last_writers(model, leg->first, leg->end);
    struct model_stage *init = &model->stages[model->init], *monitor = &model->stages[model->monitor];
    *init = (struct model_stage){.name = "init", .exists = job->has_init};
    *monitor = (struct model_stage){.name = "monitor",
                                    .exists = job_has_monitor_stage(job),
                                    .reductions = job_reduction_count(job, NULL),
                                    .position = MONITOR_POSITION};
    model->stages[model->control] = (struct model_stage){
        .name = "control", .exists = job->has_control, .is_once = true, .position = CONTROL_POSITION};
    for (size_t f = 0; f < job->fields_count; f++) {
        init->reads[f] = monitor->reads[f] = true;
        init->writes[f] = !job->fields[f].is_forced;
    }
    for (int64_t s = 0; s < model->stage_count; s++)
        model->most_reductions =
            (size_t)max64((int64_t)model->most_reductions, (int64_t)model->stages[s].reductions);
    if (monitor->exists)
        memcpy(monitor->radius, job->radius, sizeof monitor->radius);
}

/* A field that a stage reads at an offset while it writes it cannot be written in place. */
static void add_reads(struct model *model, struct model_stage *stage, size_t component, struct reads reads)
{
    size_t field = model->footprint->components[component].field;
    /* Beyond the last plane, a clamp shows that plane again. Samples read the cells themselves. */
    bool may_stay = model->job->fields[field].rules[2 * model->axes[0] + 1].kind == RULE_CLAMP ||
                    stage == &model->stages[model->monitor];
    stage->planes_below[component] =
        (int8_t)max64(reads.border.below[model->axes[0]], may_stay ? 0 : -JOB_MAX_RADIUS);
    struct border around = border_hull(reads.border, (struct border){0});
    if (border_is_empty(around))
        return;
    stage->reach = border_hull(stage->reach, around);
    model->fields[field].pointwise = false;
    model->fields[field].twin |= stage->writes[field];
    model->fields[field].spare_twin |= stage->writes[field];
    for (int axis = 0; axis < 3; axis++)
        model->reach[axis] = max64(model->reach[axis], max64(around.below[axis], around.above[axis]));
}

static void follow_footprint(struct model *model)
{
    const struct footprint *footprint = model->footprint;
    for (size_t f = 0; f < model->job->fields_count; f++)
        model->fields[f].pointwise = true;
    for (int64_t s = 0; s < model->init; s++)
        model->stages[s].margin = footprint->margins[s];
    for (size_t c = 0; c < footprint->components_count; c++) {
        const struct component *component = &footprint->components[c];
        model->fields[component->field].first_component = c - (size_t)component->index;
        model->fields[component->field].is_written = component->is_written;
        model->fields[component->field].twin |=
            component->is_written && (component->step.any || model->plan->legs.count);
        add_reads(model, &model->stages[model->monitor], c, component->monitor);
        for (int64_t s = 0; s < model->init; s++)
            add_reads(model, &model->stages[s], c, footprint_reads(footprint, (size_t)s, c));
    }
}

static void place_fields(struct model *model)
{
    const struct job *job = model->job;
    for (size_t f = 0; f < job->fields_count; f++) {
        struct model_field *field = &model->fields[f];
        field->bytes = type_bytes(job->fields[f].type) * job->fields[f].components;
        field->offset = model->block_cell_bytes;
        field->twin = field->twin ? field->bytes : 0;
        model->block_cell_bytes += field->bytes + field->twin;
        field->spare_twin = field->spare_twin ? field->bytes : 0;
        field->spare_offset = model->spare_cell_bytes;
        model->spare_cell_bytes += field->is_written ? field->bytes + field->spare_twin : 0;
    }
}

/* Vectors run along the columns, so those should be long. A wavefront runs through the planes, so there
 * should be several. Anything else costs a transposition whenever cells come or go. */
static void choose_axes(struct model *model)
{
    const int64_t *shape = model->job->shape;
    int columns = 2;
    for (int axis = 1; axis >= 0; axis--)
        if (shape[columns] < LONG_ROW && shape[axis] >= WORTH_TURNING * shape[columns])
            columns = axis;
    int planes = columns == 0, rows = 3 - columns - planes;
    bool is_flat = shape[planes] == 1 && shape[rows] > 1;
    memcpy(model->axes, (int[]){is_flat ? rows : planes, is_flat ? planes : rows, columns},
           sizeof model->axes);
}

static bool is_same_code(const struct model_stage *a, const struct model_stage *b)
{
    return !strcmp(a->name, b->name) && !memcmp(a->radius, b->radius, sizeof a->radius) &&
           !memcmp(a->reads, b->reads, sizeof a->reads) && !memcmp(a->writes, b->writes, sizeof a->writes);
}

static void find_bodies(struct model *model)
{
    VEC(int64_t) bodies = {0};
    for (int64_t s = 0; s < model->stage_count; s++) {
        model->stages[s].body = s;
        vec_each (body, &bodies)
            model->stages[s].body =
                is_same_code(&model->stages[*body], &model->stages[s]) ? *body : model->stages[s].body;
        if (model->stages[s].body == s)
            vec_push(&bodies, s);
    }
    vec_free(&bodies);
}

struct model *model_make(const struct footprint *footprint, bool turns, struct pool *pool)
{
    const struct job *job = footprint->plan->job;
    struct model *model = pool_alloc(pool, 1, sizeof *model);
    int64_t listed = (int64_t)job->stages_count;
    *model = (struct model){.job = job,
                            .plan = footprint->plan,
                            .footprint = footprint,
                            .axes = {0, 1, 2},
                            .stages = pool_alloc(pool, job->stages_count + 3, sizeof *model->stages),
                            .init = listed,
                            .monitor = listed + 1,
                            .control = listed + 2,
                            .stage_count = listed + 3,
                            .fields = pool_alloc(pool, job->fields_count, sizeof *model->fields),
                            .table_offsets = pool_alloc(pool, job->tables_count + 1, sizeof(int64_t))};
    if (turns)
        choose_axes(model);
    describe_stages(model);
    find_bodies(model);
    follow_footprint(model);
    place_fields(model);
    for (size_t t = 0; t < job->tables_count; t++)
        model->table_offsets[t + 1] = next_multiple(
            model->table_offsets[t] + (int64_t)job->tables[t].entries.size, TABLE_ALIGNMENT_BYTES);
    return model;
}

void model_turn(const struct model *model, const int64_t given[3], int64_t turned[3])
{
    for (int axis = 0; axis < 3; axis++)
        turned[axis] = given[model->axes[axis]];
}

struct gn_tile model_turn_box(const struct model *model, struct box box)
{
    struct gn_tile turned;
    model_turn(model, box.low, turned.low);
    model_turn(model, box.high, turned.high);
    return turned;
}

struct gn_border model_turn_border(const struct model *model, struct border border)
{
    struct gn_border turned;
    model_turn(model, border.below, turned.below);
    model_turn(model, border.above, turned.above);
    return turned;
}

struct gn_site model_site(const struct model *model, size_t field, int64_t generation)
{
    const struct model_field *of = &model->fields[field];
    if (generation < FIRST_SPARE_GENERATION)
        return (struct gn_site){.offset = of->offset + (generation ^ of->is_swapped) * of->twin};
    return (struct gn_site){.table = model->plan->layout.blocks,
                            .offset =
                                of->spare_offset + (generation - FIRST_SPARE_GENERATION) * of->spare_twin};
}

const char *model_cell_text(const struct model *model, const int64_t cell[3], struct pool *pool)
{
    const char *text = "";
    for (int64_t axis = 3 - model->job->axes; axis < 3; axis++)
        text = pool_format(pool, "%s%s%lld", text, *text ? ", " : "", (long long)cell[axis]);
    return pool_format(pool, "(%s)", text);
}

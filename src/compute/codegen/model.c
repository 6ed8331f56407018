#include "compute/codegen/model.h"

#include "job/token.h"

enum { MONITOR_POSITION = 65535, CONTROL_POSITION = 65534, TABLE_ALIGNMENT_BYTES = 64 };

static void describe_stages(struct model *model)
{
    const struct job *job = model->job;
    for (size_t s = 0; s < job->stages_count; s++) {
        const struct job_stage *given = &job->stages[s];
        struct model_stage *stage = &model->stages[s];
        *stage = (struct model_stage){.name = given->name, .exists = true, .position = (int64_t)s + 1};
        memcpy(stage->radius, given->radius, sizeof stage->radius);
        for (size_t n = 0; n < given->reads_count; n++)
            stage->reads[given->reads[n]] = true;
        for (size_t n = 0; n < given->writes_count; n++)
            stage->writes[given->writes[n]] = true;
    }
    for (size_t f = 0; f < job->fields_count; f++) {
        size_t s = job->stages_count;
        while (s && !model->stages[s - 1].writes[f])
            s--;
        if (s)
            model->stages[s - 1].finishes[f] = true;
    }
    struct model_stage *init = &model->stages[model->init], *monitor = &model->stages[model->monitor];
    *init = (struct model_stage){.name = "init", .exists = job->has_init};
    *monitor = (struct model_stage){
        .name = "monitor", .exists = job->monitor.values_count > 0, .position = MONITOR_POSITION};
    model->stages[model->control] =
        (struct model_stage){.name = "control", .exists = job->has_control, .position = CONTROL_POSITION};
    for (size_t f = 0; f < job->fields_count; f++)
        init->reads[f] = init->writes[f] = monitor->reads[f] = true;
    if (monitor->exists)
        memcpy(monitor->radius, job->radius, sizeof monitor->radius);
}

static void place_fields(struct model *model)
{
    const struct job *job = model->job;
    for (size_t f = 0; f < job->fields_count; f++) {
        struct model_field *field = &model->fields[f];
        field->bytes = type_bytes(job->fields[f].type) * job->fields[f].components;
        field->offset = model->block_cell_bytes;
        for (size_t s = 0; s < job->stages_count; s++)
            field->twin = model->stages[s].writes[f] ? field->bytes : field->twin;
        model->block_cell_bytes += field->bytes + field->twin;
    }
}

static bool next_is(struct token *token, const char *text)
{
    return token_next(token) && token_is(token, text);
}

/* Whether the word is followed by a literal 0 for each axis. */
static bool has_zero_offsets(struct token token, int64_t axes)
{
    for (int64_t axis = 0; axis < axes; axis++)
        if (!next_is(&token, axis ? "," : "(") || !next_is(&token, "0"))
            return false;
    return token_next(&token) && (token_is(&token, ")") || token_is(&token, ","));
}

/* Any other mention of a field might become a read with an offset once macros are expanded. */
static void find_pointwise_fields(struct model *model)
{
    const struct job *job = model->job;
    for (size_t f = 0; f < job->fields_count; f++)
        model->fields[f].pointwise = !strstr(job->source, "##");
    struct token before[2] = {{""}, {""}};
    for (struct token token = {.text = job->source}; token_next(&token);
         before[1] = before[0], before[0] = token) {
        bool is_target = token_is(&before[1], "NEXT") && token_is(&before[0], "(");
        for (size_t f = 0; token.is_word && !is_target && f < job->fields_count; f++)
            if (token_is(&token, job->fields[f].name) && !has_zero_offsets(token, job->axes))
                model->fields[f].pointwise = false;
    }
}

struct model *model_make(const struct job *job, struct pool *pool)
{
    struct model *model = pool_alloc(pool, 1, sizeof *model);
    int64_t listed = (int64_t)job->stages_count;
    *model = (struct model){.job = job,
                            .plan = plan_make(job, pool),
                            .stages = pool_alloc(pool, job->stages_count + 3, sizeof *model->stages),
                            .init = listed,
                            .monitor = listed + 1,
                            .control = listed + 2,
                            .stage_count = listed + 3,
                            .fields = pool_alloc(pool, job->fields_count, sizeof *model->fields),
                            .table_offsets = pool_alloc(pool, job->tables_count + 1, sizeof(int64_t))};
    describe_stages(model);
    place_fields(model);
    find_pointwise_fields(model);
    model_narrow(model);
    for (int64_t s = 0; s < model->stage_count; s++)
        for (int axis = 0; axis < 3; axis++)
            model->reach[axis] = max64(model->reach[axis], model->stages[s].radius[axis]);
    for (size_t t = 0; t < job->tables_count; t++)
        model->table_offsets[t + 1] = next_multiple(
            model->table_offsets[t] + (int64_t)job->tables[t].entries.size, TABLE_ALIGNMENT_BYTES);
    return model;
}

/* A mirror shows cells from the other side of the reader. */
static bool has_mirror(const struct job *job, int axis)
{
    for (size_t f = 0; f < job->fields_count; f++) {
        for (int side = 2 * axis; side < 2 * axis + 2; side++) {
            int64_t kind = job->fields[f].rules[side].kind;
            if (kind != RULE_VALUE && kind != RULE_PERIODIC && kind != RULE_CLAMP)
                return true;
        }
    }
    return false;
}

/* The survey's bits for an axis; those for single fields are about axis 0 too. */
static uint64_t sides_on(int axis)
{
    return (uint64_t)(GN_BELOW | GN_ABOVE) << 2 * axis | (axis ? 0 : UINT64_MAX << GN_FIELD_SIDES);
}

void model_narrow(struct model *model)
{
    uint64_t mirrored = 0;
    for (int axis = 0; axis < 3; axis++)
        mirrored |= has_mirror(model->job, axis) ? sides_on(axis) : 0;
    for (struct model_stage *stage = model->stages; stage < model->stages + model->stage_count; stage++) {
        stage->unread = stage->surveyed & ~mirrored;
        for (int axis = 0; axis < 3; axis++) {
            stage->reach.below[axis] = stage->unread >> 2 * axis & GN_BELOW ? 0 : stage->radius[axis];
            stage->reach.above[axis] = stage->unread >> 2 * axis & GN_ABOVE ? 0 : stage->radius[axis];
        }
    }
}

int64_t model_planes_below(const struct model *model, int64_t index, size_t field)
{
    const struct model_stage *stage = &model->stages[index];
    bool is_unread = stage->unread >> (GN_FIELD_SIDES + field % GN_FIELD_SIDE_COUNT) & 1;
    return is_unread || model->fields[field].pointwise ? 0 : stage->reach.below[0];
}

const char *model_cell_text(const struct model *model, const int64_t cell[3], struct pool *pool)
{
    const char *text = "";
    for (int64_t axis = 3 - model->job->axes; axis < 3; axis++)
        text = pool_format(pool, "%s%s%lld", text, *text ? ", " : "", (long long)cell[axis]);
    return pool_format(pool, "(%s)", text);
}

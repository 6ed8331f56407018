#include "job/footprint.h"

#include "base/map.h"
#include "base/random.h"

static const struct reads THE_CELL = {.any = true};

struct reads reads_join(struct reads a, struct reads b)
{
    return !a.any ? b : !b.any ? a : (struct reads){.any = true, .border = border_hull(a.border, b.border)};
}

/* A mirror shows cells from the other side of the reader. */
static bool has_mirror(const struct job_field *field, size_t axis)
{
    for (size_t side = 2 * axis; side < 2 * axis + 2; side++)
        if (field->rules[side].kind == RULE_SYMMETRIC || field->rules[side].kind == RULE_REFLECT ||
            field->rules[side].kind == RULE_ANTISYMMETRIC)
            return true;
    return false;
}

static struct reads declared_reads(const struct job *job, size_t stage, size_t field)
{
    if (stage == job->stages_count)
        return (struct reads){.any = job_has_monitor_stage(job), .border = border_even(job->radius)};
    const struct job_stage *listed = &job->stages[stage];
    if (job_stage_reads(listed, (int64_t)field))
        return (struct reads){.any = true, .border = border_even(listed->radius)};
    return (struct reads){.any = job_stage_writes(listed, (int64_t)field)};
}

struct reads footprint_reads(const struct footprint *footprint, size_t stage, size_t component)
{
    const struct job *job = footprint->plan->job;
    size_t field = footprint->components[component].field;
    struct reads reads = declared_reads(job, stage, field);
    if (!footprint->survey.size || !reads.any)
        return reads.any ? reads : (struct reads){0};
    const uint8_t *sides =
        footprint->survey.data +
        (footprint->bodies[stage] * footprint->components_count + component) * SURVEY_SIDES;
    if (memchr(sides, 0, SURVEY_SIDES))
        return (struct reads){0};
    for (size_t axis = 0; axis < 3; axis++) {
        int64_t radius = reads.border.below[axis];
        int64_t below = clamp64(sides[axis] - SURVEY_ZERO, -radius, radius);
        int64_t above = clamp64(sides[3 + axis] - SURVEY_ZERO, -below, radius);
        bool is_even = has_mirror(&job->fields[field], axis);
        reads.border.below[axis] = is_even ? max64(below, above) : below;
        reads.border.above[axis] = is_even ? max64(below, above) : above;
    }
    return reads;
}

static void list_components(struct footprint *footprint, struct pool *pool)
{
    const struct job *job = footprint->plan->job;
    size_t count = 0;
    for (size_t f = 0; f < job->fields_count; f++)
        count += (size_t)job->fields[f].components;
    footprint->components = pool_alloc(pool, count, sizeof *footprint->components);
    for (size_t f = 0; f < job->fields_count; f++) {
        struct component component = {.field = f, .bytes = type_bytes(job->fields[f].type)};
        for (size_t s = 0; s < job->stages_count; s++)
            component.is_written |= job_stage_writes(&job->stages[s], (int64_t)f);
        component.changes = component.is_written || job->fields[f].is_forced;
        for (; component.index < job->fields[f].components; component.index++)
            footprint->components[footprint->components_count++] = component;
    }
}

static void list_bodies(struct footprint *footprint, struct pool *pool)
{
    const struct job *job = footprint->plan->job;
    struct job *distinct = pool_copy(pool, job, 1, sizeof *job);
    struct map by_name = {0};
    distinct->stages = pool_alloc(pool, job->stages_count, sizeof *job->stages);
    distinct->stages_count = distinct->sources_count = 0;
    distinct->loops = pool_alloc(pool, 1, sizeof *job->loops); /* an empty one keeps ROUND in the language */
    distinct->loops_count = job->loops_count > 0;
    footprint->bodies = pool_alloc(pool, job->stages_count + 1, sizeof *footprint->bodies);
    for (size_t s = 0; s < job->stages_count; s++) {
        struct job_stage *body = map_get(&by_name, hash_text(job->stages[s].name));
        if (!body) {
            body = &distinct->stages[distinct->stages_count++];
            *body = job->stages[s];
            map_put(&by_name, hash_text(body->name), body);
        }
        for (int axis = 0; axis < 3; axis++)
            body->radius[axis] = max64(body->radius[axis], job->stages[s].radius[axis]);
        footprint->bodies[s] = (size_t)(body - distinct->stages);
    }
    footprint->bodies[job->stages_count] = distinct->stages_count;
    footprint->distinct = distinct;
    map_free(&by_name);
}

/* Goes back over a stage: it runs wherever its results are needed, and that needs what it reads there. */
static void undo_stage(struct footprint *footprint, size_t stage)
{
    const struct job_stage *listed = &footprint->plan->job->stages[stage];
    struct border *margin = &footprint->margins[stage];
    for (size_t c = 0; c < footprint->components_count; c++) {
        struct component *component = &footprint->components[c];
        if (!job_stage_writes(listed, (int64_t)component->field))
            continue;
        *margin = border_hull(*margin, component->step.border);
        component->step = (struct reads){0};
    }
    for (size_t c = 0; c < footprint->components_count; c++) {
        struct reads reads = footprint_reads(footprint, stage, c);
        footprint->reach = border_hull(footprint->reach, reads.border);
        reads.border = border_add(reads.border, reads.any, *margin);
        footprint->components[c].step = reads_join(footprint->components[c].step, reads);
    }
}

static void undo_legs(struct footprint *footprint, struct pool *pool)
{
    const struct legs legs = footprint->plan->legs;
    size_t count = footprint->components_count;
    footprint->of_legs = pool_alloc(pool, legs.count * count, sizeof *footprint->of_legs);
    for (size_t l = 0; l < legs.count; l++) {
        for (size_t s = legs.at[l].end; s-- > legs.at[l].first;)
            undo_stage(footprint, s);
        for (size_t c = 0; c < count; c++) {
            footprint->of_legs[l * count + c] = footprint->components[c].step;
            footprint->components[c].step = (struct reads){0};
        }
    }
    for (size_t n = 0; n < legs.count * count; n++)
        footprint->components[n % count].step =
            reads_join(footprint->components[n % count].step, footprint->of_legs[n]);
}

const struct footprint *footprint_make(const struct plan *plan, struct bytes survey, struct pool *pool)
{
    const struct job *job = plan->job;
    struct footprint *footprint = pool_alloc(pool, 1, sizeof *footprint);
    footprint->plan = plan;
    footprint->margins = pool_alloc(pool, job->stages_count, sizeof *footprint->margins);
    list_components(footprint, pool);
    list_bodies(footprint, pool);
    if (survey.size == footprint_survey_bytes(footprint))
        footprint->survey =
            (struct bytes){.data = pool_copy(pool, survey.data, survey.size, 1), .size = survey.size};
    undo_legs(footprint, pool);
    for (size_t s = job->stages_count; !plan->legs.count && s-- > 0;)
        undo_stage(footprint, s);
    for (size_t c = 0; c < footprint->components_count; c++) {
        struct component *component = &footprint->components[c];
        component->monitor = footprint_reads(footprint, job->stages_count, c);
        if (plan_monitors_in_frames(plan))
            component->step = reads_join(component->step, component->monitor);
        footprint->growth = border_hull(footprint->growth, component->step.border);
    }
    return footprint;
}

size_t footprint_survey_bytes(const struct footprint *footprint)
{
    return (footprint->distinct->stages_count + 1) * footprint->components_count * SURVEY_SIDES;
}

struct bytes footprint_join(struct bytes a, struct bytes b, struct pool *pool)
{
    if (a.size != b.size)
        return (struct bytes){0};
    uint8_t *joined = pool_alloc(pool, a.size, 1);
    for (size_t n = 0; n < a.size; n++)
        joined[n] = a.data[n] > b.data[n] ? a.data[n] : b.data[n];
    return (struct bytes){.data = joined, .size = a.size};
}

/* Each step but the first leaves all that it writes valid in a border of `growth` for each step to come. So a
 * frame can be cut into passes at any step. */
struct reads footprint_needs(const struct footprint *footprint, size_t component, int64_t steps)
{
    const struct component *of = &footprint->components[component];
    struct reads needs = steps ? of->step : of->monitor;
    if (!needs.any)
        return needs;
    needs.border = border_add(needs.border, max64(steps - 1, 0), footprint->growth);
    return reads_join(needs, THE_CELL);
}

struct reads footprint_stage_needs(const struct footprint *footprint, size_t stage, size_t component)
{
    struct reads reads = footprint_reads(footprint, stage, component);
    return reads.any ? reads_join(reads, THE_CELL) : reads;
}

struct reads footprint_leg_needs(const struct footprint *footprint, size_t leg, size_t component)
{
    struct reads reads = footprint->of_legs[leg * footprint->components_count + component];
    return reads.any ? reads_join(reads, THE_CELL) : reads;
}

struct border footprint_depth(const struct footprint *footprint, int64_t steps)
{
    struct border depth = border_add((struct border){0}, steps, footprint->growth);
    for (size_t c = 0; !steps && c < footprint->components_count; c++)
        depth = border_hull(depth, footprint->components[c].monitor.border);
    return depth;
}

#include "compute/driver/driver.h"

#include <math.h>

enum { LIMB_BITS = 32, LOWEST_EXPONENT = -1074 };

static void find_borders(const struct model *model, struct pass *pass)
{
    bool is_of_steps = pass->first_stage < model->init && !pass->skin;
    pass->growth = is_of_steps ? model->footprint->growth : (struct border){0};
    for (int64_t s = pass->first_stage; s < pass->first_stage + pass->stages; s++) {
        const struct model_stage *stage = &model->stages[s];
        pass->computed = is_of_steps ? border_hull(pass->computed, stage->margin) : pass->computed;
        pass->border = is_of_steps ? pass->computed : stage->reach;
    }
    pass->computed = border_add(pass->computed, pass->steps - 1, pass->growth);
    pass->border = border_add(border_hull(pass->border, pass->growth), pass->steps - 1, pass->growth);
    for (int axis = 0; axis < 3; axis++)
        pass->depth[axis] = max64(pass->border.below[axis], pass->border.above[axis]);
}

struct pass pass_make(const struct model *model, int64_t first_stage, int64_t stages, int64_t steps)
{
    struct pass pass = {.first_stage = first_stage, .stages = stages, .steps = steps};
    find_borders(model, &pass);
    return pass;
}

struct pass pass_of_skin(const struct model *model, int64_t stage, const struct skin_pass *skin)
{
    struct pass pass = {.first_stage = stage, .stages = 1, .steps = 1, .skin = skin};
    find_borders(model, &pass);
    return pass;
}

struct pass pass_of_leg(const struct model *model, size_t leg, int64_t generation)
{
    const struct leg *about = &model->plan->legs.at[leg];
    struct pass pass = pass_make(model, (int64_t)about->first, (int64_t)(about->end - about->first), 1);
    pass.leg = about;
    pass.from_generation = generation;
    pass.to_generation = !generation;
    return pass;
}

const struct model_stage *pass_reducer(const struct model *model, const struct pass *pass)
{
    return &model->stages[pass->leg ? pass->first_stage + pass->stages - 1 : model->monitor];
}

int64_t pass_from(const struct pass *pass, size_t field)
{
    return pass->skin ? pass->skin->from[field] : pass->from_generation;
}

int64_t pass_to(const struct pass *pass, size_t field)
{
    return pass->skin ? pass->skin->to[field] : pass->to_generation;
}

struct reads pass_needs(const struct model *model, const struct pass *pass, size_t field)
{
    const struct footprint *footprint = model->footprint;
    struct reads needs = {0};
    if (pass->first_stage == model->init)
        return (struct reads){.any = true};
    for (size_t q = 0; q < (size_t)model->job->fields[field].components; q++) {
        size_t c = model->fields[field].first_component + q;
        needs = reads_join(
            needs, pass->leg ? footprint_leg_needs(footprint, (size_t)(pass->leg - model->plan->legs.at), c)
                   : pass->skin ? footprint_stage_needs(footprint, (size_t)pass->first_stage, c)
                                : footprint_needs(footprint, c,
                                                  pass->first_stage == model->monitor ? 0 : pass->steps));
    }
    return pass->watch && pass->watch->reads[field] ? reads_join(needs, (struct reads){.any = true}) : needs;
}

int64_t pass_versions(const struct model *model, const struct pass *pass, size_t field)
{
    int64_t versions = 0;
    for (int64_t s = pass->first_stage; s < pass->first_stage + pass->stages; s++)
        versions += model->stages[s].writes[field] ? pass->steps : 0;
    return versions;
}

int64_t driver_pass_steps(const struct driver *driver, int64_t steps)
{
    return driver->exact_steps ? min64(steps, steps < driver->exact_steps ? 1 : driver->exact_steps) : steps;
}

bool driver_can_wrap(const struct driver *driver, int axis)
{
    return !driver->class->has_wavefront || axis != driver->model->axes[0];
}

struct box tile_area(const struct driver *driver, struct box tile, struct border border)
{
    const struct layout *layout = &driver->model->plan->layout;
    struct box area = box_grow(tile, border);
    for (int axis = 0; axis < 3; axis++) {
        bool wraps = driver_can_wrap(driver, axis) && tile.high[axis] - tile.low[axis] == layout->shape[axis];
        if (!layout->periodic[axis] || wraps) {
            area.low[axis] = max64(area.low[axis], 0);
            area.high[axis] = min64(area.high[axis], layout->shape[axis]);
        }
    }
    return area;
}

int64_t driver_run(struct driver *driver, const struct pass *pass, const box_list *tiles,
                   struct gn_findings *findings, struct fault *fault)
{
    driver->pace->lasted_us = 0;
    if (!tiles->count)
        return 0;
    int64_t began_us = pace_begin_work(driver->pace);
    bool ok = driver->class->run(driver, pass, tiles, findings, fault) &&
              (!driver->class->finish || driver->lags || driver->class->finish(driver, findings, fault));
    int64_t took_us = pace_end_work(driver->pace, began_us);
    return ok ? took_us : -1;
}

/* A driver that cannot pause within a tile takes a whole one. */
int64_t driver_resume(struct driver *driver, const struct pass *pass, const box_list *tiles, double updates,
                      struct pass_cursor *cursor, struct gn_findings *findings, struct fault *fault)
{
    if (!driver->class->resume)
        return driver_run(driver, pass, &(box_list){.at = &tiles->at[cursor->tiles_done++], .count = 1},
                          findings, fault);
    int64_t began_us = pace_begin_work(driver->pace);
    bool ok = driver->class->resume(driver, pass, tiles, updates, cursor, findings, fault);
    int64_t took_us = pace_end_work(driver->pace, began_us);
    return ok ? took_us : -1;
}

int64_t driver_finish(struct driver *driver, struct gn_findings *findings, struct fault *fault)
{
    int64_t began_us = pace_begin_work(driver->pace);
    driver->lags = false;
    bool ok = driver->class->finish(driver, findings, fault);
    int64_t took_us = pace_end_work(driver->pace, began_us);
    return ok ? took_us : -1;
}

void driver_set_knobs(struct driver *driver, struct knobs knobs)
{
    driver->knobs = knobs;
    if (driver->class->retune)
        driver->class->retune(driver);
}

void findings_merge(struct gn_findings *into, struct gn_findings other)
{
    *into = gn_comes_first(other, *into) ? other : *into;
}

/* Adds units * 2^exponent. Part of a sum may lie beyond the largest double, and then goes in as several
 * terms. */
static void add_limb(struct reduction *into, int64_t units, int exponent)
{
    int64_t high = units / ((int64_t)1 << LIMB_BITS), low = units % ((int64_t)1 << LIMB_BITS);
    if (high)
        add_limb(into, high, exponent + LIMB_BITS);
    int halvings = 0;
    while (low && isinf(ldexp((double)low, exponent - halvings)))
        halvings++;
    if (halvings > LIMB_BITS / 2)
        halvings = 0;
    for (int64_t n = 0; low && n < (int64_t)1 << halvings; n++)
        reduce_add(into, REDUCE_SUM, ldexp((double)low, exponent - halvings));
}

static void total_merge(struct reduction *into, enum reduce_op op, const struct gn_total *total)
{
    if (!total->has_terms)
        return;
    if (op != REDUCE_SUM) {
        double most = type_load(TYPE_F64, &total->most);
        reduce_add(into, op, op == REDUCE_MIN ? -most : most);
        return;
    }
    for (int limb = 0; limb < GN_LIMBS; limb++)
        add_limb(into, total->limbs[limb], LOWEST_EXPONENT + limb * LIMB_BITS);
    if (total->saw & GN_SAW_PLUS_INFINITY)
        reduce_add(into, op, INFINITY);
    if (total->saw & GN_SAW_MINUS_INFINITY)
        reduce_add(into, op, -INFINITY);
    if (total->saw & GN_SAW_NAN)
        reduce_add(into, op, NAN);
}

void totals_merge(struct reduction *into, const struct job *job, const struct model_stage *stage,
                  const struct gn_total *totals)
{
    for (size_t n = 0; n < stage->reductions; n++)
        total_merge(&into[n], job_reduction_op(job, stage->listed, n), &totals[n]);
}

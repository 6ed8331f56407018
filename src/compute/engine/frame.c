#include "compute/engine/frame.h"

#include "compute/engine/state.h"

#include <inttypes.h>
#include <math.h>

enum {
    /* A box's end is made a tile of its own only if the box is this many halos long, as the cut adds a
       border. */
    LEAST_HALOS_TO_PEEL = 16,
    FRAMES_PER_CHOICE = 64, /* depths are chosen again after 1, 2, 4, ... frames, and then this often */
};

/* The weight of a frame in the running estimate of a stage's cost; and the least share of the frame's time
 * that the stages are taken to have had, however much the model expects besides. */
static const double SMOOTHING = 0.3, LEAST_STAGE_SHARE = 0.3;
/* How far spilling may be found to differ from the model; and how fast that is forgotten in frames that do
 * not spill, so that it is tried again. */
static const double MOST_SPILL_FACTOR = 8, SPILL_FORGETTING = 0.01;
/* After a frame this long, choosing the depths again costs nothing to speak of. */
static const double LONG_FRAME_NS = 50e6;

static bool blame_bad_read(const struct model *model, int64_t stage_index, int64_t step, uint32_t bad,
                           struct fault *fault)
{
    const struct job *job = model->job;
    const struct model_stage *stage = &model->stages[stage_index];
    size_t subject = bad & ((1 << GN_BAD_AXIS_SHIFT) - 1);
    int axis = (int)(bad >> GN_BAD_AXIS_SHIFT & 3),
        distance = (int)(bad >> GN_BAD_DISTANCE_SHIFT & GN_BAD_FARTHEST);
    fault->step = step;
    if (bad >> GN_BAD_KIND_SHIFT == GN_BAD_TABLE) {
        const struct job_table *table = &job->tables[bad & ((1 << GN_BAD_KIND_SHIFT) - 1)];
        return fault_set(
            fault, FAULT_BAD_READ,
            "STAGE(%s) reads outside table '%s' at step %" PRId64 "; keep the index from 0 to %" PRId64,
            stage->name, table->name, step, (int64_t)table->entries.size / type_bytes(table->type) - 1);
    }
    const struct job_field *field = &job->fields[subject];
    if (bad >> GN_BAD_KIND_SHIFT == GN_BAD_COMPONENT)
        return fault_set(fault, FAULT_BAD_READ,
                         "STAGE(%s) goes past the components of '%s' at step %" PRId64
                         "; keep the component from 0 to %" PRId64,
                         stage->name, field->name, step, field->components - 1);
    const char *remedy =
        stage_index == model->init ? ", but STAGE(init) can read only the cell itself"
        : distance > JOB_MAX_RADIUS
            ? ", which is past the limit of 16; offsets count from this cell, so u(-1) is what C calls u[I-1]"
            : "; raise 'radius' in the job file";
    return fault_set(fault, FAULT_BAD_READ,
                     "STAGE(%s) reads '%s' past its radius of %" PRId64 " on axis %d at step %" PRId64
                     ": it needs radius %d%s",
                     stage->name, field->name, stage->radius[axis], axis - (int)(3 - job->axes), step,
                     distance, remedy);
}

static bool check_reads(const struct model *model, const struct pass *pass, struct gn_findings findings,
                        struct fault *fault)
{
    return !findings.bad ||
           blame_bad_read(model, pass->first_stage + findings.bad_order % pass->stages,
                          pass->step + findings.bad_order / pass->stages, findings.bad, fault);
}

/* Returns the microseconds of work, or -1 after a fault. */
static int64_t run_tiles(struct driver *driver, const struct pass *pass, const box_list *tiles,
                         struct gn_findings *findings, struct fault *fault)
{
    if (!tiles->count)
        return 0;
    int64_t began_us = pace_begin_work(driver->pace);
    bool ok = driver->class->run(driver, pass, tiles, findings, fault);
    int64_t took_us = pace_end_work(driver->pace, began_us);
    return ok ? took_us : -1;
}

/* A NaN spreads, so the pass is run again with fewer steps until the cell where it arose stands alone. */
static bool blame_not_finite(struct driver *driver, const struct pass *whole, const box_list *tiles,
                             struct fault *fault)
{
    struct pass pass = *whole;
    int64_t finite = 0, not_finite = whole->steps;
    for (int64_t run = not_finite; not_finite - finite > 1 || run != not_finite;) {
        struct gn_findings findings = {0};
        run = (finite + not_finite + 1) / 2;
        pass_set_steps(driver->model, &pass, run);
        if (run_tiles(driver, &pass, tiles, &findings, fault) < 0)
            return false;
        if (findings.not_finite || run == not_finite)
            not_finite = run;
        else
            finite = run;
    }
    char when[64];
    fault->step = pass.step + not_finite - 1;
    snprintf(when, sizeof when, "after the step with STEP == %" PRId64, fault->step);
    return state_find_not_finite(driver, &pass, tiles, when, fault) &&
           fault_set(fault, FAULT_NOT_FINITE,
                     "a field is NaN or infinite %s, but not when that step is run again", when);
}

static struct pass pass_of(const struct frame *frame, const struct driver *driver, int64_t number)
{
    int64_t first = frame->steps * number / frame->passes, end = frame->steps * (number + 1) / frame->passes;
    struct pass pass = pass_make(driver->model, 0, driver->model->init, end - first);
    pass.step = frame->step + first;
    pass.steps_in = first;
    pass.from_generation = driver->blocks.generation;
    pass.to_generation = !driver->blocks.generation;
    return pass;
}

/* The owned cells, and those around them that the steps after this pass will read. */
static box_list region_of(const struct frame *frame, const struct driver *driver, const struct pass *pass)
{
    const struct model *model = driver->model;
    struct pass rest = pass_make(model, 0, model->init, frame->steps - pass->steps_in - pass->steps);
    box_list region = {0}, around = {0};
    vec_each (box, &driver->blocks.boxes)
        layout_wrap(&model->plan->layout, box_grow(*box, rest.depth), &around);
    vec_each (box, &around)
        box_list_add(&region, *box);
    box_list_fuse(&region);
    vec_free(&around);
    return region;
}

/* Cuts off the ends of long boxes that face a peer along axis 0, as a tile would otherwise span all of it. */
static void peel_ends(const struct blocks *blocks, int64_t depth, box_list *region)
{
    for (size_t n = 0, count = region->count; n < count && depth; n++) {
        for (int side = 0; side < 2; side++) {
            struct box *box = &region->at[n], end = *box;
            if (box->high[0] - box->low[0] < LEAST_HALOS_TO_PEEL * depth)
                break;
            int64_t cut = side ? box->high[0] - depth : box->low[0] + depth;
            *(side ? &end.low[0] : &end.high[0]) = cut;
            if (blocks_own_all_of(blocks, box_grow(end, (int64_t[]){depth, 0, 0})))
                continue;
            *(side ? &box->high[0] : &box->low[0]) = cut;
            vec_push(region, end);
        }
    }
}

static void cut_pass(struct frame *frame, const struct driver *driver, const struct pass *pass, bool peels,
                     box_list *tiles)
{
    box_list region = region_of(frame, driver, pass);
    if (peels)
        peel_ends(&driver->blocks, frame->steps * driver->model->plan->step_radius[0], &region);
    struct estimate estimate = tiling_cut(driver, pass, &region, tiles);
    frame->expected.updates += estimate.updates;
    frame->expected.spill_ns += estimate.spill_ns;
    frame->expected.overhead_ns += estimate.overhead_ns + estimate.launch_ns * estimate.threads;
    vec_free(&region);
}

static bool run_part(struct frame *frame, struct driver *driver, const struct pass *pass,
                     const box_list *tiles, struct work_done *done, struct fault *fault)
{
    int64_t took_us = run_tiles(driver, pass, tiles, &frame->findings, fault);
    if (took_us < 0)
        return false;
    done->busy_us += tiles->count ? driver->pace->lasted_us : 0;
    frame->took_ns += 1e3 * (double)(took_us * min64(driver->threads, (int64_t)tiles->count));
    vec_each (tile, tiles)
        done->updates += tiling_updates(driver, pass, *tile);
    return true;
}

void frame_reset(struct frame *frame, const struct driver *driver)
{
    frame->begun = false;
    frame->frames_run = 0;
    frame->depths = tiling_depths(driver);
}

void frame_free(struct frame *frame)
{
    vec_free(&frame->inner);
    vec_free(&frame->outer);
}

bool frame_inner(struct frame *frame, struct driver *driver, const struct work *work, struct work_done *done,
                 struct fault *fault)
{
    const int64_t step = work->step, steps = work->steps;
    if (frame->begun || step < 0 || steps < 1 || steps > JOB_MAX_STEPS - step)
        return state_refuse("its frame has no steps, or the one before is not done", fault);
    const struct depths *depths = &frame->depths;
    frame->begun = true;
    frame->step = step;
    frame->steps = steps;
    frame->passes =
        max64((steps + depths->pass_steps / 2) / depths->pass_steps, divide_up(steps, depths->most_steps));
    frame->findings = (struct gn_findings){0};
    frame->expected = (struct estimate){0};
    frame->took_ns = 0;
    frame->inner.count = frame->outer.count = 0;

    struct pass pass = pass_of(frame, driver, 0);
    box_list tiles = {0};
    cut_pass(frame, driver, &pass, !work->halos_are_early, &tiles);
    vec_each (tile, &tiles) {
        box_list *list =
            blocks_own_all_of(&driver->blocks, box_grow(*tile, pass.depth)) ? &frame->inner : &frame->outer;
        vec_push(list, *tile);
    }
    /* Two launches that each leave threads idle would cost more than the overlap saves. */
    int64_t fewest = min64((int64_t)frame->inner.count, (int64_t)frame->outer.count);
    if (frame->outer.count && (work->halos_are_early || fewest < driver->threads)) {
        box_list all = tiles;
        tiles = frame->outer;
        frame->outer = all;
        frame->inner.count = 0;
    }
    vec_free(&tiles);
    return program_prepare(&driver->program, step, steps, &frame->control_findings, fault) &&
           run_part(frame, driver, &pass, &frame->inner, done, fault);
}

/* A bad read in STAGE(control) spoils the steps after it, so it counts unless a stage's came no later. */
static bool check_pass(struct frame *frame, struct driver *driver, const struct pass *pass,
                       struct fault *fault)
{
    const struct model *model = driver->model;
    int64_t last = frame->findings.bad ? frame->findings.bad_order / pass->stages : pass->steps;
    if (frame->control_findings.bad && frame->control_findings.bad_order < pass->steps_in + last)
        return blame_bad_read(model, model->control, frame->step + frame->control_findings.bad_order,
                              frame->control_findings.bad, fault);
    if (!check_reads(model, pass, frame->findings, fault))
        return false;
    if (!frame->findings.not_finite)
        return true;
    vec_each (tile, &frame->inner)
        vec_push(&frame->outer, *tile);
    return blame_not_finite(driver, pass, &frame->outer, fault);
}

/* The outer cache is shared with other programs, so no model knows its speed. A frame that spills into it
 * blames a surprise on that first: blaming the stages would make spilling look ever cheaper beside them.
 * Returns the time that went to spilling. */
static double learn_spill(const struct frame *frame, struct driver *driver)
{
    const struct estimate *expected = &frame->expected;
    if (expected->spill_ns <= 0 || !driver->is_measured) {
        driver->spill_factor += SPILL_FORGETTING * (1 - driver->spill_factor);
        return expected->spill_ns;
    }
    double rest_ns = frame->took_ns - expected->overhead_ns - expected->updates * driver->update_ns;
    double factor = fmin(fmax(rest_ns / expected->spill_ns, 1 / MOST_SPILL_FACTOR), MOST_SPILL_FACTOR);
    driver->spill_factor = (driver->spill_factor + factor) / 2;
    return factor * expected->spill_ns;
}

static void learn(struct frame *frame, struct driver *driver)
{
    if (frame->expected.updates > 0 && frame->took_ns > 0) {
        double other_ns = frame->expected.overhead_ns + learn_spill(frame, driver);
        double stages_ns = fmax(frame->took_ns - other_ns, LEAST_STAGE_SHARE * frame->took_ns);
        double weight = driver->is_measured ? SMOOTHING : 1;
        driver->is_measured = true;
        driver->update_ns += weight * (stages_ns / frame->expected.updates - driver->update_ns);
    }
    int64_t run = ++frame->frames_run;
    if (!(run & (run - 1)) || run % FRAMES_PER_CHOICE == 0 || frame->took_ns > LONG_FRAME_NS) {
        model_narrow(driver->model);
        frame->depths = tiling_depths(driver);
    }
}

bool frame_outer(struct frame *frame, struct driver *driver, struct work_done *done, struct fault *fault)
{
    if (!frame->begun)
        return state_refuse("no frame has begun", fault);
    frame->begun = false;
    for (int64_t number = 0; number < frame->passes; number++) {
        struct pass pass = pass_of(frame, driver, number);
        if (number) {
            frame->inner.count = frame->outer.count = 0;
            cut_pass(frame, driver, &pass, false, &frame->outer);
        }
        if (!run_part(frame, driver, &pass, &frame->outer, done, fault) ||
            !check_pass(frame, driver, &pass, fault))
            return false;
        driver->blocks.generation = pass.to_generation;
    }
    program_advance(&driver->program);
    learn(frame, driver);
    done->best_steps = frame->depths.frame_steps;
    return true;
}

/* One stage, once, in place. */
static bool run_stage(struct driver *driver, struct pass *pass, const box_list *region, struct fault *fault)
{
    struct gn_findings findings;
    box_list tiles = {0};
    pass->from_generation = pass->to_generation = driver->blocks.generation;
    tiling_cut(driver, pass, region, &tiles);
    bool ok =
        program_prepare(&driver->program, pass->step, 0, &findings, fault) &&
        run_tiles(driver, pass, &tiles, &findings, fault) >= 0 &&
        check_reads(driver->model, pass, findings, fault) &&
        (!findings.not_finite || state_find_not_finite(driver, pass, &tiles, "after STAGE(init)", fault));
    vec_free(&tiles);
    return ok;
}

bool frame_run_init(struct driver *driver, struct range blocks, struct fault *fault)
{
    struct pass pass = pass_make(driver->model, driver->model->init, 1, 1);
    box_list region = {0};
    layout_boxes(&driver->model->plan->layout, blocks, &region);
    bool ok = run_stage(driver, &pass, &region, fault);
    vec_free(&region);
    return ok;
}

bool frame_run_monitor(struct driver *driver, int64_t step, struct reduction *totals, struct fault *fault)
{
    struct pass pass = pass_make(driver->model, driver->model->monitor, 1, 1);
    pass.step = step;
    pass.totals = totals;
    return run_stage(driver, &pass, &driver->blocks.boxes, fault);
}

#include "compute/engine/frame.h"

#include "compute/engine/blame.h"
#include "compute/engine/interior.h"
#include "compute/engine/state.h"

#include <math.h>

struct begun_pass {
    box_list inner, outer; /* its tiles: those that have run, and the rest */
    struct gn_findings findings;
};

/* The weight of a frame in the running estimate of a stage's cost; and the least share of the frame's time
 * that the stages are taken to have had, however much the model expects besides. */
static const double SMOOTHING = 0.3, LEAST_STAGE_SHARE = 0.3;
/* How far spilling may be found to differ from the model; and how fast that is forgotten in frames that do
 * not spill, so that it is tried again. */
static const double MOST_SPILL_FACTOR = 8, SPILL_FORGETTING = 0.01;
/* Depths are chosen again after 1, 2, 4, ... frames, and after so much work that choosing costs nothing. */
static const double CHOICE_GAP_NS = 50e6;

struct pass frame_pass(const struct frame *frame, const struct driver *driver, int64_t number)
{
    int64_t first = frame->steps * number / frame->passes, end = frame->steps * (number + 1) / frame->passes;
    struct pass pass = pass_make(driver->model, 0, driver->model->init, end - first);
    pass.step = frame->step + first;
    pass.steps_in = first;
    pass.from_generation = (driver->blocks.generation + number) % 2;
    pass.to_generation = !pass.from_generation;
    return pass;
}

/* The owned cells, and those around them that the steps after this pass will read. */
static box_list region_of(const struct frame *frame, const struct driver *driver, const struct pass *pass)
{
    struct border border =
        border_add((struct border){0}, frame->steps - pass->steps_in - pass->steps, pass->growth);
    box_list region = {0}, around = {0};
    vec_each (box, &driver->blocks.boxes)
        layout_wrap(&driver->model->plan->layout, box_grow(*box, border), &around);
    vec_each (box, &around)
        box_list_add(&region, *box);
    box_list_fuse(&region);
    vec_free(&around);
    return region;
}

void frame_expect(struct frame *frame, struct estimate estimate)
{
    frame->expected.updates += estimate.updates;
    frame->expected.spill_ns += estimate.spill_ns;
    frame->expected.overhead_ns += estimate.overhead_ns + estimate.launch_ns * estimate.threads;
}

/* A small field's pass takes less time than cutting it. */
static struct estimate cut_owned(struct kept_tiles *kept, const struct driver *driver,
                                 const struct pass *pass, box_list *tiles)
{
    if (kept->steps != pass->steps) {
        kept->steps = pass->steps;
        kept->tiles.count = 0;
        kept->estimate = tiling_cut(driver, pass, &driver->blocks.boxes, &kept->tiles);
    }
    vec_each (tile, &kept->tiles)
        vec_push(tiles, *tile);
    return kept->estimate;
}

/* A corner may be computed that no halo reaches into, so its blocks are added here. */
static bool cut_pass(struct frame *frame, struct driver *driver, const struct pass *pass, box_list *tiles,
                     struct fault *fault)
{
    if (pass->steps_in + pass->steps == frame->steps) {
        frame_expect(frame, cut_owned(&frame->last_tiles, driver, pass, tiles));
        return true;
    }
    box_list region = region_of(frame, driver, pass);
    frame_expect(frame, tiling_cut(driver, pass, &region, tiles));
    box_list_subtract(&region, &driver->blocks.boxes);
    bool ok = blocks_add_ghosts(&driver->blocks, &region, fault);
    vec_free(&region);
    return ok;
}

static void choose_depths(struct frame *frame, const struct driver *driver)
{
    frame->depths = tiling_depths(driver);
    frame->unchosen_ns = 0;
    frame->last_tiles.steps = frame->monitor_tiles.steps = 0;
}

static bool run_part(struct frame *frame, struct driver *driver, const struct pass *pass,
                     const box_list *tiles, struct gn_findings *findings, struct work_done *done,
                     struct fault *fault)
{
    int64_t took_us = driver_run(driver, pass, tiles, findings, fault);
    if (took_us < 0)
        return false;
    done->busy_us += tiles->count ? driver->pace->lasted_us : 0;
    frame->took_ns += 1e3 * (double)(took_us * min64(driver->threads, (int64_t)tiles->count));
    return true;
}

void frame_reset(struct frame *frame, const struct driver *driver)
{
    frame->begun = false;
    frame->frames_run = 0;
    choose_depths(frame, driver);
}

static void drop_passes(struct frame *frame)
{
    vec_each (begun, &frame->begun_passes) {
        vec_free(&begun->inner);
        vec_free(&begun->outer);
    }
    frame->begun_passes.count = 0;
}

void frame_free(struct frame *frame)
{
    drop_passes(frame);
    vec_free(&frame->begun_passes);
    vec_free(&frame->last_tiles.tiles);
    vec_free(&frame->monitor_tiles.tiles);
}

/* A pass that has found something is run again to explain it, so no later one may overwrite its input. */
static bool run_interior(struct frame *frame, struct driver *driver, double share, struct work_done *done,
                         struct fault *fault)
{
    struct interior interior = {0};
    double updates = share * (double)(driver->blocks.owned_cells * frame->steps);
    for (int64_t number = 0; number < frame->passes && updates > 0; number++) {
        struct pass pass = frame_pass(frame, driver, number);
        vec_push(&frame->begun_passes, (struct begun_pass){0});
        struct begun_pass *begun = vec_last(&frame->begun_passes);
        if (!cut_pass(frame, driver, &pass, &begun->outer, fault))
            return false;
        bool is_whole = interior_take(&interior, driver, &pass, updates / (double)pass.steps, &begun->outer,
                                      &begun->inner);
        if (!run_part(frame, driver, &pass, &begun->inner, &begun->findings, done, fault))
            return false;
        if (!is_whole || !begun->inner.count || begun->findings.bad || begun->findings.not_finite)
            break;
        updates -= (double)(box_list_cells(&begun->inner) * pass.steps);
    }
    return true;
}

bool frame_begin(struct frame *frame, struct driver *driver, int64_t step, int64_t steps, struct fault *fault)
{
    if (frame->begun || step < 0 || steps < 1 || steps > JOB_MAX_STEPS - step)
        return state_refuse("its frame has no steps, or the one before is not done", fault);
    const struct depths *depths = &frame->depths;
    frame->begun = true;
    frame->step = step;
    frame->steps = steps;
    frame->passes =
        max64((steps + depths->pass_steps / 2) / depths->pass_steps, divide_up(steps, depths->most_steps));
    frame->expected = (struct estimate){0};
    frame->took_ns = 0;
    drop_passes(frame);
    return program_prepare(&driver->program, step, steps, &frame->control_findings, fault);
}

bool frame_inner(struct frame *frame, struct driver *driver, const struct work *work, struct work_done *done,
                 struct fault *fault)
{
    return frame_begin(frame, driver, work->step, work->steps, fault) &&
           run_interior(frame, driver, work->inner_share, done, fault);
}

/* A bad read in STAGE(control) spoils the steps after it, so it counts unless a stage's came no later. */
bool frame_check(const struct frame *frame, struct driver *driver, const struct pass *pass,
                 struct gn_findings findings, const box_list *tiles, struct fault *fault)
{
    const struct model *model = driver->model;
    int64_t last = findings.bad ? findings.bad_order / pass->stages : pass->steps;
    if (frame->control_findings.bad && frame->control_findings.bad_order < pass->steps_in + last)
        return blame_bad_read(model, model->control, frame->step + frame->control_findings.bad_order,
                              frame->control_findings.bad, fault);
    return blame_reads(model, pass, findings, fault) &&
           (!findings.not_finite || blame_not_finite(driver, pass, tiles, fault));
}

static bool finish_pass(struct frame *frame, struct driver *driver, int64_t number, struct work_done *done,
                        struct fault *fault)
{
    struct pass pass = frame_pass(frame, driver, number);
    struct begun_pass fresh = {0};
    struct begun_pass *begun =
        number < (int64_t)frame->begun_passes.count ? &frame->begun_passes.at[number] : &fresh;
    bool is_inner_at_fault = begun->findings.not_finite;
    bool ok = (begun != &fresh || cut_pass(frame, driver, &pass, &fresh.outer, fault)) &&
              run_part(frame, driver, &pass, &begun->outer, &begun->findings, done, fault);
    for (size_t n = 0; is_inner_at_fault && n < begun->inner.count; n++)
        vec_push(&begun->outer, begun->inner.at[n]);
    ok = ok && frame_check(frame, driver, &pass, begun->findings, &begun->outer, fault);
    vec_free(&fresh.outer);
    return ok;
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
    frame->unchosen_ns += frame->took_ns;
    if (!(run & (run - 1)) || frame->unchosen_ns > CHOICE_GAP_NS)
        choose_depths(frame, driver);
}

void frame_end(struct frame *frame, struct driver *driver)
{
    frame->begun = driver->is_restored = false;
    driver->blocks.generation = (driver->blocks.generation + frame->passes) % 2;
    program_advance(&driver->program);
    learn(frame, driver);
}

bool frame_outer(struct frame *frame, struct driver *driver, struct work_done *done, struct fault *fault)
{
    if (!frame->begun)
        return state_refuse("no frame has begun", fault);
    for (int64_t number = 0; number < frame->passes; number++)
        if (!finish_pass(frame, driver, number, done, fault))
            return false;
    frame_end(frame, driver);
    return true;
}

bool frame_rehearse(struct frame *frame, struct driver *driver, int64_t steps, struct timing *timing,
                    struct fault *fault)
{
    struct work_done done = {0};
    struct gn_findings findings = {0};
    box_list tiles = {0};
    bool ok = frame_begin(frame, driver, 0, steps, fault);
    frame->begun = false;
    frame->passes = 1;
    struct pass pass = frame_pass(frame, driver, 0);
    box_list interior = interior_within(driver, footprint_depth(driver->model->footprint, steps));
    if (interior.count)
        frame_expect(frame, tiling_cut(driver, &pass, &interior, &tiles));
    ok = ok && run_part(frame, driver, &pass, &tiles, &findings, &done, fault) && !findings.bad;
    *timing = (struct timing){.updates = frame->expected.updates, .us = done.busy_us};
    if (ok)
        learn(frame, driver);
    vec_free(&interior);
    vec_free(&tiles);
    return ok;
}

/* One stage, once, in place. Frees the tiles. */
static bool run_stage(struct driver *driver, struct pass *pass, box_list *tiles, struct fault *fault)
{
    struct gn_findings findings;
    pass->from_generation = pass->to_generation = driver->blocks.generation;
    bool ok =
        program_prepare(&driver->program, pass->step, 0, &findings, fault) &&
        driver_run(driver, pass, tiles, &findings, fault) >= 0 &&
        blame_reads(driver->model, pass, findings, fault) &&
        (!findings.not_finite || state_find_not_finite(driver, pass, tiles, "after STAGE(init)", fault));
    vec_free(tiles);
    return ok;
}

bool frame_run_init(struct driver *driver, struct range blocks, struct fault *fault)
{
    struct pass pass = pass_make(driver->model, driver->model->init, 1, 1);
    box_list region = {0}, tiles = {0};
    layout_boxes(&driver->model->plan->layout, blocks, &region);
    tiling_cut(driver, &pass, &region, &tiles);
    vec_free(&region);
    return run_stage(driver, &pass, &tiles, fault);
}

bool frame_run_monitor(struct frame *frame, struct driver *driver, int64_t step, struct reduction *totals,
                       struct work_done *done, struct fault *fault)
{
    struct pass pass = pass_make(driver->model, driver->model->monitor, 1, 1);
    box_list tiles = {0};
    pass.step = step;
    pass.totals = totals;
    cut_owned(&frame->monitor_tiles, driver, &pass, &tiles);
    bool ok = run_stage(driver, &pass, &tiles, fault);
    done->busy_us += driver->pace->lasted_us;
    return ok;
}

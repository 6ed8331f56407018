#include "compute/engine/frame.h"

#include "compute/engine/blame.h"
#include "compute/engine/interior.h"
#include "compute/engine/observe.h"
#include "compute/engine/state.h"
#include "job/cadence.h"

#include <math.h>

struct begun_pass {
    box_list inner, outer; /* its tiles: those that have run, and the rest */
    struct gn_findings findings;
};

/* The weight of a frame in the running estimate of a stage's cost; and the least share of the frame's time
 * that the stages are taken to have had, however much the model expects besides. */
static const double SMOOTHING = 0.3, LEAST_STAGE_SHARE = 0.3;
/* Depths are chosen again after 1, 2, 4, ... frames, and after so much work that choosing costs nothing. */
static const double CHOICE_GAP_NS = 50e6;

struct pass frame_pass(struct frame *frame, const struct driver *driver, int64_t number)
{
    int64_t first = number ? frame->pass_ends.at[number - 1] : 0, end = frame->pass_ends.at[number];
    struct pass pass = pass_make(driver->model, 0, driver->model->init, end - first);
    pass.step = frame->step + first;
    pass.steps_in = first;
    pass.from_generation = (driver->blocks.generation + number) % 2;
    pass.to_generation = !pass.from_generation;
    pass.watch = frame->watch.has_samples && driver->class->observes ? &frame->watch : NULL;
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
    frame->expected.overhead_ns += estimate.overhead_ns + estimate.launch_ns * estimate.threads;
}

/* A corner may be computed that no halo reaches into, so its blocks are added here. */
static bool cut_pass(struct frame *frame, struct driver *driver, const struct pass *pass, box_list *tiles,
                     struct fault *fault)
{
    if (pass->steps_in + pass->steps == frame->steps) {
        tiling_cut_owned(&frame->last_tiles, driver, pass);
        frame_expect(frame, frame->last_tiles.estimate);
        vec_each (tile, &frame->last_tiles.tiles)
            vec_push(tiles, *tile);
        return true;
    }
    box_list region = region_of(frame, driver, pass);
    frame_expect(frame, tiling_cut(driver, pass, &region, tiles));
    box_list_subtract(&region, &driver->blocks.boxes);
    bool ok = blocks_add_ghosts(&driver->blocks, &region, fault);
    vec_free(&region);
    return ok;
}

void frame_choose_depths(struct frame *frame, const struct driver *driver)
{
    frame->depths = tiling_depths(driver);
    frame->unchosen_ns = 0;
    frame->last_tiles.steps = frame->monitor_tiles.steps = 0;
    while (frame->leg_tiles.count < driver->model->plan->legs.count)
        vec_push(&frame->leg_tiles, (struct kept_tiles){0});
    vec_each (kept, &frame->leg_tiles)
        kept->steps = 0;
}

bool frame_count_work(struct frame *frame, const struct driver *driver, int64_t took_us, int64_t threads,
                      struct work_done *done)
{
    if (took_us < 0)
        return false;
    done->busy_us += driver->pace->lasted_us;
    frame->took_ns += 1e3 * (double)(took_us * threads);
    return true;
}

bool frame_run_part(struct frame *frame, struct driver *driver, const struct pass *pass,
                    const box_list *tiles, struct gn_findings *findings, struct work_done *done,
                    struct fault *fault)
{
    int64_t took_us = driver_run(driver, pass, tiles, findings, fault);
    return frame_count_work(frame, driver, took_us, min64(driver->threads, (int64_t)tiles->count), done);
}

void frame_reset(struct frame *frame, const struct driver *driver)
{
    frame->begun = false;
    frame->frames_run = 0;
    watch_reset(&frame->watch, &driver->blocks);
    frame_choose_depths(frame, driver);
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
    vec_free(&frame->pass_ends);
    watch_free(&frame->watch);
    vec_free(&frame->last_tiles.tiles);
    vec_free(&frame->monitor_tiles.tiles);
    vec_each (kept, &frame->leg_tiles)
        vec_free(&kept->tiles);
    vec_free(&frame->leg_tiles);
}

static bool observes_between_passes(const struct frame *frame, const struct driver *driver)
{
    return frame->watch.has_samples && !driver->class->observes;
}

/* Later passes would overwrite what is observed between them. */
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
        if (!frame_run_part(frame, driver, &pass, &begun->inner, &begun->findings, done, fault))
            return false;
        if (!is_whole || !begun->inner.count || observes_between_passes(frame, driver))
            break;
        updates -= (double)(box_list_cells(&begun->inner) * pass.steps);
    }
    return true;
}

/* Evenly, up to so many steps into the frame. A thin frame's skin gains from long passes more than they cost.
 */
static void add_even_passes(struct frame *frame, enum frame_kind kind, int64_t first, int64_t end)
{
    const struct depths *depths = &frame->depths;
    int64_t steps = end - first;
    int64_t count = max64(kind == FRAME_DEEP ? (steps + depths->pass_steps / 2) / depths->pass_steps : 1,
                          divide_up(steps, depths->most_steps));
    for (int64_t n = 1; n <= count; n++)
        vec_push(&frame->pass_ends, first + steps * n / count);
}

static void add_exact_passes(struct frame *frame, const struct driver *driver, int64_t first, int64_t end)
{
    while (first < end) {
        first += driver_pass_steps(driver, end - first);
        vec_push(&frame->pass_ends, first);
    }
}

static void add_passes(struct frame *frame, const struct driver *driver, enum frame_kind kind, int64_t end)
{
    int64_t first = frame->pass_ends.count ? *vec_last(&frame->pass_ends) : 0;
    if (driver->exact_steps)
        add_exact_passes(frame, driver, first, end);
    else
        add_even_passes(frame, kind, first, end);
    frame->passes = (int64_t)frame->pass_ends.count;
}

static double time_before(const struct driver *driver, int64_t steps_in)
{
    int64_t clock = driver->model->job->clock;
    return clock ? program_scalars(&driver->program, steps_in)[clock - 1] : 0;
}

/* Of a prepared frame's steps, those up to the first after which a clocked view is due. */
static int64_t steps_to_strike(const struct driver *driver, int64_t steps)
{
    const struct job *job = driver->model->job;
    for (int64_t n = 1; job->clock && n < steps; n++)
        if (cadence_any_strikes(job, time_before(driver, n - 1), time_before(driver, n)))
            return n;
    return steps;
}

bool frame_begin(struct frame *frame, struct driver *driver, enum frame_kind kind, int64_t step,
                 int64_t steps, struct fault *fault)
{
    const struct plan *plan = driver->model->plan;
    if (frame->begun || step < 0 || steps < 1 || steps > JOB_MAX_STEPS - step)
        return state_refuse("its frame has no steps, or the one before is not done", fault);
    int64_t end = step + steps,
            limit = kind == FRAME_THIN ? plan_next_stop(plan, step) : plan_next_break(plan, step, end);
    if (kind != FRAME_REHEARSAL && limit < min64(end, plan->job->steps))
        return state_refuse("its frame runs past a sample that it cannot take", fault);
    if (!program_prepare(&driver->program, step, steps, &frame->control_findings, fault))
        return false;
    steps = kind == FRAME_DEEP ? steps_to_strike(driver, steps) : steps;
    end = step + steps;
    frame->time_before = time_before(driver, steps - 1);
    frame->begun = true;
    frame->step = step;
    frame->steps = steps;
    watch_begin(&frame->watch, step, kind == FRAME_DEEP ? end : step + 1,
                kind == FRAME_DEEP && driver->class->observes);
    frame->pass_ends.count = 0;
    for (int64_t stop = step; stop < end;) {
        stop = observes_between_passes(frame, driver) && stop < plan->job->steps
                   ? min64(plan_next_stop(plan, stop), end)
                   : end;
        add_passes(frame, driver, kind, stop - step);
    }
    frame->expected = (struct estimate){0};
    frame->took_ns = 0;
    drop_passes(frame);
    return true;
}

bool frame_inner(struct frame *frame, struct driver *driver, const struct work *work, struct work_done *done,
                 struct fault *fault)
{
    return frame_begin(frame, driver, FRAME_DEEP, work->step, work->steps, fault) &&
           run_interior(frame, driver, work->inner_share, done, fault);
}

/* A mistake in STAGE(control) spoils the steps after it, but counts only once all before it have run. */
bool frame_check(const struct frame *frame, const struct driver *driver, const struct pass *pass,
                 struct gn_findings findings, struct fault *fault)
{
    bool ends_step = pass->first_stage + pass->stages == driver->model->init;
    if (frame->control_findings.step < pass->step + pass->steps - !ends_step)
        findings_merge(&findings, frame->control_findings);
    return blame_findings(driver->model, findings, fault);
}

static bool observe_after(struct frame *frame, struct driver *driver, const struct pass *pass,
                          struct work_done *done, struct fault *fault)
{
    struct moment moment = {.step = pass->step + pass->steps,
                            .steps_in = pass->steps_in + pass->steps,
                            .generation = pass->to_generation};
    struct reduction *totals = watch_totals(&frame->watch, moment.step);
    bool ok =
        !totals || observe_monitor(driver, &frame->monitor_tiles, moment, totals, &done->busy_us, fault);
    vec_each (tap, &frame->watch.taps) {
        uint8_t *sample = watch_sample(&frame->watch, tap, moment.step);
        ok = ok && (!sample || observe_tap(driver, tap, moment.generation, sample, fault));
    }
    return ok;
}

static bool finish_pass(struct frame *frame, struct driver *driver, int64_t number, struct work_done *done,
                        struct fault *fault)
{
    struct pass pass = frame_pass(frame, driver, number);
    struct begun_pass fresh = {0};
    struct begun_pass *begun =
        number < (int64_t)frame->begun_passes.count ? &frame->begun_passes.at[number] : &fresh;
    bool ok = (begun != &fresh || cut_pass(frame, driver, &pass, &fresh.outer, fault)) &&
              frame_run_part(frame, driver, &pass, &begun->outer, &begun->findings, done, fault) &&
              frame_check(frame, driver, &pass, begun->findings, fault) &&
              (!observes_between_passes(frame, driver) || observe_after(frame, driver, &pass, done, fault));
    vec_free(&fresh.outer);
    return ok;
}

static void learn(struct frame *frame, struct driver *driver)
{
    if (frame->expected.updates > 0 && frame->took_ns > 0) {
        double stages_ns =
            fmax(frame->took_ns - frame->expected.overhead_ns, LEAST_STAGE_SHARE * frame->took_ns);
        double weight = driver->is_measured ? SMOOTHING : 1;
        driver->is_measured = true;
        driver->update_ns += weight * (stages_ns / frame->expected.updates - driver->update_ns);
    }
    int64_t run = ++frame->frames_run;
    frame->unchosen_ns += frame->took_ns;
    if (!(run & (run - 1)) || frame->unchosen_ns > CHOICE_GAP_NS)
        frame_choose_depths(frame, driver);
}

void frame_end(struct frame *frame, struct driver *driver)
{
    frame->begun = driver->is_restored = false;
    driver->blocks.generation = (driver->blocks.generation + frame->passes) % 2;
    program_advance(&driver->program, frame->steps);
    learn(frame, driver);
}

/* A mistake that is known already must wait for those before it, so passes then end one by one. So they do
 * where the device rests in between. */
static bool may_lag(const struct frame *frame, const struct driver *driver)
{
    bool is_clean = !frame->control_findings.bad;
    vec_each (begun, &frame->begun_passes)
        is_clean &= !begun->findings.bad;
    return is_clean && driver->class->finish && driver->pace->share == 1;
}

/* While the driver lags, a pass only counts the time to queue it. The device's own is counted here. */
static bool catch_up(struct frame *frame, struct driver *driver, struct work_done *done, struct fault *fault)
{
    struct gn_findings findings = {0};
    int64_t took_us = driver_finish(driver, &findings, fault);
    return frame_count_work(frame, driver, took_us, driver->threads, done) &&
           blame_findings(driver->model, findings, fault);
}

bool frame_outer(struct frame *frame, struct driver *driver, struct work_done *done, struct fault *fault)
{
    if (!frame->begun)
        return state_refuse("no frame has begun", fault);
    bool ok = true;
    driver->lags = may_lag(frame, driver);
    for (int64_t number = 0; ok && number < frame->passes; number++)
        ok = finish_pass(frame, driver, number, done, fault);
    if (driver->lags)
        ok = catch_up(frame, driver, done, ok ? fault : &(struct fault){0}) && ok;
    if (ok)
        frame_end(frame, driver);
    return ok;
}

bool frame_rehearse(struct frame *frame, struct driver *driver, int64_t steps, struct timing *timing,
                    struct fault *fault)
{
    struct work_done done = {0};
    struct gn_findings findings = {0};
    box_list tiles = {0};
    bool ok = frame_begin(frame, driver, FRAME_REHEARSAL, 0, steps, fault);
    if (!ok)
        return false;
    frame->begun = false;
    struct pass pass = frame_pass(frame, driver, 0);
    box_list interior = interior_within(driver, footprint_depth(driver->model->footprint, steps));
    if (interior.count)
        frame_expect(frame, tiling_cut(driver, &pass, &interior, &tiles));
    ok = frame_run_part(frame, driver, &pass, &tiles, &findings, &done, fault) &&
         findings.bad >> GN_BAD_KIND_SHIFT <= GN_BAD_NAN;
    *timing = (struct timing){.updates = frame->expected.updates, .us = done.busy_us};
    if (ok)
        learn(frame, driver);
    vec_free(&interior);
    vec_free(&tiles);
    return ok;
}

/* It runs in place. */
bool frame_run_init(struct driver *driver, struct range blocks, struct fault *fault)
{
    struct pass pass = pass_make(driver->model, driver->model->init, 1, 1);
    struct gn_findings findings;
    box_list region = {0}, tiles = {0};
    pass.from_generation = pass.to_generation = driver->blocks.generation;
    layout_boxes(&driver->model->plan->layout, blocks, &region);
    tiling_cut(driver, &pass, &region, &tiles);
    bool ok = program_prepare(&driver->program, 0, 0, &findings, fault) &&
              driver_run(driver, &pass, &tiles, &findings, fault) >= 0 &&
              blame_findings(driver->model, findings, fault);
    vec_free(&region);
    vec_free(&tiles);
    return ok;
}

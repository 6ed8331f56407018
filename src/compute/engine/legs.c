#include "compute/engine/legs.h"

#include "compute/engine/blame.h"
#include "compute/engine/interior.h"
#include "compute/engine/state.h"

#include <inttypes.h>
#include <math.h>

static const struct job_stage *last_stage(const struct driver *driver, size_t leg)
{
    return &driver->model->job->stages[driver->model->plan->legs.at[leg].end - 1];
}

/* Of a step in which each stage runs once. */
static double share_of(const struct driver *driver, size_t leg)
{
    const struct legs legs = driver->model->plan->legs;
    size_t stages = 0;
    for (size_t l = 0; l < legs.count; l++)
        stages += legs.at[l].is_once ? 0 : legs.at[l].end - legs.at[l].first;
    return (double)(legs.at[leg].end - legs.at[leg].first) / (double)stages;
}

static bool blame_loop(const struct driver *driver, const struct job_loop *loop, int64_t step,
                       struct fault *fault)
{
    const struct job *job = driver->model->job;
    const double *numbers = driver->program.numbers;
    double value = numbers[loop->until.number], limit = condition_limit(loop->until, numbers);
    const char *advice =
        isnan(value) || isnan(limit)
            ? "no round mends a NaN, so skip masked cells with isnan, and guard divisions by 0"
            : "raise 'max', or set on_max: continue";
    fault->step = step;
    return fault_set(fault, FAULT_UNMET,
                     "the loop that begins with STAGE(%s) has taken its %" PRId64
                     " rounds in the step with STEP == %" PRId64 ", and %s is %.9g, which is not %s %.9g; %s",
                     job->stages[loop->first].name, loop->rounds, step,
                     job_number_name(job, (size_t)loop->until.number), value, condition_sign(loop->until),
                     limit, advice);
}

static void set_round(const struct legs_frame *legs, struct driver *driver)
{
    int loop = driver->model->plan->legs.at[legs->course.leg].loop;
    program_set_round(&driver->program, loop < 0 ? 0 : legs->course.rounds[loop],
                      loop < 0 ? 0 : legs->course.finished);
}

static bool run_once(const struct frame *frame, struct driver *driver, int64_t stage, struct fault *fault)
{
    struct gn_findings findings;
    driver->pace->progress = 1;
    return program_run_once(&driver->program, stage, frame->step, &findings, fault) &&
           blame_findings(driver->model, findings, fault);
}

static bool go_on(struct legs_frame *legs, const struct frame *frame, struct driver *driver,
                  struct fault *fault)
{
    const struct job_loop *failed =
        course_go_on(&legs->course, driver->model->job, driver->model->plan->legs, driver->program.numbers);
    return !failed || blame_loop(driver, failed, frame->step, fault);
}

/* Up to the next leg that computes cells, or the step's end. */
static bool pass_once_stages(struct legs_frame *legs, const struct frame *frame, struct driver *driver,
                             struct fault *fault)
{
    const struct legs all = driver->model->plan->legs;
    while (legs->course.leg < all.count && all.at[legs->course.leg].is_once) {
        set_round(legs, driver);
        if (!run_once(frame, driver, (int64_t)all.at[legs->course.leg].first, fault) ||
            !go_on(legs, frame, driver, fault))
            return false;
    }
    return true;
}

static bool can_run_in_place(const struct driver *driver, const struct leg *leg)
{
    const struct job *job = driver->model->job;
    bool can = driver->class->prefers_in_place && driver->class->prefers_in_place(driver);
    for (size_t s = leg->first; s < leg->end; s++)
        can &= border_is_empty(driver->model->stages[s].reach);
    for (size_t n = 0; n < job->sources_count; n++)
        can &= job->sources[n].stage < (int64_t)leg->first || job->sources[n].stage >= (int64_t)leg->end;
    return can;
}

static bool compute(const struct legs_frame *legs, struct frame *frame, struct driver *driver,
                    struct reduction *totals, struct work_done *done, struct fault *fault)
{
    struct model *model = driver->model;
    struct pass pass = pass_of_leg(model, legs->course.leg, driver->blocks.generation);
    struct kept_tiles *kept = &frame->leg_tiles.at[legs->course.leg];
    struct gn_findings findings;
    pass.step = frame->step;
    pass.is_in_place = can_run_in_place(driver, pass.leg);
    pass.totals = last_stage(driver, legs->course.leg)->totals_count ? totals : NULL;
    set_round(legs, driver);
    tiling_cut_owned(kept, driver, &pass);
    struct estimate estimate = kept->estimate;
    estimate.updates *= share_of(driver, legs->course.leg);
    frame_expect(frame, estimate);
    done->steps_worth += share_of(driver, legs->course.leg);
    if (!program_prepare(&driver->program, frame->step, 0, &findings, fault) ||
        !frame_run_part(frame, driver, &pass, &kept->tiles, &findings, done, fault) ||
        !blame_findings(model, findings, fault))
        return false;
    for (size_t f = 0; !pass.is_in_place && f < model->job->fields_count; f++)
        model->fields[f].is_swapped ^= pass_versions(model, &pass, f) > 0;
    return true;
}

static bool begin(struct legs_frame *legs, struct frame *frame, struct driver *driver, int64_t step,
                  struct fault *fault)
{
    *legs = (struct legs_frame){0};
    if (!frame_begin(frame, driver, FRAME_DEEP, step, 1, fault))
        return false;
    frame->passes = 0;
    return pass_once_stages(legs, frame, driver, fault);
}

static void set_total(const struct legs_frame *legs, struct driver *driver, size_t n, double value)
{
    size_t total = (size_t)last_stage(driver, legs->course.leg)->totals[n];
    program_set_number(&driver->program, driver->model->job->scalars_count + total, value);
}

/* With all cells at hand, the device's part of a total is all of it. */
static bool run_alone(struct legs_frame *legs, struct frame *frame, struct driver *driver,
                      struct work_done *done, struct fault *fault)
{
    const struct job *job = driver->model->job;
    struct reduction *totals = mem_zeroed(job->totals_count, sizeof *totals);
    bool ok = true;
    while (ok && legs->course.leg < driver->model->plan->legs.count) {
        const struct job_stage *stage = last_stage(driver, legs->course.leg);
        memset(totals, 0, stage->totals_count * sizeof *totals);
        ok = compute(legs, frame, driver, totals, done, fault);
        for (size_t n = 0; n < stage->totals_count; n++)
            set_total(legs, driver, n, reduce_result(&totals[n], job_reduction_op(job, stage, n)));
        ok = ok && go_on(legs, frame, driver, fault) && pass_once_stages(legs, frame, driver, fault);
    }
    free(totals);
    return ok;
}

static bool take_totals(struct legs_frame *legs, const struct frame *frame, struct driver *driver,
                        const struct work *work, struct fault *fault)
{
    if (work->values_count != last_stage(driver, legs->course.leg)->totals_count)
        return state_refuse("it lacks the totals of the leg before", fault);
    for (size_t n = 0; n < work->values_count; n++)
        set_total(legs, driver, n, work->values[n]);
    legs->owes_totals = false;
    return go_on(legs, frame, driver, fault) && pass_once_stages(legs, frame, driver, fault);
}

static bool run_one(struct legs_frame *legs, struct frame *frame, struct driver *driver, struct pool *pool,
                    struct work_done *done, struct fault *fault)
{
    size_t count = last_stage(driver, legs->course.leg)->totals_count;
    struct reduction *totals = pool_alloc(pool, count, sizeof *totals);
    if (!compute(legs, frame, driver, totals, done, fault))
        return false;
    if (!count)
        return go_on(legs, frame, driver, fault) && pass_once_stages(legs, frame, driver, fault);
    struct sample part = {.step = frame->step,
                          .stage_end = (int64_t)driver->model->plan->legs.at[legs->course.leg].end,
                          .words = (int64_t *)totals,
                          .words_count = count * REDUCE_WORDS};
    done->samples = pool_copy(pool, &part, 1, sizeof part);
    done->samples_count = 1;
    legs->owes_totals = true;
    return true;
}

bool legs_run(struct legs_frame *legs, struct frame *frame, struct driver *driver, const struct work *work,
              struct pool *pool, struct work_done *done, struct fault *fault)
{
    const struct plan *plan = driver->model->plan;
    if (!plan->legs.count || (work->leg == WORK_ALL_LEGS && driver->blocks.owned_cells != plan->cells))
        return state_refuse("the job has no legs, or others have some of its cells", fault);
    if (!frame->begun ? !begin(legs, frame, driver, work->step, fault)
                      : legs->owes_totals && !take_totals(legs, frame, driver, work, fault))
        return false;
    bool is_next = legs->course.leg < plan->legs.count && work->leg == (int64_t)legs->course.leg;
    if (work->leg == WORK_ALL_LEGS ? !run_alone(legs, frame, driver, done, fault)
                                   : is_next && !run_one(legs, frame, driver, pool, done, fault))
        return false;
    done->next_leg = (int64_t)course_guess(legs->course, plan->job, plan->legs, legs->owes_totals);
    return true;
}

bool legs_end(const struct legs_frame *legs, struct frame *frame, struct driver *driver, struct fault *fault)
{
    const struct model *model = driver->model;
    if (!frame->begun || legs->course.leg < model->plan->legs.count)
        return state_refuse("its step has legs left", fault);
    program_set_round(&driver->program, 0, 0);
    if (model->job->has_control && !run_once(frame, driver, model->control, fault))
        return false;
    frame_end(frame, driver);
    return true;
}

bool legs_step(struct frame *frame, struct driver *driver, int64_t step, struct work_done *done,
               struct fault *fault)
{
    struct legs_frame legs;
    return begin(&legs, frame, driver, step, fault) && run_alone(&legs, frame, driver, done, fault) &&
           legs_end(&legs, frame, driver, fault);
}

bool legs_rehearse(struct frame *frame, struct driver *driver, struct timing *timing, struct fault *fault)
{
    const struct model *model = driver->model;
    struct work_done done = {0};
    struct gn_findings findings;
    struct reduction *totals = mem_zeroed(model->job->totals_count, sizeof *totals);
    box_list interior = interior_within(driver, model->footprint->growth), tiles = {0};
    bool ok = program_prepare(&driver->program, 0, 0, &findings, fault);
    for (size_t leg = 0; ok && interior.count && leg < model->plan->legs.count; leg++, tiles.count = 0) {
        if (model->plan->legs.at[leg].is_once)
            continue;
        struct pass pass = pass_of_leg(model, leg, driver->blocks.generation);
        pass.totals = last_stage(driver, leg)->totals_count ? totals : NULL;
        tiling_cut(driver, &pass, &interior, &tiles);
        ok = frame_run_part(frame, driver, &pass, &tiles, &findings, &done, fault) &&
             findings.bad >> GN_BAD_KIND_SHIFT <= GN_BAD_NAN;
    }
    *timing = (struct timing){.updates = (double)box_list_cells(&interior), .us = done.busy_us};
    vec_free(&interior);
    vec_free(&tiles);
    free(totals);
    return ok;
}

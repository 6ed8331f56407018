#include "compute/engine/thin.h"

#include "compute/engine/interior.h"
#include "compute/engine/state.h"

#include <math.h>

/* Between two looks for a command. Waking several threads takes much longer than going on in one. */
static const double LONE_SLICE_NS = 200e3, SHARED_SLICE_NS = 1500e3;

static void drop_skin(struct thin_frame *thin)
{
    vec_each (tiles, &thin->skin_tiles)
        vec_free(tiles);
    vec_free(&thin->skin_tiles);
    thin->skin_steps = 0;
}

void thin_reset(struct thin_frame *thin)
{
    drop_skin(thin);
    vec_free(&thin->tiles);
    *thin = (struct thin_frame){0};
}

/* In the end the skin is what the interior leaves, and at least what the neighbours read. Before that, it is
 * also what that will depend on. */
static bool cut_skin(struct thin_frame *thin, struct driver *driver, int64_t steps, struct fault *fault)
{
    const struct model *model = driver->model;
    const struct footprint *footprint = model->footprint;
    struct border last = border_hull(footprint_depth(footprint, steps), border_flip(footprint->reach));
    bool ok = true;
    drop_skin(thin);
    for (int64_t run = 0; ok && run < steps * model->init; run++) {
        int64_t stage = run % model->init, steps_left = steps - 1 - run / model->init;
        struct border needed = border_add(model->stages[stage].margin, steps_left, footprint->growth);
        box_list cells = interior_skin(driver, border_add(last, 1, border_flip(needed))), tiles = {0};
        struct pass pass = pass_of_skin(model, stage, &(struct skin_pass){0});
        if (cells.count)
            tiling_cut(driver, &pass, &cells, &tiles);
        vec_push(&thin->skin_tiles, tiles);
        ok = blocks_add_spares(&driver->blocks, &cells, fault);
        vec_free(&cells);
    }
    thin->skin_steps = ok ? steps : 0;
    return ok;
}

static void cut_interior(struct thin_frame *thin, struct frame *frame, const struct driver *driver)
{
    struct pass pass = frame_pass(frame, driver, thin->passes_run);
    box_list cells =
        interior_within(driver, footprint_depth(driver->model->footprint, pass.steps_in + pass.steps));
    thin->tiles.count = 0;
    thin->cursor = (struct pass_cursor){0};
    thin->findings = (struct gn_findings){0};
    if (cells.count)
        frame_expect(frame, tiling_cut(driver, &pass, &cells, &thin->tiles));
    vec_free(&cells);
}

bool thin_begin(struct thin_frame *thin, struct frame *frame, struct driver *driver, const struct work *work,
                struct fault *fault)
{
    if (!frame_begin(frame, driver, FRAME_THIN, work->step, work->steps, fault))
        return false;
    if (work->steps * driver->model->init > MOST_THIN_STAGES)
        return state_refuse("its frame is too long for thin halos", fault);
    thin->begun = true;
    thin->stages_run = thin->passes_run = 0;
    cut_interior(thin, frame, driver);
    return thin->skin_steps == work->steps || cut_skin(thin, driver, work->steps, fault);
}

static bool has_tiles_left(const struct thin_frame *thin)
{
    return thin->cursor.tiles_done < thin->tiles.count;
}

static bool resume(struct thin_frame *thin, struct frame *frame, struct driver *driver, double ns,
                   struct work_done *done, struct fault *fault)
{
    struct pass pass = frame_pass(frame, driver, thin->passes_run);
    int64_t threads = min64(driver->threads, (int64_t)thin->tiles.count);
    int64_t took_us = driver_resume(driver, &pass, &thin->tiles, ns * (double)threads / driver->update_ns,
                                    &thin->cursor, &thin->findings, fault);
    return frame_count_work(frame, driver, took_us, threads, done);
}

/* A later pass would overwrite what the skin's first step reads, so only the first runs here. */
bool thin_interior(struct thin_frame *thin, struct frame *frame, struct driver *driver,
                   const struct device_options *options, struct work_done *done, struct fault *fault)
{
    if (!thin->begun)
        return state_refuse("no thin frame has begun", fault);
    for (bool is_wanted = false; !is_wanted && has_tiles_left(thin);) {
        is_wanted = options->is_wanted && options->is_wanted(options->context);
        if (!is_wanted &&
            !resume(thin, frame, driver, driver->threads > 1 ? SHARED_SLICE_NS : LONE_SLICE_NS, done, fault))
            return false;
    }
    return true;
}

/* What the skin has found counts only once the interior has come as far, as that may have an earlier mistake.
 */
static bool finish_interior(struct thin_frame *thin, struct frame *frame, struct driver *driver,
                            struct gn_findings of_skin, struct work_done *done, struct fault *fault)
{
    while (thin->passes_run < frame->passes) {
        struct pass pass = frame_pass(frame, driver, thin->passes_run);
        while (has_tiles_left(thin))
            if (!resume(thin, frame, driver, INFINITY, done, fault))
                return false;
        if (of_skin.step < pass.step + pass.steps)
            findings_merge(&thin->findings, of_skin);
        if (!frame_check(frame, driver, &pass, thin->findings, fault))
            return false;
        if (++thin->passes_run < frame->passes)
            cut_interior(thin, frame, driver);
    }
    return true;
}

/* A field's last values go where the interior's do. Several passes use that generation on their way, and so
 * must be done by then. */
bool thin_skin(struct thin_frame *thin, struct frame *frame, struct driver *driver, struct work_done *done,
               struct fault *fault)
{
    const struct model *model = driver->model;
    struct blocks *blocks = &driver->blocks;
    if (!thin->begun || thin->stages_run == (int64_t)thin->skin_tiles.count)
        return state_refuse("its frame has no such stage", fault);
    int64_t steps_in = thin->stages_run / model->init, stage = thin->stages_run % model->init;
    bool is_last_step = steps_in + 1 == frame->steps;
    if (is_last_step && frame->passes > 1 &&
        !finish_interior(thin, frame, driver, (struct gn_findings){0}, done, fault))
        return false;
    struct skin_pass skin;
    for (size_t f = 0; f < model->job->fields_count; f++) {
        skin.to[f] = skin.from[f] = (uint8_t)blocks_generation(blocks, f);
        if (is_last_step && model->stages[stage].finishes[f])
            skin.to[f] = (uint8_t)((blocks->generation + frame->passes) % 2);
        else if (model->stages[stage].writes[f])
            skin.to[f] = FIRST_SPARE_GENERATION + (skin.from[f] == FIRST_SPARE_GENERATION);
        blocks->ahead[f] = skin.to[f] + 1;
    }
    struct pass pass = pass_of_skin(model, stage, &skin);
    struct gn_findings findings = {0};
    const box_list *tiles = &thin->skin_tiles.at[thin->stages_run++];
    pass.step = frame->step + steps_in;
    pass.steps_in = steps_in;
    bool ok = driver_run(driver, &pass, tiles, &findings, fault) >= 0;
    done->busy_us += driver->pace->lasted_us;
    if (!ok || frame_check(frame, driver, &pass, findings, fault))
        return ok;
    return finish_interior(thin, frame, driver, findings, done, fault) &&
           frame_check(frame, driver, &pass, findings, fault);
}

bool thin_outer(struct thin_frame *thin, struct frame *frame, struct driver *driver, struct work_done *done,
                struct fault *fault)
{
    if (thin->stages_run < (int64_t)thin->skin_tiles.count)
        return state_refuse("its skin has stages left", fault);
    if (!finish_interior(thin, frame, driver, (struct gn_findings){0}, done, fault))
        return false;
    thin->begun = false;
    memset(driver->blocks.ahead, 0, sizeof driver->blocks.ahead);
    frame_end(frame, driver);
    return true;
}

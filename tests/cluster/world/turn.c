#include "world/turn.h"

#include <inttypes.h>

enum { YIELDED_SLOWDOWN = 3 };

void turn_fail(struct turn *turn, const char *why)
{
    const struct worker *worker = turn->worker;
    world_fail(turn->world,
               "device %zu of %s, with blocks %" PRId64 " to %" PRId64 " at step %" PRId64
               ", is given command %" PRId64 " for step %" PRId64 ": %s",
               worker->device, worker->machine->host.name, worker->owned.begin, worker->owned.end,
               worker->step, turn->work->op, turn->work->step, why);
}

bool turn_require_frames(struct turn *turn)
{
    bool has_all = true;
    for (size_t n = 0; n < RECIPE_SERIES; n++)
        has_all &= !turn->worker->unforced[n].count;
    return turn_require(turn, has_all, "some blocks have a series' old frame");
}

bool turn_require_state(struct turn *turn, struct range blocks)
{
    const struct worker *worker = turn->worker;
    return turn_require(turn,
                        range_length(blocks) && range_set_reach(&worker->filled, blocks.begin) >= blocks.end,
                        "some blocks have no state") &&
           turn_require(turn, worker->step == turn->work->step, "its blocks are at another step") &&
           turn_require(turn, !worker->frame_steps, "a frame is half done") && turn_require_frames(turn);
}

bool turn_is_new_question(struct turn *turn, uint64_t question)
{
    struct range owned = turn->worker->owned;
    uint64_t key =
        hash_pair(hash_pair((uint64_t)owned.begin, (uint64_t)owned.end), question ^ turn->job->spec_hash);
    bool is_new = !map_get(&turn->world->checked_geometry, key);
    if (is_new)
        map_put(&turn->world->checked_geometry, key, turn->world);
    return is_new;
}

box_list turn_halo_of(const struct turn *turn, int64_t field, int64_t component)
{
    box_list given = {0};
    vec_each (part, &turn->worker->halo)
        if (part->field == field &&
            range_has((struct range){part->component, part->component + part->components}, component))
            vec_push(&given, part->box);
    return given;
}

/* Works the needed cells out afresh, and not as src/step/halo.c does. */
static void require_halo_of(struct turn *turn, const box_list *own, size_t component, struct halo_need need)
{
    const struct footprint *footprint = turn->job->footprint;
    const struct component *about = &footprint->components[component];
    struct reads reads = need.is_leg ? footprint_leg_needs(footprint, need.leg, component)
                                     : footprint_needs(footprint, component, need.steps);
    box_list missing = {0}, given = turn_halo_of(turn, (int64_t)about->field, about->index);
    vec_each (box, own)
        layout_wrap(&turn->plan->layout, box_grow(*box, reads.border), &missing);
    box_list_subtract(&missing, own);
    box_list_subtract(&missing, &given);
    turn_require(turn, !missing.count, "cells of its halo are missing");
    vec_free(&missing);
    vec_free(&given);
}

void turn_use_halo(struct turn *turn, struct halo_need need)
{
    struct worker *worker = turn->worker;
    uint64_t use = hash_pair((uint64_t)need.steps, need.is_leg + need.leg);
    if (turn_is_new_question(turn, hash_pair(hash_parts(worker->halo.at, worker->halo.count), use))) {
        box_list own = {0};
        layout_boxes(&turn->plan->layout, worker->owned, &own);
        for (size_t c = 0; c < turn->job->footprint->components_count; c++)
            require_halo_of(turn, &own, c, need);
        vec_free(&own);
    }
    worker->halo.count = 0;
}

static bool computes_twice(const struct turn *turn)
{
    return turn->plan->job->verify == VERIFY_FULL && !turn->work->is_aside;
}

void turn_compute(struct turn *turn, double updates)
{
    const struct worker *worker = turn->worker;
    updates *= computes_twice(turn) ? 2 : 1;
    double unstalled_us = updates / worker->speed * worker->frame_pace * SECOND;
    turn->done.unstalled_us += (int64_t)unstalled_us;
    turn->done.busy_us = turn->takes_us += (int64_t)(unstalled_us * (1 + worker->stalling));
}

void turn_begin_frame(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct work *work = turn->work;
    const struct job_monitor *monitor = &turn->plan->job->monitor;
    int64_t end = work->step + work->steps;
    turn_require_state(turn, worker->owned);
    turn_require(turn,
                 work->steps > 0 &&
                     end <= (work->op == WORK_BEGIN_THIN ? plan_next_stop(turn->plan, work->step)
                                                         : plan_next_break(turn->plan, work->step, end)),
                 "the frame runs past an output");
    turn_require(turn, end <= turn->job->last_step + turn->job->runs_out, "the job ends before that");
    if (monitor->feeds_kernel)
        turn_require(turn,
                     worker->feed == workload_sum(turn->job, (struct range){0, turn->plan->layout.blocks},
                                                  work->step - work->step % monitor->every),
                     "MONITOR is not the latest sample");
    worker->frame_steps = work->steps;
    worker->frame_pace = (worker->has_yielded ? YIELDED_SLOWDOWN : 1) *
                         (1 + worker->noise * (2 * random_unit(&turn->world->random) - 1));
}

void turn_perhaps_err(struct turn *turn)
{
    struct worker *worker = turn->worker;
    struct defect *defect = turn->defect;
    struct random by_step = {(uint64_t)worker->step};
    struct random *dice = defect->errs_alike ? &by_step : &turn->world->random;
    worker->frame_error = defect->rate > 0 && random_unit(dice) < defect->rate ? random_next(dice) | 1 : 0;
    if (!worker->frame_error)
        return;
    defect->errors++;
    defect->rate = defect->is_one_flip ? 0 : defect->rate;
    worker->is_tainted = true;
    if (computes_twice(turn) && !defect->errs_alike) {
        worker->fault = FAULT_UNSTEADY;
        worker->fault_step = worker->step;
    }
}

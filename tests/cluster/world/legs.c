#include "world/legs.h"

enum { MOST_NUMBERS = 8 };

static const struct leg *present_leg(const struct turn *turn)
{
    size_t leg = turn->worker->legs.course.leg;
    return leg < turn->plan->legs.count && !turn->worker->fault ? &turn->plan->legs.at[leg] : NULL;
}

static const struct job_stage *last_stage(const struct turn *turn)
{
    return &turn->plan->job->stages[present_leg(turn)->end - 1];
}

static double total_over(const struct turn *turn, struct range blocks, size_t n)
{
    return workload_total(turn->job, blocks, turn->worker->step, &turn->worker->legs.course,
                          last_stage(turn)->totals[n]);
}

static void go_on(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct job *job = turn->plan->job;
    double numbers[MOST_NUMBERS] = {0};
    memcpy(numbers + job->scalars_count, worker->legs.totals, sizeof worker->legs.totals);
    if (!course_go_on(&worker->legs.course, job, turn->plan->legs, numbers))
        return;
    worker->fault = FAULT_UNMET;
    worker->fault_step = worker->step;
}

static void go_to_next_cells(struct turn *turn)
{
    do
        go_on(turn);
    while (present_leg(turn) && present_leg(turn)->is_once);
}

/* `given` is NULL where the device has all blocks. */
static void take_totals(struct turn *turn, const struct work *given)
{
    const struct job_stage *stage = last_stage(turn);
    if (!turn_require(turn, !given || given->values_count == stage->totals_count, "totals are missing"))
        return;
    for (size_t n = 0; n < stage->totals_count; n++) {
        double whole = total_over(turn, layout_all(&turn->plan->layout), n);
        turn_require(turn, !given || given->values[n] == whole, "a total is not that of this round");
        turn->worker->legs.totals[stage->totals[n]] = whole;
    }
    turn->worker->legs.owes_totals = false;
    go_to_next_cells(turn);
}

static void compute_leg(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct leg *leg = present_leg(turn);
    double share = (double)(leg->end - leg->first) /
                   (double)(turn->plan->job->stages_count - turn->job->recipe.solver.adapts);
    turn_use_halo(turn, (struct halo_need){.steps = 1, .is_leg = true, .leg = worker->legs.course.leg});
    turn_compute(turn, share * (double)worker->cells);
    turn_perhaps_err(turn);
    turn->done.steps_worth += share;
    worker->legs.taken++;
}

static void offer_totals(struct turn *turn)
{
    size_t count = last_stage(turn)->totals_count;
    struct reduction *parts = pool_alloc(&turn->pool, count, sizeof *parts);
    for (size_t n = 0; n < count; n++)
        reduce_add(&parts[n], REDUCE_SUM, total_over(turn, turn->worker->owned, n));
    vec_push(&turn->samples, (struct sample){.step = turn->worker->step,
                                             .stage_end = (int64_t)present_leg(turn)->end,
                                             .words = (int64_t *)parts,
                                             .words_count = count * REDUCE_WORDS});
    turn->worker->legs.owes_totals = true;
}

void legs_take_all(struct turn *turn)
{
    turn_require(turn, turn->worker->cells == turn->plan->cells, "it is not alone");
    if (!turn->worker->frame_steps)
        turn_begin_frame(turn);
    else if (turn->worker->legs.owes_totals)
        take_totals(turn, turn->work);
    while (present_leg(turn)) {
        compute_leg(turn);
        if (!turn->worker->fault)
            take_totals(turn, NULL);
    }
}

static void take_one(struct turn *turn)
{
    struct worker *worker = turn->worker;
    if (!worker->frame_steps)
        turn_begin_frame(turn);
    else if (worker->legs.owes_totals)
        take_totals(turn, turn->work);
    if (!present_leg(turn) || turn->work->leg != (int64_t)worker->legs.course.leg)
        return;
    compute_leg(turn);
    if (!worker->fault)
        (last_stage(turn)->totals_count ? offer_totals : go_to_next_cells)(turn);
}

void legs_take(struct turn *turn)
{
    struct worker *worker = turn->worker;
    if (!turn_require(turn, turn->plan->legs.count && worker->step == turn->work->step,
                      "it has no legs at that step"))
        return;
    (turn->work->leg == WORK_ALL_LEGS ? legs_take_all : take_one)(turn);
    worker->halo.count = 0; /* of a leg that was guessed wrongly */
    if (!worker->fault)
        turn->done.next_leg = (int64_t)course_guess(worker->legs.course, turn->plan->job, turn->plan->legs,
                                                    worker->legs.owes_totals);
}

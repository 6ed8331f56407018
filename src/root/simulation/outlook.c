#include "root/simulation/outlook.h"

#include "root/state/stay.h"

#include <math.h>

#define EXPECT_GAP_US (400 * MILLISECOND)

/* 0 unless `until` can be foreseen. */
static int64_t expected_step(const struct outlook *outlook, int64_t last_step)
{
    return approach_expected_step(&outlook->attempt->journal.approach, last_step);
}

static bool predict(const struct outlook *outlook, int64_t last_step, struct eta *eta)
{
    const struct grid *grid = outlook->attempt->grid;
    VEC(struct capacity_change) leaves = {0};
    const struct queue_entry *queue_entry = &outlook->attempt->entry->queue_entry;
    if (queue_entry->is_replenished && queue_entry->resumes_at > queue_entry->until) {
        vec_push(&leaves, (struct capacity_change){.at_us = queue_entry->until, .share_lost = 1});
        vec_push(&leaves, (struct capacity_change){.at_us = queue_entry->resumes_at, .share_lost = -1});
    }
    part_list parts = queue_entry->is_replenished ? (part_list){0} : balance_parts(outlook->balance);
    vec_each (part, &parts) {
        struct stay stay = stay_of(grid, part->node);
        double share =
            part->had_cells && outlook->balance->capacity > 0 ? part->weight / outlook->balance->capacity : 0;
        if (share > 0 && stay.until != NEVER)
            vec_push(&leaves, (struct capacity_change){.at_us = stay.until, .share_lost = share});
        if (share > 0 && stay.back_at != NEVER)
            vec_push(&leaves, (struct capacity_change){.at_us = stay.back_at, .share_lost = -share});
    }
    int64_t end = expected_step(outlook, last_step) ? expected_step(outlook, last_step) : last_step;
    bool has_eta = forecast_predict(&outlook->forecast, grid->out->now,
                                    max64(end - outlook->attempt->step, 0), leaves.at, leaves.count, eta);
    vec_free(&leaves);
    vec_free(&parts);
    return has_eta;
}

void outlook_publish(struct outlook *outlook, int64_t last_step)
{
    struct job_activity *activity = &outlook->attempt->entry->activity;
    const struct job_needs *needs = &outlook->attempt->spec->job->needs;
    int64_t now = outlook->attempt->grid->out->now;
    activity->has_rate = forecast_rate(&outlook->forecast) > 0;
    if (!needs->cores || needs->time_us > 0 || now < outlook->expect_at)
        return;
    struct eta eta;
    outlook->expect_at = now + EXPECT_GAP_US;
    activity->expected_end =
        predict(outlook, last_step, &eta) ? now + (int64_t)fmin(eta.high * SECOND, (double)(NEVER / 2)) : 0;
}

void outlook_describe(const struct outlook *outlook, int64_t last_step, struct job_status *status)
{
    double rate = forecast_rate(&outlook->forecast);
    if (!rate && outlook->attempt->step_us > 0)
        rate = SECOND / outlook->attempt->step_us;
    status->cells_per_second = rate * (double)outlook->attempt->spec->plan->cells;
    struct eta eta = {0};
    const struct job *job = outlook->attempt->spec->job;
    status->may_end_sooner = job->monitor.has_until;
    status->expected_steps = expected_step(outlook, last_step);
    bool has_end = !job->monitor.has_until || status->expected_steps || job->steps < JOB_MAX_STEPS;
    status->has_eta = has_end && predict(outlook, last_step, &eta);
    status->eta_s = eta.seconds;
    status->eta_low_s = status->may_end_sooner && !status->expected_steps ? 0 : eta.low;
    status->eta_high_s = eta.high;
}

/* Grants an attempt's legs, a few ahead, and counts each in when the tallies cover the whole field. */
#include "root/simulation/coordinator.h"

#include <assert.h>
#include <math.h>

enum {
    LEGS_AHEAD = 3,
    LEG_GROWTH = 4,       /* the first legs are short, since nobody knows yet what a step costs */
    MOST_LEG_STOPS = 256, /* samples and views in one leg, which bounds the tallies that wait */
};
#define LEG_US (200 * MILLISECOND)
#define NEWEST_LEG_SHARE 0.3 /* in the smoothed time of a step */

void legs_send(struct coordinator *coordinator)
{
    struct root *root = coordinator->root;
    struct grant grant = {
        .serial = ++root->serial,
        .run = coordinator->entry->record->run,
        .spec_hash = coordinator->spec->hash,
        .attempt = coordinator->attempt,
        .legs = coordinator->legs.at,
        .legs_count = coordinator->legs.count,
        .legs_done = coordinator->legs_done,
        .next_sample = coordinator->journal.next_sample,
    };
    tree_send(root->tree, root->tree->id, MSG_GRANT, &grant, NULL);
    coordinator->has_new_legs = false;
}

struct leg *legs_add(struct coordinator *coordinator, int64_t to)
{
    const struct job_monitor *monitor = &coordinator->spec->job->monitor;
    struct leg leg = {
        .number = coordinator->legs_done + (int64_t)coordinator->legs.count,
        .assignment = coordinator->assignment.number,
        .from = coordinator->granted,
        .to = to,
        .frame_steps = coordinator->balance.frame_steps,
    };
    assert(leg.from <= to && to <= coordinator->spec->job->steps);
    /* Each regular sample is fed once, by the first leg after it. */
    leg.feed = coordinator->journal.feed;
    leg.feed_count = leg.feed ? monitor->values_count : 0;
    coordinator->journal.feed = NULL;
    if (!coordinator->legs.count)
        coordinator->leg_done_at = coordinator->root->out->now;
    vec_push(&coordinator->legs, leg);
    coordinator->granted = to;
    coordinator->has_new_legs = true;
    return vec_last(&coordinator->legs);
}

static void on_leg_done(struct coordinator *coordinator, const struct leg *leg, int64_t halo_bytes)
{
    int64_t now = coordinator->root->out->now, steps = leg->to - leg->from;
    balance_on_leg_done(coordinator, leg);
    assert(leg->from == coordinator->step && steps >= 0);
    coordinator->step = leg->to;
    jobs_reach_step(coordinator->entry, leg->to);
    jobs_add_costs(coordinator->entry, (struct traffic){.halo = halo_bytes},
                   steps ? now - coordinator->stepped_at : 0);
    if (steps) {
        /* Legs that are counted in together give one long and several short times, so this averages. */
        double took_us = (double)(now - coordinator->leg_done_at) / (double)steps;
        bool is_early = coordinator->legs_done <= LEGS_AHEAD && took_us > coordinator->step_us / LEG_GROWTH;
        coordinator->step_us =
            is_early || !coordinator->step_us
                ? took_us
                : (1 - NEWEST_LEG_SHARE) * coordinator->step_us + NEWEST_LEG_SHARE * took_us;
        jobs_prove(coordinator->root->jobs, coordinator->entry);
        forecast_observe(&coordinator->forecast, now, leg->to, coordinator->balance.capacity);
        blame_on_progress(coordinator);
    }
    if (steps || !coordinator->stepped_at)
        coordinator->stepped_at = now;
    coordinator->leg_done_at = now;
    jobs_report(coordinator->root->jobs, coordinator->entry, JOB_RUNNING, "");
}

void legs_count_in(struct coordinator *coordinator)
{
    journal_collect(&coordinator->journal, &coordinator->tallies, coordinator->attempt);
    while (coordinator->legs.count) {
        const struct leg *leg = coordinator->legs.at;
        const struct tally *tally =
            tally_set_find(&coordinator->tallies, coordinator->attempt, false, leg->number);
        if (!tally || tally->blocks < coordinator->spec->plan->layout.blocks ||
            coordinator->journal.next_sample <= leg->to)
            break;
        on_leg_done(coordinator, leg, tally->halo_bytes);
        free(leg->feed);
        vec_shift(&coordinator->legs, 1);
        coordinator->legs_done++;
    }
    tally_set_settle(&coordinator->tallies, coordinator->attempt, coordinator->legs_done,
                     coordinator->journal.next_sample);
}

static int64_t next_leg_end(struct coordinator *coordinator)
{
    const struct plan *plan = coordinator->spec->plan;
    int64_t frame = coordinator->balance.frame_steps, from = coordinator->granted;
    double wanted = (double)tree_scaled(coordinator->root->tree, LEG_US) / fmax(coordinator->step_us, 1e-3);
    if (coordinator->legs_done > 1)
        wanted = fmin(wanted, (double)(LEG_GROWTH * coordinator->leg_steps));
    coordinator->leg_steps = coordinator->legs_done > 1 ? max64((int64_t)wanted / frame, 1) * frame : frame;
    int64_t end = min64(from + coordinator->leg_steps, coordinator_last_step(coordinator)), stop = from;
    if (plan_waits_for_monitor(plan))
        end = min64(end, next_multiple(from, plan->job->monitor.every));
    int64_t samples = journal_samples_per_leg(&coordinator->journal);
    for (int i = 0; i < MOST_LEG_STOPS && samples && stop < end; i++) {
        stop = plan_next_stop(plan, stop);
        samples -= plan_probe_numbers(plan, stop) > 0;
    }
    return min64(end, stop);
}

void legs_grant(struct coordinator *coordinator)
{
    while (coordinator->legs_done && coordinator->legs.count < LEGS_AHEAD && !coordinator->is_stopping) {
        if (plan_waits_for_monitor(coordinator->spec->plan) &&
            coordinator->journal.next_sample <= coordinator->granted)
            return;
        if (journal_is_behind(&coordinator->journal, coordinator->root->saver) &&
            !coordinator_must_stop(coordinator))
            return;
        enum balance_verdict verdict = BALANCE_NO_ROOM;
        if (!coordinator_must_stop(coordinator))
            verdict = balance_review(coordinator);
        coordinator->is_stopping = verdict == BALANCE_NO_ROOM;
        if (verdict == BALANCE_MOVES) {
            legs_add(coordinator, coordinator->granted)->moves = true;
        } else if (verdict == BALANCE_STAYS) {
            bool saves = checkpoints_are_due(coordinator);
            struct leg *leg = legs_add(coordinator, next_leg_end(coordinator));
            if (saves)
                checkpoints_on_save(coordinator, leg);
        }
    }
}

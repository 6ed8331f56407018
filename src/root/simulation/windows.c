/* Grants an attempt's windows, a few ahead, and counts each in when the progress counts cover the whole
 * field. */
#include "root/simulation/coordinator.h"

#include <assert.h>
#include <math.h>

enum {
    WINDOWS_AHEAD = 3,
    WINDOW_GROWTH = 4,       /* the first windows are short, since nobody knows yet what a step costs */
    MOST_WINDOW_STOPS = 256, /* samples and views in one window, which bounds the progress counts that wait */
};
#define WINDOW_US (200 * MILLISECOND)
#define NEWEST_WINDOW_SHARE 0.3 /* in the smoothed time of a step */

void windows_send(struct coordinator *coordinator)
{
    struct root *root = coordinator->root;
    struct grant grant = {
        .serial = ++root->serial,
        .job_key = coordinator->entry->record->job_key,
        .spec_hash = coordinator->spec->hash,
        .attempt = coordinator->attempt,
        .windows = coordinator->windows.at,
        .windows_count = coordinator->windows.count,
        .windows_done = coordinator->windows_done,
        .next_sample = coordinator->journal.next_sample,
    };
    tree_send(root->tree, root->tree->id, MSG_GRANT, &grant, NULL);
    coordinator->has_new_windows = false;
}

struct window *windows_add(struct coordinator *coordinator, int64_t to)
{
    const struct job_monitor *monitor = &coordinator->spec->job->monitor;
    struct window window = {
        .number = coordinator->windows_done + (int64_t)coordinator->windows.count,
        .assignment = coordinator->assignment.number,
        .from = coordinator->granted,
        .to = to,
        .frame_steps = coordinator->balance.frame_steps,
    };
    assert(window.from <= to && to <= coordinator->spec->job->steps);
    /* Each regular sample is fed once, by the first window after it. */
    window.feed = coordinator->journal.feed;
    window.feed_count = window.feed ? monitor->values_count : 0;
    coordinator->journal.feed = NULL;
    if (!coordinator->windows.count)
        coordinator->window_done_at = coordinator->root->out->now;
    vec_push(&coordinator->windows, window);
    coordinator->granted = to;
    coordinator->has_new_windows = true;
    return vec_last(&coordinator->windows);
}

static void on_window_done(struct coordinator *coordinator, const struct window *window, int64_t halo_bytes)
{
    int64_t now = coordinator->root->out->now, steps = window->to - window->from;
    balance_on_window_done(coordinator, window);
    assert(window->from == coordinator->step && steps >= 0);
    coordinator->step = window->to;
    jobs_reach_step(coordinator->entry, window->to);
    jobs_add_costs(coordinator->entry, (struct traffic){.halo = halo_bytes},
                   steps ? now - coordinator->stepped_at : 0);
    if (steps) {
        /* Windows that are counted in together give one long and several short times, so this averages. */
        double took_us = (double)(now - coordinator->window_done_at) / (double)steps;
        bool is_early =
            coordinator->windows_done <= WINDOWS_AHEAD && took_us > coordinator->step_us / WINDOW_GROWTH;
        coordinator->step_us =
            is_early || !coordinator->step_us
                ? took_us
                : (1 - NEWEST_WINDOW_SHARE) * coordinator->step_us + NEWEST_WINDOW_SHARE * took_us;
        jobs_prove(coordinator->root->jobs, coordinator->entry);
        forecast_observe(&coordinator->forecast, now, window->to, coordinator->balance.capacity);
        faults_on_progress(coordinator);
    }
    if (steps || !coordinator->stepped_at)
        coordinator->stepped_at = now;
    coordinator->window_done_at = now;
    jobs_report(coordinator->root->jobs, coordinator->entry, JOB_RUNNING, "");
}

void windows_count_in(struct coordinator *coordinator)
{
    journal_collect(&coordinator->journal, &coordinator->progress, coordinator->attempt);
    while (coordinator->windows.count) {
        const struct window *window = coordinator->windows.at;
        const struct progress *progress =
            progress_set_find(&coordinator->progress, coordinator->attempt, false, window->number);
        if (!progress || progress->blocks < coordinator->spec->plan->layout.blocks ||
            coordinator->journal.next_sample <= window->to)
            break;
        on_window_done(coordinator, window, progress->halo_bytes);
        free(window->feed);
        vec_shift(&coordinator->windows, 1);
        coordinator->windows_done++;
    }
    progress_set_settle(&coordinator->progress, coordinator->attempt, coordinator->windows_done,
                        coordinator->journal.next_sample);
}

static int64_t next_window_end(struct coordinator *coordinator)
{
    const struct plan *plan = coordinator->spec->plan;
    int64_t frame = coordinator->balance.frame_steps, from = coordinator->granted;
    double wanted =
        (double)tree_scaled(coordinator->root->tree, WINDOW_US) / fmax(coordinator->step_us, 1e-3);
    if (coordinator->windows_done > 1)
        wanted = fmin(wanted, (double)(WINDOW_GROWTH * coordinator->window_steps));
    coordinator->window_steps =
        coordinator->windows_done > 1 ? max64((int64_t)wanted / frame, 1) * frame : frame;
    int64_t end = min64(from + coordinator->window_steps, coordinator_last_step(coordinator)), stop = from;
    if (plan_waits_for_monitor(plan))
        end = min64(end, next_multiple(from, plan->job->monitor.every));
    int64_t samples = journal_samples_per_window(&coordinator->journal);
    for (int i = 0; i < MOST_WINDOW_STOPS && samples && stop < end; i++) {
        stop = plan_next_stop(plan, stop);
        samples -= plan_probe_numbers(plan, stop) > 0;
    }
    return min64(end, stop);
}

void windows_grant(struct coordinator *coordinator)
{
    while (coordinator->windows_done && coordinator->windows.count < WINDOWS_AHEAD &&
           !coordinator->is_stopping) {
        if (plan_waits_for_monitor(coordinator->spec->plan) &&
            coordinator->journal.next_sample <= coordinator->granted)
            return;
        if (journal_is_behind(&coordinator->journal, coordinator->root->chunk_writer) &&
            !coordinator_must_stop(coordinator))
            return;
        enum balance_verdict verdict = BALANCE_NO_ROOM;
        if (!coordinator_must_stop(coordinator))
            verdict = balance_review(coordinator);
        coordinator->is_stopping = verdict == BALANCE_NO_ROOM;
        if (verdict == BALANCE_MOVES) {
            windows_add(coordinator, coordinator->granted)->moves = true;
        } else if (verdict == BALANCE_STAYS) {
            bool saves = checkpoints_are_due(coordinator);
            struct window *window = windows_add(coordinator, next_window_end(coordinator));
            if (saves)
                checkpoints_on_save(coordinator, window);
        }
    }
}

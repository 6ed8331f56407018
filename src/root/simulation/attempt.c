#include "root/simulation/attempt.h"

#include "job/forcing.h"
#include "jobtable/transitions.h"
#include "root/state/stored.h"

#include <assert.h>
#include <math.h>

enum {
    WINDOWS_AHEAD = 3,
    WINDOW_GROWTH = 4,       /* the first windows are short, since nobody knows yet what a step costs */
    MOST_WINDOW_STOPS = 256, /* samples and views in one window, which bounds the progress counts that wait */
};
#define WINDOW_US (200 * MILLISECOND)
#define JOURNAL_GAP_US (500 * MILLISECOND)
#define NEWEST_WINDOW_SHARE 0.3 /* in the smoothed time of a step */

void attempt_begin(struct attempt *attempt, int64_t step)
{
    struct outbox *out = attempt->grid->out;
    assert(!attempt->id && !attempt->windows.count);
    attempt->id = outbox_new_id(out);
    attempt->step = attempt->granted = step;
    attempt->window_steps = 0;
    journal_begin(&attempt->journal, attempt->spec->plan, step, out->now);
}

void attempt_end(struct attempt *attempt)
{
    vec_free(&attempt->windows);
    progress_set_free(&attempt->progress);
    journal_free(&attempt->journal);
    vec_free(&attempt->quiet.pending);
    attempt->id = 0;
    attempt->windows_done = attempt->brake = 0;
}

static struct frame_sources *list_frame_sources(const struct attempt *attempt, struct pool *pool)
{
    const struct plan *plan = attempt->spec->plan;
    struct frame_sources *all = pool_alloc(pool, plan->job->forcings_count, sizeof *all);
    for (size_t n = 0; n < plan->job->forcings_count; n++) {
        struct array_key array = stored_forcing(attempt->entry, n);
        all[n].dataset = array.dataset;
        struct range blocks = forcing_blocks(plan, n, (struct range){attempt->step, attempt->granted});
        all[n].places = stored_sources(attempt->grid, array, blocks, pool, &all[n].places_count);
    }
    return all;
}

bool attempt_has_news(const struct attempt *attempt)
{
    bool has_news = attempt->has_new_windows;
    for (size_t n = 0; attempt->windows.count && n < attempt->spec->job->forcings_count; n++) {
        const struct replicas *replicas =
            catalog_find(&attempt->grid->catalog, stored_forcing(attempt->entry, n));
        has_news |= replicas && replicas->changed_at >= attempt->granted_at &&
                    attempt->grid->catalog.changes != attempt->granted_changes;
    }
    return has_news;
}

void attempt_send_grant(struct attempt *attempt)
{
    struct grid *grid = attempt->grid;
    struct pool pool = {0};
    struct grant grant = {
        .serial = ++grid->serial,
        .job_key = attempt->entry->record->job_key,
        .spec_hash = attempt->spec->hash,
        .attempt = attempt->id,
        .windows = attempt->windows.at,
        .windows_count = attempt->windows.count,
        .windows_done = attempt->windows_done,
        .next_sample = attempt->journal.next_sample,
        .brake = attempt->brake,
        .forcings = list_frame_sources(attempt, &pool),
        .forcings_count = attempt->spec->job->forcings_count,
    };
    peers_send(grid->peers, grid->peers->id, MSG_GRANT, &grant, NULL);
    attempt->has_new_windows = false;
    attempt->granted_at = grid->out->now;
    attempt->granted_changes = grid->catalog.changes;
    pool_free(&pool);
}

struct window *attempt_add_window(struct attempt *attempt, int64_t to, int64_t assignment,
                                  struct framing framing)
{
    struct window window = {
        .number = attempt->windows_done + (int64_t)attempt->windows.count,
        .assignment = assignment,
        .from = attempt->granted,
        .to = to,
        .frame_steps = framing.steps,
        .is_thin = framing.is_thin,
    };
    assert(window.from <= to && to <= attempt->spec->job->steps);
    if (!attempt->windows.count)
        attempt->window_done_at = attempt->grid->out->now;
    vec_push(&attempt->windows, window);
    attempt->granted = to;
    attempt->has_new_windows = true;
    return vec_last(&attempt->windows);
}

bool attempt_may_grant(const struct attempt *attempt)
{
    return attempt->windows_done && attempt->windows.count < WINDOWS_AHEAD && !attempt->brake;
}

static const struct progress *progress_of(const struct attempt *attempt, const struct window *window)
{
    return progress_set_find(&attempt->progress, attempt->id, false, window->number);
}

const struct window *attempt_done_window(struct attempt *attempt)
{
    journal_collect(&attempt->journal, &attempt->progress, attempt->id);
    const struct window *window = attempt->windows.count ? attempt->windows.at : NULL;
    const struct progress *progress = window ? progress_of(attempt, window) : NULL;
    if (progress && progress->blocks >= attempt->spec->plan->layout.blocks &&
        attempt->journal.next_sample > window->to)
        return window;
    progress_set_settle(&attempt->progress, attempt->id, attempt->windows_done, attempt->journal.next_sample);
    return NULL;
}

void attempt_count_window(struct attempt *attempt)
{
    const struct window *window = attempt->windows.at;
    const struct progress *progress = progress_of(attempt, window);
    int64_t now = attempt->grid->out->now, steps = window->to - window->from;
    assert(window->from == attempt->step && steps >= 0);
    attempt->step = window->to;
    quiet_add_window(&attempt->quiet, attempt->spec->job, (struct range){window->from, window->to},
                     progress->marks, progress->marks_count);
    jobs_reach_step(attempt->entry, window->to);
    jobs_add_costs(attempt->entry, (struct traffic){.halo = progress->halo_bytes},
                   steps ? now - attempt->stepped_at : 0);
    if (steps) {
        /* Windows that are counted in together give one long and several short times, so this averages. */
        double took_us = (double)(now - attempt->window_done_at) / (double)steps;
        bool is_early = attempt->windows_done <= WINDOWS_AHEAD && took_us > attempt->step_us / WINDOW_GROWTH;
        attempt->step_us = is_early || !attempt->step_us
                               ? took_us
                               : (1 - NEWEST_WINDOW_SHARE) * attempt->step_us + NEWEST_WINDOW_SHARE * took_us;
        jobs_prove(attempt->grid->jobs, attempt->entry);
    }
    if (steps || !attempt->stepped_at)
        attempt->stepped_at = now;
    attempt->window_done_at = now;
    jobs_report(attempt->grid->jobs, attempt->entry, JOB_RUNNING, "");
    vec_shift(&attempt->windows, 1);
    attempt->windows_done++;
}

int64_t attempt_next_window_end(struct attempt *attempt, int64_t frame, int64_t last_step)
{
    const struct plan *plan = attempt->spec->plan;
    int64_t from = attempt->granted;
    double wanted = (double)peers_scaled(attempt->grid->peers, WINDOW_US) / fmax(attempt->step_us, 1e-3);
    if (attempt->windows_done > 1)
        wanted = fmin(wanted, (double)(WINDOW_GROWTH * attempt->window_steps));
    attempt->window_steps = attempt->windows_done > 1 ? max64((int64_t)wanted / frame, 1) * frame : frame;
    int64_t end = min64(from + attempt->window_steps, last_step), stop = from;
    int64_t samples = journal_samples_per_window(&attempt->journal);
    for (int i = 0; i < MOST_WINDOW_STOPS && samples && stop < end; i++) {
        stop = plan_next_stop(plan, stop);
        samples -= plan_probe_numbers(plan, stop) > 0 ||
                   (plan->job->monitor.arrays_count && plan_monitor_due(plan, stop));
    }
    return min64(end, stop);
}

void attempt_store_rows(struct attempt *attempt, int64_t awaited, int64_t age_us)
{
    struct journal_writer *journal = &attempt->journal;
    struct grid *grid = attempt->grid;
    const struct job_record *record = attempt->entry->record;
    /* Ever more rarely, so that weeks do not make a million files. */
    bool is_due = grid->out->now - journal->written_at >= clamp64(age_us / 100, JOURNAL_GAP_US, MINUTE);
    bool is_reached = awaited <= attempt->step;
    if (attempt->quiet.pending.count &&
        (is_due || (is_reached && quiet_unwritten_from(&attempt->quiet) <= awaited)))
        quiet_write(&attempt->quiet, grid->chunk_writer, record, attempt->spec->job);
    bool holds_up = is_reached && journal->plan->journal_id && journal->written_to <= awaited;
    if (attempt->windows_done && (is_due || holds_up || journal_is_large(journal)))
        journal_write(journal, grid->chunk_writer, record, attempt->step);
}

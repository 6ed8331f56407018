/* An attempt's life: its start, a rollback, and its stop at a checkpoint. */
#include "root/simulation/coordinator.h"

#include "control/orders.h"
#include "root/queue/queue.h"
#include "root/state/stored.h"

#include <assert.h>
#include <inttypes.h>

#define RETRY_GAP_US (100 * MILLISECOND)
#define STANDSTILL_US (2 * SECOND)
#define JOURNAL_GAP_US (500 * MILLISECOND)

static void count_rollback(struct coordinator *coordinator, const char *cause)
{
    coordinator->is_rolling_back = true;
    jobs_roll_back(coordinator->root->jobs, coordinator->entry, cause);
}

struct coordinator *coordinator_create(struct root *root, struct job_entry *entry)
{
    struct coordinator *coordinator = mem_zeroed(1, sizeof *coordinator);
    *coordinator = (struct coordinator){.root = root,
                                        .entry = entry,
                                        .spec = spec_ref(entry->spec),
                                        .dataset = entry->record->dataset,
                                        .began_at = root->out->now,
                                        .clocked_at = root->out->now};
    coordinator->checkpoints.saving = -1;
    enum job_state state = (enum job_state)entry->record->state;
    if (state == JOB_RUNNING || state == JOB_RECOVERING) {
        if (root->tree->founded && !root->has_led)
            jobs_report(root->jobs, entry, JOB_QUEUED, "");
        else
            count_rollback(coordinator, "its root was lost");
    }
    return coordinator;
}

static void end_attempt(struct coordinator *coordinator)
{
    vec_each (window, &coordinator->windows)
        free(window->feed);
    vec_free(&coordinator->windows);
    progress_set_free(&coordinator->progress);
    journal_free(&coordinator->journal);
    pool_free(&coordinator->pool);
    coordinator->assignment = (struct assignment){0};
    coordinator->balance.former.count = 0;
    coordinator->checkpoints.saving = -1;
    coordinator->attempt = 0;
    coordinator->windows_done = 0;
    coordinator->is_stopping = false;
    coordinator->first_ready_at = 0;
    forecast_break(&coordinator->forecast);
}

void coordinator_free(struct coordinator *coordinator)
{
    if (!coordinator)
        return;
    end_attempt(coordinator);
    vec_free(&coordinator->balance.former);
    vec_free(&coordinator->balance.discounted);
    vec_free(&coordinator->faults.suspects);
    free(coordinator->failure.cause);
    spec_unref(coordinator->spec);
    free(coordinator);
}

void coordinator_dismiss(struct coordinator *coordinator)
{
    if (coordinator->attempt) {
        end_attempt(coordinator);
        windows_send(coordinator);
    }
    coordinator_free(coordinator);
}

/* False once the user or another tree has ended the job, or given it another spec. */
static bool is_in_charge(const struct coordinator *coordinator)
{
    const struct job_entry *entry = coordinator->entry;
    return !coordinator->is_over && job_state_is_active(entry->record->state) && entry->spec &&
           entry->spec->hash == coordinator->spec->hash && entry->record->dataset == coordinator->dataset;
}

void coordinator_roll_back(struct coordinator *coordinator, const char *cause)
{
    if (!is_in_charge(coordinator))
        return;
    credits_add(coordinator, coordinator->step);
    if (coordinator->windows_done)
        count_rollback(coordinator, cause);
    else
        coordinator->startup_at = coordinator->root->out->now + RETRY_GAP_US;
    end_attempt(coordinator);
    windows_send(coordinator);
    root_poke(coordinator->root);
}

static void conclude(struct coordinator *coordinator)
{
    assert(is_in_charge(coordinator));
    credits_add(coordinator, coordinator->step);
    coordinator->is_over = true;
}

void coordinator_fail(struct coordinator *coordinator, enum exit_code code, const char *cause)
{
    if (!is_in_charge(coordinator))
        return;
    conclude(coordinator);
    jobs_fail(coordinator->root->jobs, coordinator->entry, code, cause);
}

void coordinator_fail_at(struct coordinator *coordinator, int64_t step, const char *cause)
{
    struct failure *failure = &coordinator->failure;
    if (!is_in_charge(coordinator))
        return;
    /* A fault at or past the known one came from looking at the state there, so that state is no good either.
     */
    bool is_earlier = !failure->cause || step < failure->step;
    failure->step = is_earlier ? min64(step, coordinator->spec->job->steps) : failure->step - 1;
    if (is_earlier) {
        free(failure->cause);
        failure->cause = mem_text(cause);
    }
    if (failure->step < 0 || !coordinator->windows_done) {
        coordinator_fail(coordinator, EXIT_JOB_FAILED, failure->cause);
        return;
    }
    char *reason =
        mem_format("it fails after step %" PRId64 ", and goes back to save all up to there", failure->step);
    jobs_report(coordinator->root->jobs, coordinator->entry, JOB_RECOVERING,
                reason); /* no rollback to count */
    coordinator_roll_back(coordinator, reason);
    free(reason);
}

int64_t coordinator_last_step(const struct coordinator *coordinator)
{
    return coordinator->failure.cause ? coordinator->failure.step : coordinator->spec->job->steps;
}

void coordinator_start(struct coordinator *coordinator, part_list *parts, struct array_key start,
                       const char *warnings)
{
    struct root *root = coordinator->root;
    struct job_entry *entry = coordinator->entry;
    assert(!coordinator->attempt && !coordinator->windows.count);
    coordinator->attempt = outbox_new_id(root->out);
    coordinator->step = coordinator->granted = start.step;
    coordinator->window_steps = 0;
    entry->incomplete_since = 0;
    entry->needs_input = false;
    jobs_begin_attempt(entry, start, coordinator->is_rolling_back, warnings);
    jobs_report(root->jobs, entry, coordinator->is_rolling_back ? JOB_RECOVERING : JOB_QUEUED,
                "loading its blocks");
    journal_begin(&coordinator->journal, coordinator->spec->plan, start.step, root->out->now);
    checkpoints_start(coordinator);
    balance_start(coordinator, parts, start);
    windows_add(coordinator, start.step);
}

static const char *lost_subdomain(const struct coordinator *coordinator)
{
    const struct assignment *assignment = &coordinator->assignment;
    const struct graph *graph = coordinator->root->tree->graph;
    for (size_t i = 0; i < assignment->subdomains_count; i++)
        if (!graph_find(graph, assignment->subdomains[i].node))
            return "a node that held blocks was lost";
    for (size_t i = 0;
         coordinator->windows_done <= coordinator->balance.move_window && i < assignment->before_count; i++)
        if (!graph_find(graph, assignment->before[i].node))
            return "a node was lost while it handed its blocks over";
    return NULL;
}

void coordinator_follow_tree(struct coordinator *coordinator, bool new_generation)
{
    if (new_generation)
        progress_set_free(&coordinator->progress);
    const char *cause = lost_subdomain(coordinator);
    if (cause)
        coordinator_roll_back(coordinator, cause);
}

bool coordinator_needs(const struct coordinator *coordinator, uint64_t node)
{
    bool is_loading = coordinator->attempt && !coordinator->windows_done; /* from any node's disk */
    return is_loading || coordinator_has_subdomain(coordinator, node);
}

bool coordinator_has_subdomain(const struct coordinator *coordinator, uint64_t node)
{
    const struct assignment *assignment = &coordinator->assignment;
    if (subdomains_include(assignment->subdomains, assignment->subdomains_count, node))
        return true;
    vec_each (former, &coordinator->balance.former)
        if (former->node == node)
            return true;
    return false;
}

void coordinator_on_progress(struct coordinator *coordinator, const struct progress *progress)
{
    if (coordinator->attempt && progress->attempt == coordinator->attempt)
        progress_set_add(&coordinator->progress, progress, coordinator->spec->job);
}

static bool has_reached_end(const struct coordinator *coordinator)
{
    return coordinator->granted >= coordinator_last_step(coordinator) || coordinator->journal.until_is_met;
}

static bool is_asked_to_stop(const struct coordinator *coordinator)
{
    const struct root *root = coordinator->root;
    return coordinator->entry->record->pause_wanted || coordinator->entry->held_until > root->out->now ||
           root_hands_over(root) || !root_has_nodes_for(root, coordinator->entry->record->job_key);
}

bool coordinator_must_stop(const struct coordinator *coordinator)
{
    return has_reached_end(coordinator) || is_asked_to_stop(coordinator);
}

static void stand_down(struct coordinator *coordinator)
{
    struct job_entry *entry = coordinator->entry;
    conclude(coordinator);
    if (entry->record->pause_wanted)
        jobs_pause(coordinator->root->jobs, entry);
    else if (coordinator->attempt || entry->record->state != JOB_WAITING)
        jobs_report(coordinator->root->jobs, entry, JOB_QUEUED, "");
}

static void reach_end(struct coordinator *coordinator)
{
    jobs_prove(coordinator->root->jobs, coordinator->entry);
    if (coordinator->failure.cause && !coordinator->journal.until_is_met) {
        coordinator_fail(coordinator, EXIT_JOB_FAILED, coordinator->failure.cause);
        return;
    }
    conclude(coordinator);
    jobs_finish(coordinator->root->jobs, coordinator->entry);
}

/* Every stop is at a checkpoint, so that no step is done twice. */
static void stop(struct coordinator *coordinator)
{
    const struct job_record *record = coordinator->entry->record;
    bool is_finished = has_reached_end(coordinator);
    if (coordinator->windows.count)
        return;
    if (record->checkpoint_step != coordinator->step && (coordinator->step || is_finished)) {
        if (coordinator->checkpoints.saving != coordinator->step)
            checkpoints_on_save(coordinator, windows_add(coordinator, coordinator->step));
    } else if (!is_finished) {
        stand_down(coordinator);
    } else if (stored_has_results(coordinator->root, coordinator->entry)) {
        reach_end(coordinator);
    }
}

static void write_journal(struct coordinator *coordinator)
{
    struct journal_writer *journal = &coordinator->journal;
    struct root *root = coordinator->root;
    /* Ever more rarely, so that weeks do not make a million files. */
    int64_t gap = clamp64((root->out->now - coordinator->began_at) / 100, JOURNAL_GAP_US, MINUTE);
    int64_t awaited = coordinator->is_stopping ? coordinator->granted : coordinator->checkpoints.saving;
    if (coordinator->windows_done &&
        ((journal->written_to <= awaited && awaited <= coordinator->step) || journal_is_large(journal) ||
         root->out->now - journal->written_at >= gap))
        journal_write(journal, root->chunk_writer, coordinator->entry->record, coordinator->step);
}

static void notice_full_disks(struct coordinator *coordinator)
{
    struct root *root = coordinator->root;
    int64_t standstill = root->out->now - coordinator->window_done_at;
    const char *obstacle = standstill > STANDSTILL_US ? checkpoints_obstacle(coordinator) : NULL;
    if (!obstacle)
        return;
    char *reason =
        mem_format("storage is full (%s). Fetch or forget jobs, or lend more with --disk", obstacle);
    if (root->tree->leaving && standstill > tree_timeout(root->tree))
        stand_down(coordinator);
    else
        jobs_report(root->jobs, coordinator->entry, JOB_WAITING, reason);
    free(reason);
}

bool coordinator_advance(struct coordinator *coordinator)
{
    int64_t now = coordinator->root->out->now;
    if (!is_in_charge(coordinator))
        return false;
    jobs_add_active_time(coordinator->entry, now - coordinator->clocked_at);
    coordinator->clocked_at = now;
    if (coordinator->attempt) {
        /* A merge may have replaced the record with another tree's. */
        jobs_reach_step(coordinator->entry, coordinator->step);
        windows_count_in(coordinator);
        checkpoints_advance(coordinator);
    }
    if (!coordinator->attempt && is_asked_to_stop(coordinator))
        stand_down(coordinator);
    else if (!coordinator->attempt && outbox_due(coordinator->root->out, coordinator->startup_at))
        startup_advance(coordinator);
    if (coordinator->attempt) {
        windows_grant(coordinator);
        if (coordinator->is_stopping)
            stop(coordinator);
    }
    if (coordinator->attempt && !coordinator->is_over) {
        write_journal(coordinator);
        notice_full_disks(coordinator);
    }
    if (coordinator->has_new_windows && !coordinator->is_over)
        windows_send(coordinator);
    return !coordinator->is_over;
}

bool coordinator_predict(const struct coordinator *coordinator, struct eta *eta)
{
    const struct root *root = coordinator->root;
    VEC(struct capacity_change) leaves = {0};
    const struct queue_entry *queue_entry = &coordinator->entry->queue_entry;
    if (queue_entry->is_replenished && queue_entry->resumes_at > queue_entry->until) {
        vec_push(&leaves, (struct capacity_change){.at_us = queue_entry->until, .share_lost = 1});
        vec_push(&leaves, (struct capacity_change){.at_us = queue_entry->resumes_at, .share_lost = -1});
    }
    part_list parts = queue_entry->is_replenished ? (part_list){0} : balance_parts(coordinator);
    vec_each (part, &parts) {
        struct stay stay = queue_stay(root, part->node);
        double share = part->had_cells && coordinator->balance.capacity > 0
                           ? part->weight / coordinator->balance.capacity
                           : 0;
        if (share > 0 && stay.until != NEVER)
            vec_push(&leaves, (struct capacity_change){.at_us = stay.until, .share_lost = share});
        if (share > 0 && stay.back_at != NEVER)
            vec_push(&leaves, (struct capacity_change){.at_us = stay.back_at, .share_lost = -share});
    }
    bool has_eta = forecast_predict(&coordinator->forecast, root->out->now,
                                    max64(coordinator_last_step(coordinator) - coordinator->step, 0),
                                    leaves.at, leaves.count, eta);
    vec_free(&leaves);
    vec_free(&parts);
    return has_eta;
}

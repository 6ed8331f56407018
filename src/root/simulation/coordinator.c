#include "root/simulation/coordinator.h"

#include "jobtable/job_history.h"
#include "jobtable/transitions.h"
#include "root/simulation/audits.h"
#include "root/simulation/brake.h"
#include "root/simulation/outlook.h"
#include "root/simulation/startup.h"
#include "root/simulation/verdict.h"
#include "root/state/allocation.h"
#include "root/state/stored.h"

#include <assert.h>
#include <inttypes.h>

#define RETRY_GAP_US (100 * MILLISECOND)
#define STANDSTILL_US (2 * SECOND)

struct coordinator {
    struct grid *grid;
    struct job_entry *entry;
    uint64_t dataset;
    int64_t clocked_at; /* the time before this has been added to the record's active_us */
    int64_t startup_at; /* when the next attempt may be prepared */
    bool is_stopping, is_over;

    struct attempt attempt;
    struct faults faults;
    struct balance balance;
    struct checkpoints checkpoints;
    struct audits audits;
    struct brake brake;
    bool has_told_until; /* the devices wait at that sample until they hear */
    struct startup startup;
    struct outlook outlook;

    /* A fault that ends the job. The attempt after it stops just short, to keep all that came before. */
    struct failure {
        char *cause; /* NULL if there is none */
        int64_t step;
    } failure;
};

static void count_rollback(struct coordinator *coordinator, const char *cause)
{
    coordinator->startup.is_rolling_back = true;
    jobs_roll_back(coordinator->grid->jobs, coordinator->entry, cause);
}

struct coordinator *coordinator_create(struct grid *grid, struct job_entry *entry, bool is_restart)
{
    struct coordinator *coordinator = mem_zeroed(1, sizeof *coordinator);
    struct attempt *attempt = &coordinator->attempt;
    struct balance *balance = &coordinator->balance;
    *coordinator = (struct coordinator){
        .grid = grid,
        .entry = entry,
        .dataset = entry->record->dataset,
        .clocked_at = grid->out->now,
        .attempt = {.grid = grid, .entry = entry, .spec = spec_ref(entry->spec)},
        .checkpoints = {.attempt = attempt, .balance = balance, .saving = -1},
        .audits = {.attempt = attempt, .balance = balance},
        .outlook = {.attempt = attempt, .balance = balance},
        .startup = {.attempt = attempt,
                    .balance = balance,
                    .faults = &coordinator->faults,
                    .began_at = grid->out->now},
    };
    balance_init(balance, attempt, &coordinator->faults);
    entry->activity = (struct job_activity){.has_coordinator = true};
    bool was_stepping = entry->record->state == JOB_RUNNING || entry->record->state == JOB_RECOVERING;
    if (was_stepping && is_restart)
        jobs_report(grid->jobs, entry, JOB_QUEUED, "");
    else if (was_stepping)
        count_rollback(coordinator, "its root was lost");
    return coordinator;
}

static void end_attempt(struct coordinator *coordinator)
{
    attempt_end(&coordinator->attempt);
    balance_end(&coordinator->balance);
    checkpoints_end(&coordinator->checkpoints);
    audits_end(&coordinator->audits);
    coordinator->is_stopping = coordinator->has_told_until = false;
    coordinator->brake.braked_to = 0;
    startup_reset(&coordinator->startup);
    coordinator->entry->activity = (struct job_activity){.has_coordinator = true};
    forecast_break(&coordinator->outlook.forecast);
}

void coordinator_free(struct coordinator *coordinator)
{
    end_attempt(coordinator);
    balance_free(&coordinator->balance);
    faults_free(&coordinator->faults);
    audits_free(&coordinator->audits);
    free(coordinator->failure.cause);
    spec_unref(coordinator->attempt.spec);
    coordinator->entry->activity = (struct job_activity){0};
    free(coordinator);
}

void coordinator_dismiss(struct coordinator *coordinator)
{
    if (coordinator->attempt.id) {
        end_attempt(coordinator);
        attempt_send_grant(&coordinator->attempt);
    }
    coordinator_free(coordinator);
}

/* False once the user or another tree has ended the job, or given it another spec. */
static bool is_in_charge(const struct coordinator *coordinator)
{
    const struct job_entry *entry = coordinator->entry;
    return !coordinator->is_over && job_state_is_active(entry->record->state) && entry->spec &&
           entry->spec->hash == coordinator->attempt.spec->hash &&
           entry->record->dataset == coordinator->dataset;
}

static void roll_back(struct coordinator *coordinator, const char *cause)
{
    if (!is_in_charge(coordinator))
        return;
    balance_add_credits(&coordinator->balance, coordinator->attempt.step);
    if (coordinator->attempt.windows_done)
        count_rollback(coordinator, cause);
    else
        coordinator->startup_at = coordinator->grid->out->now + RETRY_GAP_US;
    end_attempt(coordinator);
    attempt_send_grant(&coordinator->attempt);
    grid_poke(coordinator->grid);
}

static void conclude(struct coordinator *coordinator)
{
    assert(is_in_charge(coordinator));
    balance_add_credits(&coordinator->balance, coordinator->attempt.step);
    coordinator->is_over = true;
}

static void fail(struct coordinator *coordinator, enum exit_code code, const char *cause)
{
    if (!is_in_charge(coordinator))
        return;
    conclude(coordinator);
    jobs_fail(coordinator->grid->jobs, coordinator->entry, code, cause);
}

static void fail_at(struct coordinator *coordinator, int64_t step, const char *cause)
{
    struct failure *failure = &coordinator->failure;
    if (!is_in_charge(coordinator))
        return;
    /* A fault at or past the known one came from looking at the state there, so that state is no good either.
     */
    bool is_earlier = !failure->cause || step < failure->step;
    failure->step = is_earlier ? min64(step, coordinator->attempt.spec->job->steps) : failure->step - 1;
    if (is_earlier) {
        free(failure->cause);
        failure->cause = mem_text(cause);
    }
    if (failure->step < coordinator->attempt.spec->job->start.step || !coordinator->attempt.windows_done) {
        fail(coordinator, EXIT_JOB_FAILED, failure->cause);
        return;
    }
    char *reason =
        mem_format("it fails after step %" PRId64 ", and goes back to save all up to there", failure->step);
    jobs_report(coordinator->grid->jobs, coordinator->entry, JOB_RECOVERING,
                reason); /* no rollback to count */
    roll_back(coordinator, reason);
    free(reason);
}

static int64_t last_step(const struct coordinator *coordinator)
{
    return coordinator->failure.cause ? coordinator->failure.step : coordinator->attempt.spec->job->steps;
}

/* After a crash, no frame runs past a sample, so that all before the next crash is kept. */
static struct window *add_window(struct coordinator *coordinator, int64_t to)
{
    const struct balance *balance = &coordinator->balance;
    struct window *window =
        attempt_add_window(&coordinator->attempt, to, balance->assignment.number, balance->placement.framing);
    window->is_careful = coordinator->faults.crashes > 0;
    return window;
}

static void note_redone_steps(const struct coordinator *coordinator, int64_t stored_step)
{
    struct job_entry *entry = coordinator->entry;
    int64_t step = max64(stored_step, entry->spec->job->start.step);
    if (entry->record->step > step)
        job_history_note(coordinator->grid->jobs, entry, "rollback",
                         "it goes back to step %" PRId64 ", and does %" PRId64 " steps again", step,
                         entry->record->step - step);
}

static void start_attempt(struct coordinator *coordinator, struct startup_outcome *ready)
{
    struct job_entry *entry = coordinator->entry;
    bool is_rolling_back = coordinator->startup.is_rolling_back;
    note_redone_steps(coordinator, ready->start.step);
    attempt_begin(&coordinator->attempt, max64(ready->start.step, entry->spec->job->start.step));
    entry->incomplete_since = 0;
    entry->needs_input = false;
    jobs_begin_attempt(entry, ready->start, is_rolling_back, ready->text);
    jobs_report(coordinator->grid->jobs, entry, is_rolling_back ? JOB_RECOVERING : JOB_QUEUED,
                "loading its blocks");
    checkpoints_start(&coordinator->checkpoints);
    balance_start(&coordinator->balance, &ready->parts, ready->start);
    add_window(coordinator, coordinator->attempt.step);
}

static void prepare_attempt(struct coordinator *coordinator)
{
    struct startup_outcome outcome = {0};
    startup_advance(&coordinator->startup, &outcome);
    if (outcome.is_ready)
        start_attempt(coordinator, &outcome);
    else if (outcome.exit_code)
        fail(coordinator, outcome.exit_code, outcome.text);
    vec_free(&outcome.parts);
}

void coordinator_follow_tree(struct coordinator *coordinator, bool new_generation)
{
    if (new_generation)
        progress_set_free(&coordinator->attempt.progress);
    const char *cause = balance_find_loss(&coordinator->balance);
    if (cause)
        roll_back(coordinator, cause);
}

static void on_wrong_result(struct coordinator *coordinator, struct subdomain reporter,
                            const struct device_report *report)
{
    struct jobs *jobs = coordinator->grid->jobs;
    if (!is_in_charge(coordinator))
        return;
    balance_add_credits(&coordinator->balance, coordinator->attempt.step);
    struct sentence sentence = verdict_pass(&coordinator->balance, reporter, report);
    if (sentence.kind == SENTENCE_ROLL_BACK)
        roll_back(coordinator, sentence.cause);
    else
        jobs_start_over(jobs, coordinator->dataset, sentence.cause);
    if (sentence.kind == SENTENCE_FAIL)
        jobs_fail(jobs, coordinator->entry, EXIT_JOB_FAILED, sentence.cause);
    free(sentence.cause);
}

void coordinator_on_node_report(struct coordinator *coordinator, const struct node_report *node_report)
{
    const struct node *node = graph_find(coordinator->grid->peers->graph, node_report->node);
    node_report = devices_node_report(&coordinator->attempt, node->id);
    for (size_t d = 0; d < node_report->device_reports_count; d++) {
        const struct device_report *report = &node_report->device_reports[d];
        if (!report->fault || !coordinator->attempt.id || report->attempt != coordinator->attempt.id)
            continue;
        if (verdict_is_due(report)) {
            on_wrong_result(coordinator, (struct subdomain){.node = node->id, .device = (int64_t)d}, report);
            continue;
        }
        struct remedy remedy = faults_on_fault(&coordinator->faults, node, (int64_t)d, report,
                                               jobs_first_step(coordinator->entry));
        if (remedy.kind == REMEDY_ROLL_BACK)
            roll_back(coordinator, remedy.cause);
        else if (remedy.kind == REMEDY_FAIL_AT_STEP)
            fail_at(coordinator, report->steps.begin, remedy.cause);
        else
            fail(coordinator, remedy.kind == REMEDY_REFUSE ? EXIT_BAD_INPUT : EXIT_JOB_FAILED, remedy.cause);
        free(remedy.cause);
    }
}

const struct attempt *coordinator_attempt(const struct coordinator *coordinator)
{
    return &coordinator->attempt;
}

bool coordinator_uses(const struct coordinator *coordinator, uint64_t node)
{
    return balance_uses(&coordinator->balance, node);
}

bool coordinator_is_moving(const struct coordinator *coordinator)
{
    return balance_is_moving(&coordinator->balance);
}

bool coordinator_needs(const struct coordinator *coordinator, uint64_t node)
{
    bool is_loading =
        coordinator->attempt.id && !coordinator->attempt.windows_done; /* from any node's disk */
    return is_loading || balance_uses(&coordinator->balance, node);
}

void coordinator_on_progress(struct coordinator *coordinator, const struct progress *progress)
{
    if (coordinator->attempt.id && progress->attempt == coordinator->attempt.id)
        progress_set_add(&coordinator->attempt.progress, progress, coordinator->attempt.spec->job);
}

static bool has_reached_end(const struct coordinator *coordinator)
{
    return coordinator->attempt.granted >= last_step(coordinator) ||
           coordinator->attempt.journal.until_is_met;
}

static bool is_asked_to_stop(const struct coordinator *coordinator)
{
    const struct grid *grid = coordinator->grid;
    return coordinator->entry->record->pause_wanted || coordinator->entry->held_until > grid->out->now ||
           grid->root_hands_over || !allocation_has_nodes_for(grid, coordinator->entry->record->job_key);
}

static bool must_stop(const struct coordinator *coordinator)
{
    return has_reached_end(coordinator) || is_asked_to_stop(coordinator);
}

static void stand_down(struct coordinator *coordinator)
{
    struct job_entry *entry = coordinator->entry;
    conclude(coordinator);
    if (entry->record->pause_wanted)
        jobs_pause(coordinator->grid->jobs, entry);
    else if (coordinator->attempt.id || entry->record->state != JOB_WAITING)
        jobs_report(coordinator->grid->jobs, entry, JOB_QUEUED, "");
}

static void reach_end(struct coordinator *coordinator)
{
    jobs_prove(coordinator->grid->jobs, coordinator->entry);
    if (coordinator->failure.cause && !coordinator->attempt.journal.until_is_met) {
        fail(coordinator, EXIT_JOB_FAILED, coordinator->failure.cause);
        return;
    }
    conclude(coordinator);
    jobs_finish(coordinator->grid->jobs, coordinator->entry);
}

/* Every stop is at a checkpoint, so that no step is done twice. */
static void stop(struct coordinator *coordinator)
{
    const struct job_record *record = coordinator->entry->record;
    bool is_finished = has_reached_end(coordinator);
    if (coordinator->attempt.windows.count)
        return;
    if (record->checkpoint_step != coordinator->attempt.step && (coordinator->attempt.step || is_finished)) {
        if (coordinator->checkpoints.saving != coordinator->attempt.step)
            checkpoints_on_save(&coordinator->checkpoints,
                                add_window(coordinator, coordinator->attempt.step));
    } else if (!is_finished) {
        stand_down(coordinator);
    } else if (stored_has_results(coordinator->grid, coordinator->entry) &&
               coordinator->audits.phase != AUDIT_UNDER_WAY) {
        reach_end(coordinator);
    }
}

static void notice_full_disks(struct coordinator *coordinator)
{
    struct grid *grid = coordinator->grid;
    int64_t standstill = grid->out->now - coordinator->attempt.window_done_at;
    const char *obstacle = standstill > STANDSTILL_US ? checkpoints_obstacle(grid) : NULL;
    if (!obstacle)
        return;
    char *reason =
        mem_format("storage is full (%s). Fetch or forget jobs, or lend more with --disk", obstacle);
    if (grid->peers->leaving && standstill > peers_timeout(grid->peers))
        stand_down(coordinator);
    else
        jobs_report(grid->jobs, coordinator->entry, JOB_WAITING, reason);
    free(reason);
}

static void count_windows(struct coordinator *coordinator)
{
    struct attempt *attempt = &coordinator->attempt;
    /* A merge may have replaced the record with another tree's. */
    jobs_reach_step(coordinator->entry, attempt->step);
    for (const struct window *window; (window = attempt_done_window(attempt));) {
        balance_on_window_done(&coordinator->balance, window);
        audits_on_window_done(&coordinator->audits, window);
        if (window->to > window->from) {
            forecast_observe(&coordinator->outlook.forecast, coordinator->grid->out->now, window->to,
                             coordinator->balance.capacity);
            faults_on_progress(&coordinator->faults, window->to);
        }
        attempt_count_window(attempt);
    }
}

static void take_steps_back(struct coordinator *coordinator)
{
    struct attempt *attempt = &coordinator->attempt;
    if (attempt->journal.until_is_met && !coordinator->has_told_until) {
        coordinator->has_told_until = true;
        brake_truncate(attempt, &coordinator->checkpoints, attempt->journal.until_step);
    }
    if (brake_advance(&coordinator->brake, attempt, &coordinator->checkpoints))
        coordinator->is_stopping = false;
    const struct node *staller = brake_find_hopeless(&coordinator->brake, attempt, &coordinator->balance);
    if (!staller)
        return;
    char *cause = mem_format(
        "%s stalls, and waiting for its blocks would cost more than computing them again", staller->name);
    roll_back(coordinator, cause);
    free(cause);
}

static void grant_steps(struct coordinator *coordinator)
{
    struct checkpoints *checkpoints = &coordinator->checkpoints;
    bool is_audits_turn = audits_need_memory(&coordinator->audits);
    bool saves = checkpoints_are_due(checkpoints) && !is_audits_turn;
    int64_t end = attempt_next_window_end(&coordinator->attempt, coordinator->balance.placement.framing.steps,
                                          last_step(coordinator));
    struct window *window = add_window(coordinator, end);
    if (saves)
        checkpoints_on_save(checkpoints, window);
    else if (checkpoints->saving < 0 && (is_audits_turn || !checkpoints_are_near(checkpoints)))
        audits_on_window(&coordinator->audits, window);
}

static void grant_windows(struct coordinator *coordinator)
{
    struct attempt *attempt = &coordinator->attempt;
    while (attempt_may_grant(attempt) && !coordinator->is_stopping) {
        bool stops = must_stop(coordinator);
        if (!stops && journal_is_behind(&attempt->journal, coordinator->grid->chunk_writer))
            return;
        enum balance_verdict verdict = stops ? BALANCE_NO_ROOM : balance_review(&coordinator->balance);
        coordinator->is_stopping = verdict == BALANCE_NO_ROOM;
        if (verdict == BALANCE_WAITS)
            return;
        if (verdict == BALANCE_MOVES) {
            add_window(coordinator, attempt->granted)->moves = true;
        } else if (verdict == BALANCE_STAYS) {
            grant_steps(coordinator);
        }
    }
}

static void publish_activity(struct coordinator *coordinator)
{
    coordinator->entry->activity.has_attempt = true;
    coordinator->entry->activity.saving_step = coordinator->checkpoints.saving;
    outlook_publish(&coordinator->outlook, last_step(coordinator));
}

bool coordinator_advance(struct coordinator *coordinator)
{
    struct attempt *attempt = &coordinator->attempt;
    struct outbox *out = coordinator->grid->out;
    if (!is_in_charge(coordinator))
        return false;
    jobs_add_active_time(coordinator->entry, out->now - coordinator->clocked_at);
    coordinator->clocked_at = out->now;
    if (attempt->id) {
        count_windows(coordinator);
        const char *cause = checkpoints_advance(&coordinator->checkpoints);
        if (cause)
            roll_back(coordinator, cause);
        else
            take_steps_back(coordinator);
    }
    if (!attempt->id && is_asked_to_stop(coordinator))
        stand_down(coordinator);
    else if (!attempt->id && outbox_due(out, coordinator->startup_at))
        prepare_attempt(coordinator);
    if (attempt->id) {
        audits_advance(&coordinator->audits);
        grant_windows(coordinator);
        if (coordinator->is_stopping)
            stop(coordinator);
    }
    if (attempt->id && !coordinator->is_over) {
        attempt_store_rows(attempt,
                           coordinator->is_stopping ? attempt->granted : coordinator->checkpoints.saving,
                           out->now - coordinator->startup.began_at);
        notice_full_disks(coordinator);
        publish_activity(coordinator);
    }
    if (!coordinator->is_over && attempt_has_news(attempt))
        attempt_send_grant(attempt);
    return !coordinator->is_over;
}

void coordinator_describe(const struct coordinator *coordinator, struct job_status *status)
{
    outlook_describe(&coordinator->outlook, last_step(coordinator), status);
}

void coordinator_describe_nodes(const struct coordinator *coordinator, struct node_status *nodes,
                                struct pool *pool)
{
    const struct balance *balance = &coordinator->balance;
    if (!coordinator->attempt.id)
        return;
    part_list parts = balance_parts(balance);
    devices_describe_nodes(&coordinator->attempt, balance->footprint, &parts, balance->placement, nodes,
                           pool);
    vec_free(&parts);
}

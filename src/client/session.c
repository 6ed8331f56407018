#include "client/session.h"

#include "client/console.h"
#include "client/courier.h"
#include "client/moment.h"
#include "client/narrator.h"
#include "client/results.h"
#include "client/supply.h"
#include "client/tracker.h"
#include "os/clock.h"

#include <inttypes.h>
#include <pwd.h>
#include <sodium.h>
#include <unistd.h>

/* Polls thin out as the session ages, so that a short job ends promptly and a long one costs nothing. */
#define LEAST_POLL_GAP_US (20 * MILLISECOND)
#define MOST_POLL_GAP_US (250 * MILLISECOND)
#define AGE_PER_POLL_GAP 100
/* What was fetched once may have been deleted since, or its holder may just be slow to report. */
#define LOST_AFTER_US (3 * SECOND)
/* The patience for requests that the user is no longer waiting for. */
#define PARTING_US (5 * SECOND)

struct session {
    const struct session_options *options;
    struct job_file *file; /* NULL if the job was submitted by someone else */
    struct tracker tracker;
    struct pipeline pipeline;
    struct supply supply;
    struct narrator narrator;
    struct results *results;
    struct courier *courier; /* in place of the results, for a flow */
    char *output_dir;
    struct job_status *submitted; /* stands in until there is news */
    struct pool pool;
    const char *obstacle; /* what holds up this turn, or NULL */
    int64_t opened_us;
    int64_t limit_us; /* on the job's active time; 0 for none */
    int64_t hole_us;  /* since when something that is due has been missing; 0 if nothing is */
    bool clears_folder, has_paused;
};

enum turn { TURN_WAIT, TURN_HURRY, TURN_DONE, TURN_FAILED };

struct session *session_open(const struct session_options *options, struct error *error)
{
    struct contact *contact = contact_open(options->grid, options->key, error);
    if (!contact)
        return NULL;
    contact_watch(contact, options->interrupt_fd, options->abandon_fd);
    if (options->is_own_node)
        contact_set_patience(contact, NEVER);
    struct session *session = mem_zeroed(1, sizeof *session);
    *session = (struct session){options, .tracker = {contact}, .pipeline = {contact},
                                .opened_us = clock_now(), .clears_folder = options->restart};
    return session;
}

void session_close(struct session *session)
{
    if (!session)
        return;
    console_progress_end();
    results_close(session->results);
    courier_close(session->courier);
    supply_free(&session->supply);
    pipeline_free(&session->pipeline);
    tracker_free(&session->tracker);
    contact_close(session->tracker.contact);
    pool_free(&session->pool);
    free(session->output_dir);
    free(session);
}

const struct job_status *session_status(const struct session *session)
{
    return session->tracker.news ? &session->tracker.news->job : session->submitted;
}

void session_attach(struct session *session, int64_t id)
{
    session->tracker.poll.id = id;
}

static struct folder_claim claim_of(const struct job_file *file, const struct session_options *options)
{
    return (struct folder_claim){options->output_dir ? options->output_dir : file->output_dir, &file->job,
                                 file->inputs, options->restart};
}

bool session_check_output(const struct job_file *file, const struct session_options *options,
                          struct error *error)
{
    struct folder_claim claim = claim_of(file, options);
    return folder_check(&claim, error);
}

/* Pauses the job if this is the node that was given it, and words the error. */
static bool end_interrupted(struct session *session, struct error *error)
{
    const struct job_status *status = session_status(session);
    if (!status)
        return false;
    const struct record *record = &status->record;
    console_progress_end();
    if (!session->options->is_own_node)
        return error_set(error, EXIT_INTERRUPTED,
                         "detached; job %" PRId64 " stays on the grid, and `gridctl fetch %" PRId64
                         "` writes its results",
                         record->id, record->id);
    if (job_state_is_active(record->state)) {
        struct command command = {.verb = COMMAND_PAUSE, .id = record->id};
        contact_set_patience(session->tracker.contact, CONTACT_PATIENCE_US);
        const struct obeyed *obeyed =
            contact_ask(session->tracker.contact, (struct request){MSG_COMMAND, &command, MSG_OBEYED},
                        &session->pool, error);
        if (!obeyed && error->code == EXIT_INTERRUPTED)
            return error_set(error, EXIT_INTERRUPTED, "left without pausing %s; the same command carries on",
                             record->name);
        error->code = EXIT_INTERRUPTED;
        if (!obeyed)
            return error_prefix(error, "interrupted, but %s was not paused", record->name);
        record = &obeyed->record;
        session->has_paused = true;
    }
    return error_set(error, EXIT_INTERRUPTED, "%s is %s at step %" PRId64 "; the same command carries on",
                     record->name, job_state_name(record->state), record->step);
}

const char *session_login_name(struct pool *pool)
{
    struct passwd entry, *found = NULL;
    char room[4096];
    getpwuid_r(getuid(), &entry, room, sizeof room, &found);
    return found ? pool_text(pool, found->pw_name) : pool_format(pool, "user %u", getuid());
}

static bool send_submission(struct session *session, struct request request, struct error *error)
{
    const struct submitted *answer = contact_ask(session->tracker.contact, request, &session->pool, error);
    if (!answer)
        return false;
    session->submitted = pool_alloc(&session->pool, 1, sizeof *session->submitted);
    session->submitted->record = answer->record;
    session->tracker.poll.run = answer->record.run;
    session->tracker.poll.id = answer->record.id;
    if (*answer->note)
        console_say("%s", answer->note);
    return true;
}

bool session_submit(struct session *session, struct job_file *file, struct error *error)
{
    const struct session_options *options = session->options;
    if (file->flow && !courier_describe_sources(file, error))
        return false;
    for (size_t i = 0; i < file->notes_count; i++)
        console_say("%s", file->notes[i]);
    struct submit body = {.restart = options->restart,
                          .min_nodes = options->min_nodes,
                          .seat = options->seat,
                          .owner = options->owner ? options->owner : session_login_name(&session->pool),
                          .priority = options->priority};
    char zone[CONTACT_ZONE_BYTES] = "";
    body.zone = zone;
    const char *deadline = file->job.needs.deadline;
    if (deadline && *deadline && !moment_parse_wall(deadline, &body.deadline_ms, error))
        return error_prefix(error, "needs.deadline");
    randombytes_buf(&body.token, sizeof body.token);
    struct buf *spec =
        file->flow ? codec_encode(&flow_codec, file->flow) : codec_encode(&job_codec, &file->job);
    struct request request = {
        MSG_SUBMIT, &body, MSG_SUBMITTED, spec, .says_why_it_waits = !options->is_own_node, .zone = &zone};
    session->file = file;
    session->supply = (struct supply){&session->pipeline, file};
    tracker_offer_spec(&session->tracker, spec);
    bool ok = send_submission(session, request, error);
    if (!ok && error->code == EXIT_INTERRUPTED && options->is_own_node) {
        /* The grid may have the job already, and only the answer tells which one to pause. */
        struct error ignored;
        contact_set_patience(session->tracker.contact, SECOND);
        if (send_submission(session, request, &ignored))
            end_interrupted(session, error);
    }
    buf_unref(spec);
    return ok;
}

static struct folder_claim claim_folder(struct session *session)
{
    const struct plan *plan = session->tracker.plan;
    struct folder_claim claim = {session->options->output_dir};
    if (session->file)
        claim = claim_of(session->file, session->options);
    if (!session->output_dir)
        session->output_dir = mem_text(claim.path ? claim.path : folder_name(plan->job->name, ".out").text);
    claim = (struct folder_claim){session->output_dir, plan->job, claim.inputs, session->clears_folder};
    session->clears_folder = false;
    return claim;
}

static bool open_results(struct session *session, struct error *error)
{
    struct folder_claim claim = claim_folder(session);
    session->results = results_open(&session->pipeline, &claim, session->tracker.plan,
                                    &session->tracker.news->job.record, error);
    return session->results;
}

static bool open_courier(struct session *session, bool writes, struct error *error)
{
    struct folder_claim claim = writes ? claim_folder(session) : (struct folder_claim){0};
    session->courier =
        courier_open(&session->pipeline, &session->tracker, session->file, writes ? &claim : NULL, error);
    return session->courier;
}

/* Polls, and follows the job's spec, which another client may have changed. */
static bool refresh(struct session *session, enum session_goal goal, struct error *error)
{
    struct tracker *tracker = &session->tracker;
    session->obstacle = NULL;
    if (!tracker_poll(tracker, error))
        return false;
    if (tracker->next_spec) {
        results_close(session->results);
        courier_close(session->courier);
        session->results = NULL;
        session->courier = NULL;
        if (!tracker_replan(tracker, error))
            return false;
        if (session->file && job_identity(tracker->plan->job) != job_identity(&session->file->job))
            return error_set(error, EXIT_NO_GRID,
                             "the grid took this job for another; install the same release on all machines");
    }
    bool has_output =
        tracker->plan && goal != SESSION_UNTIL_SUPPLIED && tracker->news->job.record.state != JOB_FORGOTTEN;
    if (tracker->flow)
        return session->courier || open_courier(session, has_output, error);
    return session->results || !has_output || open_results(session, error);
}

static bool is_lost(const struct session *session)
{
    return session->hole_us && clock_now() > session->hole_us + LOST_AFTER_US;
}

static enum turn on_hole(struct session *session)
{
    session->obstacle = "waiting for results whose holders are away or cannot be reached from here";
    if (!session->hole_us)
        session->hole_us = clock_now();
    return TURN_WAIT;
}

/* TURN_DONE once every view and row that the grid has is written. */
static enum turn catch_up(struct session *session, struct error *error)
{
    const struct news *news = session->tracker.news;
    const struct record *record = &news->job.record;
    int64_t limit = record->state == JOB_DONE ? record->step + 1 : max64(news->ready_to, record->fetched_to);
    limit = min64(limit, session->tracker.plan->job->steps + 1);
    int64_t lost_before = !is_lost(session) ? 0 : record->fetched ? limit : min64(record->fetched_to, limit);
    int64_t before = results_reach(session->results);
    enum fetch_result result = results_advance(session->results, limit, lost_before, error);
    int64_t reach = results_reach(session->results);
    session->tracker.poll.fetched_to = min64(reach, limit);
    if (result != FETCH_DONE)
        return result == FETCH_HOLE ? on_hole(session) : TURN_FAILED;
    if (reach > before && reach > lost_before)
        session->hole_us = 0;
    return reach < limit ? TURN_HURRY : TURN_DONE;
}

/* This only lets the grid use the room again, so its failure is not the session's. */
static enum turn sign_off(struct session *session)
{
    struct error ignored;
    session->tracker.poll.fetched = true;
    contact_set_patience(session->tracker.contact, PARTING_US);
    tracker_poll(&session->tracker, &ignored);
    return TURN_DONE;
}

static enum turn finish(struct session *session, struct error *error)
{
    const struct record *record = &session->tracker.news->job.record;
    enum fetch_result result = results_finish(session->results, record, error);
    if (result == FETCH_HOLE && record->fetched && is_lost(session)) {
        error_format(error, EXIT_JOB_FAILED,
                     "the results of %s were fetched before, and no member has them now; bring back the "
                     "machines that ran it, or run it again with --restart",
                     record->name);
        return TURN_FAILED;
    }
    if (result != FETCH_DONE)
        return result == FETCH_HOLE ? on_hole(session) : TURN_FAILED;
    console_progress_end();
    console_say("%s is done: %" PRId64 " steps in %s; the results are in %s", record->name, record->step,
                units_duration(record->active_us).text, session->output_dir);
    return sign_off(session);
}

static enum turn finish_so_far(struct session *session, struct error *error)
{
    const struct record *record = &session->tracker.news->job.record;
    enum fetch_result result = FETCH_DONE;
    if (record->checkpoint_step > 0)
        result = results_write_checkpoint(session->results, record->checkpoint_step, error);
    if (result == FETCH_HOLE && !is_lost(session))
        return on_hole(session);
    if (result == FETCH_FAILED || !results_write_so_far(session->results, error))
        return TURN_FAILED;
    console_progress_end();
    if (result == FETCH_HOLE)
        console_say("warning: the checkpoint of step %" PRId64 " is left out: its holders cannot be reached",
                    record->checkpoint_step);
    console_say("%s is %s at step %" PRId64 "; the results so far are in %s", record->name,
                job_state_name(record->state), record->step, session->output_dir);
    return TURN_DONE;
}

static enum turn end_badly(const struct record *record, struct error *error)
{
    if (record->state == JOB_FAILED)
        error_format(error, record->exit_code == EXIT_BAD_INPUT ? EXIT_BAD_INPUT : EXIT_JOB_FAILED,
                     "%s failed: %s", record->name, record->reason);
    else
        error_format(error, EXIT_JOB_FAILED, "%s was %s at step %" PRId64 "%s%s", record->name,
                     job_state_name(record->state), record->step, *record->reason ? ": " : "",
                     record->reason);
    return TURN_FAILED;
}

static enum turn write_results(struct session *session, enum session_goal goal, struct error *error)
{
    const struct record *record = &session->tracker.news->job.record;
    bool has_stopped = record->state == JOB_FAILED || record->state == JOB_CANCELLED;
    bool was_lost = is_lost(session);
    enum turn turn = catch_up(session, error);
    if (turn == TURN_DONE && record->state == JOB_DONE)
        return finish(session, error);
    if (turn == TURN_FAILED || turn == TURN_HURRY)
        return turn;
    if (goal == SESSION_UNTIL_CURRENT) {
        if (turn == TURN_WAIT && was_lost)
            console_say("warning: results from step %" PRId64
                        " on are left out: their holders cannot be reached",
                        results_reach(session->results));
        return turn == TURN_DONE || was_lost ? finish_so_far(session, error) : TURN_WAIT;
    }
    if (!has_stopped)
        return TURN_WAIT;
    return results_write_so_far(session->results, error) ? end_badly(record, error) : TURN_FAILED;
}

static enum turn end_flow(struct session *session, enum session_goal goal, struct error *error)
{
    const struct record *record = &session->tracker.news->job.record;
    bool is_done = record->state == JOB_DONE && courier_has_all(session->courier);
    if (record->state == JOB_DONE && !is_done && goal == SESSION_UNTIL_ENDED) {
        if (!record->fetched || !is_lost(session))
            return on_hole(session);
        error_format(error, EXIT_JOB_FAILED,
                     "the grid no longer has all results of %s; submit it again to make the missing ones",
                     record->name);
        return TURN_FAILED;
    }
    if (!courier_write_summary(session->courier, error))
        return TURN_FAILED;
    if (record->state >= JOB_FAILED && goal == SESSION_UNTIL_ENDED)
        return end_badly(record, error);
    console_progress_end();
    console_say("%s is %s: %s; the results%s are in %s", record->name, job_state_name(record->state),
                courier_describe(session->courier, &session->pool), is_done ? "" : " so far",
                session->output_dir);
    return is_done ? sign_off(session) : TURN_DONE;
}

static enum turn take_flow_turn(struct session *session, enum session_goal goal, struct error *error)
{
    const struct record *record = &session->tracker.news->job.record;
    enum courier_news news = courier_advance(session->courier, error);
    if (news == COURIER_HELD_UP) {
        on_hole(session);
        session->obstacle = is_lost(session) ? error->text : NULL;
    }
    if (news == COURIER_FAILED)
        return TURN_FAILED;
    if (news != COURIER_CURRENT)
        return news == COURIER_BUSY ? TURN_HURRY : TURN_WAIT;
    if (goal == SESSION_UNTIL_SUPPLIED)
        return TURN_DONE;
    if (goal == SESSION_UNTIL_CURRENT || record->state >= JOB_DONE)
        return end_flow(session, goal, error);
    session->hole_us = 0;
    return TURN_WAIT;
}

/* A task that has computed in several zones has the longest of their limits. */
static bool is_in_time(struct session *session, struct error *error)
{
    const struct news *news = session->tracker.news;
    const struct record *record = &news->job.record;
    for (size_t i = 0; session->options->task && i < news->zones_count; i++)
        session->limit_us = max64(session->limit_us, flow_time_limit(session->options->task, news->zones[i]));
    int64_t limit_us = session->limit_us;
    return !limit_us || !job_state_is_active(record->state) ||
           record->active_us - session->submitted->record.active_us <= limit_us ||
           error_set(error, EXIT_JOB_FAILED, "%s is past its time limit of %s, at step %" PRId64,
                     record->name, units_duration(limit_us).text, record->step);
}

/* The root asks for the input only once the job has the nodes that it waits for. */
static bool input_is_due_later(const struct session *session)
{
    const struct record *record = &session->tracker.news->job.record;
    return session->tracker.plan->input.cell_bytes && !session->supply.stored_us && record->min_nodes > 1 &&
           record->checkpoint_step < 0 && job_state_is_active(record->state) && record->state != JOB_RUNNING;
}

static enum turn take_turn(struct session *session, enum session_goal goal, struct error *error)
{
    if (!refresh(session, goal, error) || !is_in_time(session, error))
        return TURN_FAILED;
    if (session->courier)
        return take_flow_turn(session, goal, error);
    struct tracker *tracker = &session->tracker;
    const struct record *record = &tracker->news->job.record;
    bool wants_input = tracker->news->input_wanted_count && session->file;
    if (wants_input && !supply_input(&session->supply, tracker->plan, tracker->news, error))
        return TURN_FAILED;
    if (wants_input && *session->supply.obstacle)
        session->obstacle = session->supply.obstacle;
    if (session->results && record->state != JOB_FORGOTTEN)
        return write_results(session, goal, error);
    if (record->state >= JOB_FAILED)
        return end_badly(record, error);
    return goal == SESSION_UNTIL_SUPPLIED && !wants_input && !input_is_due_later(session) ? TURN_DONE
                                                                                          : TURN_WAIT;
}

static int64_t poll_gap_us(const struct session *session)
{
    const struct job_status *job = session_status(session);
    if (session->obstacle)
        return MOST_POLL_GAP_US;
    bool ends_soon = job->record.state == JOB_RUNNING &&
                     (job->record.step >= job->record.steps || (job->has_eta && job->eta_low_s < 1));
    int64_t age_us = ends_soon ? 0 : clock_now() - session->opened_us;
    return clamp64(age_us / AGE_PER_POLL_GAP, LEAST_POLL_GAP_US, MOST_POLL_GAP_US);
}

/* So that a paused job's folder holds all that is due up to the pause. Gives up rather than waits. */
static void collect_before_leaving(struct session *session)
{
    struct error ignored;
    contact_set_patience(session->tracker.contact, SECOND);
    for (int64_t end_us = clock_now() + PARTING_US; clock_now() < end_us;)
        if (!refresh(session, SESSION_UNTIL_CURRENT, &ignored) || !session->results ||
            catch_up(session, &ignored) != TURN_HURRY)
            break;
}

bool session_follow(struct session *session, enum session_goal goal, struct error *error)
{
    enum turn turn = TURN_HURRY;
    while (turn == TURN_HURRY || turn == TURN_WAIT) {
        turn = take_turn(session, goal, error);
        if (turn == TURN_FAILED && error->code == EXIT_INTERRUPTED)
            break;
        if (session->tracker.news)
            narrator_tell(&session->narrator, session_status(session), session->obstacle);
        if (turn == TURN_WAIT && !contact_sleep(session->tracker.contact, poll_gap_us(session), error))
            turn = TURN_FAILED;
    }
    console_progress_end();
    if (turn == TURN_DONE || error->code != EXIT_INTERRUPTED)
        return turn == TURN_DONE;
    end_interrupted(session, error);
    if (session->results && session->has_paused)
        collect_before_leaving(session);
    struct error ignored;
    if (session->results)
        results_write_so_far(session->results, &ignored);
    return false;
}

bool session_run(struct job_file *file, const struct session_options *options, struct error *error)
{
    struct session *session =
        session_check_output(file, options, error) ? session_open(options, error) : NULL;
    bool ok = session && session_submit(session, file, error) &&
              session_follow(session, SESSION_UNTIL_ENDED, error);
    session_close(session);
    return ok;
}

/* A session's life, and the loop that polls its job and takes one turn after each answer. */
#include "client/session_internal.h"

#include "cli/console.h"
#include "os/clock.h"

#include <inttypes.h>
#include <sodium.h>

/* Polls thin out as the session ages, so that a short job ends promptly and a long one costs nothing. */
#define LEAST_POLL_GAP_US (20 * MILLISECOND)
#define MOST_POLL_GAP_US (250 * MILLISECOND)
#define AGE_PER_POLL_GAP 100
#define LEAVE_US (300 * MILLISECOND)
/* What was fetched once may have been deleted since, or its holder may just be slow to report. */
#define LOST_AFTER_US (3 * SECOND)

struct session *session_open(const struct session_options *options, struct error *error)
{
    struct contact *contact = contact_open(options->grid, options->key, error);
    if (!contact)
        return NULL;
    contact_watch(contact, options->interrupt_fd, options->abandon_fd);
    if (options->is_own_node)
        contact_set_patience(contact, NEVER);
    struct session *session = mem_zeroed(1, sizeof *session);
    *session = (struct session){.options = options,
                                .tracker = {.contact = contact},
                                .pipeline = {.contact = contact},
                                .opened_us = clock_now(),
                                .restarts = options->restart};
    return session;
}

/* Or the next command on this job would wait until the root has given this client up. */
static void take_leave(struct session *session, int64_t patience_us)
{
    struct error ignored;
    struct tracker *tracker = &session->tracker;
    contact_keep_polling(tracker->contact, NULL);
    contact_set_patience(tracker->contact, patience_us);
    tracker->poll.is_last = true;
    if (!session->has_left && tracker->poll.client && tracker->poll.job.job_key)
        tracker_poll(tracker, &ignored);
    session->has_left = true;
}

void session_close(struct session *session)
{
    if (!session)
        return;
    console_progress_end();
    take_leave(session, LEAVE_US);
    session_close_writers(session);
    outdir_close(session->outdir);
    upload_free(&session->upload);
    pipeline_free(&session->pipeline);
    tracker_free(&session->tracker);
    contact_close(session->tracker.contact);
    pool_free(&session->pool);
    buf_unref(session->spec);
    free(session);
}

const struct job_status *session_status(const struct session *session)
{
    return session->tracker.news ? &session->tracker.news->job : session->submitted;
}

void session_attach(struct session *session, struct job_ref job)
{
    struct poll *poll = &session->tracker.poll;
    poll->job = job;
    randombytes_buf(&poll->client, sizeof poll->client);
}

bool session_end_interrupted(struct session *session, struct error *error)
{
    const struct job_status *status = session_status(session);
    if (!status)
        return false;
    const struct job_record *record = &status->record;
    const char *next = session->options->restart ? "the command without --restart" : "the same command";
    console_progress_end();
    if (!session->options->is_own_node)
        return error_set(error, EXIT_INTERRUPTED,
                         "detached; job %" PRId64 " stays on the grid, and `gridctl fetch %" PRId64
                         "` writes its results",
                         record->id, record->id);
    if (job_state_is_active(record->state)) {
        struct command command = {.verb = COMMAND_PAUSE, .job.job_key = record->job_key};
        contact_set_patience(session->tracker.contact, CONTACT_PATIENCE_US);
        const struct command_done *command_done =
            contact_ask(session->tracker.contact,
                        (struct request){.type = MSG_COMMAND, .body = &command, .answer = MSG_COMMAND_DONE},
                        &session->pool, error);
        if (!command_done && error->code == EXIT_INTERRUPTED)
            return error_set(error, EXIT_INTERRUPTED, "left without pausing %s; %s carries on", record->name,
                             next);
        error->code = EXIT_INTERRUPTED;
        if (!command_done)
            return error_prefix(error, "interrupted, but %s was not paused", record->name);
        record = &command_done->record;
        session->has_paused = true;
    }
    return error_set(error, EXIT_INTERRUPTED, "%s is %s at step %" PRId64 "; %s carries on", record->name,
                     job_state_name(record->state), record->step, next);
}

/* Why the job is no longer the one that this client gave the grid; NULL if it still is. */
static const char *why_displaced(const struct session *session)
{
    const struct job_record *record = &session->tracker.news->job.record;
    if (!session_is_submitter(session))
        return NULL;
    if (record->state == JOB_FORGOTTEN)
        return *record->reason ? "was replaced while this client was out of touch" : NULL;
    return record->spec_hash != session->spec_hash ? "was changed while this client was out of touch" : NULL;
}

bool session_refresh(struct session *session, enum session_goal goal, struct error *error)
{
    struct tracker *tracker = &session->tracker;
    session->obstacle = NULL;
    if (!tracker_poll(tracker, error))
        return false;
    for (const char *why; goal == SESSION_UNTIL_ENDED && (why = why_displaced(session));)
        if (!session_submit_again(session, why, error) || !tracker_poll(tracker, error))
            return false;
    if (why_displaced(session))
        return error_set(error, EXIT_JOB_FAILED, "the job %s", why_displaced(session));
    contact_keep_polling(tracker->contact, tracker->poll.client ? &tracker->poll : NULL);
    if (tracker->next_spec) {
        session_close_writers(session);
        if (!tracker_replan(tracker, error))
            return false;
        if (session->file && job_identity(tracker->plan->job) != job_identity(&session->file->job))
            return error_set(error, EXIT_NO_GRID,
                             "the grid took this job for another; install the same release on all machines");
    }
    return session_open_writers(session, goal, error);
}

bool session_is_lost(const struct session *session)
{
    return session->hole_us && clock_now() > session->hole_us + LOST_AFTER_US;
}

enum turn session_on_hole(struct session *session)
{
    session->obstacle = pipeline_obstacle(&session->pipeline);
    if (!session->hole_us)
        session->hole_us = clock_now();
    return TURN_WAIT;
}

/* This only lets the grid use the room again, so its failure is not the session's. */
enum turn session_sign_off(struct session *session)
{
    session->tracker.poll.fetched = true;
    take_leave(session, PARTING_US);
    return TURN_DONE;
}

enum turn session_end_badly(const struct job_record *record, struct error *error)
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

/* A task that has computed in several zones has the longest of their limits. */
static bool is_in_time(struct session *session, struct error *error)
{
    const struct news *news = session->tracker.news;
    const struct job_record *record = &news->job.record;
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
    const struct job_record *record = &session->tracker.news->job.record;
    return session->tracker.plan->input.cell_bytes && !session->upload.stored_us && record->min_nodes > 1 &&
           record->checkpoint_step < 0 && job_state_is_active(record->state) && record->state != JOB_RUNNING;
}

static enum turn take_turn(struct session *session, enum session_goal goal, struct error *error)
{
    if (!session_refresh(session, goal, error) || !is_in_time(session, error))
        return TURN_FAILED;
    struct tracker *tracker = &session->tracker;
    const struct job_record *record = &tracker->news->job.record;
    if (record->state == JOB_FORGOTTEN)
        return session->results && !results_write_so_far(session->results, error)
                   ? TURN_FAILED
                   : session_end_badly(record, error);
    if (session->staging)
        return session_take_flow_turn(session, goal, error);
    bool wants_input = tracker->news->input_wanted_count && session->file;
    if (wants_input && !upload_input(&session->upload, tracker->plan, tracker->news, error))
        return TURN_FAILED;
    if (wants_input && *session->upload.obstacle)
        session->obstacle = session->upload.obstacle;
    if (session->results)
        return session_write_results(session, goal, error);
    if (record->state >= JOB_FAILED)
        return session_end_badly(record, error);
    if (goal == SESSION_UNTIL_CURRENT) {
        console_say("%s is %s at step %" PRId64 ", and has no results to write yet", record->name,
                    job_state_name(record->state), record->step);
        return TURN_DONE;
    }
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
        if (!session_refresh(session, SESSION_UNTIL_CURRENT, &ignored) || !session->results ||
            session_catch_up(session, &ignored) != TURN_HURRY)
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
            progress_display_update(&session->progress_display, session_status(session), session->obstacle);
        if (turn == TURN_WAIT && !contact_sleep(session->tracker.contact, poll_gap_us(session), error))
            turn = TURN_FAILED;
    }
    console_progress_end();
    if (turn == TURN_DONE || (error->code != EXIT_INTERRUPTED && error->code != EXIT_NO_GRID))
        return turn == TURN_DONE;
    if (error->code == EXIT_INTERRUPTED)
        session_end_interrupted(session, error);
    else
        session->has_left = true;
    if (session->results && session->has_paused)
        collect_before_leaving(session);
    struct error ignored;
    if (session->results)
        results_write_so_far(session->results, &ignored);
    return false;
}

bool session_run(struct job_file *file, const struct session_options *options, struct error *error)
{
    struct session *session = session_open(options, error);
    bool ok = session && session_submit(session, file, error) &&
              session_follow(session, SESSION_UNTIL_ENDED, error);
    session_close(session);
    return ok;
}

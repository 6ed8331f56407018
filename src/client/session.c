#include "client/session.h"

#include "cli/console.h"
#include "client/follow_flow.h"
#include "client/follow_simulation.h"
#include "client/progress.h"
#include "client/submission.h"
#include "client/upload.h"
#include "os/clock.h"

#include <inttypes.h>
#include <pwd.h>
#include <sodium.h>
#include <unistd.h>

/* Polls thin out as the session ages, so that a short job ends promptly and a long one costs nothing. */
#define LEAST_POLL_GAP_US (20 * MILLISECOND)
#define MOST_POLL_GAP_US (250 * MILLISECOND)
#define AGE_PER_POLL_GAP 100
#define CLOSE_PATIENCE_US (300 * MILLISECOND)

struct session {
    const struct session_options *options;
    struct job_file *file; /* NULL if the job was submitted by someone else */
    struct tracker tracker;
    struct pipeline pipeline;
    struct writers writers;
    struct submission submission;
    struct upload upload;
    struct progress_display display;
    struct pool pool;
    int64_t opened_us;
    int64_t limit_us; /* on the job's active time; 0 for none */
    bool has_paused;
};

const char *session_login_name(struct pool *pool)
{
    struct passwd entry, *found = NULL;
    char room[4096];
    getpwuid_r(getuid(), &entry, room, sizeof room, &found);
    return found ? pool_text(pool, found->pw_name) : pool_format(pool, "user %u", getuid());
}

const char *session_default_owner(const struct key *key, struct pool *pool)
{
    return key->file_size ? key_holder(key, pool).name : session_login_name(pool);
}

bool session_check_output(const struct job_file *file, const struct session_options *options,
                          struct error *error)
{
    return writers_check_folder(file, options, error);
}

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
                                .writers = {.options = options,
                                            .tracker = &session->tracker,
                                            .pipeline = &session->pipeline,
                                            .restarts = options->restart},
                                .submission = {.writers = &session->writers}};
    return session;
}

void session_close(struct session *session)
{
    if (!session)
        return;
    console_progress_end();
    tracker_leave(&session->tracker, CLOSE_PATIENCE_US);
    writers_free(&session->writers);
    upload_free(&session->upload);
    pipeline_free(&session->pipeline);
    tracker_free(&session->tracker);
    contact_close(session->tracker.contact);
    pool_free(&session->pool);
    submission_free(&session->submission);
    free(session);
}

const struct job_status *session_status(const struct session *session)
{
    return session->tracker.news ? &session->tracker.news->job : session->submission.status;
}

void session_attach(struct session *session, struct job_ref job)
{
    struct poll *poll = &session->tracker.poll;
    poll->job = job;
    randombytes_buf(&poll->client, sizeof poll->client);
}

/* Pauses the job if this is the node that was given it, and words the error. Gives false. */
static bool end_interrupted(struct session *session, struct error *error)
{
    const struct job_status *status = session_status(session);
    if (!status)
        return false;
    const struct job_record *record = &status->record;
    const char *next = session->options->restart ? "the command without --restart" : "the same command";
    struct outdir *outdir = session->writers.outdir;
    console_progress_end();
    if (!session->options->is_own_node)
        return error_set(error, EXIT_INTERRUPTED,
                         "detached; job %" PRId64 " stays on the grid, and `gridctl fetch %" PRId64
                         "%s` writes its results",
                         record->id, record->id,
                         session_grid_words(session->options, outdir ? outdir_folder(outdir)->path
                                                                     : session->options->output_dir)
                             .text);
    if (job_state_is_active(record->state)) {
        struct command command = {.verb = COMMAND_PAUSE,
                                  .job.job_key = record->job_key,
                                  .user = session_login_name(&session->pool)};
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
    return error_set(error, EXIT_INTERRUPTED, "%s is %s at step %" PRId64 "; %s %s", record->name,
                     job_state_name(record->state), record->step, next,
                     record->state == JOB_DONE ? "collects its results" : "carries on");
}

static bool submit(struct session *session, struct submit body, struct error *error)
{
    upload_free(&session->upload);
    session->upload = (struct upload){.pipeline = &session->pipeline, .file = session->file};
    if (submission_send(&session->submission, body, error))
        return true;
    if (session->submission.must_pause)
        end_interrupted(session, error);
    return false;
}

bool session_submit(struct session *session, struct job_file *file, struct error *error)
{
    if (file->flow && !staging_describe_sources(file, error))
        return false;
    for (size_t i = 0; i < file->notes_count; i++)
        console_say("%s", file->notes[i]);
    session->file = file;
    session->writers.file = file;
    const char *owner = session->options->owner;
    submission_prepare(&session->submission,
                       owner ? owner : session_default_owner(session->options->key, &session->pool));
    session->submission.user = session_login_name(&session->pool);
    return submit(session, (struct submit){.restart = session->options->restart}, error);
}

/* For a submitter whose job has lost results, or was changed by someone who took it to be gone. */
static bool submit_again(struct session *session, const char *why, struct error *error)
{
    console_progress_end();
    console_say("job %" PRId64 " %s; submitting it again", session->submission.status->record.id, why);
    return submit(session, (struct submit){.is_separate = true}, error);
}

/* Whether it writes the results of its own file, which must then be complete. */
static bool is_submitter(const struct session *session)
{
    return session->file && session->writers.outdir && !session->submission.is_deferred;
}

/* Why the job is no longer the one that this client gave the grid; NULL if it still is. */
static const char *why_displaced(const struct session *session)
{
    const struct job_record *record = &session->tracker.news->job.record;
    if (!is_submitter(session))
        return NULL;
    if (record->state == JOB_FORGOTTEN)
        return *record->reason ? "was replaced while this client was out of touch" : NULL;
    return record->spec_hash != session->submission.spec_hash
               ? "was changed while this client was out of touch"
               : NULL;
}

static bool refresh(struct session *session, enum session_goal goal, struct error *error)
{
    struct tracker *tracker = &session->tracker;
    session->writers.obstacle = NULL;
    if (!tracker_poll(tracker, error))
        return false;
    for (const char *why; goal == SESSION_UNTIL_ENDED && (why = why_displaced(session));)
        if (!submit_again(session, why, error) || !tracker_poll(tracker, error))
            return false;
    if (why_displaced(session))
        return error_set(error, EXIT_JOB_FAILED, "the job %s", why_displaced(session));
    return writers_update(&session->writers, goal, error);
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
           record->active_us - session->submission.status->record.active_us <= limit_us ||
           error_set(error, EXIT_JOB_FAILED, "%s is past its time limit of %s, at step %" PRId64,
                     record->name, units_duration(limit_us).text, record->step);
}

/* The root asks for the input only once the job has the nodes that it waits for. */
static bool input_is_due_later(const struct session *session)
{
    const struct job_record *record = &session->tracker.news->job.record;
    if (session->tracker.news->input_is_due)
        return true;
    return session->tracker.plan->input.cell_bytes && !session->upload.stored_us && record->min_nodes > 1 &&
           record->checkpoint_step < 0 && job_state_is_active(record->state) && record->state != JOB_RUNNING;
}

static enum follow_state write_results(struct session *session, enum session_goal goal, struct error *error)
{
    enum follow_state state = follow_simulation(&session->writers, is_submitter(session), goal, error);
    if (state != FOLLOW_RESUBMIT)
        return state;
    return submit_again(session, "has lost results that this folder lacks", error) ? FOLLOW_AGAIN
                                                                                   : FOLLOW_FAILED;
}

static enum follow_state poll_and_act(struct session *session, enum session_goal goal, struct error *error)
{
    if (!refresh(session, goal, error) || !is_in_time(session, error))
        return FOLLOW_FAILED;
    struct tracker *tracker = &session->tracker;
    const struct job_record *record = &tracker->news->job.record;
    if (record->state == JOB_FORGOTTEN)
        return session->writers.results && !results_write_so_far(session->writers.results, error)
                   ? FOLLOW_FAILED
                   : follow_fail(record, error);
    if (session->writers.staging)
        return follow_flow(&session->writers, goal, error);
    bool wants_input = tracker->news->input_wanted_count && session->file;
    if (wants_input && !upload_input(&session->upload, tracker->plan, tracker->news, error))
        return FOLLOW_FAILED;
    if (wants_input && *session->upload.obstacle)
        session->writers.obstacle = session->upload.obstacle;
    if (session->writers.results)
        return write_results(session, goal, error);
    if (record->state >= JOB_FAILED)
        return follow_fail(record, error);
    if (goal == SESSION_UNTIL_CURRENT) {
        console_say("%s is %s at step %" PRId64 ", and has no results to write yet", record->name,
                    job_state_name(record->state), record->step);
        return FOLLOW_DONE;
    }
    return goal == SESSION_UNTIL_SUPPLIED && !wants_input && !input_is_due_later(session) ? FOLLOW_DONE
                                                                                          : FOLLOW_WAIT;
}

static int64_t poll_gap_us(const struct session *session)
{
    const struct job_status *job = session_status(session);
    if (session->writers.obstacle)
        return MOST_POLL_GAP_US;
    bool ends_soon = job->record.state == JOB_RUNNING &&
                     (job->record.step >= job->record.steps ||
                      (job->has_eta && (job->eta_low_s > 0 ? job->eta_low_s : job->eta_s) < 1));
    int64_t age_us = ends_soon ? 0 : clock_now() - session->opened_us;
    return clamp64(age_us / AGE_PER_POLL_GAP, LEAST_POLL_GAP_US, MOST_POLL_GAP_US);
}

/* So that a paused job's folder holds all that is due up to the pause. Gives up rather than waits. */
static void collect_before_leaving(struct session *session)
{
    struct error ignored;
    contact_set_patience(session->tracker.contact, SECOND);
    for (int64_t end_us = clock_now() + FOLLOW_LEAVE_US; clock_now() < end_us;)
        if (!refresh(session, SESSION_UNTIL_CURRENT, &ignored) || !session->writers.results ||
            follow_simulation_catch_up(&session->writers, is_submitter(session), &ignored) != FOLLOW_AGAIN)
            break;
}

bool session_follow(struct session *session, enum session_goal goal, struct error *error)
{
    enum follow_state state = FOLLOW_AGAIN;
    while (state == FOLLOW_AGAIN || state == FOLLOW_WAIT) {
        state = poll_and_act(session, goal, error);
        if (state == FOLLOW_FAILED && error->code == EXIT_INTERRUPTED)
            break;
        if (session->tracker.news)
            progress_display_update(&session->display, session_status(session), session->writers.obstacle,
                                    session->options);
        if (state == FOLLOW_WAIT && !contact_sleep(session->tracker.contact, poll_gap_us(session), error))
            state = FOLLOW_FAILED;
    }
    console_progress_end();
    if (state == FOLLOW_DONE || (error->code != EXIT_INTERRUPTED && error->code != EXIT_NO_GRID))
        return state == FOLLOW_DONE;
    if (error->code == EXIT_INTERRUPTED)
        end_interrupted(session, error);
    else
        session->tracker.has_left = true;
    if (session->writers.results && session->has_paused)
        collect_before_leaving(session);
    struct error ignored;
    if (session->writers.results)
        results_write_so_far(session->writers.results, &ignored);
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

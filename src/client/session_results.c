/* A session's turn when its job is a simulation: it writes what is due, and ends with the job. */
#include "client/session_internal.h"

#include "cli/console.h"

#include <inttypes.h>

/* What was fetched once may have been deleted for its room. */
static int64_t lost_before(const struct session *session, int64_t limit)
{
    const struct job_record *record = &session->tracker.news->job.record;
    return !session_is_lost(session) ? 0 : record->fetched ? limit : min64(record->fetched_to, limit);
}

enum turn session_catch_up(struct session *session, struct error *error)
{
    const struct news *news = session->tracker.news;
    const struct job_record *record = &news->job.record;
    int64_t limit = record->state == JOB_DONE ? record->step + 1 : max64(news->ready_to, record->fetched_to);
    limit = min64(limit, session->tracker.plan->job->steps + 1);
    int64_t skips_to = session_is_submitter(session) ? 0 : lost_before(session, limit);
    int64_t before = results_reach(session->results);
    enum fetch_result result = results_advance(session->results, record, limit, skips_to, error);
    int64_t reach = results_reach(session->results);
    session->tracker.poll.fetched_to = min64(reach, limit);
    if (result != FETCH_DONE)
        return result == FETCH_HOLE ? session_on_hole(session) : TURN_FAILED;
    if (reach > before && reach > skips_to)
        session->hole_us = 0;
    return reach < limit ? TURN_HURRY : TURN_DONE;
}

static enum turn compute_again(struct session *session, struct error *error)
{
    return session_submit_again(session, "has lost results that this folder lacks", error) ? TURN_HURRY
                                                                                           : TURN_FAILED;
}

static enum turn finish(struct session *session, struct error *error)
{
    const struct job_record *record = &session->tracker.news->job.record;
    enum fetch_result result = results_finish(session->results, record, error);
    if (result == FETCH_HOLE && record->fetched && session_is_lost(session)) {
        if (session_is_submitter(session))
            return compute_again(session, error);
        error_format(error, EXIT_JOB_FAILED,
                     "the results of %s were fetched before, and no member has them now; bring back the "
                     "machines that ran it, or submit it again",
                     record->name);
        return TURN_FAILED;
    }
    if (result != FETCH_DONE)
        return result == FETCH_HOLE ? session_on_hole(session) : TURN_FAILED;
    console_progress_end();
    if (results_have_gaps(session->results)) {
        error_format(
            error, EXIT_JOB_FAILED,
            "%s is done, but %s lacks outputs that the grid no longer has, so it gets no summary.json; "
            "submit the job again with --wait to compute them",
            record->name, outdir_folder(session->outdir)->path);
        return TURN_FAILED;
    }
    console_say("%s is done: %" PRId64 " steps in %s; the results are in %s", record->name, record->step,
                units_duration(record->active_us).text, outdir_folder(session->outdir)->path);
    return session_sign_off(session);
}

static void point_to_evidence(const struct session *session, const struct job_record *record)
{
    const char *path = outdir_folder(session->outdir)->path;
    int64_t step = record->checkpoint_step, earlier_end = outdir_earlier_end(session->outdir);
    if (session->options->task)
        console_say("`gridctl fetch %" PRId64 " --now` writes its results up to step %" PRId64
                    ", with the fields at that step",
                    record->id, step);
    else
        console_say("%s has the results up to step %" PRId64 ", and the fields at that step as snapshots",
                    path, step);
    if (earlier_end > step)
        console_say("%s also keeps an earlier command's results, which go on to step %" PRId64, path,
                    earlier_end);
}

/* A job that failed has its last finite state as its newest checkpoint. */
static enum turn finish_so_far(struct session *session, enum session_goal goal, struct error *error)
{
    const struct job_record *record = &session->tracker.news->job.record;
    const char *path = outdir_folder(session->outdir)->path;
    bool has_failed = record->state == JOB_FAILED;
    bool has_state = has_failed ? record->checkpoint_step >= 0
                                : goal == SESSION_UNTIL_CURRENT && record->checkpoint_step > 0;
    enum fetch_result result =
        has_state ? results_write_checkpoint(session->results, record, error) : FETCH_DONE;
    if (result == FETCH_HOLE && !session_is_lost(session))
        return session_on_hole(session);
    if (result == FETCH_FAILED || !results_write_so_far(session->results, error))
        return TURN_FAILED;
    console_progress_end();
    if (result == FETCH_HOLE)
        console_say("warning: the checkpoint of step %" PRId64 " is left out: its holders cannot be reached",
                    record->checkpoint_step);
    else if (has_failed && has_state)
        point_to_evidence(session, record);
    if (goal != SESSION_UNTIL_CURRENT)
        return session_end_badly(record, error);
    console_say("%s is %s at step %" PRId64 "; the results so far are in %s", record->name,
                job_state_name(record->state), record->step, path);
    return TURN_DONE;
}

enum turn session_write_results(struct session *session, enum session_goal goal, struct error *error)
{
    const struct job_record *record = &session->tracker.news->job.record;
    bool has_stopped = record->state == JOB_FAILED || record->state == JOB_CANCELLED;
    bool was_lost = session_is_lost(session);
    enum turn turn = session_catch_up(session, error);
    if (turn == TURN_DONE && record->state == JOB_DONE)
        return finish(session, error);
    if (turn == TURN_FAILED || turn == TURN_HURRY)
        return turn;
    int64_t reach = results_reach(session->results);
    if (goal == SESSION_UNTIL_ENDED && !has_stopped) {
        bool must_redo = turn == TURN_WAIT && session_is_submitter(session) &&
                         reach < lost_before(session, NEVER) && record->state != JOB_PAUSED;
        return must_redo ? compute_again(session, error) : TURN_WAIT;
    }
    if (turn == TURN_WAIT && was_lost)
        console_say("warning: results from step %" PRId64 " on are left out: their holders cannot be reached",
                    reach);
    return turn == TURN_DONE || was_lost ? finish_so_far(session, goal, error) : TURN_WAIT;
}

/* A session's turn when its job is a simulation: it writes what is due, and ends with the job. */
#include "client/session_internal.h"

#include "client/console.h"

#include <inttypes.h>

enum turn session_catch_up(struct session *session, struct error *error)
{
    const struct news *news = session->tracker.news;
    const struct record *record = &news->job.record;
    int64_t limit = record->state == JOB_DONE ? record->step + 1 : max64(news->ready_to, record->fetched_to);
    limit = min64(limit, session->tracker.plan->job->steps + 1);
    int64_t lost_before = !session_is_lost(session) ? 0
                          : record->fetched         ? limit
                                                    : min64(record->fetched_to, limit);
    int64_t before = results_reach(session->results);
    enum fetch_result result = results_advance(session->results, limit, lost_before, error);
    int64_t reach = results_reach(session->results);
    session->tracker.poll.fetched_to = min64(reach, limit);
    if (result != FETCH_DONE)
        return result == FETCH_HOLE ? session_on_hole(session) : TURN_FAILED;
    if (reach > before && reach > lost_before)
        session->hole_us = 0;
    return reach < limit ? TURN_HURRY : TURN_DONE;
}

static enum turn finish(struct session *session, struct error *error)
{
    const struct record *record = &session->tracker.news->job.record;
    enum fetch_result result = results_finish(session->results, record, error);
    if (result == FETCH_HOLE && record->fetched && session_is_lost(session)) {
        error_format(error, EXIT_JOB_FAILED,
                     "the results of %s were fetched before, and no member has them now; bring back the "
                     "machines that ran it, or run it again with --restart",
                     record->name);
        return TURN_FAILED;
    }
    if (result != FETCH_DONE)
        return result == FETCH_HOLE ? session_on_hole(session) : TURN_FAILED;
    console_progress_end();
    console_say("%s is done: %" PRId64 " steps in %s; the results are in %s", record->name, record->step,
                units_duration(record->active_us).text, session->output_dir);
    return session_sign_off(session);
}

static enum turn finish_so_far(struct session *session, struct error *error)
{
    const struct record *record = &session->tracker.news->job.record;
    enum fetch_result result = FETCH_DONE;
    if (record->checkpoint_step > 0)
        result = results_write_checkpoint(session->results, record->checkpoint_step, error);
    if (result == FETCH_HOLE && !session_is_lost(session))
        return session_on_hole(session);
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

enum turn session_write_results(struct session *session, enum session_goal goal, struct error *error)
{
    const struct record *record = &session->tracker.news->job.record;
    bool has_stopped = record->state == JOB_FAILED || record->state == JOB_CANCELLED;
    bool was_lost = session_is_lost(session);
    enum turn turn = session_catch_up(session, error);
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
    return results_write_so_far(session->results, error) ? session_end_badly(record, error) : TURN_FAILED;
}

/* A session's turn when its job is a flow. */
#include "client/session_internal.h"

#include "cli/console.h"

static enum turn end_flow(struct session *session, enum session_goal goal, struct error *error)
{
    const struct record *record = &session->tracker.news->job.record;
    bool is_done = record->state == JOB_DONE && courier_has_all(session->courier);
    if (record->state == JOB_DONE && !is_done && goal == SESSION_UNTIL_ENDED) {
        if (!record->fetched || !session_is_lost(session))
            return session_on_hole(session);
        error_format(error, EXIT_JOB_FAILED,
                     "the grid no longer has all results of %s; submit it again to make the missing ones",
                     record->name);
        return TURN_FAILED;
    }
    if (!courier_write_report(session->courier, error))
        return TURN_FAILED;
    if (record->state >= JOB_FAILED && goal == SESSION_UNTIL_ENDED)
        return session_end_badly(record, error);
    console_progress_end();
    console_say("%s is %s: %s; the results%s are in %s", record->name, job_state_name(record->state),
                courier_describe(session->courier, &session->pool), is_done ? "" : " so far",
                outdir_folder(session->outdir)->path);
    return is_done ? session_sign_off(session) : TURN_DONE;
}

enum turn session_take_flow_turn(struct session *session, enum session_goal goal, struct error *error)
{
    const struct record *record = &session->tracker.news->job.record;
    enum courier_news news = courier_advance(session->courier, error);
    if (news == COURIER_HELD_UP) {
        session_on_hole(session);
        session->obstacle = session_is_lost(session) ? error->text : NULL;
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

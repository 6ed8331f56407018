/* A session's turn when its job is a flow. */
#include "client/session_internal.h"

#include "cli/console.h"

static enum turn end_flow(struct session *session, enum session_goal goal, struct error *error)
{
    const struct job_record *record = &session->tracker.news->job.record;
    bool is_done = record->state == JOB_DONE && staging_has_all(session->staging);
    if (record->state == JOB_DONE && !is_done && goal == SESSION_UNTIL_ENDED) {
        if (!record->fetched || !session_is_lost(session))
            return session_on_hole(session);
        error_format(error, EXIT_JOB_FAILED,
                     "the grid no longer has all results of %s; submit it again to make the missing ones",
                     record->name);
        return TURN_FAILED;
    }
    if (!staging_write_report(session->staging, error))
        return TURN_FAILED;
    if (record->state >= JOB_FAILED && goal == SESSION_UNTIL_ENDED)
        return session_end_badly(record, error);
    console_progress_end();
    console_say("%s is %s: %s; the results%s are in %s", record->name, job_state_name(record->state),
                staging_describe(session->staging, &session->pool), is_done ? "" : " so far",
                outdir_folder(session->outdir)->path);
    return is_done ? session_sign_off(session) : TURN_DONE;
}

enum turn session_take_flow_turn(struct session *session, enum session_goal goal, struct error *error)
{
    const struct job_record *record = &session->tracker.news->job.record;
    enum staging_news news = staging_advance(session->staging, error);
    if (news == STAGING_HELD_UP) {
        session_on_hole(session);
        session->obstacle = session_is_lost(session) ? error->text : NULL;
    }
    if (news == STAGING_FAILED)
        return TURN_FAILED;
    if (news != STAGING_CURRENT)
        return news == STAGING_BUSY ? TURN_HURRY : TURN_WAIT;
    if (goal == SESSION_UNTIL_SUPPLIED)
        return TURN_DONE;
    if (goal == SESSION_UNTIL_CURRENT || record->state >= JOB_DONE)
        return end_flow(session, goal, error);
    session->hole_us = 0;
    return TURN_WAIT;
}

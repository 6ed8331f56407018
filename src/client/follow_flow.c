#include "client/follow_flow.h"

#include "cli/console.h"

static enum follow_state end_flow(struct writers *writers, enum session_goal goal, struct error *error)
{
    const struct job_record *record = &writers->tracker->news->job.record;
    bool is_done = record->state == JOB_DONE && staging_has_all(writers->staging);
    if (record->state == JOB_DONE && !is_done && goal == SESSION_UNTIL_ENDED) {
        if (!record->fetched || !writers_data_is_lost(writers))
            return follow_wait_for_data(writers);
        error_format(error, EXIT_JOB_FAILED,
                     "the grid no longer has all results of %s; submit it again to make the missing ones",
                     record->name);
        return FOLLOW_FAILED;
    }
    if (!staging_write_report(writers->staging, error))
        return FOLLOW_FAILED;
    if (record->state >= JOB_FAILED && goal == SESSION_UNTIL_ENDED)
        return follow_fail(record, error);
    console_progress_end();
    console_say("%s is %s: %s; the results%s are in %s", record->name, job_state_name(record->state),
                staging_describe(writers->staging, &writers->pool), is_done ? "" : " so far",
                outdir_folder(writers->outdir)->path);
    return is_done ? follow_finish(writers) : FOLLOW_DONE;
}

enum follow_state follow_flow(struct writers *writers, enum session_goal goal, struct error *error)
{
    const struct job_record *record = &writers->tracker->news->job.record;
    enum staging_news news = staging_advance(writers->staging, error);
    if (news == STAGING_HELD_UP) {
        writers_note_hole(writers);
        writers->obstacle = writers_data_is_lost(writers) ? error->text : NULL;
    }
    if (news == STAGING_FAILED)
        return FOLLOW_FAILED;
    if (news != STAGING_CURRENT)
        return news == STAGING_BUSY ? FOLLOW_AGAIN : FOLLOW_WAIT;
    if (goal == SESSION_UNTIL_SUPPLIED)
        return FOLLOW_DONE;
    if (goal == SESSION_UNTIL_CURRENT || record->state >= JOB_DONE)
        return end_flow(writers, goal, error);
    writers->hole_us = 0;
    return FOLLOW_WAIT;
}

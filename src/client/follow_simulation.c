#include "client/follow_simulation.h"

#include "cli/console.h"

#include <inttypes.h>

/* What was fetched once may have been deleted for its room. */
static int64_t lost_before(const struct writers *writers, int64_t limit)
{
    const struct job_record *record = &writers->tracker->news->job.record;
    return !writers_data_is_lost(writers) ? 0 : record->fetched ? limit : min64(record->fetched_to, limit);
}

enum follow_state follow_simulation_catch_up(struct writers *writers, bool is_submitter, struct error *error)
{
    const struct news *news = writers->tracker->news;
    const struct job_record *record = &news->job.record;
    int64_t limit = record->state == JOB_DONE ? record->step + 1 : max64(news->ready_to, record->fetched_to);
    limit = min64(limit, writers->tracker->plan->job->steps + 1);
    int64_t skips_to = is_submitter ? 0 : lost_before(writers, limit);
    int64_t before = results_reach(writers->results);
    enum fetch_result result = results_advance(writers->results, record, limit, skips_to, error);
    int64_t reach = results_reach(writers->results);
    writers->tracker->poll.fetched_to = min64(reach, limit);
    if (result != FETCH_DONE)
        return result == FETCH_HOLE ? follow_wait_for_data(writers) : FOLLOW_FAILED;
    if (reach > before && reach > skips_to)
        writers->hole_us = 0;
    return reach < limit ? FOLLOW_AGAIN : FOLLOW_DONE;
}

static enum follow_state finish(struct writers *writers, bool is_submitter, struct error *error)
{
    const struct job_record *record = &writers->tracker->news->job.record;
    enum fetch_result result = results_finish(writers->results, record, error);
    if (result == FETCH_HOLE && record->fetched && writers_data_is_lost(writers)) {
        if (is_submitter)
            return FOLLOW_RESUBMIT;
        error_format(error, EXIT_JOB_FAILED,
                     "the results of %s were fetched before, and no member has them now; bring back the "
                     "machines that ran it, or submit it again",
                     record->name);
        return FOLLOW_FAILED;
    }
    if (result != FETCH_DONE)
        return result == FETCH_HOLE ? follow_wait_for_data(writers) : FOLLOW_FAILED;
    console_progress_end();
    if (results_have_gaps(writers->results)) {
        error_format(
            error, EXIT_JOB_FAILED,
            "%s is done, but %s lacks outputs that the grid no longer has, so it gets no summary.json; "
            "submit the job again with --wait to compute them",
            record->name, outdir_folder(writers->outdir)->path);
        return FOLLOW_FAILED;
    }
    if (writers->tracker->plan->job->monitor.has_until && record->step == record->steps)
        console_say("%s has taken all of its steps, as monitor.until did not end it sooner", record->name);
    console_say("%s is done: %" PRId64 " steps in %s; the results are in %s", record->name, record->step,
                units_duration(record->active_us).text, outdir_folder(writers->outdir)->path);
    return follow_finish(writers);
}

static void say_where_results_are(const struct writers *writers, const struct job_record *record)
{
    const char *path = outdir_folder(writers->outdir)->path;
    int64_t step = record->checkpoint_step, earlier_end = outdir_earlier_end(writers->outdir);
    if (writers->options->task)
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
static enum follow_state finish_so_far(struct writers *writers, enum session_goal goal, struct error *error)
{
    const struct job_record *record = &writers->tracker->news->job.record;
    const char *path = outdir_folder(writers->outdir)->path;
    bool has_failed = record->state == JOB_FAILED;
    bool has_state = has_failed ? record->checkpoint_step >= 0
                                : goal == SESSION_UNTIL_CURRENT && record->checkpoint_step > 0;
    enum fetch_result result =
        has_state ? results_write_checkpoint(writers->results, record, error) : FETCH_DONE;
    if (result == FETCH_HOLE && !writers_data_is_lost(writers))
        return follow_wait_for_data(writers);
    if (result == FETCH_FAILED || !results_write_so_far(writers->results, error))
        return FOLLOW_FAILED;
    console_progress_end();
    if (result == FETCH_HOLE)
        console_say("warning: the checkpoint of step %" PRId64 " is left out: its holders cannot be reached",
                    record->checkpoint_step);
    else if (has_failed && has_state)
        say_where_results_are(writers, record);
    if (goal != SESSION_UNTIL_CURRENT)
        return follow_fail(record, error);
    console_say("%s is %s at step %" PRId64 "; the results so far are in %s", record->name,
                job_state_name(record->state), record->step, path);
    return FOLLOW_DONE;
}

enum follow_state follow_simulation(struct writers *writers, bool is_submitter, enum session_goal goal,
                                    struct error *error)
{
    const struct job_record *record = &writers->tracker->news->job.record;
    bool has_stopped = record->state == JOB_FAILED || record->state == JOB_CANCELLED;
    bool was_lost = writers_data_is_lost(writers);
    enum follow_state state = follow_simulation_catch_up(writers, is_submitter, error);
    if (state == FOLLOW_DONE && record->state == JOB_DONE)
        return finish(writers, is_submitter, error);
    if (state == FOLLOW_FAILED || state == FOLLOW_AGAIN)
        return state;
    int64_t reach = results_reach(writers->results);
    if (goal == SESSION_UNTIL_ENDED && !has_stopped) {
        bool must_redo = state == FOLLOW_WAIT && is_submitter && reach < lost_before(writers, NEVER) &&
                         record->state != JOB_PAUSED;
        return must_redo ? FOLLOW_RESUBMIT : FOLLOW_WAIT;
    }
    if (state == FOLLOW_WAIT && was_lost)
        console_say("warning: results from step %" PRId64 " on are left out: their holders cannot be reached",
                    reach);
    return state == FOLLOW_DONE || was_lost ? finish_so_far(writers, goal, error) : FOLLOW_WAIT;
}

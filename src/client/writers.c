#include "client/writers.h"

#include "base/random.h"
#include "cli/console.h"
#include "os/clock.h"

/* What was fetched once may have been deleted since, or its holder may just be slow to report. */
#define LOST_AFTER_US (3 * SECOND)

static struct folder_claim claim_for_file(const struct job_file *file, const struct session_options *options)
{
    struct buf *spec = job_file_encode(file);
    struct folder_claim claim = {.path = options->output_dir ? options->output_dir : file->output_dir,
                                 .job = &file->job,
                                 .flow = file->flow,
                                 .spec_hash = hash_bytes(spec->data, spec->size),
                                 .input_stamps = file->stamps,
                                 .input_stamps_count = file->stamps_count,
                                 .restart = options->restart};
    buf_unref(spec);
    return claim;
}

bool writers_check_folder(const struct job_file *file, const struct session_options *options,
                          struct error *error)
{
    struct folder_claim claim = claim_for_file(file, options);
    return outdir_check(&claim, error);
}

static struct folder_claim claim_for_plan(struct writers *writers)
{
    const struct tracker *tracker = writers->tracker;
    const struct job_record *record = &tracker->news->job.record;
    const struct job_file *file = writers->file;
    const char *path = writers->options->output_dir;
    return (struct folder_claim){
        .path = path ? path : pool_text(&writers->pool, folder_name(tracker->plan->job->name, ".out").text),
        .job = tracker->plan->job,
        .flow = tracker->flow,
        .spec_hash = tracker->poll.spec_hash,
        .input_stamps = file ? file->stamps : record->input_stamps,
        .input_stamps_count = file ? file->stamps_count : record->input_stamps_count,
        .restart = writers->restarts};
}

void writers_close(struct writers *writers)
{
    results_close(writers->results);
    staging_close(writers->staging);
    writers->results = NULL;
    writers->staging = NULL;
    writers->is_scanned = false;
    writers->tracker->poll.fetched_to = 0;
    writers->hole_us = 0;
}

void writers_free(struct writers *writers)
{
    writers_close(writers);
    outdir_close(writers->outdir);
    pool_free(&writers->pool);
}

static bool open_or_scan(struct writers *writers, const struct folder_claim *claim, struct error *error)
{
    if (writers->outdir)
        return outdir_scan(writers->outdir, claim, error);
    writers->outdir = outdir_open(claim, error);
    return writers->outdir != NULL;
}

bool writers_scan_for_file(struct writers *writers, struct error *error)
{
    struct folder_claim claim = claim_for_file(writers->file, writers->options);
    claim.restart = writers->restarts;
    return open_or_scan(writers, &claim, error);
}

static bool scan(struct writers *writers, enum session_goal goal, struct error *error)
{
    struct folder_claim claim = claim_for_plan(writers);
    writers->is_scanned = open_or_scan(writers, &claim, error);
    return writers->is_scanned &&
           (goal != SESSION_UNTIL_ENDED || outdir_hide_summary(writers->outdir, error));
}

static bool take(struct writers *writers, struct error *error)
{
    struct tracker *tracker = writers->tracker;
    struct folder_claim claim = claim_for_plan(writers);
    if (!outdir_take(writers->outdir, &claim, &tracker->news->job.record, error))
        return false;
    writers->restarts = false;
    tracker->poll.dataset = tracker->news->job.record.dataset;
    if (tracker->flow)
        writers->staging = staging_open(writers->pipeline, tracker, writers->file, writers->outdir, error);
    else
        writers->results = results_open(writers->pipeline, writers->outdir, tracker->plan, error);
    return writers->staging || writers->results;
}

/* Whether the job starts again only if its owner asks for that. */
static bool stays_ended(const struct job_record *record)
{
    return record->state == JOB_FAILED || record->state == JOB_CANCELLED ||
           (record->state == JOB_DONE && record->fetched && record->checkpoint_step < 0);
}

/* The folder is then taken anew, as by --restart. But if nothing would fill it again, it may hold the only
 * copy of results that are sound. */
static bool give_up_if_spoiled(struct writers *writers, struct error *error)
{
    const struct job_record *record = &writers->tracker->news->job.record;
    if (!writers->outdir || writers->restarts || record->state == JOB_FORGOTTEN ||
        !outdir_is_spoiled(writers->outdir, record))
        return true;
    bool has_seen_it_fail = writers->results && record->state != JOB_DONE;
    if (!writers->file && !has_seen_it_fail && stays_ended(record)) {
        outdir_restore_summary(writers->outdir);
        return error_set(
            error, EXIT_JOB_FAILED,
            "a device has computed wrongly for %s, or for a job that shares its checkpoints, so "
            "the results in %s may be wrong too. They are left as they are; submit the job again "
            "to replace them",
            record->name, outdir_folder(writers->outdir)->path);
    }
    console_progress_end();
    console_say("a device has computed wrongly, so the results of %s in %s are deleted, to be computed again",
                record->name, outdir_folder(writers->outdir)->path);
    writers_close(writers);
    writers->restarts = true;
    return true;
}

static bool open_when_due(struct writers *writers, enum session_goal goal, struct error *error)
{
    struct tracker *tracker = writers->tracker;
    const struct job_record *record = &tracker->news->job.record;
    if (!give_up_if_spoiled(writers, error))
        return false;
    if (writers->results || writers->staging || !tracker->plan || record->state == JOB_FORGOTTEN)
        return true;
    if (goal == SESSION_UNTIL_SUPPLIED)
        return !tracker->flow ||
               (writers->staging = staging_open(writers->pipeline, tracker, writers->file, NULL, error));
    while (!writers->is_scanned)
        if (!scan(writers, goal, error) || !give_up_if_spoiled(writers, error))
            return false;
    if (outdir_may_take(writers->outdir, tracker->plan->job, record))
        return take(writers, error);
    if (record->state == JOB_FAILED && record->exit_code == EXIT_BAD_INPUT)
        outdir_restore_summary(writers->outdir);
    return true;
}

bool writers_update(struct writers *writers, enum session_goal goal, struct error *error)
{
    struct tracker *tracker = writers->tracker;
    contact_keep_polling(tracker->contact, tracker->poll.client ? &tracker->poll : NULL);
    if (tracker->next_spec) {
        writers_close(writers);
        if (!tracker_replan(tracker, error))
            return false;
        if (writers->file && job_identity(tracker->plan->job) != job_identity(&writers->file->job))
            return error_set(error, EXIT_NO_GRID,
                             "the grid took this job for another; install the same release on all machines");
    }
    return open_when_due(writers, goal, error);
}

void writers_note_hole(struct writers *writers)
{
    writers->obstacle = pipeline_obstacle(writers->pipeline);
    if (!writers->hole_us)
        writers->hole_us = clock_now();
}

bool writers_data_is_lost(const struct writers *writers)
{
    return writers->hole_us && clock_now() > writers->hole_us + LOST_AFTER_US;
}

/* When a session takes its output folder, and opens the writers of its results. */
#include "client/session_internal.h"

#include "base/random.h"

struct folder_claim session_claim_for_file(const struct job_file *file, const struct session_options *options)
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

bool session_check_output(const struct job_file *file, const struct session_options *options,
                          struct error *error)
{
    struct folder_claim claim = session_claim_for_file(file, options);
    return outdir_check(&claim, error);
}

static struct folder_claim claim_for_plan(struct session *session)
{
    const struct tracker *tracker = &session->tracker;
    const struct job_record *record = &tracker->news->job.record;
    const struct job_file *file = session->file;
    const char *path = session->options->output_dir;
    return (struct folder_claim){
        .path = path ? path : pool_text(&session->pool, folder_name(tracker->plan->job->name, ".out").text),
        .job = tracker->plan->job,
        .flow = tracker->flow,
        .spec_hash = tracker->poll.spec_hash,
        .input_stamps = file ? file->stamps : record->input_stamps,
        .input_stamps_count = file ? file->stamps_count : record->input_stamps_count,
        .restart = session->restarts};
}

void session_close_writers(struct session *session)
{
    results_close(session->results);
    staging_close(session->staging);
    session->results = NULL;
    session->staging = NULL;
    session->is_scanned = false;
    session->tracker.poll.fetched_to = 0;
    session->hole_us = 0;
}

static bool scan(struct session *session, enum session_goal goal, struct error *error)
{
    struct folder_claim claim = claim_for_plan(session);
    if (session->outdir)
        session->is_scanned = outdir_scan(session->outdir, &claim, error);
    else
        session->is_scanned = (session->outdir = outdir_open(&claim, error));
    return session->is_scanned &&
           (goal != SESSION_UNTIL_ENDED || outdir_hide_summary(session->outdir, error));
}

static bool take(struct session *session, struct error *error)
{
    struct tracker *tracker = &session->tracker;
    struct folder_claim claim = claim_for_plan(session);
    if (!outdir_take(session->outdir, &claim, &tracker->news->job.record, error))
        return false;
    session->restarts = false;
    if (tracker->flow)
        session->staging = staging_open(&session->pipeline, tracker, session->file, session->outdir, error);
    else
        session->results = results_open(&session->pipeline, session->outdir, tracker->plan, error);
    return session->staging || session->results;
}

bool session_open_writers(struct session *session, enum session_goal goal, struct error *error)
{
    struct tracker *tracker = &session->tracker;
    const struct job_record *record = &tracker->news->job.record;
    if (session->results || session->staging || !tracker->plan || record->state == JOB_FORGOTTEN)
        return true;
    if (goal == SESSION_UNTIL_SUPPLIED)
        return !tracker->flow ||
               (session->staging = staging_open(&session->pipeline, tracker, session->file, NULL, error));
    if (!session->is_scanned && !scan(session, goal, error))
        return false;
    if (outdir_may_take(session->outdir, tracker->plan->job, record))
        return take(session, error);
    if (record->state == JOB_FAILED && record->exit_code == EXIT_BAD_INPUT)
        outdir_restore_summary(session->outdir);
    return true;
}

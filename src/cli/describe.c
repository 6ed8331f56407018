#include "cli/describe.h"

#include "base/units.h"
#include "cli/plain.h"
#include "job/job.h"

#include <inttypes.h>
#include <math.h>

#define LONGEST_FORECAST_S 1e12

double describe_fraction(const struct job_status *job)
{
    int64_t steps = job->expected_steps ? job->expected_steps : job->record.steps;
    if (job->record.state == JOB_DONE)
        return 1;
    return steps > 0 ? (double)clamp64(job->record.step, 0, steps) / (double)steps : 0;
}

static struct phrase seconds_phrase(double seconds)
{
    return units_duration((int64_t)(fmin(fmax(seconds, 0), LONGEST_FORECAST_S) * SECOND));
}

static const char *describe_tasks(const struct job_status *job, struct pool *pool)
{
    const char *text =
        pool_format(pool, "%" PRId64 " of %" PRId64 " tasks done", job->record.step, job->record.steps);
    if (job->tasks_running)
        text = pool_format(pool, "%s, %" PRId64 " running", text, job->tasks_running);
    return job->tasks_failed ? pool_format(pool, "%s, %" PRId64 " failed", text, job->tasks_failed) : text;
}

static bool is_unbounded(const struct job_status *job)
{
    return !job->expected_steps && job->record.steps == JOB_MAX_STEPS && job->record.state != JOB_DONE;
}

static const char *describe_steps(const struct job_status *job, struct pool *pool)
{
    const struct job_record *record = &job->record;
    if (record->state == JOB_DONE && record->step < record->steps)
        return pool_format(pool, "step %" PRId64 ", where until was met", record->step);
    if (is_unbounded(job))
        return pool_format(pool, "step %" PRId64, record->step);
    return pool_format(pool, "step %" PRId64 " of %s%" PRId64, record->step,
                       job->expected_steps   ? "about "
                       : job->may_end_sooner ? "at most "
                                             : "",
                       job->expected_steps ? job->expected_steps : record->steps);
}

const char *describe_percent(const struct job_status *job, struct pool *pool)
{
    if (is_unbounded(job))
        return "-";
    const char *mark = job->expected_steps ? "~" : job->may_end_sooner ? ">" : "";
    return pool_format(pool, "%s%.0f%%", mark, floor(100 * describe_fraction(job)));
}

const char *describe_pace(const struct job_status *job, struct pool *pool)
{
    const char *text = (job->record.is_flow ? describe_tasks : describe_steps)(job, pool);
    if (job->record.state == JOB_RUNNING && job->cells_per_second > 0)
        text = pool_format(pool, "%s, %s cells/s", text, units_count(job->cells_per_second).text);
    return text;
}

const char *describe_time_left(const struct job_status *job, struct pool *pool)
{
    if (!job->has_eta || !job_state_is_active(job->record.state))
        return NULL;
    if (job->may_end_sooner && !job->expected_steps)
        return pool_format(pool, "at most %s left", seconds_phrase(job->eta_high_s).text);
    return pool_format(pool, "%s left (%s to %s)", seconds_phrase(job->eta_s).text,
                       seconds_phrase(job->eta_low_s).text, seconds_phrase(job->eta_high_s).text);
}

const char *describe_progress(const struct job_status *job, struct pool *pool)
{
    const char *text = describe_pace(job, pool), *left = describe_time_left(job, pool);
    if (left)
        text = pool_format(pool, "%s, %s", text, left);
    if (job->has_start)
        text = pool_format(pool, "planned to start in %s; %s", units_duration(job->starts_in_us).text, text);
    return text;
}

json_t *describe_number(double value)
{
    return json_real(isfinite(value) ? value : 0);
}

json_t *describe_measured(double value)
{
    return value > 0 ? describe_number(value) : json_null();
}

json_t *describe_optional(const char *text)
{
    return text && *text ? plain_json(text) : json_null();
}

static json_t *describe_flow(const struct job_status *job)
{
    if (!job->record.is_flow)
        return json_null();
    return json_pack("{sI sI sI}", "running", (json_int_t)job->tasks_running, "failed",
                     (json_int_t)job->tasks_failed, "cores_wanted", (json_int_t)job->cores_wanted);
}

json_t *describe_job(const struct job_status *job)
{
    const struct job_record *record = &job->record;
    json_t *eta = !job->has_eta
                      ? json_null()
                      : json_pack("{so so so}", "seconds", describe_number(job->eta_s), "low",
                                  describe_number(job->eta_low_s), "high", describe_number(job->eta_high_s));
    // clang-format off
    return json_pack("{sI so so ss so sI sI so sb so so sI sI so so so so so sI}",
        "id", (json_int_t)record->id,
        "name", plain_json(record->name),
        "owner", plain_json(record->owner),
        "state", job_state_name(record->state),
        "reason", describe_optional(record->reason),
        "step", (json_int_t)record->step,
        "steps", (json_int_t)record->steps,
        "expected_steps", job->expected_steps ? json_integer(job->expected_steps) : json_null(),
        "may_end_sooner", job->may_end_sooner,
        "flow", describe_flow(job),
        "checkpoint_step", record->checkpoint_step < 0 ? json_null() : json_integer(record->checkpoint_step),
        "rollbacks", (json_int_t)record->rollbacks,
        "audits", (json_int_t)record->audits,
        "cells_per_second", describe_number(job->cells_per_second),
        "eta", eta,
        "starts_in_s", job->has_start ? describe_number((double)job->starts_in_us / SECOND) : json_null(),
        "zone", describe_optional(record->terms.zone),
        "price", describe_number(record->terms.price),
        "priority", (json_int_t)record->priority);
    // clang-format on
}

json_t *describe_jobs(const struct status *status)
{
    json_t *jobs = json_array();
    for (size_t i = 0; i < status->jobs_count; i++)
        if (status->jobs[i].record.state != JOB_FORGOTTEN)
            json_array_append_new(jobs, describe_job(&status->jobs[i]));
    return jobs;
}

json_t *describe_summary(const struct job_record *record)
{
    json_t *nodes = json_array();
    for (size_t i = 0; i < record->credits_count; i++) {
        /* The largest jobs do more updates than a 64-bit integer can count. */
        double updates = record->credits[i].cell_updates;
        json_t *count = fabs(updates) < 0x1p63 ? json_integer(llround(updates)) : describe_number(updates);
        json_array_append_new(
            nodes, json_pack("{so so}", "name", plain_json(record->credits[i].name), "cell_updates", count));
    }
    // clang-format off
    return json_pack("{so sI sI sI sf sf sI sI sI s{sI sI sI} so}",
        "name", plain_json(record->name),
        "id", (json_int_t)record->id,
        "steps", (json_int_t)record->step,
        "resumed_from", (json_int_t)record->resumed_from,
        "seconds", (double)record->active_us / SECOND,
        "stepping_seconds", (double)record->stepping_us / SECOND,
        "rollbacks", (json_int_t)record->rollbacks,
        "steps_redone", (json_int_t)record->steps_redone,
        "audits", (json_int_t)record->audits,
        "bytes",
            "halo", (json_int_t)record->traffic.halo,
            "moved", (json_int_t)record->traffic.moved,
            "checkpoint", (json_int_t)record->traffic.checkpoint,
        "nodes", nodes);
    // clang-format on
}

void describe_print(json_t *json)
{
    /* ASCII keeps the control characters beyond it from reaching a terminal. */
    json_dumpf(json, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | DESCRIBE_JSON_DIGITS);
    putchar('\n');
    json_decref(json);
}

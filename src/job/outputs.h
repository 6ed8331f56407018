/* What a job writes as it runs, as one list; and the tests that can stop it before its last step. Neither
 * changes its numbers, so jobs that differ only in these share what they compute. */
#pragma once

#include "job/job.h"

enum output_kind { OUTPUT_VIEW, OUTPUT_PROBE, OUTPUT_MONITOR };

struct output {
    enum output_kind kind;
    size_t index; /* among the job's views or probes */
    uint64_t id;  /* a hash of its whole definition. Stored records hold it */
    int64_t every;
};

struct outputs {
    const struct output *at;
    size_t count;
};

/* The list lives in the pool. */
struct outputs outputs_list(const struct job *job, struct pool *pool);
bool outputs_have(struct outputs outputs, uint64_t id);
bool outputs_equal(struct outputs a, struct outputs b);

/* Whether the last step has a monitor row only because it is the last. */
static inline bool job_has_extra_row(const struct job *job)
{
    return job->monitor.every && job->steps % job->monitor.every;
}

/* The monitor's columns are its values and then so many of the job's numbers. */
static inline size_t job_sampled_numbers(const struct job *job)
{
    return job->scalars_count + (job->monitor.shows_totals ? job->totals_count : 0);
}

static inline size_t job_column_count(const struct job *job)
{
    return job->monitor.values_count + job_sampled_numbers(job);
}

const char *job_column_name(const struct job *job, size_t column);
/* Of the monitor, just what decides its files. */
struct job_monitor job_monitor_rows(const struct job *job);

struct condition job_until(const struct job_monitor *monitor);
/* For the monitor's sample at this step. */
bool job_until_is_met(const struct job *job, int64_t step, const double *columns);
/* Of two jobs with one identity: whether the `until` of `job` is never met before that of `other`. */
bool job_until_is_no_sooner(const struct job *job, const struct job *other);

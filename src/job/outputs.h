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

/* For the value in the column that `until` names. */
bool job_until_is_passed(const struct job_monitor *monitor, double value);
/* For the monitor's sample at this step. */
bool job_until_is_met(const struct job_monitor *monitor, int64_t step, const double *values,
                      const double *scalars);
/* Of two jobs with one identity: whether the `until` of `job` is never met before that of `other`. */
bool job_until_is_no_sooner(const struct job *job, const struct job *other);

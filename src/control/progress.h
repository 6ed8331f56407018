/* Progress counts that are being added up. Each owns its arrays. */
#pragma once

#include "job/job.h"
#include "proto/orders.h"

typedef VEC(struct progress) progress_set;

/* Adds the progress count to its like. Without the job, monitor values cannot be added, so it is kept apart.
 */
void progress_set_add(progress_set *set, const struct progress *progress, const struct job *job);
struct progress *progress_set_find(const progress_set *set, uint64_t attempt, bool is_sample, int64_t number);
/* Drops what the root has no more use for. */
void progress_set_settle(progress_set *set, uint64_t attempt, int64_t windows_done, int64_t next_sample);
/* The same for several attempts. One for which `grant_of` gives NULL is over. */
void progress_set_settle_all(progress_set *set, const struct grant *(*grant_of)(const void *, uint64_t),
                             const void *context);
void progress_set_free(progress_set *set);

/* Of a whole sample: the monitor's values, then the scalars. */
void sample_read_monitor(const struct sample *sample, const struct job *job, double *columns);
/* One of the monitor's job_reduction_count. */
double sample_result(const struct sample *sample, const struct job *job, size_t reduction);

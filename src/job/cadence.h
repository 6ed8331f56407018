/* When a view is due. That follows from the job alone, unless the view goes by a scalar: then it is
 * `clocked`, and only the devices find out. */
#pragma once

#include "field/ranges.h"
#include "job/job.h"

/* The first step after this one, but for `initial`. INT64_MAX for a clocked view. */
int64_t cadence_next(const struct job_view *view, int64_t step);
/* The first from this one on at which the job writes it. */
int64_t cadence_first_from(const struct job *job, const struct job_view *view, int64_t step);
bool cadence_is_due(const struct job *job, const struct job_view *view, int64_t step);

bool cadence_has_clock(const struct job *job);
/* Whether a clocked view is due after a step that has taken the time from one value to another. */
bool cadence_strikes(const struct job_view *view, double before, double after);
/* Whether any is. */
bool cadence_any_strikes(const struct job *job, double before, double after);
/* Names the array whose "blocks" are the steps at which a clocked view is known not to be due. Its chunks
 * say nothing more. So the catalog alone tells a view that was lost from one that never was. */
uint64_t cadence_quiet_id(const struct job_view *view);
/* As cadence_first_from. For a clocked view it is the first step that is not known to be quiet. */
int64_t cadence_may_be_due_from(const struct job *job, const struct job_view *view, const range_set *quiet,
                                int64_t step);

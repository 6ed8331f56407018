/* Describes a job to the kernels, in constant tables and macros. Axes are the kernels' own. */
#pragma once

#include "compute/codegen/model.h"

#include <stdio.h>

extern const char *const TABLES_TYPES[TYPE_COUNT];

void tables_write_job(const struct model *model, bool has_f64, FILE *out);
/* Defines what kernels/stage.cl asks for, and takes that back. */
void tables_begin_stage(const struct model *model, int64_t stage, FILE *out);
void tables_end_stage(FILE *out);

/* A row of numbers has the job's, then ROUND and the rounds of all loops. */
static inline size_t tables_row_slots(const struct job *job)
{
    return job_number_count(job) + 2;
}

/* Whether an array of the monitor has minima or maxima. */
bool tables_has_ranked_bins(const struct job *job);

/* What the programs say about a job: a line of progress, and the JSON of `--json` and summary.json. */
#pragma once

#include "proto/client.h"

#include <jansson.h>

/* More would only show the noise of binary fractions in times and rates. */
#define DESCRIBE_JSON_DIGITS JSON_REAL_PRECISION(15)

/* The share of its steps that a job has done, from 0 to 1. */
double describe_fraction(const struct job_status *job);
/* "24%". With `until`: "~24%" of the expected steps, ">24%" if only their limit is known, "-" without one. */
const char *describe_percent(const struct job_status *job, struct pool *pool);
/* The two parts of describe_progress. The time left is NULL without a forecast. */
const char *describe_pace(const struct job_status *job, struct pool *pool);
const char *describe_time_left(const struct job_status *job, struct pool *pool);
/* "step 1200 of 5000, 8.8 G cells/s, 58s left (51s to 1m 10s)", in the pool. */
const char *describe_progress(const struct job_status *job, struct pool *pool);

/* 0 for what JSON cannot say: NaN and infinity. */
json_t *describe_number(double value);
/* null for 0, which stands for a figure that has not been measured. */
json_t *describe_measured(double value);
/* null for an empty text. */
json_t *describe_optional(const char *text);
json_t *describe_job(const struct job_status *job);
/* An array of those that have not been forgotten. */
json_t *describe_jobs(const struct status *status);
json_t *describe_summary(const struct job_record *record);
/* Prints it on standard output, and drops the reference. */
void describe_print(json_t *json);

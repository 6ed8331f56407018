/* A job as the history shows it, and the cores that it has had over time. */
#pragma once

#include "proto/history.h"

enum { USAGE_MOST_SPANS = 12 };

/* It points into the record and the pool. */
struct past_job past_job_of(const struct job_record *record, struct pool *pool);
/* Whether it has that owner, and was on the grid, not yet ended, at some time in that range. */
bool past_job_matches(const struct past_job *job, const struct history_request *request);
/* Between those times. A span that lies across one of them counts in proportion. */
double past_job_core_seconds(const struct past_job *job, int64_t since_ms, int64_t until_ms);

/* `spans` has room for USAGE_MOST_SPANS + 1, and at most USAGE_MOST_SPANS in use. Returns their new count. */
size_t usage_add(struct usage_span *spans, size_t count, struct usage_span span);

/* What `gridctl history` and `gridctl usage` share: their options, and the jobs that those select. */
#pragma once

#include "archive/past_job.h"
#include "gridctl/commands.h"

/* Starts zeroed. */
struct past_jobs {
    struct common common;
    struct history_request request;
    struct pool pool;
    VEC(const struct past_job *) jobs; /* oldest first */
};

/* Reads the command line and asks the grid. Returns false if main should return `*exit_code` now. */
bool past_jobs_fetch(struct past_jobs *listing, const char *program, const char *about, int argc, char **argv,
                     int *exit_code);
void past_jobs_free(struct past_jobs *listing);

/* These print JSON on standard output as they go: a tree of 100,000 jobs would take seconds. */
void past_print_text(const char *text);
/* These two print null for an empty text and for 0. */
void past_print_optional(const char *text);
void past_print_time(int64_t ms);
/* Its members, without the braces. */
void past_print_job(const struct past_job *job);

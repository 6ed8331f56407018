/* Runs jobs on the mock grid, and checks the files that they leave against the mock's values. */
#pragma once

#include "mock.h"
#include "unit.h"

#define ck_assert_has(text, part) ck_assert_msg(strstr(text, part), "'%s' lacks '%s'", text, part)

/* A job with every kind of output. */
extern const char FULL_JOB[];

void save_text(const char *path, const char *text);
/* Valid until the next call. */
const char *load_text(const char *path);
bool exists(const char *path);

/* Results go to "out", and requests to a member that is not the root. */
struct session_options options_for(const struct mock *mock);
/* `setting` is a KEY=VALUE, or NULL. */
bool try_job(const struct session_options *options, const char *yaml, const char *setting,
             struct error *error);
void run_job(const struct mock *mock, const char *yaml, const char *setting);

/* The cells of an array, as NumPy would slice them from the padded field. A count of 0 is a single index. */
struct selection {
    int64_t start[3], stride[3], count[3];
    int64_t components; /* 0: no such axis */
};

void expect_array(const char *path, size_t field, int64_t step, struct selection cells);
/* All that FULL_JOB writes in "out", when it has so many steps. */
void expect_full_results(int64_t steps);

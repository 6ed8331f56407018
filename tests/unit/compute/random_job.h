/* Seeded random jobs, each with its answer worked out in plain C. Cells hold small whole numbers, which every
 * type keeps exactly, and each depends on several neighbours, its index, the step, a table and a scalar. */
#pragma once

#include "base/random.h"
#include "job/job.h"

enum {
    RANDOM_MOST_FIELDS = 3,
    RANDOM_MOST_STAGES = 3,
    RANDOM_MOST_COMPONENTS = 3,
    RANDOM_POINTS = 40,
    RANDOM_TAPS = 4
};

struct tap {
    int field, component;
    int64_t offset[3];
};

struct random_field {
    int type, components;
    bool pointwise; /* no tap of it has an offset */
    struct job_rule rules[6];
    int *cells; /* [component][i][j][k] */
};

struct random_stage {
    int64_t radius[3];
    bool writes[RANDOM_MOST_FIELDS];
    struct tap taps[RANDOM_MOST_FIELDS][RANDOM_TAPS];
};

struct random_job {
    int axes, field_count, stage_count;
    int64_t shape[3], cells, radius[3];
    struct random_field fields[RANDOM_MOST_FIELDS];
    struct random_stage stages[RANDOM_MOST_STAGES];
    struct tap watched; /* the monitor sums this */
    bool has_scalar;
    bool is_staggered; /* stages mostly read one way along an axis, and few edges are mirrors */
    int64_t step;
    int clock;
    const char *yaml;
};

/* The job is at step 0, and lives in the pool. `shape` may be NULL; else its leading zeros are missing axes.
 */
struct random_job *random_job_make(struct random *random, const int64_t *shape, bool is_staggered,
                                   struct pool *pool);
void random_job_step(struct random_job *job);
void random_job_monitor(const struct random_job *job, double values[2]);

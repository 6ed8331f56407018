/* The simulated job, and the numbers that its monitor and probes must give. A block's term depends on the
 * block and the step, so a sum shows any part that is missing, stale or counted twice. */
#pragma once

#include "base/random.h"
#include "job/plan.h"
#include "proto/record.h"

/* Zero leaves a feature out. */
struct recipe {
    int64_t shape[3];
    int64_t steps, components, radius;
    bool is_periodic, has_input;
    int64_t monitor_every;
    bool feeds_kernel;
    int64_t until_step; /* the monitor ends the job at its first sample from here on */
    int64_t probe_every, view_every, snapshot_every;
    int64_t checkpoint_every_us, copies;
    int64_t best_steps, compile_us;
    int64_t first_steps; /* rounded down to a regular sample, which the whole job has too */
    uint64_t seed;       /* tells two jobs apart */
    struct job_needs needs;
};

struct workload {
    struct pool pool;
    struct buf *spec;
    uint64_t spec_hash;
    struct buf *first_spec; /* that is submitted first: the same job, perhaps with fewer steps */
    uint64_t first_hash;
    const struct plan *plan;
    int64_t last_step;
    int64_t best_steps, compile_us;
};

void workload_make(struct workload *workload, const struct recipe *recipe);
void workload_free(struct workload *workload);
bool workload_has_spec(const struct workload *workload, uint64_t hash);

double workload_sum(const struct workload *workload, struct range blocks, int64_t step);
/* What these blocks add to the sample of that step. */
struct sample workload_sample(const struct workload *workload, struct range blocks, int64_t step,
                              struct pool *pool);
bool workload_row_is_right(const struct workload *workload, const struct row *row);

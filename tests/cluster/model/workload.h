/* The simulated job, and the numbers that its monitor and probes must give. A block's term depends on the
 * block and the step, so a sum shows any part that is missing, stale or counted twice. */
#pragma once

#include "base/map.h"
#include "base/random.h"
#include "job/footprint.h"
#include "job/outputs.h"
#include "proto/record.h"

/* Zero leaves a feature out. */
struct recipe {
    int64_t shape[3];
    int64_t steps, components, radius;
    bool is_periodic, has_input;
    bool streams; /* each component is read at one offset, as in a lattice Boltzmann model */
    int64_t monitor_every;
    bool feeds_kernel;
    int64_t until_step; /* the monitor ends the job at its first sample from here on */
    int64_t probe_every, view_every, snapshot_every;
    int64_t checkpoint_every_us, copies;
    int64_t best_steps, compile_us;
    double pass_cost;
    uint64_t seed; /* tells two jobs apart */
    struct job_needs needs;
    enum verify_level verify;
};

/* One spec. Those with one identity have the same numbers. */
struct workload {
    struct pool pool;
    struct recipe recipe;
    struct buf *spec;
    uint64_t spec_hash, identity;
    const struct plan *plan;
    const struct footprint *footprint;
    struct outputs outputs;
    int64_t last_step;
    double *updates; /* of cells, in all attempts at jobs with this identity */
};

/* Starts zeroed. */
struct workloads {
    VEC(struct workload *) all;
    struct map by_hash, by_identity;
};

/* Recipes that give the same spec give the same workload. It lasts as long as the set. */
struct workload *workloads_add(struct workloads *workloads, const struct recipe *recipe);
void workloads_free(struct workloads *workloads);

double workload_sum(const struct workload *workload, struct range blocks, int64_t step);
/* What these blocks add to the sample of that step. */
struct sample workload_sample(const struct workload *workload, struct range blocks, int64_t step,
                              struct pool *pool);
bool workload_row_is_right(const struct workload *workload, const struct row *row);

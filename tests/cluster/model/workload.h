/* The simulated job, and the numbers that its monitor and probes must give. A block's term depends on the
 * block and the step, so a sum shows any part that is missing, stale or counted twice. */
#pragma once

#include "base/map.h"
#include "base/random.h"
#include "job/footprint.h"
#include "job/outputs.h"
#include "model/recipe.h"
#include "proto/record.h"

#define UNMET_TEXT "the loop has taken its rounds"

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
    bool runs_out;   /* a loop does, in the step after the last */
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
/* What these blocks add to a total, where the step has come so far. */
double workload_total(const struct workload *workload, struct range blocks, int64_t step,
                      const struct course *course, int64_t total);
/* The cell updates of an average step, for each cell. */
double workload_step_cost(const struct workload *workload);
/* The clock of a job that has one. It runs unevenly, at about one unit a step. */
double workload_time(int64_t step);
/* These two are worked out afresh, and not as src/job/cadence.c does. */
bool workload_view_is_due(const struct workload *workload, size_t view, int64_t step);
/* Whether this is an array of a view, at a step where that is due. */
bool workload_has_view(const struct workload *workload, uint64_t series, int64_t step);
/* What these blocks add to the sample of that step. */
struct sample workload_sample(const struct workload *workload, struct range blocks, int64_t step,
                              struct pool *pool);
bool workload_row_is_right(const struct workload *workload, const struct row *row);

/* How a job would run on a planned cluster of equal nodes, by the engine's own split and cost model. */
#pragma once

#include "gridctl/topology/ranking.h"
#include "partition/cost.h"

struct planned_job {
    const struct plan *plan;
    double speed;   /* cell updates a second of one node */
    int64_t memory; /* bytes of one node; 0 for enough */
};

struct prediction {
    double step_us;     /* on all the nodes */
    double efficiency;  /* the share of their speed that the job gets */
    int64_t best_nodes; /* the fewest that are about as fast as any count tried */
    double best_step_us;
};

/* One for each candidate, in the pool. Fails if the job does not fit the nodes' memory. */
const struct prediction *predict_candidates(const struct planned_job *job,
                                            const struct requirements *requirements, struct ranking ranking,
                                            struct pool *pool, struct error *error);
/* The cheapest candidate within the limits that runs the job about as fast as any; -1 if there is none. */
int64_t predict_cheapest_fast(struct ranking ranking, const struct prediction *predictions);

/* After split_cut. */
struct range predict_blocks(const part_list *parts, size_t index);
/* The frame that the root would choose if this were the largest device, and its link the one with most delay.
 */
int64_t predict_frame_steps(const struct plan *plan, const struct part *part, struct range own);

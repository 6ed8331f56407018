/* How a job would run on a planned cluster of equal nodes, by the engine's own split and cost model. */
#pragma once

#include "gridctl/topology/ranking.h"
#include "partition/placement.h"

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

/* A node of this speed, with enough memory and a link of no limit. */
struct part predict_node(uint64_t node, double speed);

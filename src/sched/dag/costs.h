/* Learns the figures that plan.h plans with from what is observed: run times, bandwidths and queue
 * waits. A kind is a key that like tasks share, such as those of one sweep. A zone's key is the hash_text of
 * its name. */
#pragma once

#include "base/map.h"
#include "sched/dag/dag.h"

/* Each zone's speed, bandwidth and queue wait. All flows share one. It starts zeroed. */
struct zone_costs {
    struct map zones;
    struct pool pool;
    int64_t upsets; /* how often a zone's speed has changed by enough to spoil a plan */
};

void zone_costs_free(struct zone_costs *costs);

/* Sets those of the three figures that have not been observed yet. */
void zone_costs_assume(struct zone_costs *costs, uint64_t zone, struct dag_site site);
void zone_costs_observe_transfer(struct zone_costs *costs, uint64_t zone, int64_t bytes, int64_t us);
/* From the moment that a request for machines could have started to the moment that it did. */
void zone_costs_observe_wait(struct zone_costs *costs, uint64_t zone, int64_t us);
/* A site with the zone's figures and no cores. An unknown zone has speed 1, a gigabit and no wait. */
struct dag_site zone_costs_site(const struct zone_costs *costs, uint64_t zone);

/* The run times of one flow's tasks. It starts zeroed but for the zones, whose speeds it teaches. */
struct run_costs {
    struct zone_costs *zones;
    struct map kinds, runs;
    struct pool pool;
};

void run_costs_free(struct run_costs *costs);

void run_costs_observe(struct run_costs *costs, uint64_t kind, uint64_t zone, int64_t us);
/* Whether the kind has run anywhere, and whether it has in that zone. */
bool run_costs_know(const struct run_costs *costs, uint64_t kind);
bool run_costs_know_in(const struct run_costs *costs, uint64_t kind, uint64_t zone);
/* What was observed of this kind in this zone, or else its work over the zone's speed. The guess stands for
 * the work, which is the run time at speed 1, until the kind has run somewhere. */
int64_t run_costs_us(const struct run_costs *costs, uint64_t kind, uint64_t zone, int64_t guess_us);

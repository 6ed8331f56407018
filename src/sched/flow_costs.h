/* Learns the figures that flow_plan.h plans with from what is observed: run times, bandwidths and queue
 * waits. A kind is a key that like tasks share, such as those of one sweep; a zone is a key too (hash_text).
 */
#pragma once

#include "base/map.h"
#include "sched/flow_plan.h"

/* Starts zeroed. */
struct costs {
    struct map kinds, zones, runs;
    struct pool pool;
};

void costs_free(struct costs *costs);

void costs_observe_run(struct costs *costs, uint64_t kind, uint64_t zone, int64_t us);
void costs_observe_transfer(struct costs *costs, uint64_t zone, int64_t bytes, int64_t us);
/* From the moment that a task, or a request for machines, could have started to the moment that it did. */
void costs_observe_wait(struct costs *costs, uint64_t zone, int64_t us);

/* A kind's run time at speed 1; the guess until one has been observed. */
int64_t costs_work_us(const struct costs *costs, uint64_t kind, int64_t guess_us);
/* What was observed of this kind in this zone, or else its work over the zone's speed. */
int64_t costs_run_us(const struct costs *costs, uint64_t kind, uint64_t zone, int64_t guess_us);
/* A site with the zone's speed, bandwidth and wait: 1, a gigabit and none until observed. */
struct dag_site costs_site(const struct costs *costs, uint64_t zone, int64_t cores);

/* What the root knows of the clusters that `gridctl pilot` borrows from. It learns each queue's wait from the
 * pilots that start, and tells a flow's plan which cores are still to come, and when. */
#pragma once

#include "proto/clusters.h"
#include "sched/dag/costs.h"
#include "tree/graph.h"

/* Starts zeroed. */
struct clusters {
    struct zone_costs costs; /* of every zone, borrowed or not */
    VEC(struct known_cluster *) known;
    struct map started; /* the pilots whose waits have been learnt, by the hash of their names */
};

/* Cores for commands that a cluster is expected to lend. The texts last until the next report. */
struct arrival {
    const char *zone;
    const char *node; /* the pilot's name; empty if none has been asked for yet */
    int64_t cores, life_us;
    int64_t due_at; /* may have passed */
};

typedef VEC(struct arrival) arrival_list;

void clusters_free(struct clusters *clusters);
/* A report that is repeated teaches nothing twice. The answer lives in the pool, and points into the report.
 */
struct pilot_report clusters_on_report(struct clusters *clusters, const struct pilot_report *report,
                                       int64_t now, struct pool *pool);

/* How many cores all clusters could lend, besides the pilots that are in the graph. */
int64_t clusters_cores(const struct clusters *clusters, const struct graph *graph, int64_t now);
/* Appends what a flow can count on that has had ready tasks since that time. Pilots that have joined are
 * among them. */
void clusters_expect(const struct clusters *clusters, int64_t ready_since, int64_t now,
                     arrival_list *arrivals);
/* How long from now until it comes. One that is overdue is taken to be as late again. */
int64_t arrival_wait_us(const struct arrival *arrival, int64_t now);

/* What a running grid's measured links mean: its zones, what holds a job back, and what would help most. */
#pragma once

#include "job/plan.h"
#include "proto/client.h"

struct zone_links {
    const char *name;
    int64_t nodes;
    double weight;
    double slowest_rate; /* bytes a second; 0 if no link has been measured */
    int64_t greatest_delay_us;
};

struct upgrade {
    const char *text;
    double step_us;
};

struct analysis {
    struct zone_links *zones; /* in the order of their first nodes */
    size_t zones_count;
    /* With a job, the node whose link holds it back, or NULL if none does. With no job, the one whose
     * measured link is slowest. */
    const struct node_status *bottleneck;

    /* The rest is 0 with no job, or when no node lends a device. */
    double step_us, efficiency;
    struct upgrade *upgrades; /* those that help, best first */
    size_t upgrades_count;
};

/* `plan` may be NULL. A `speed` above 0 replaces the weight of each node that has one.
 * The result lives in the pool, and points into the status. */
struct analysis bottleneck_analyse(const struct status *status, const struct plan *plan, double speed,
                                   struct pool *pool);

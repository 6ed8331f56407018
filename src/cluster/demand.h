/* How many cores the grid's jobs could use beyond its own machines, judged from its status and their specs.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "proto/client.h"

/* What a job's spec says about its size. */
struct job_size {
    int64_t cores;      /* the most that it can use */
    int64_t task_cores; /* of a flow's largest command; else 0 */
    double bytes;       /* that must reach whoever does all of the work */
};

struct demand {
    int64_t cores;
    int64_t nodes;       /* that a job's --min-nodes still waits for */
    int64_t least_cores; /* of a pilot that every task fits in */
    int64_t lasts_us;    /* as forecast; NEVER if a job has no forecast */
    double bytes;
    int64_t command_cores; /* those of `cores` that only pilots that allow commands can give */
};

bool demand_job_size(const void *spec, size_t spec_size, struct job_size *size, struct error *error);
/* `job_sizes` is by spec hash; a job without one does not count. `pilots` has the ids of our pilots' nodes.
 */
struct demand demand_of(const struct status *status, const struct map *job_sizes, const struct map *pilots);

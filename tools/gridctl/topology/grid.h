/* `gridctl topology` for a running grid: asks it for its links, and prints what they mean. */
#pragma once

#include "gridctl/commands.h"
#include "job/plan.h"

struct grid_query {
    const struct plan *plan; /* NULL for that of a job that is running */
    double speed;            /* 0 for each node's weight */
    bool draws, explains;
};

bool topology_report_grid(const struct common *common, struct grid_query query, struct error *error);

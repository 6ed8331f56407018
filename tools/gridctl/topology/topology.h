/* `gridctl topology`: topology.c reads the command line and makes the plan of a cluster, which three files
 * print in their own ways. grid.c does all for a running grid. */
#pragma once

#include "gridctl/commands.h"

#include "base/units.h"
#include "gridctl/topology/fabric.h"
#include "gridctl/topology/predict.h"

enum { MOST_SWITCH_SIZES = 8 };

struct cluster_report {
    struct wishes wishes;
    struct shape shapes[SHAPE_KIND_COUNT];
    size_t shapes_count;
    struct switching_tree trees[MOST_SWITCH_SIZES];
    size_t trees_count;
    struct fabric fabrics[FABRIC_KIND_COUNT];
    struct interconnects table;
    struct choice choice;
    struct planned_job job;
    const struct prediction *predictions; /* for each candidate; NULL without a job */
};

void topology_print_text(const struct cluster_report *report, struct pool *pool);
void topology_print_json(const struct cluster_report *report, struct pool *pool);
void topology_draw_candidate(const struct candidate *candidate);
void topology_draw_grid(const struct status *status);
/* Prints its answer. With no plan, it takes that of a job that is running. `speed` may be 0. */
bool topology_survey(const struct common *common, const struct plan *plan, double speed, bool draws,
                     struct error *error);

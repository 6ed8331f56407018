/* Prints the tables of docs/planners.md: each planner's makespan over HEFT's, as Markdown. */
#pragma once

#include "sched/dag/plan.h"

bool compare_generated(int64_t flows, int64_t tasks, int64_t effort, struct error *error);

struct workflow_comparison {
    const char *const *paths; /* of WfFormat files, up to a NULL */
    const char *sites_path;   /* NULL to plan each on so many sets of random sites */
    int64_t site_sets, effort;
};

bool compare_workflows(const struct workflow_comparison *options, struct error *error);

/* Prints the tables of docs/planners.md: each planner's makespan over HEFT's, as Markdown. */
#pragma once

#include "sched/flow_plan.h"

bool compare_generated(int64_t flows, int64_t tasks, int64_t effort, struct error *error);
bool compare_workflows(const char *sites_path, const char *const *paths, size_t count, int64_t effort,
                       struct error *error);

/* The planners other than HEFT, which is a list schedule by rank. Each has a file, and leaves its result in
 * the partial plan's `best`, unless that is shorter already. */
#pragma once

#include "sched/dag/partial_plan.h"

void plan_by_backfill(struct partial_plan *partial, int64_t effort);
/* A part of the flow keeps HEFT's order unless a layout beats it, or `is_unaided` is set. */
void plan_by_graphene(struct partial_plan *partial, int64_t effort, bool is_unaided);
void plan_by_spear(struct partial_plan *partial, int64_t effort, bool is_unguided);

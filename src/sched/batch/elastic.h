/* Divides the hosts that no rigid job holds among the elastic jobs, which take turns if there are too few. */
#pragma once

#include "sched/batch/model.h"

/* The profile is as rigid_plan left it. */
void elastic_plan(struct share_grid *grid, const struct profile *profile);

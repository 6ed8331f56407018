/* Plans the rigid jobs, which are those that ask for cores, and gives hosts to those that start now. */
#pragma once

#include "sched/batch/model.h"

/* Leaves in the profile what none of them is planned on. */
void rigid_plan(struct share_grid *grid, struct profile *profile);

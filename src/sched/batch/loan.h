/* In the hours before their users come, no long job fits on the desktops. Rather than stand idle, they run a
 * part of one, which then stops at a checkpoint and queues again. */
#pragma once

#include "sched/batch/pick.h"

/* Starts a waiting rigid job on idle desktops, if the profile can spare them. The list is scratch space. */
void loan_desktops(struct share_grid *grid, struct profile *profile, struct share_job *job,
                   candidate_list *candidates);

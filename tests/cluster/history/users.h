/* What users do to each other's jobs and to their own: they share, edit, restart and fetch them, and bring
 * machines that have run jobs alone. */
#pragma once

#include "world/world.h"

/* Schedules a few such acts, within this time from now. */
void users_schedule(struct world *world, int64_t within_us);
/* Makes the last machine a grid of its own, with a user who submits a job there. Call it before that starts.
 */
void users_isolate_loner(struct world *world);
/* Restarts that machine so that it joins the others, unless it has. */
void users_join_loner(void *world, int64_t detail);

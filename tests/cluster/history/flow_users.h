/* The flows of a history: random graphs of commands, and users who edit them and run them again. */
#pragma once

#include "world/world.h"

/* Lends cores to commands, and schedules one or two flows that each take about this long. Call it before the
 * machines start. */
void flow_users_schedule(struct world *world, int64_t duration_us);

/* The members' copies of the grid's own history of jobs. */
#pragma once

#include "world/world.h"

enum { ANNALS_OWNERS = 20 };

/* Adds that many forgotten jobs with their events, numbered from `first`, as if this machine had led them. */
void annals_invent(struct machine *machine, int64_t first, int64_t count);
/* Whether all running machines have the same history, and none has more to publish. */
bool annals_agree(const struct world *world);

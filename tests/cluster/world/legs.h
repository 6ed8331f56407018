/* A worker's way through a step with totals and loops, as src/compute/engine/legs.c takes it. */
#pragma once

#include "world/turn.h"

/* WORK_LEG. */
void legs_take(struct turn *turn);
/* A whole step up to its WORK_OUTER, for a device that is alone. */
void legs_take_all(struct turn *turn);

/* What a history does to its grid. Each fault schedules its own end, and healing ends them all. */
#pragma once

#include "world/world.h"

/* A set of kinds, one bit each. A history draws a few, so that rare pairs meet often. */
uint32_t faults_draw_kinds(struct world *world, bool planned_only);
/* The cuts of one world need different numbers, below 31. */
void faults_inject(struct world *world, uint32_t kinds, int number);
/* With `retires`, machines that are down stay so, with all that their disks hold. */
void faults_heal(struct world *world, bool retires);
/* Whether the grid can do without it for good. */
bool faults_can_spare(const struct machine *machine);

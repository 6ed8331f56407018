/* Prints where each member stands, to show why a history is stuck. */
#pragma once

#include "world/world.h"

void dump_world(const struct world *world);

/* Prints where each member stands, to show why a history is stuck. */
#pragma once

#include "world.h"

void autopsy_print(const struct world *world);

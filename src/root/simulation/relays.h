/* What a relay costs. Halos between two hidden nodes cross the link of the receiver's parent, in and out, so
 * they take two hops, and that link is shared among all whose halos it carries. */
#pragma once

#include "partition/split.h"
#include "root/state/grid.h"

/* Corrects the rates and delays of parts that have their own nodes' links. */
void relays_charge(const struct grid *grid, part_list *parts);

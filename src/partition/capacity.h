/* How many cells devices can do in a step of a given length, if their subdomains have the usual shape. */
#pragma once

#include "partition/cost.h"

/* Sets each part's `fair_cells` to all that it can do, whatever its zone's uplink. */
void capacity_fill(const struct exchange *exchange, part_list *parts, double step_us);
/* Shares all cells so that the step is as short as it can be, uplinks included. `guess_us` is about long
 * enough. Returns false if no step is. */
bool capacity_share(const struct exchange *exchange, part_list *parts, double guess_us);

/* A cone is some blocks with all the cells that they depend on over a few steps. It is what an audit computes
 * again. */
#pragma once

#include "job/footprint.h"

/* The cells that are sent for it, at most. */
int64_t cone_cells(const struct footprint *footprint, struct range blocks, int64_t steps);
/* The memory that a node and its worker need to compute it. */
int64_t cone_memory(const struct footprint *footprint, struct range blocks, int64_t steps);
/* How much a device with so much memory has for that. It is part of the room for a checkpoint. */
int64_t cone_room(int64_t device_memory);

/* How many cores an elastic job can use, after Prophet: nodes are added in the order of their forecast power
 * for as long as that shortens the predicted step, computing and halos together. A flow can use what its
 * commands ask for. */
#pragma once

#include "root/queue/model.h"

/* Sets `useful_cores` where that is due, and returns whether any has changed. */
bool queue_size_jobs(struct grid *grid, struct queue_model *model);

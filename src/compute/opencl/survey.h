/* Asks the device's compiler what a kernel can read, by building a small program around it. */
#pragma once

#include "compute/opencl/opencl.h"
#include "job/footprint.h"

/* What the compiler cannot prove counts as read. So does everything if the program does not build, and the
 * job's own program then tells why. The footprint lives in the pool. */
const struct footprint *survey_kernel(const struct opencl *cl, const struct plan *plan, struct pool *pool);
/* The same for only those reads that leave the cell's line along an axis. */
const struct footprint *survey_aside(const struct opencl *cl, const struct plan *plan, int axis,
                                     struct pool *pool);

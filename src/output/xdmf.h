/* NAME.xdmf: an index that lets ParaView and VTK read the .npy files in the output folder where they lie. */
#pragma once

#include "output/times.h"

/* Lists the snapshots and views that are there, up to `step`; and, if `is_final`, the results at that step.
 */
bool xdmf_write(const struct times *times, int64_t step, bool is_final, struct error *error);

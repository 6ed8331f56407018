/* Turns what a pass has found wrong into a fault that names the stage, the step and the cell. All of these
 * return false with that fault. */
#pragma once

#include "compute/engine/driver.h"

bool blame_bad_read(const struct model *model, int64_t stage_index, int64_t step, uint32_t bad,
                    struct fault *fault);
/* Returns true if there is no bad read among the findings. */
bool blame_reads(const struct model *model, const struct pass *pass, struct gn_findings findings,
                 struct fault *fault);
/* The pass's input must still be there. */
bool blame_not_finite(struct driver *driver, const struct pass *whole, const box_list *tiles,
                      struct fault *fault);

/* Times the kernel on a device that has no blocks, so that the root knows what it is worth before it gives it
 * any. It also tunes the device. */
#pragma once

#include "compute/engine/frame.h"

/* Sets the answer's `busy_us` and `updates`, unless the kernel fails on the trial's cells. */
void trial_run(struct frame *frame, struct driver *driver, struct work_done *done);

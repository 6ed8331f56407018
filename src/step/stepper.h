/* Drives one device's worker through its script. It keeps a few commands ahead of the worker, and waits
 * only for transfers, so there is no barrier between frames. */
#pragma once

#include "step/lifecycle.h"

void stepper_on_life(struct stepper *stepper, const struct work_done *so_far);
void stepper_on_answer(struct stepper *stepper, const struct work_done *done, struct buf *bulk);
void stepper_advance(struct stepper *stepper);

/* Brings stored chunks to a device's worker: the state that an attempt starts from, and the frames of series.
 */
#pragma once

#include "step/state.h"

/* For OPERATION_RESTORE or OPERATION_FORCE. It gives the worker a chunk, or moves the script on once all have
 * come. Returns whether it did something. */
bool loader_advance(struct stepper *stepper, const struct operation *operation);

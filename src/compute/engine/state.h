/* Moves field data between the blocks and the bytes of chunks and halos. */
#pragma once

#include "compute/driver/driver.h"

/* Each carries out the command of the same name, having checked it against what is owned. state_fill is the
 * part of WORK_INIT before STAGE(init). */
bool state_fill(struct driver *driver, const struct work *work, struct bytes bulk, struct fault *fault);
/* What `start` puts in the place of the first state. */
bool state_carry(struct driver *driver, const struct work *work, struct bytes bulk, struct fault *fault);
bool state_force(struct driver *driver, const struct work *work, struct bytes bulk, struct fault *fault);
bool state_import(struct driver *driver, const struct work *work, struct bytes bulk, struct fault *fault);
bool state_export(struct driver *driver, const struct watch *watch, const struct work *work, uint8_t *answer,
                  struct fault *fault);
bool state_pack(struct driver *driver, const struct work *work, uint8_t *answer, struct fault *fault);
bool state_halo(struct driver *driver, const struct work *work, struct bytes bulk, struct fault *fault);
/* As state_fill, but with made-up values for the input and for MONITOR. */
bool state_make_up(struct driver *driver, struct range blocks, struct fault *fault);

/* Gives false, with the fault for a command that makes no sense. */
bool state_refuse(const char *why, struct fault *fault);

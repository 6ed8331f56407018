/* Moves field data between the blocks and the bytes of chunks, halos and probes. */
#pragma once

#include "compute/engine/driver.h"

/* Each carries out the command of the same name, having checked it against what is owned. state_fill is the
 * part of WORK_INIT before STAGE(init). */
bool state_fill(struct driver *driver, const struct work *work, struct bytes bulk, struct fault *fault);
bool state_import(struct driver *driver, const struct work *work, struct bytes bulk, struct fault *fault);
bool state_export(struct driver *driver, const struct work *work, uint8_t *answer, struct fault *fault);
bool state_pack(struct driver *driver, const struct work *work, uint8_t *answer, struct fault *fault);
bool state_halo(struct driver *driver, const struct work *work, struct bytes bulk, struct fault *fault);
/* As state_fill, but with made-up values for the input and for MONITOR. */
bool state_make_up(struct driver *driver, struct range blocks, struct fault *fault);
/* Adds the owned points of the probes that are due. */
bool state_probe(struct driver *driver, int64_t step, struct pool *pool, struct sample *sample,
                 struct fault *fault);

/* Fails with FAULT_NOT_FINITE at the first NaN or infinity in the boxes, among the fields that the pass
 * wrote. `when` ends the sentence that names the cell. */
bool state_find_not_finite(struct driver *driver, const struct pass *pass, const box_list *boxes,
                           const char *when, struct fault *fault);
/* Gives false, with the fault for a command that makes no sense. */
bool state_refuse(const char *why, struct fault *fault);

/* Tells whether two computations have given the same numbers. Devices may differ in the sign and payload of a
 * NaN, so all NaNs count as one value. */
#pragma once

#include "job/plan.h"
#include "proto/worker.h"

/* Of the answer to a command that an engine has carried out. Never 0. */
uint64_t digest_answer(const struct plan *plan, const struct work *work, const uint8_t *answer);
uint64_t digest_samples(const struct job *job, const struct work_done *done);

/* How much memory a node has for jobs, once it has kept back what it and its workers need for themselves. */
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "job/job.h"
#include "os/machine.h"
#include "proto/worker.h"

/* For each device: its compiler's peak, and later its worker and the chunks in flight. */
#define BUDGET_RESERVE_BYTES (150 * MIB)

/* Sets each device's memory. `option` is --memory, or 0. If even the reserve does not fit, the memory is
 * negative by what is missing. */
void budget_share(int64_t option, struct machine_memory machine, struct device *devices, size_t count);
/* Whether the node has room to submit the job and keep its description, even if others compute it. */
bool budget_admit(int64_t option, struct machine_memory machine, const struct job *job, struct error *error);
/* Chooses how much freed memory the process keeps. */
void budget_tune_heap(int64_t option, struct machine_memory machine);

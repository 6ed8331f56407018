/* Starting a worker for any of its tasks. */
#pragma once

#include "compute/worker/channel.h"
#include "compute/worker/compute.h"

/* The caller sets the task, the device and the memory; the rest of the setup follows from the options. */
struct worker *worker_launch(const struct compute_options *options, struct worker_setup setup,
                             struct error *error);

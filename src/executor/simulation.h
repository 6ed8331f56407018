/* Runs a task that is a simulation. The executor is only its client: it submits the job, which goes through
 * the queue and runs on the grid like any other, and writes the results. A later attempt finds the same job.
 */
#pragma once

#include "executor/attempt.h"

bool simulation_run(struct local_attempt *attempt);

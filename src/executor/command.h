/* Runs a task's command within its cores and its time. No process that it starts outlives it. */
#pragma once

#include "executor/attempt.h"

bool command_run(struct local_attempt *attempt);

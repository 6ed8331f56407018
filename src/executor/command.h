/* Runs a task's command within its cores and its time. No process that it starts outlives it. */
#pragma once

#include "executor/attempt.h"

/* Once, in a process that has SIGCHLD blocked and starts no other children: makes it the parent of every
 * descendant that loses its own, so that not even a daemon gets away. */
bool command_adopt_orphans(int *child_fd);
bool command_run(struct local_attempt *attempt);

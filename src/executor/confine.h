/* Starts a command in the sandbox. It gets its folder, a temporary one and its log, GPUs if it has asked
 * for any, and none of the node's variables but those that programs need. */
#pragma once

#include "executor/attempt.h"

/* In place of the node's environment; the list ends with NULL. */
char **confine_environment(const struct local_attempt *attempt);
/* Sets the attempt's `chmod_fd`. If it fails, no part of the command has run. */
bool confine_start(struct local_attempt *attempt, const char *const *arguments, char *const *environment,
                   pid_t *pid);

/* Runs a script with sh, here or through ssh. The script travels on standard input, so nothing in it shows on
 * a command line or passes through the account's login shell. */
#pragma once

#include "base/error.h"
#include "base/shell_word.h"

/* `host` is NULL for this machine. Gives what the script printed, on either stream. Fails, with the last
 * lines of that, unless the script exits with 0 in time. */
char *shell_run(const char *host, const char *script, struct pool *pool, struct error *error);

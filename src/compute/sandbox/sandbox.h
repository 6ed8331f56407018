/* The worker's confinement: no network, no other processes, and no files but its cache and the system's
 * libraries and devices. docs/security.md says what that does and does not cover. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

/* Confines this process and all that it starts, for good. It must have one thread. `key_path` may be empty.
 * Returns a line of warning for each part that is not in force, or "". */
const char *sandbox_enter(const char *cache, const char *key_path, struct pool *pool);

/* Its two parts, by Landlock and by seccomp. Both set errno on failure. */
bool sandbox_confine_files(const char *cache, const char *key_path);
bool sandbox_confine_calls(void);

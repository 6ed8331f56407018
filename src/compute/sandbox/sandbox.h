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

/* Lists of paths by which a site points at drivers that are elsewhere. */
#define SANDBOX_DRIVER_VARIABLES "OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH", "OCL_ICD_FILENAMES"

typedef VEC(const char *) sandbox_paths;

/* Those under which the OpenCL loader and its drivers are installed. The caller frees the vector. */
sandbox_paths sandbox_find_prefixes(struct pool *pool);

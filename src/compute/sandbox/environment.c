/* Which of the node's variables a confined job sees. */
#include "compute/sandbox/sandbox.h"

#include <fnmatch.h>
#include <unistd.h>

// clang-format off
static const char *const KEPT[] = {
    "PATH", "LD_LIBRARY_PATH", "LANG", "LC_*", "TZ",
    "GRID_DRIVER", "GRID_SANDBOX_READ",
    /* These choose drivers and devices, which must be the ones that the node has listed. */
    "OCL_ICD_*", "OPENCL_VENDOR_PATH", "POCL_*", "RUSTICL_*", "*_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
    "GPU_DEVICE_ORDINAL", "HSA_OVERRIDE_GFX_VERSION", "ZE_AFFINITY_MASK",
};
// clang-format on

static bool is_kept(const char *name, const struct sandbox_policy *policy)
{
    bool kept = false;
    for (size_t i = 0; i < COUNT_OF(KEPT); i++)
        kept |= !fnmatch(KEPT[i], name, 0);
    for (size_t i = 0; i < policy->variables_count; i++)
        kept |= !strcmp(policy->variables[i], name);
    return kept;
}

char **sandbox_environment(const struct sandbox_policy *policy, struct pool *pool)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **kept = pool_alloc(pool, count + 1, sizeof *kept), **next = kept;
    for (char **variable = environ; *variable; variable++)
        if (is_kept(pool_format(pool, "%.*s", (int)strcspn(*variable, "="), *variable), policy))
            *next++ = *variable;
    return kept;
}

#include "compute/sandbox/sandbox.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A root's worker keeps only the right to pass through other users' folders, where its cache may be. */
static void drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0}, kept[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, held);
    kept[0].permitted = kept[0].effective = held[0].effective & CAP_TO_MASK(CAP_DAC_OVERRIDE);
    syscall(SYS_capset, &header, kept);
}

const char *sandbox_enter(const char *cache, const char *key_path, struct pool *pool)
{
    const char *choice = getenv("GRID_SANDBOX"), *gaps = "";
    if (choice && !strcmp(choice, "off"))
        return "GRID_SANDBOX is off, so kernels can use this user's files and network";
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    drop_capabilities();
    if (!sandbox_confine_files(cache, key_path))
        gaps = pool_format(
            pool,
            "kernels can use this user's files, the key included, as Landlock is unavailable (%s); "
            "it needs Linux 5.13 with landlock among the security modules",
            strerror(errno));
    if (!sandbox_confine_calls())
        gaps = pool_format(pool, "%s%skernels can use the network, as seccomp is unavailable (%s)", gaps,
                           *gaps ? "\n" : "", strerror(errno));
    return gaps;
}

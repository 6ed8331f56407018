#include "compute/sandbox/sandbox.h"

#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

CODEC_DEFINE(sandbox_policy, SANDBOX_POLICY_FIELDS);

/* A root's worker keeps only the right to pass through other users' folders, where its cache may be. */
static void drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0}, kept[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, held);
    kept[0].permitted = kept[0].effective = held[0].effective & CAP_TO_MASK(CAP_DAC_OVERRIDE);
    syscall(SYS_capset, &header, kept);
}

static bool is_switched_off(void)
{
    const char *choice = getenv("GRID_SANDBOX");
    return choice && !strcmp(choice, "off");
}

const char *sandbox_enter(const char *cache, const struct sandbox_policy *policy, struct pool *pool)
{
    const char *gaps = "";
    if (is_switched_off())
        return "GRID_SANDBOX is off, so kernels can use this user's files and network";
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    drop_capabilities();
    if (!sandbox_confine_files(cache, policy))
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

int sandbox_enter_command(const char *const *own, bool has_gpus, const struct sandbox_policy *policy,
                          struct error *error)
{
    int listener = -1;
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    drop_capabilities();
    if (is_switched_off())
        error_format(error, EXIT_JOB_FAILED, "GRID_SANDBOX is off");
    else if (!sandbox_confine_command_files(own, has_gpus, policy))
        error_format(error, EXIT_JOB_FAILED, "Landlock is unavailable: %s", strerror(errno));
    else if ((listener = sandbox_confine_command_calls()) < 0)
        error_format(error, EXIT_JOB_FAILED, "seccomp is unavailable: %s", strerror(errno));
    return listener;
}

const char *sandbox_find_gap(struct pool *pool)
{
    struct error error = {0};
    int ends[2] = {-1, -1};
    pid_t pid = pipe2(ends, O_CLOEXEC) ? -1 : fork();
    if (!pid) {
        sandbox_enter_command((const char *[]){NULL}, false,
                              &(struct sandbox_policy){.key_path = "", .state_path = ""}, &error);
        _exit(!files_write(ends[1], &error, sizeof error));
    }
    files_close(ends[1]);
    if (pid < 0 || files_read(ends[0], &error, sizeof error) != sizeof error)
        error_format(&error, EXIT_JOB_FAILED, "the process that was to try it has failed");
    files_close(ends[0]);
    if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return pool_text(pool, error.text);
}

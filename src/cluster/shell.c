#include "cluster/shell.h"

#include "base/units.h"
#include "job/text.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/start.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Slurm's commands keep trying a silent controller for about half of this. */
#define PATIENCE_US MINUTE
#define REAP_PERIOD_US (10 * MILLISECOND)
#define MOST_OUTPUT_BYTES (4 * MIB)
enum { SHOWN_OUTPUT_BYTES = 600 };

/* In a process group of its own, so that Ctrl-C cannot cut a submission in half. Returns an errno value. */
static int spawn(const char *const *argv, int input, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    return start_program(pid, argv[0], argv, environ, &actions, POSIX_SPAWN_SETSID);
}

static bool ends_in_time(pid_t pid, int *status)
{
    for (int64_t deadline = clock_now() + PATIENCE_US; clock_now() < deadline; clock_pause(REAP_PERIOD_US))
        if (waitpid(pid, status, WNOHANG))
            return true;
    kill(-pid, SIGKILL);
    waitpid(pid, status, 0);
    return false;
}

static char *read_output(int fd, struct pool *pool)
{
    size_t size = (size_t)clamp64(lseek(fd, 0, SEEK_END), 0, MOST_OUTPUT_BYTES);
    char *text = pool_alloc(pool, size + 1, 1);
    if (pread(fd, text, size, 0) < 0)
        *text = '\0';
    return text;
}

static char *run(const char *const *argv, int input, int output, struct pool *pool, struct error *error)
{
    pid_t pid;
    int status = -1, failure = spawn(argv, input, output, &pid);
    if (failure) {
        error_format(error, EXIT_JOB_FAILED, "cannot run %s: %s", argv[0], strerror(failure));
        return NULL;
    }
    bool is_in_time = ends_in_time(pid, &status);
    char *text = read_output(output, pool);
    if (is_in_time && status == 0)
        return text;
    text = text_trim(text + max64(0, (int64_t)strlen(text) - SHOWN_OUTPUT_BYTES));
    error_format(error, EXIT_JOB_FAILED, "%s%s%s",
                 is_in_time ? "the command failed" : "no answer within a minute", *text ? ": " : "", text);
    return NULL;
}

char *shell_run(const char *host, const char *script, struct pool *pool, struct error *error)
{
    const char *const here[] = {"/bin/sh", "-s", NULL};
    const char *const there[] = {"ssh", "-T", "-oBatchMode=yes", "-oConnectTimeout=15",
                                 "--",  host, "sh -s",           NULL};
    /* As one block, sh has read it all before a command can eat its input, and runs none of a script cut
     * short. */
    const char *block = pool_format(pool, "{\n%s\n} </dev/null\n", script);
    int input = memfd_create("script", MFD_CLOEXEC), output = memfd_create("output", MFD_CLOEXEC);
    char *text = NULL;
    if (input < 0 || output < 0 || !files_write(input, block, strlen(block)) || lseek(input, 0, SEEK_SET) < 0)
        error_format(error, EXIT_JOB_FAILED, "cannot prepare a script: %s", strerror(errno));
    else
        text = run(host ? there : here, input, output, pool, error);
    files_close(input);
    files_close(output);
    return text;
}

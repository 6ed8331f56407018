#include "node/desktop/busy_test.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/start.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define PERIOD_US SECOND
#define PATIENCE_US (3 * SECOND) /* a node must be back within five seconds of the test failing */
#define REAP_PERIOD_US (25 * MILLISECOND)

enum { SHELL_CANNOT_EXECUTE = 126, SHELL_NOT_FOUND = 127, SHELL_SIGNAL_BASE = 128, LAST_REAPS = 20 };

/* In a process group of its own, so that a pipeline can be ended whole, and with none of the node's
 * descriptors or blocked signals. Returns 0 on failure. */
static pid_t spawn_shell(const char *command)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    pid_t pid;
    const char *arguments[] = {"/bin/sh", "-c", command, NULL};
    int failure = start_program(&pid, arguments[0], arguments, environ, &actions, POSIX_SPAWN_SETPGROUP);
    return failure ? 0 : pid;
}

static const char *busy_reason_of(int status)
{
    int code = WEXITSTATUS(status);
    if (!WIFEXITED(status) || (code > SHELL_SIGNAL_BASE && code < SHELL_SIGNAL_BASE + NSIG))
        return "the --busy-when test died of a signal";
    if (code == SHELL_CANNOT_EXECUTE || code == SHELL_NOT_FOUND)
        return "the --busy-when test cannot be run: check its path and permissions";
    return code == 0 ? "the --busy-when test says that someone is here" : NULL;
}

static void answer(struct busy_test *test, const char *busy_reason)
{
    test->busy_reason = busy_reason;
    test->answered = true;
}

static void collect(struct busy_test *test, int64_t now_us)
{
    int status;
    pid_t ended = waitpid(test->pid, &status, WNOHANG);
    if (ended) {
        if (!test->killed)
            answer(test, ended > 0 ? busy_reason_of(status) : "the --busy-when test's answer was lost");
        test->pid = 0;
    } else if (now_us >= test->deadline_us && !test->killed) {
        kill(-test->pid, SIGKILL);
        test->killed = true;
        answer(test, "the --busy-when test does not answer");
    }
}

int64_t busy_test_advance(struct busy_test *test, int64_t now_us)
{
    if (test->pid)
        collect(test, now_us);
    if (!test->pid && now_us >= test->next_run_us) {
        test->next_run_us = now_us + PERIOD_US;
        test->deadline_us = now_us + PATIENCE_US;
        test->killed = false;
        test->pid = spawn_shell(test->command);
        if (!test->pid)
            answer(test, "the --busy-when test cannot be started");
    }
    return test->pid ? now_us + REAP_PERIOD_US : test->next_run_us;
}

void busy_test_free(struct busy_test *test)
{
    if (test->pid) {
        kill(-test->pid, SIGKILL);
        /* Bounded, as a process stuck on a dead network mount may outlive SIGKILL. */
        for (int i = 0; i < LAST_REAPS && !waitpid(test->pid, NULL, WNOHANG); i++)
            clock_pause(REAP_PERIOD_US);
    }
    free(test->command);
    *test = (struct busy_test){0};
}

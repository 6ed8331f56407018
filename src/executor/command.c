#include "executor/command.h"

#include "executor/confine.h"
#include "executor/cores.h"
#include "executor/descendants.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/signals.h"
#include "os/start.h"

#include <errno.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OWN_VARIABLES = 4, SHELL_CANNOT_EXECUTE = 126 };
/* Anyone on the machine can read a command line. An environment is closed to other accounts and to every
 * sandbox, so the script travels there. */
#define SCRIPT_VARIABLE "GRID_SCRIPT"
#define SCRIPT_RUNNER "eval \"unset " SCRIPT_VARIABLE "; $" SCRIPT_VARIABLE "\""
/* The longest that a process can stay on processors that are not its task's. */
#define ENFORCE_GAP_US (500 * MILLISECOND)
/* A service manager signals a node's processes one after another. */
#define SIGNAL_SPREAD_US (100 * MILLISECOND)

/* The task's variables, and those of the node that they do not replace. */
static char **make_environment(const struct local_attempt *attempt)
{
    const struct flow_task *task = &attempt->order->task;
    char **base = attempt->order->is_confined ? confine_environment(attempt) : environ;
    size_t inherited = 0, count = 0;
    while (base[inherited])
        inherited++;
    char **variables =
        pool_alloc(attempt->pool, task->settings_count + OWN_VARIABLES + inherited + 1, sizeof *variables);
    variables[count++] = pool_format(attempt->pool, "GRID_TASK=%s", task->name);
    variables[count++] = pool_format(attempt->pool, "GRID_CORES=%d", (int)task->cores);
    variables[count++] = pool_format(attempt->pool, "OMP_NUM_THREADS=%d", (int)task->cores);
    for (size_t i = 0; i < task->settings_count; i++)
        variables[count++] = pool_text(attempt->pool, task->settings[i]);
    variables[count++] = pool_format(attempt->pool, SCRIPT_VARIABLE "=%s", task->run);
    for (size_t i = 0, own = count; i < inherited; i++) {
        bool is_replaced = false;
        for (size_t j = 0; j < own; j++)
            is_replaced |= !strncmp(variables[j], base[i], strcspn(variables[j], "=") + 1);
        if (!is_replaced)
            variables[count++] = base[i];
    }
    return variables;
}

static bool start_unconfined(struct local_attempt *attempt, const char *const *arguments,
                             char *const *environment, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, attempt->log_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, attempt->log_fd, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, attempt->work);
    int failure = start_program(pid, arguments[0], arguments, environment, &actions, 0);
    return !failure ||
           attempt_fail(attempt, VERDICT_FAILED, "could not start /bin/sh (%s)", strerror(failure));
}

/* A child inherits the processors of the thread that starts it. */
static bool spawn_command(struct local_attempt *attempt, const struct core_claim *cores, pid_t *pid)
{
    const char *arguments[] = {"/bin/sh", "-c", SCRIPT_RUNNER, NULL};
    sched_setaffinity(0, sizeof cores->chosen, &cores->chosen);
    bool ok = (attempt->order->is_confined ? confine_start : start_unconfined)(
        attempt, arguments, make_environment(attempt), pid);
    sched_setaffinity(0, sizeof cores->allowed, &cores->allowed);
    return ok;
}

/* Returns whether the attempt must stop. */
static bool tend_command(struct local_attempt *attempt, int64_t wait_us)
{
    struct workspace *workspace = attempt->workspace;
    struct pollfd watched[] = {{workspace->child_fd, POLLIN},
                               {workspace->stop_fd, POLLIN},
                               {attempt->chmod_fd, POLLIN},
                               {workspace->suspension.fd, POLLIN}};
    descendants_await(watched, COUNT_OF(watched), wait_us);
    if (watched[2].revents & POLLIN)
        sandbox_answer_chmod(attempt->chmod_fd, attempt->home);
    return watched[1].revents;
}

/* A signal to all of the node's processes ends the command too, through no fault of its own. The executor
 * blocks every signal, so it can tell. */
static bool is_node_told_to_leave(void)
{
    sigset_t signals = signals_to_leave();
    return signals_take(&signals, SIGNAL_SPREAD_US);
}

static bool check_exit_status(struct local_attempt *attempt, int status)
{
    if (WIFEXITED(status) && !WEXITSTATUS(status))
        return true;
    if (is_node_told_to_leave())
        return attempt_fail(attempt, VERDICT_STOPPED, "was stopped");
    if (WIFSIGNALED(status))
        return attempt_fail(attempt, VERDICT_FAILED, "died of signal %d (%s)", WTERMSIG(status),
                            strsignal(WTERMSIG(status)));
    bool is_barred = WEXITSTATUS(status) == SHELL_CANNOT_EXECUTE && files_is_noexec(attempt->work);
    return attempt_fail(attempt, VERDICT_FAILED, "failed with exit status %d%s", WEXITSTATUS(status),
                        is_barred ? " (the state folder is on a noexec mount; run a script as `sh SCRIPT`, "
                                    "or choose another folder with --state)"
                                  : "");
}

static bool await_command(struct local_attempt *attempt, const struct core_claim *cores, pid_t pid,
                          int64_t began_us)
{
    int64_t limit_us = attempt->order->task.time_us, enforced_at = began_us;
    struct suspension *suspension = &attempt->workspace->suspension;
    for (;;) {
        int status;
        pid_t reaped = waitpid(-1, &status, WNOHANG);
        if (reaped == pid)
            return check_exit_status(attempt, status);
        suspension_follow(suspension);
        int64_t now_us = clock_now(), run_us = now_us - began_us - suspension_time_us(suspension, now_us);
        int64_t left_us = limit_us && !suspension->is_wanted ? limit_us - run_us : NEVER;
        if (left_us <= 0)
            return attempt_fail(attempt, VERDICT_HOPELESS, "was killed at its time limit of %s",
                                units_duration(limit_us).text);
        if (clock_now() - enforced_at >= ENFORCE_GAP_US) {
            cores_enforce(cores);
            enforced_at = clock_now();
        }
        int64_t wait_us = reaped > 0 ? 0 : min64(left_us, enforced_at + ENFORCE_GAP_US - clock_now());
        if (tend_command(attempt, wait_us))
            return attempt_fail(attempt, VERDICT_STOPPED, "was stopped");
    }
}

bool command_run(struct local_attempt *attempt)
{
    struct core_claim cores;
    pid_t pid;
    cores_claim(&cores, attempt->order->task.cores);
    int64_t began_us = clock_now();
    suspension_reset(&attempt->workspace->suspension);
    bool ok = spawn_command(attempt, &cores, &pid) && await_command(attempt, &cores, pid, began_us);
    int64_t ended_us = clock_now();
    attempt->outcome.suspended_us = suspension_time_us(&attempt->workspace->suspension, ended_us);
    attempt->outcome.run_us = ended_us - began_us - attempt->outcome.suspended_us;
    /* What is left could swap an output for a link. After a failure no output is read, and no folder reused.
     */
    if (!descendants_end(attempt->workspace->child_fd) && ok && attempt->order->is_confined)
        ok = attempt_fail(attempt, VERDICT_FAILED, "left processes that could not be ended");
    cores_release(&cores);
    return ok;
}

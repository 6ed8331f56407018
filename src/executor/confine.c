#include "executor/confine.h"

#include "os/files.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* From the child: the listener, and then an error unless the shell has started. */
union listener_message {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static const char *temporary_folder(const struct local_attempt *attempt)
{
    return pool_format(attempt->pool, "%s/tmp", attempt->home);
}

char **confine_environment(const struct local_attempt *attempt)
{
    char **kept = sandbox_environment(attempt->workspace->sandbox, attempt->pool);
    VEC(char *) variables = {0};
    vec_push(&variables, pool_format(attempt->pool, "HOME=%s", temporary_folder(attempt)));
    vec_push(&variables, pool_format(attempt->pool, "TMPDIR=%s", temporary_folder(attempt)));
    for (; *kept; kept++)
        if (!text_after(*kept, "HOME=") && !text_after(*kept, "TMPDIR="))
            vec_push(&variables, *kept);
    vec_push(&variables, NULL);
    char **list = pool_copy(attempt->pool, variables.at, variables.count, sizeof *variables.at);
    vec_free(&variables);
    return list;
}

static bool send_listener(int socket, int listener)
{
    union listener_message control = {
        .header = {.cmsg_len = CMSG_LEN(sizeof listener), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &listener, sizeof listener);
    struct msghdr message = {.msg_iov = &(struct iovec){&(struct error){0}, sizeof(struct error)},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    return sendmsg(socket, &message, 0) > 0;
}

/* Returns the listener if one came, and else -1. The error stays as it is if the child has said all. */
static int receive(int socket, struct error *error)
{
    union listener_message control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){error, sizeof *error},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    int listener = -1;
    if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) > 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&listener, CMSG_DATA(&control.header), sizeof listener);
    return listener;
}

static void reset_signals(void)
{
    sigset_t none;
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void become_command(const struct local_attempt *attempt, const char *const *arguments,
                                     char *const *environment, int socket)
{
    struct error error;
    const char *own[] = {attempt->work, temporary_folder(attempt), attempt->log, NULL};
    int listener =
        sandbox_enter_command(own, attempt->order->mark.gpus != 0, attempt->workspace->sandbox, &error);
    if (listener >= 0) {
        if (send_listener(socket, listener) && !chdir(attempt->work) &&
            dup2(attempt->log_fd, STDOUT_FILENO) >= 0 && dup2(attempt->log_fd, STDERR_FILENO) >= 0 &&
            !close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC)) {
            reset_signals();
            execve(arguments[0], (char *const *)arguments, environment);
        }
        error_format(&error, EXIT_JOB_FAILED, "%s", strerror(errno));
    }
    _exit(files_write(socket, &error, sizeof error) ? EXIT_JOB_FAILED : EXIT_BAD_INPUT);
}

bool confine_start(struct local_attempt *attempt, const char *const *arguments, char *const *environment,
                   pid_t *pid)
{
    struct error error = {.text = "its process died"};
    int sockets[2] = {-1, -1};
    *pid = mkdir(temporary_folder(attempt), S_IRWXU) ||
                   socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets)
               ? -1
               : fork();
    if (!*pid)
        become_command(attempt, arguments, environment, sockets[1]);
    files_close(sockets[1]);
    if (*pid < 0)
        error_format(&error, EXIT_JOB_FAILED, "%s", strerror(errno));
    else if ((attempt->chmod_fd = receive(sockets[0], &error)) >= 0)
        receive(sockets[0], &error);
    files_close(sockets[0]);
    return !*error.text ||
           attempt_fail(attempt, VERDICT_FAILED, "could not start in the sandbox (%s)", error.text);
}

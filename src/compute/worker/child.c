#include "compute/worker/child.h"

#include "base/units.h"
#include "compute/worker/channel.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/start.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Freeing gigabytes at idle priority, or a stuck driver, can take far longer; a thread waits for those. */
#define REAP_PATIENCE (250 * MILLISECOND)

enum { READS_AT_ONCE = 64, UNKNOWN_STATUS = -1 }; /* enough reads to empty a pipe */

/* A user's kernel gets only those that drivers read. The caller frees the list, whose texts are the
 * environment's. */
static char **list_variables(bool is_for_user)
{
    static const char *const prefixes[] = {
        "PATH=", "LIBRARY_PATH=", "LD_",           "GRID_",          "OCL_",         "OPENCL_",
        "POCL_", "CUDA_",         "NVIDIA_",       "HSA_",           "ROCR_",        "GPU_",
        "ZE_",   "RUSTICL_",      "ASAN_OPTIONS=", "UBSAN_OPTIONS=", "LSAN_OPTIONS="};
    VEC(char *) kept = {0};
    for (char **variable = environ; *variable; variable++) {
        bool is_kept = !is_for_user;
        for (size_t i = 0; i < COUNT_OF(prefixes); i++)
            is_kept |= text_after(*variable, prefixes[i]) != NULL;
        if (is_kept)
            vec_push(&kept, *variable);
    }
    vec_push(&kept, NULL);
    return kept.at;
}

/* /proc/self/exe is the running program even after an upgrade has replaced its file. The child leads a
 * process group, which a terminal's Ctrl-C does not reach, and one signal to which ends its linker too. */
static int spawn(pid_t *pid, const int descriptors[WORKER_FD_COUNT], bool is_for_user)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    /* By way of numbers above all of them, or one move could overwrite the source of the next. */
    int spare = WORKER_FD_COUNT;
    for (int fd = STDOUT_FILENO; fd < WORKER_FD_COUNT; fd++)
        spare = (int)max64(spare, descriptors[fd] + 1);
    for (int fd = STDOUT_FILENO; fd < WORKER_FD_COUNT; fd++)
        posix_spawn_file_actions_adddup2(&actions, descriptors[fd], spare + fd);
    for (int fd = STDOUT_FILENO; fd < WORKER_FD_COUNT; fd++)
        posix_spawn_file_actions_adddup2(&actions, spare + fd, fd);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, WORKER_FD_COUNT);

    /* systemd, Slurm and pkill signal all of a node's processes, but a node that leaves still needs its
     * blocks. Ignoring the signals would not do, as LLVM sets handlers of its own. */
    char **variables = list_variables(is_for_user);
    int failure = start_sheltered(pid, "/proc/self/exe", (const char *[]){WORKER_NAME, NULL}, variables,
                                  &actions, POSIX_SPAWN_SETPGROUP);
    free(variables);
    return failure;
}

bool child_start(struct child *child, int shared_fd, bool is_for_user)
{
    int sockets[2] = {-1, -1}, output[2] = {-1, -1};
    bool ok = !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) && !pipe2(output, O_CLOEXEC) &&
              !fcntl(sockets[0], F_SETFL, O_NONBLOCK) && !fcntl(output[0], F_SETFL, O_NONBLOCK);
    *child = (struct child){.socket = sockets[0], .output = output[0]};
    if (ok) {
        errno = spawn(&child->pid, (int[]){-1, output[1], output[1], sockets[1], shared_fd}, is_for_user);
        ok = !errno;
    }
    files_close(sockets[1]);
    files_close(output[1]);
    return ok;
}

bool child_read_output(struct child *child)
{
    for (int i = 0; i < READS_AT_ONCE; i++) {
        char fresh[CHILD_TAIL_BYTES];
        ssize_t count = read(child->output, fresh, sizeof fresh);
        if (count <= 0)
            return count < 0;
        size_t kept = (size_t)min64((int64_t)child->tail_bytes, CHILD_TAIL_BYTES - count);
        memmove(child->tail, child->tail + child->tail_bytes - kept, kept);
        memcpy(child->tail + kept, fresh, (size_t)count);
        child->tail_bytes = kept + (size_t)count;
    }
    return true;
}

/* Priority belongs to each thread. The first comes first, so that those it starts meanwhile inherit it. */
void child_yield(const struct child *child)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", child->pid);
    DIR *threads = child->pid ? opendir(path) : NULL;
    if (!threads)
        return;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread > 0)
            sched_setscheduler(thread, SCHED_IDLE, &(struct sched_param){0});
    }
    closedir(threads);
}

static void *reap_late(void *pid)
{
    TEMP_FAILURE_RETRY(waitpid(*(pid_t *)pid, NULL, 0));
    free(pid);
    return NULL;
}

/* A process that is already dying keeps its own status. */
static int kill_and_reap(struct child *child)
{
    pid_t pid = child->pid;
    child->pid = 0;
    if (!pid)
        return UNKNOWN_STATUS;
    kill(-pid, SIGKILL);
    for (int64_t deadline = clock_now() + REAP_PATIENCE; clock_now() < deadline; clock_pause(MILLISECOND)) {
        int status = UNKNOWN_STATUS;
        if (waitpid(pid, &status, WNOHANG))
            return status;
    }
    pthread_t thread;
    pid_t *argument = mem_zeroed(1, sizeof *argument);
    *argument = pid;
    if (pthread_create(&thread, NULL, reap_late, argument))
        reap_late(argument);
    else
        pthread_detach(thread);
    return UNKNOWN_STATUS;
}

static void describe_end(int status, struct error *error)
{
    if (status == UNKNOWN_STATUS) {
        error_format(error, EXIT_JOB_FAILED, "the worker process ended");
    } else if (WIFEXITED(status)) {
        error_format(error, EXIT_JOB_FAILED, "the worker process exited with code %d", WEXITSTATUS(status));
    } else {
        int signal = WTERMSIG(status);
        const char *name = sigabbrev_np(signal), *hint = "";
        if (signal == SIGKILL)
            hint = "; the machine may have run out of memory, which --memory prevents";
        else if (signal == SIGSEGV || signal == SIGBUS)
            hint = "; look in the kernel for a bad pointer or array index";
        else if (signal == SIGFPE)
            hint = "; look in the kernel for an integer / or % by zero";
        error_format(error, EXIT_JOB_FAILED, "the worker process died of SIG%s (%s)%s", name ? name : "NAL",
                     strsignal(signal), hint);
    }
}

void child_reap(struct child *child, const char *cause, struct error *error)
{
    describe_end(kill_and_reap(child), error);
    if (cause)
        error_format(error, EXIT_JOB_FAILED, "the worker process was stopped: %s", cause);
    child_read_output(child);
    /* The user's kernel may have printed it, and it goes to other people's terminals. */
    for (size_t i = 0; i < child->tail_bytes; i++)
        if ((unsigned char)child->tail[i] < ' ' && child->tail[i] != '\n')
            child->tail[i] = ' ';
    while (child->tail_bytes && strchr("\n ", child->tail[child->tail_bytes - 1]))
        child->tail_bytes--;
    child->tail[child->tail_bytes] = 0;
    if (child->tail_bytes)
        error_format(error, error->code, "%s. It last printed:\n%s", error->text, child->tail);
}

void child_free(struct child *child)
{
    kill_and_reap(child);
    files_close(child->socket);
    files_close(child->output);
}

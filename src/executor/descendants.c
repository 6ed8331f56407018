#include "executor/descendants.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STAT_BYTES = 256 };
/* A process that is stuck on a dead mount, or has become another user, cannot be killed. */
#define KILL_PATIENCE_US (5 * SECOND)
#define KILL_GAP_US (20 * MILLISECOND)

bool descendants_adopt(int *child_fd)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    *child_fd = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
    return *child_fd >= 0 && !prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void descendants_await(struct pollfd *watched, size_t count, int64_t wait_us)
{
    struct signalfd_siginfo ignored;
    poll(watched, count, (int)divide_up(clamp64(wait_us, 0, HOUR), MILLISECOND));
    while (read(watched->fd, &ignored, sizeof ignored) > 0)
        continue;
}

void descendants_add_children(pid_t parent, process_list *processes)
{
    char *pattern = mem_format("/proc/%d/task/*/children", parent), *word = NULL;
    size_t room = 0;
    glob_t lists = {0};
    glob(pattern, GLOB_NOSORT, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        FILE *list = fopen(lists.gl_pathv[i], "re");
        while (list && getdelim(&word, &room, ' ', list) > 0)
            vec_push(processes, (pid_t)strtol(word, NULL, 10));
        if (list)
            fclose(list);
    }
    globfree(&lists);
    free(word);
    free(pattern);
}

static bool is_own_child(int proc, const char *pid)
{
    char path[NAME_MAX + sizeof "/stat"], text[STAT_BYTES] = "";
    snprintf(path, sizeof path, "%s/stat", pid);
    int fd = openat(proc, path, O_RDONLY | O_CLOEXEC);
    /* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
    const char *name_end = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    files_close(fd);
    return name_end && strlen(name_end) > strlen(") S ") &&
           strtol(name_end + strlen(") S "), NULL, 10) == getpid();
}

/* Only children are signalled, as their ids cannot pass to another process before they are reaped. Their
 * own children then become ours. */
static void kill_children(void)
{
    DIR *proc = opendir("/proc");
    for (const struct dirent *entry; proc && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && is_own_child(dirfd(proc), entry->d_name))
            kill(pid, SIGKILL);
    }
    if (proc)
        closedir(proc);
}

bool descendants_end(int child_fd)
{
    int64_t deadline = clock_now() + KILL_PATIENCE_US;
    pid_t reaped;
    while ((reaped = waitpid(-1, NULL, WNOHANG)) >= 0 && clock_now() < deadline) {
        if (!reaped) {
            kill_children();
            descendants_await(&(struct pollfd){child_fd, POLLIN}, 1, KILL_GAP_US);
        }
    }
    return reaped < 0;
}

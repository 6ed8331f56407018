#include "executor/cores.h"

#include "executor/descendants.h"
#include "os/files.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { MOST_SHARERS = 16, PROC_PATH_BYTES = 64 };

/* A name in the abstract socket namespace is a lock that needs no file, and ends with its process. Nothing
 * listens on it. */
static int lock_core(int cpu, int sharer)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "gridnode-core-%d-%d", cpu, sharer);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && !bind(fd, (struct sockaddr *)&name, sizeof name))
        return fd;
    files_close(fd);
    return -1;
}

void cores_claim(struct core_claim *claim, int64_t count)
{
    *claim = (struct core_claim){0};
    sched_getaffinity(0, sizeof claim->allowed, &claim->allowed);
    count = min64(count, CPU_COUNT(&claim->allowed));
    /* The system has just woken this process on a processor that had time for it. */
    int first = (int)max64(sched_getcpu(), 0);
    for (int sharer = 0; CPU_COUNT(&claim->chosen) < count; sharer++) {
        for (int i = 0; i < CPU_SETSIZE && CPU_COUNT(&claim->chosen) < count; i++) {
            int cpu = (first + i) % CPU_SETSIZE;
            if (!CPU_ISSET(cpu, &claim->allowed) || CPU_ISSET(cpu, &claim->chosen))
                continue;
            int lock = lock_core(cpu, sharer);
            if (lock >= 0)
                vec_push(&claim->locks, lock);
            if (lock >= 0 || sharer == MOST_SHARERS)
                CPU_SET(cpu, &claim->chosen);
        }
    }
}

static void confine_thread(const struct core_claim *claim, pid_t thread)
{
    cpu_set_t held, kept;
    if (sched_getaffinity(thread, sizeof held, &held))
        return;
    CPU_AND(&kept, &held, &claim->chosen);
    if (!CPU_EQUAL(&kept, &held))
        sched_setaffinity(thread, sizeof kept, CPU_COUNT(&kept) ? &kept : &claim->chosen);
}

static void confine_process(const struct core_claim *claim, pid_t process)
{
    char path[PROC_PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *threads = opendir(path);
    for (const struct dirent *entry; threads && (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread > 0)
            confine_thread(claim, thread);
    }
    if (threads)
        closedir(threads);
}

void cores_enforce(const struct core_claim *claim)
{
    process_list processes = {0};
    descendants_add_children(getpid(), &processes);
    for (size_t next = 0; next < processes.count; next++) {
        confine_process(claim, processes.at[next]);
        descendants_add_children(processes.at[next], &processes);
    }
    vec_free(&processes);
}

void cores_release(struct core_claim *claim)
{
    vec_each (lock, &claim->locks)
        files_close(*lock);
    vec_free(&claim->locks);
}

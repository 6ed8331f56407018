#include "task/cores.h"

#include "os/files.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { MOST_SHARERS = 16 };

/* A name in the abstract socket namespace is a lock that needs no file, and ends with its process. Nothing
 * listens on it. */
static int take_token(int cpu, int sharer)
{
    struct sockaddr_un name = {AF_UNIX};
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
            int token = take_token(cpu, sharer);
            if (token >= 0)
                vec_push(&claim->tokens, token);
            if (token >= 0 || sharer == MOST_SHARERS)
                CPU_SET(cpu, &claim->chosen);
        }
    }
}

void cores_release(struct core_claim *claim)
{
    vec_each (token, &claim->tokens)
        files_close(*token);
    vec_free(&claim->tokens);
}

#include "executor/suspend.h"

#include "base/mem.h"
#include "os/clock.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Real-time signals are queued, so they come in order. */
#define ORDER_SIGNAL SIGRTMIN

typedef VEC(pid_t) process_list;

void suspension_order(pid_t executor, bool suspends)
{
    sigqueue(executor, ORDER_SIGNAL, (union sigval){.sival_int = suspends});
}

bool suspension_open(struct suspension *suspension)
{
    sigset_t order;
    sigemptyset(&order);
    sigaddset(&order, ORDER_SIGNAL);
    *suspension = (struct suspension){.fd = signalfd(-1, &order, SFD_CLOEXEC | SFD_NONBLOCK)};
    return suspension->fd >= 0;
}

void suspension_reset(struct suspension *suspension)
{
    suspension->since_us = suspension->total_us = 0;
}

static void add_children(pid_t parent, process_list *processes)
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

/* Parents stop first and go on last, so that none reaps a child whose id is still to be used here. */
static void signal_descendants(bool stops)
{
    process_list processes = {0};
    add_children(getpid(), &processes);
    for (size_t next = 0; next < processes.count; next++) {
        if (stops)
            kill(processes.at[next], SIGSTOP);
        add_children(processes.at[next], &processes);
    }
    while (!stops && processes.count)
        kill(processes.at[--processes.count], SIGCONT);
    vec_free(&processes);
}

void suspension_follow(struct suspension *suspension)
{
    for (struct signalfd_siginfo order; read(suspension->fd, &order, sizeof order) == sizeof order;)
        suspension->is_wanted = order.ssi_int;
    if (!suspension->is_wanted && !suspension->since_us)
        return;
    int64_t now_us = clock_now();
    suspension->total_us = suspension_time_us(suspension, now_us);
    suspension->since_us = suspension->is_wanted ? now_us : 0;
    signal_descendants(suspension->is_wanted);
}

int64_t suspension_time_us(const struct suspension *suspension, int64_t now_us)
{
    return suspension->total_us + (suspension->since_us ? now_us - suspension->since_us : 0);
}

#include "executor/suspend.h"

#include "executor/descendants.h"
#include "os/clock.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Real-time signals are queued, so they come in order. */
#define ORDER_SIGNAL SIGRTMIN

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

/* Parents stop first and go on last, so that none reaps a child whose id is still to be used here. */
static void signal_descendants(bool stops)
{
    process_list processes = {0};
    descendants_add_children(getpid(), &processes);
    for (size_t next = 0; next < processes.count; next++) {
        if (stops)
            kill(processes.at[next], SIGSTOP);
        descendants_add_children(processes.at[next], &processes);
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

/* Suspends a command, with all that it has started, while a desktop's user is here. The node tells its
 * executor by a signal, as anything on their socket ends the attempt. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* In the node. The order stands until the next one, also for later attempts. */
void suspension_order(pid_t executor, bool suspends);

struct suspension {
    int fd; /* readable when an order has come */
    bool is_wanted;
    int64_t since_us; /* 0 while the command runs */
    int64_t total_us; /* before that */
};

/* In an executor, which blocks all signals. */
bool suspension_open(struct suspension *suspension);
/* For each new command. */
void suspension_reset(struct suspension *suspension);
/* Carries out the latest order. Call it now and then: a process may have been starting as its parent stopped.
 */
void suspension_follow(struct suspension *suspension);
/* How long this command has been suspended in all. */
int64_t suspension_time_us(const struct suspension *suspension, int64_t now_us);

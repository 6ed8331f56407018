/* The engine's dealings with time: signs of life during long commands, and the rests that --cpu-limit asks
 * for. */
#pragma once

#include "base/error.h"
#include "compute/opencl/options.h"

#include <pthread.h>
#include <stdatomic.h>

struct pace {
    /* Whoever gets something done sets this, kernels on the CPU included. Each sign of life clears it. */
    atomic_uint progress;
    _Atomic int64_t compiling_until_us; /* a compiler shows no progress, so it is trusted for a time */

    double share;
    int64_t rested_at_us, began_cpu_us;
    int64_t lasted_us; /* the latest work, with the rest that it earned */

    void (*alive)(void *context);
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool in_command, stopping;
};

bool pace_start(struct pace *pace, const struct device_options *options, struct error *error);
void pace_stop(struct pace *pace);
/* Signs of life are given only during a command. */
void pace_in_command(struct pace *pace, bool in_command);

void pace_begin_compiling(struct pace *pace);
void pace_end_compiling(struct pace *pace);

/* Takes the rest that earlier work has earned, less the time spent idle since. Returns when the work starts.
 */
int64_t pace_begin_work(struct pace *pace);
/* Returns how long the work took. */
int64_t pace_end_work(struct pace *pace, int64_t began_us);

#include "compute/driver/pace.h"

#include "base/units.h"
#include "os/clock.h"

#include <time.h>

#define LONGEST_COMPILE_US (10 * MINUTE) /* after this, a compiler counts as hung */
#define PULSE_US (200 * MILLISECOND)
/* The share holds over this long, as a cgroup's does. So sleeps that run over and waits for halos are made
 * up for. */
#define CREDIT_US (100 * MILLISECOND)

static struct timespec as_timespec(int64_t us)
{
    return (struct timespec){us / SECOND, us % SECOND * 1000};
}

static void *pulse(void *context)
{
    struct pace *pace = context;
    pthread_mutex_lock(&pace->lock);
    while (!pace->stopping) {
        struct timespec until = as_timespec(clock_awake() + PULSE_US);
        pthread_cond_clockwait(&pace->wake, &pace->lock, CLOCK_MONOTONIC, &until);
        if (pace->in_command &&
            (atomic_exchange(&pace->progress, 0) || clock_awake() < pace->compiling_until_us))
            pace->alive(pace->context);
    }
    pthread_mutex_unlock(&pace->lock);
    return NULL;
}

bool pace_start(struct pace *pace, const struct device_options *options, struct error *error)
{
    pace->share = options->cpu_share > 0 && options->cpu_share < 1 ? options->cpu_share : 1;
    pace->alive = options->alive;
    pace->context = options->context;
    pthread_mutex_init(&pace->lock, NULL);
    pthread_cond_init(&pace->wake, NULL);
    int code = pace->alive ? pthread_create(&pace->thread, NULL, pulse, pace) : 0;
    return !code || error_set(error, EXIT_JOB_FAILED, "cannot start a thread: %s", strerror(code));
}

void pace_stop(struct pace *pace)
{
    pthread_mutex_lock(&pace->lock);
    pace->stopping = true;
    pthread_cond_signal(&pace->wake);
    pthread_mutex_unlock(&pace->lock);
    if (pace->alive)
        pthread_join(pace->thread, NULL);
    pthread_cond_destroy(&pace->wake);
    pthread_mutex_destroy(&pace->lock);
}

void pace_in_command(struct pace *pace, bool in_command)
{
    pthread_mutex_lock(&pace->lock);
    pace->in_command = in_command;
    pthread_mutex_unlock(&pace->lock);
}

void pace_begin_compiling(struct pace *pace)
{
    pace->compiling_until_us = clock_awake() + LONGEST_COMPILE_US;
}

void pace_end_compiling(struct pace *pace)
{
    pace->compiling_until_us = 0;
}

int64_t pace_begin_work(struct pace *pace)
{
    int64_t now = clock_awake();
    for (; pace->share < 1 && now < pace->rested_at_us; now = clock_awake()) {
        clock_pause(min64(pace->rested_at_us - now, PULSE_US / 2));
        pace->progress = 1;
    }
    pace->began_cpu_us = pace->share < 1 ? clock_cpu() : 0;
    return now;
}

int64_t pace_end_work(struct pace *pace, int64_t began_us)
{
    int64_t took_us = clock_awake() - began_us;
    /* Waiting for a processor is not work. Resting for it too would make a small share look ever slower. */
    int64_t cpu_us = pace->share < 1 ? clock_cpu() - pace->began_cpu_us : 0;
    int64_t worked_us = min64(took_us, cpu_us);
    pace->lasted_us = max64(took_us, (int64_t)((double)worked_us / pace->share));
    pace->rested_at_us = max64(pace->rested_at_us, began_us - CREDIT_US) + pace->lasted_us;
    return took_us;
}

#include "node/desktop/desktop.h"

#include "base/units.h"
#include "node/desktop/busy_test.h"
#include "node/desktop/logind.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/start.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define USUAL_IDLE_US (10 * MINUTE)
#define LOGIND_PERIOD_US (250 * MILLISECOND) /* leaves most of a second for giving the machine back */
/* A desktop that has been idle for long would suspend in the gap between two tasks. */
#define WORK_GAP_US (2 * SECOND)

struct desktop_watch {
    pthread_t thread;
    int changed_fd, stop_fd;
    atomic_bool sleep_allowed, is_working;
    pthread_mutex_t lock;
    struct desktop_state state; /* under the lock */

    /* The thread's own. */
    struct logind *logind;
    struct logind_status found;
    int64_t next_logind_us, awake_until_us;
    struct busy_test test;
    struct presence presence;
};

static void publish(struct desktop_watch *watch, const struct desktop_state *state)
{
    pthread_mutex_lock(&watch->lock);
    if (state->present != watch->state.present || state->suspending != watch->state.suspending ||
        state->may_doze != watch->state.may_doze || strcmp(state->reason, watch->state.reason) != 0) {
        watch->state = *state;
        eventfd_write(watch->changed_fd, 1);
    }
    pthread_mutex_unlock(&watch->lock);
}

/* Returns false if that is refused. The machine's user can always suspend it. */
static bool keep_awake(struct desktop_watch *watch, bool is_lent)
{
    if (watch->is_working)
        watch->awake_until_us = clock_awake() + WORK_GAP_US;
    return !watch->logind ||
           logind_keep_awake(watch->logind, is_lent && clock_awake() < watch->awake_until_us);
}

/* Returns when to check again. */
static int64_t check(struct desktop_watch *watch)
{
    if (clock_awake() >= watch->next_logind_us) {
        if (atomic_exchange(&watch->sleep_allowed, false) && watch->found.suspending)
            logind_allow_sleep(watch->logind);
        watch->found = logind_check(watch->logind);
        watch->next_logind_us = clock_awake() + LOGIND_PERIOD_US;
    }
    int64_t next_test_us = watch->test.command ? busy_test_advance(&watch->test, clock_awake()) : NEVER;
    const char *busy_reason = watch->found.busy_reason ? watch->found.busy_reason : watch->test.busy_reason;
    if (busy_reason || !watch->test.command || watch->test.answered) {
        struct desktop_state state = presence_update(&watch->presence, busy_reason, clock_awake());
        state.suspending = watch->found.suspending;
        state.may_doze = !keep_awake(watch, !state.present);
        publish(watch, &state);
    }
    return min64(watch->next_logind_us, next_test_us);
}

static void *watch_desktop(void *argument)
{
    struct desktop_watch *watch = argument;
    struct pollfd stop = {.fd = watch->stop_fd, .events = POLLIN};
    int64_t wait_us;
    do
        wait_us = clamp64(check(watch) - clock_awake(), 0, SECOND);
    while (poll(&stop, 1, (int)divide_up(wait_us, MILLISECOND)) <= 0);
    return NULL;
}

static void destroy(struct desktop_watch *watch)
{
    busy_test_free(&watch->test);
    logind_free(watch->logind);
    files_close(watch->changed_fd);
    files_close(watch->stop_fd);
    pthread_mutex_destroy(&watch->lock);
    free(watch);
}

struct desktop_watch *desktop_watch_start(const struct desktop_options *options, struct error *error)
{
    struct logind *logind = NULL;
    if (options->desktop) {
        logind = logind_new(options->policy, options->idle_us ? options->idle_us : USUAL_IDLE_US, error);
        if (!logind)
            return NULL;
    }
    struct desktop_watch *watch = mem_zeroed(1, sizeof *watch);
    pthread_mutex_init(&watch->lock, NULL);
    watch->state = (struct desktop_state){.present = true, .reason = "checking whether someone is here"};
    watch->logind = logind;
    watch->next_logind_us = logind ? 0 : NEVER;
    watch->test.command = options->busy_when ? mem_text(options->busy_when) : NULL;
    watch->changed_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    watch->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int failure = watch->changed_fd < 0 || watch->stop_fd < 0
                      ? errno
                      : start_thread(&watch->thread, watch_desktop, watch);
    if (failure) {
        error_format(error, EXIT_JOB_FAILED,
                     "cannot watch for this machine's user: %s; check the limits in 'ulimit -a'",
                     strerror(failure));
        destroy(watch);
        return NULL;
    }
    return watch;
}

int desktop_watch_fd(const struct desktop_watch *watch)
{
    return watch->changed_fd;
}

struct desktop_state desktop_watch_read(struct desktop_watch *watch)
{
    eventfd_t changes;
    pthread_mutex_lock(&watch->lock);
    eventfd_read(watch->changed_fd, &changes);
    struct desktop_state state = watch->state;
    pthread_mutex_unlock(&watch->lock);
    return state;
}

void desktop_watch_allow_sleep(struct desktop_watch *watch)
{
    watch->sleep_allowed = true;
}

void desktop_watch_set_working(struct desktop_watch *watch, bool is_working)
{
    watch->is_working = is_working;
}

void desktop_watch_stop(struct desktop_watch *watch)
{
    if (!watch)
        return;
    eventfd_write(watch->stop_fd, 1);
    pthread_join(watch->thread, NULL);
    destroy(watch);
}

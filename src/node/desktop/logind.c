#include "node/desktop/logind.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <systemd/sd-bus.h>
#include <unistd.h>

#define SERVICE "org.freedesktop.login1"
#define MANAGER_PATH "/org/freedesktop/login1"
#define MANAGER SERVICE ".Manager"

#define PATIENCE_US (2 * SECOND)     /* for a whole check */
#define POWER_PERIOD_US (2 * SECOND) /* logind walks sysfs for each answer */
#define LOCK_RETRY_US MINUTE         /* after a refusal; the node works without the lock */

struct inhibitor {
    const char *mode, *why;
    int fd;
    int64_t next_try_us;
};

/* Like sd-bus, the functions here return a negative errno on failure. */
struct logind {
    enum desktop_policy policy;
    int64_t idle_us;
    sd_bus *bus;
    int64_t deadline_us; /* of the check under way */
    struct inhibitor delay, block;
    int64_t next_power_us;
    bool on_battery;
    char failure[sizeof((struct desktop_state){0}).reason];
};

struct logind *logind_new(enum desktop_policy policy, int64_t idle_us, struct error *error)
{
    (void)error;
    struct logind *logind = mem_zeroed(1, sizeof *logind);
    *logind = (struct logind){.policy = policy,
                              .idle_us = idle_us,
                              .delay = {"delay", "Handing its work to other machines", .fd = -1},
                              .block = {"block", "Computing for the grid", .fd = -1}};
    return logind;
}

static uint64_t time_left_us(const struct logind *logind)
{
    return max64(1, logind->deadline_us - clock_awake());
}

/* The bus for one call, which may take what is left of the check's time. */
static sd_bus *timed_bus(struct logind *logind)
{
    sd_bus_set_method_call_timeout(logind->bus, time_left_us(logind));
    return logind->bus;
}

/* A first call would finish the handshake too, but with a time limit of its own that is far longer. */
static int connect_bus(struct logind *logind)
{
    int status = logind->bus ? 0 : sd_bus_open_system(&logind->bus);
    while (status >= 0) {
        status = sd_bus_process(logind->bus, NULL);
        if (status == 0 && sd_bus_is_ready(logind->bus) > 0)
            return 0;
        if (clock_awake() >= logind->deadline_us)
            return -ETIMEDOUT;
        if (status == 0)
            status = sd_bus_wait(logind->bus, time_left_us(logind));
    }
    return status;
}

static int get_flag(struct logind *logind, const char *name, int *flag)
{
    return sd_bus_get_property_trivial(timed_bus(logind), SERVICE, MANAGER_PATH, MANAGER, name, NULL, 'b',
                                       flag);
}

static void take_lock(struct logind *logind, struct inhibitor *lock)
{
    if (lock->fd >= 0 || clock_awake() < lock->next_try_us)
        return;
    sd_bus_message *reply = NULL;
    int fd;
    if (sd_bus_call_method(timed_bus(logind), SERVICE, MANAGER_PATH, MANAGER, "Inhibit", NULL, &reply, "ssss",
                           "sleep", "gridnode", lock->why, lock->mode) >= 0 &&
        sd_bus_message_read(reply, "h", &fd) > 0)
        lock->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    else
        lock->next_try_us = clock_awake() + LOCK_RETRY_US;
    sd_bus_message_unref(reply);
}

static void drop_lock(struct inhibitor *lock)
{
    files_close(lock->fd);
    lock->fd = -1;
}

bool logind_keep_awake(struct logind *logind, bool is_wanted)
{
    logind->deadline_us = clock_awake() + PATIENCE_US;
    if (is_wanted && logind->bus)
        take_lock(logind, &logind->block);
    else
        drop_lock(&logind->block);
    return !is_wanted || logind->block.fd >= 0;
}

void logind_allow_sleep(struct logind *logind)
{
    drop_lock(&logind->delay);
}

static int check_power(struct logind *logind)
{
    if (clock_awake() < logind->next_power_us)
        return 0;
    int external = 1, status = get_flag(logind, "OnExternalPower", &external);
    if (status < 0)
        return status;
    logind->on_battery = !external;
    logind->next_power_us = clock_awake() + POWER_PERIOD_US;
    return 0;
}

static int read_text(sd_bus_message *message, char *into, size_t size)
{
    const char *text = "";
    int status = sd_bus_message_read(message, "v", "s", &text);
    snprintf(into, size, "%s", text);
    return status;
}

static int read_flag(sd_bus_message *message, bool *into)
{
    int flag = 0, status = sd_bus_message_read(message, "v", "b", &flag);
    *into = flag;
    return status;
}

static int read_property(sd_bus_message *message, struct login_session *session)
{
    const char *name;
    int status = sd_bus_message_read(message, "s", &name);
    if (status < 0)
        return status;
    if (!strcmp(name, "Class"))
        return read_text(message, session->class, sizeof session->class);
    if (!strcmp(name, "Type"))
        return read_text(message, session->type, sizeof session->type);
    if (!strcmp(name, "State"))
        return read_text(message, session->state, sizeof session->state);
    if (!strcmp(name, "Remote"))
        return read_flag(message, &session->remote);
    if (!strcmp(name, "LockedHint"))
        return read_flag(message, &session->locked);
    if (!strcmp(name, "IdleHint"))
        return read_flag(message, &session->idle);
    if (!strcmp(name, "IdleSinceHintMonotonic"))
        return sd_bus_message_read(message, "v", "t", &session->idle_since_us);
    return sd_bus_message_skip(message, "v");
}

static int judge_session(struct logind *logind, const char *path, const char **busy_reason)
{
    sd_bus_message *reply = NULL;
    sd_bus_error error = SD_BUS_ERROR_NULL;
    struct login_session session = {0};
    int status = sd_bus_call_method(timed_bus(logind), SERVICE, path, "org.freedesktop.DBus.Properties",
                                    "GetAll", &error, &reply, "s", SERVICE ".Session");
    if (status >= 0)
        status = sd_bus_message_enter_container(reply, 'a', "{sv}");
    while (status >= 0 && (status = sd_bus_message_enter_container(reply, 'e', "sv")) > 0) {
        status = read_property(reply, &session);
        if (status >= 0)
            status = sd_bus_message_exit_container(reply);
    }
    if (status >= 0)
        *busy_reason = presence_judge(&session, logind->policy, logind->idle_us, clock_awake());
    else if (sd_bus_error_has_name(&error, SD_BUS_ERROR_UNKNOWN_OBJECT))
        status = 0; /* it ended after it was listed */
    sd_bus_error_free(&error);
    sd_bus_message_unref(reply);
    return status;
}

static int judge_sessions(struct logind *logind, const char **busy_reason)
{
    sd_bus_message *reply = NULL;
    const char *path;
    int status = sd_bus_call_method(timed_bus(logind), SERVICE, MANAGER_PATH, MANAGER, "ListSessions", NULL,
                                    &reply, "");
    if (status >= 0)
        status = sd_bus_message_enter_container(reply, 'a', "(susso)");
    while (status >= 0 && !*busy_reason &&
           (status = sd_bus_message_read(reply, "(susso)", NULL, NULL, NULL, NULL, &path)) > 0)
        status = judge_session(logind, path, busy_reason);
    sd_bus_message_unref(reply);
    return status;
}

static int check(struct logind *logind, struct logind_status *found)
{
    int suspending = 0, status = connect_bus(logind);
    if (status >= 0)
        status = get_flag(logind, "PreparingForSleep", &suspending);
    if (status < 0)
        return status;
    if (suspending) {
        *found = (struct logind_status){.busy_reason = "the machine is about to suspend", .suspending = true};
        return 0;
    }
    take_lock(logind, &logind->delay);
    status = check_power(logind);
    if (logind->on_battery)
        found->busy_reason = "the machine is on battery";
    return status < 0 || found->busy_reason ? status : judge_sessions(logind, &found->busy_reason);
}

struct logind_status logind_check(struct logind *logind)
{
    struct logind_status found = {0};
    logind->deadline_us = clock_awake() + PATIENCE_US;
    int status = check(logind, &found);
    if (status >= 0)
        return found;
    /* Starts over next time: a logind that comes back may have forgotten the lock. */
    logind->bus = sd_bus_close_unref(logind->bus);
    logind_allow_sleep(logind);
    logind->delay.next_try_us = logind->block.next_try_us = 0;
    snprintf(logind->failure, sizeof logind->failure,
             "logind does not answer (%s); without it, use --busy-when", strerror(-status));
    return (struct logind_status){.busy_reason = logind->failure};
}

void logind_free(struct logind *logind)
{
    if (!logind)
        return;
    logind_allow_sleep(logind);
    drop_lock(&logind->block);
    sd_bus_close_unref(logind->bus);
    free(logind);
}

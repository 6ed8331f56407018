#include "mock_logind.h"

#include "base/units.h"
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <systemd/sd-bus.h>
#include <unistd.h>

#define SERVICE "org.freedesktop.login1"
#define MANAGER_PATH "/org/freedesktop/login1"
#define SESSION_PATH MANAGER_PATH "/session/_31"

struct mock_logind mock = {.lock_fd = -1, .block_fd = -1};

static char folder[] = "/tmp/gridnode-bus-XXXXXX", socket_path[64], address[96];
static sd_bus *bus;
static pthread_t thread;
static atomic_bool stopping;

static int get_property(sd_bus *from, const char *path, const char *interface, const char *name,
                        sd_bus_message *reply, void *data, sd_bus_error *error)
{
    (void)from, (void)path, (void)interface, (void)data, (void)error;
    const struct {
        const char *name, *text;
        bool flag;
    } values[] = {
        {"Class", "user"},
        {"Type", "wayland"},
        {"State", "active"},
        {"Desktop", "sway"},
        {"Remote"},
        {"LockedHint", .flag = mock.locked},
        {"IdleHint", .flag = mock.idle},
        {"OnExternalPower", .flag = !mock.on_battery},
        {"PreparingForSleep", .flag = mock.suspending},
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (!strcmp(name, values[i].name))
            return values[i].text ? sd_bus_message_append(reply, "s", values[i].text)
                                  : sd_bus_message_append(reply, "b", (int)values[i].flag);
    return sd_bus_message_append(reply, "t", (uint64_t)mock.idle_since_us);
}

/* The first entry is a session that ends before it can be asked. */
static int list_sessions(sd_bus_message *call, void *data, sd_bus_error *error)
{
    (void)data, (void)error;
    return sd_bus_reply_method_return(call, "a(susso)", 1 + mock.logged_in, "9", 0, "root", "",
                                      MANAGER_PATH "/session/_39", "1", 1000, "ada", "seat0", SESSION_PATH);
}

static int inhibit(sd_bus_message *call, void *data, sd_bus_error *error)
{
    (void)data, (void)error;
    const char *what, *mode;
    int ends[2];
    if (sd_bus_message_read(call, "ssss", &what, NULL, NULL, &mode) < 0 || strcmp(what, "sleep") != 0 ||
        (strcmp(mode, "delay") != 0 && strcmp(mode, "block") != 0) || mock.refuses_locks ||
        pipe2(ends, O_CLOEXEC) < 0)
        return -EACCES;
    int status = sd_bus_reply_method_return(call, "h", ends[1]);
    close(ends[1]);
    *(strcmp(mode, "block") != 0 ? &mock.lock_fd : &mock.block_fd) = ends[0];
    return status;
}

#define PROPERTY(name, type) SD_BUS_PROPERTY(name, type, get_property, 0, 0)

static const sd_bus_vtable manager[] = {
    SD_BUS_VTABLE_START(0),
    SD_BUS_METHOD("ListSessions", "", "a(susso)", list_sessions, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD("Inhibit", "ssss", "h", inhibit, SD_BUS_VTABLE_UNPRIVILEGED),
    PROPERTY("OnExternalPower", "b"),
    PROPERTY("PreparingForSleep", "b"),
    SD_BUS_VTABLE_END,
};

static const sd_bus_vtable session[] = {
    SD_BUS_VTABLE_START(0),      PROPERTY("Class", "s"),    PROPERTY("Type", "s"),
    PROPERTY("State", "s"),      PROPERTY("Desktop", "s"),  PROPERTY("Remote", "b"),
    PROPERTY("LockedHint", "b"), PROPERTY("IdleHint", "b"), PROPERTY("IdleSinceHintMonotonic", "t"),
    SD_BUS_VTABLE_END,
};

static void *serve(void *unused)
{
    while (!stopping) {
        if (mock.frozen)
            usleep(20 * MILLISECOND);
        else if (sd_bus_process(bus, NULL) <= 0)
            sd_bus_wait(bus, 20 * MILLISECOND);
    }
    return unused;
}

void mock_prepare(void)
{
    ck_assert_ptr_nonnull(mkdtemp(folder));
    snprintf(socket_path, sizeof socket_path, "%s/bus", folder);
    snprintf(address, sizeof address, "unix:path=%s", socket_path);
    ck_assert_int_eq(setenv("DBUS_SYSTEM_BUS_ADDRESS", address, 1), 0);
}

static void start_bus(void)
{
    int ready[2];
    ck_assert_int_eq(pipe2(ready, O_CLOEXEC), 0);
    mock.bus_pid = fork();
    if (mock.bus_pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ready[1], STDOUT_FILENO);
        execlp("dbus-daemon", "dbus-daemon", "--nofork", "--print-address", "--config-file", BUS_CONFIG,
               "--address", address, NULL);
        _exit(EXIT_FAILURE);
    }
    close(ready[1]);
    char line[256];
    ck_assert_msg(read(ready[0], line, sizeof line) > 0, "dbus-daemon did not start: install dbus");
    close(ready[0]);
}

void mock_start(void)
{
    start_bus();
    ck_assert_int_ge(sd_bus_open_system(&bus), 0);
    ck_assert_int_ge(sd_bus_add_object_vtable(bus, NULL, MANAGER_PATH, SERVICE ".Manager", manager, NULL), 0);
    ck_assert_int_ge(sd_bus_add_object_vtable(bus, NULL, SESSION_PATH, SERVICE ".Session", session, NULL), 0);
    ck_assert_int_ge(sd_bus_request_name(bus, SERVICE, 0), 0);
    ck_assert_int_eq(pthread_create(&thread, NULL, serve, NULL), 0);
}

void mock_stop(void)
{
    stopping = true;
    pthread_join(thread, NULL);
    bus = sd_bus_close_unref(bus);
    kill(mock.bus_pid, SIGKILL);
    waitpid(mock.bus_pid, NULL, 0);
    unlink(socket_path);
    rmdir(folder);
}

#include "expect.h"

#include <fcntl.h>
#include <unistd.h>

TEST(the_shell_test_is_followed_both_ways)
{
    char path[] = "/tmp/gridnode-busy-XXXXXX";
    close(mkstemp(path));
    char *command = mem_format("test -e %s", path);
    struct desktop_watch *watch = start_watch((struct desktop_options){.busy_when = command});
    free(command);
    expect(watch, "says that someone is here");
    unlink(path);
    expect(watch, NOBODY);
    ck_assert_int_eq(poll(&(struct pollfd){desktop_watch_fd(watch), POLLIN}, 1, 0), 0);
    close(creat(path, 0600));
    expect(watch, "says that someone is here");
    unlink(path);
    desktop_watch_stop(watch);
}

static const struct {
    const char *command, *reason;
} broken[] = {
    {"/no/such/program", "cannot be run"},
    {"kill -TERM $$", "died of a signal"},
    {"sleep 1000 | cat", "does not answer"},
};

TEST_ROUNDS(a_broken_shell_test_means_in_use, COUNT_OF(broken))
{
    struct desktop_watch *watch = start_watch((struct desktop_options){.busy_when = broken[_i].command});
    ck_assert(desktop_watch_read(watch).present);
    expect(watch, broken[_i].reason);
    desktop_watch_stop(watch);
}

TEST(the_shell_test_inherits_no_descriptor)
{
    ck_assert_int_eq(dup2(STDERR_FILENO, 77), 77);
    struct desktop_watch *watch =
        start_watch((struct desktop_options){.busy_when = "test -e /proc/self/fd/77"});
    expect(watch, NOBODY);
    desktop_watch_stop(watch);
}

#include "base/units.h"
#include "expect.h"
#include "mock_logind.h"
#include "os/clock.h"

#include <signal.h>

static struct desktop_watch *start_desktop(struct desktop_options options)
{
    mock_prepare();
    mock_start();
    options.desktop = true;
    return start_watch(options);
}

static void finish(struct desktop_watch *watch)
{
    desktop_watch_stop(watch);
    mock_stop();
}

static bool lock_is_dropped(int within_ms)
{
    ck_assert_int_ge(mock.lock_fd, 0);
    return poll(&(struct pollfd){mock.lock_fd}, 1, within_ms) == 1;
}

TEST(a_desktop_is_lent_when_empty_locked_or_long_idle)
{
    struct desktop_watch *watch = start_desktop((struct desktop_options){0});
    expect(watch, NOBODY);
    mock.logged_in = true;
    expect(watch, "in use");
    mock.locked = true;
    expect(watch, NOBODY);
    mock.idle_since_us = clock_awake();
    mock.idle = true;
    mock.locked = false;
    expect(watch, "not been idle for long");
    desktop_watch_stop(watch);

    watch = start_watch((struct desktop_options){.desktop = true, .idle_us = MILLISECOND});
    expect(watch, NOBODY);
    finish(watch);
}

TEST(a_laptop_on_battery_is_not_lent_even_where_locks_are_refused)
{
    mock.on_battery = mock.refuses_locks = true;
    struct desktop_watch *watch = start_desktop((struct desktop_options){0});
    expect(watch, "battery");
    mock.on_battery = false;
    expect(watch, NOBODY);
    finish(watch);
}

TEST(a_suspend_waits_for_the_hand_over_each_time)
{
    struct desktop_watch *watch = start_desktop((struct desktop_options){0});
    for (int night = 0; night < 2; night++) {
        ck_assert(!expect(watch, NOBODY).suspending);
        mock.suspending = true;
        ck_assert(expect(watch, "suspend").suspending);
        ck_assert(!lock_is_dropped(0));
        desktop_watch_allow_sleep(watch);
        ck_assert(lock_is_dropped(EXPECT_PATIENCE_MS));
        mock.suspending = false;
    }
    finish(watch);
}

static int await_block(int earlier_fd)
{
    while (mock.block_fd == earlier_fd)
        clock_pause(MILLISECOND);
    return mock.block_fd;
}

TEST(a_lent_desktop_stays_awake_only_while_it_has_work)
{
    struct desktop_watch *watch = start_desktop((struct desktop_options){0});
    expect(watch, NOBODY);
    ck_assert_int_eq(mock.block_fd, -1);
    desktop_watch_set_working(watch, true);
    struct pollfd block = {await_block(-1)};
    ck_assert_int_eq(poll(&block, 1, 0), 0);
    mock.logged_in = true;
    expect(watch, "in use");
    ck_assert_int_eq(poll(&block, 1, EXPECT_PATIENCE_MS), 1);
    mock.logged_in = false;
    block.fd = await_block(block.fd);
    desktop_watch_set_working(watch, false);
    ck_assert_int_eq(poll(&block, 1, EXPECT_PATIENCE_MS), 1);
    finish(watch);
}

TEST(a_desktop_that_may_not_stay_awake_is_lent_all_the_same)
{
    mock.refuses_locks = true;
    struct desktop_watch *watch = start_desktop((struct desktop_options){0});
    desktop_watch_set_working(watch, true);
    while (!expect(watch, NOBODY).may_doze)
        ck_assert_int_eq(poll(&(struct pollfd){desktop_watch_fd(watch), POLLIN}, 1, EXPECT_PATIENCE_MS), 1);
    finish(watch);
}

TEST(a_logind_that_hangs_means_in_use_until_it_answers)
{
    struct desktop_watch *watch = start_desktop((struct desktop_options){0});
    expect(watch, NOBODY);
    mock.frozen = true;
    expect(watch, "logind does not answer");
    mock.frozen = false;
    expect(watch, NOBODY);
    ck_assert(!lock_is_dropped(0));
    finish(watch);
}

TEST(a_bus_that_is_missing_or_hangs_means_in_use)
{
    mock_prepare();
    struct desktop_watch *watch = start_watch((struct desktop_options){.desktop = true});
    expect(watch, "logind does not answer");
    mock_start();
    expect(watch, NOBODY);
    desktop_watch_stop(watch);

    kill(mock.bus_pid, SIGSTOP);
    watch = start_watch((struct desktop_options){.desktop = true});
    expect(watch, "logind does not answer");
    finish(watch);
}

TEST(either_logind_or_the_shell_test_keeps_the_grid_away)
{
    struct desktop_watch *watch =
        start_desktop((struct desktop_options){.policy = DESKTOP_POLICY_LOGGED_OUT, .busy_when = "true"});
    expect(watch, "--busy-when");
    mock.logged_in = mock.locked = true;
    expect(watch, "logged in");
    finish(watch);
}

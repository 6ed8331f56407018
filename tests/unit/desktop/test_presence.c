#include "node/desktop/presence.h"

#include "base/units.h"
#include "unit.h"

#define NOW_US DAY

static const struct {
    struct login_session session;
    int policies_that_lend; /* from the most generous on */
} sessions[] = {
    {{"user", "wayland", "active"}, 0},
    {{"user", "tty", "active"}, 0},
    {{"user", "x11", "active", .remote = true}, 0},
    {{"user-early", "tty", "active"}, 0},
    {{"", "", ""}, 0},
    {{"user", "x11", "active", .idle = true}, 0},
    {{"user", "x11", "active", .idle = true, .idle_since_us = NOW_US - 9 * MINUTE}, 0},
    {{"user", "x11", "active", .idle = true, .idle_since_us = NOW_US - 11 * MINUTE}, 1},
    {{"user", "wayland", "active", .locked = true}, 2},
    {{"user", "wayland", "online"}, 2},
    {{"user", "tty", "active", .idle = true, .idle_since_us = NOW_US - HOUR}, 0},
    {{"user", "tty", "online"}, 2},
    {{"user", "tty", "active", .remote = true}, 3},
    {{"greeter", "wayland", "active"}, 3},
    {{"background", "unspecified", "active"}, 3},
    {{"manager", "unspecified", "active"}, 3},
    {{"user", "x11", "closing"}, 3},
};

TEST_ROUNDS(each_kind_of_session_gets_the_documented_decision, COUNT_OF(sessions))
{
    for (int policy = DESKTOP_POLICY_IDLE; policy <= DESKTOP_POLICY_LOGGED_OUT; policy++) {
        bool lends = !presence_judge(&sessions[_i].session, policy, 10 * MINUTE, NOW_US);
        ck_assert_int_eq(lends, policy < sessions[_i].policies_that_lend);
    }
}

TEST(policies_are_read_by_name_or_as_a_time)
{
    struct error error;
    enum desktop_policy policy;
    int64_t idle_us;
    ck_assert(presence_parse_policy("Locked", &policy, &idle_us, &error) && policy == DESKTOP_POLICY_LOCKED);
    ck_assert(presence_parse_policy("logged-out", &policy, &idle_us, &error) &&
              policy == DESKTOP_POLICY_LOGGED_OUT);
    ck_assert(presence_parse_policy("5m", &policy, &idle_us, &error) && policy == DESKTOP_POLICY_IDLE);
    ck_assert_int_eq(idle_us, 5 * MINUTE);
    ck_assert(!presence_parse_policy("0s", &policy, &idle_us, &error));
    ck_assert(!presence_parse_policy("asleep", &policy, &idle_us, &error));
    ck_assert_ptr_nonnull(strstr(error.text, "logged-out, locked"));
}

/* The user looks in once. Returns how long the grid then stays away. */
static int64_t visit(struct presence *presence, int64_t *now_us)
{
    int64_t start_us = *now_us;
    ck_assert(presence_update(presence, "here", *now_us).present);
    do
        *now_us += SECOND;
    while (presence_update(presence, NULL, *now_us).present);
    return *now_us - start_us;
}

TEST(only_repeated_short_spells_delay_the_return_and_a_long_spell_ends_that)
{
    static const int64_t expected_s[] = {2, 2, 10, 20, 40, 80, 160, 320, 600, 600};
    struct presence presence = {0};
    int64_t now_us = NOW_US;
    ck_assert(!presence_update(&presence, NULL, now_us).present);
    for (size_t i = 0; i < COUNT_OF(expected_s); i++)
        ck_assert_int_eq(visit(&presence, &now_us), expected_s[i] * SECOND);
    for (int i = 0; i < 100; i++)
        ck_assert_int_eq(visit(&presence, &now_us), 10 * MINUTE);
    now_us += 3 * MINUTE;
    ck_assert_int_eq(visit(&presence, &now_us), 2 * SECOND);
}

TEST(a_user_who_comes_and_goes_for_an_hour_costs_few_moves)
{
    struct presence presence = {0};
    int returns = 0;
    bool was_present = true;
    for (int64_t second = 0; second < 3600; second++) {
        bool present = presence_update(&presence, second % 15 ? NULL : "here", second * SECOND).present;
        returns += was_present && !present;
        was_present = present;
    }
    ck_assert_int_eq(returns, 4);
}

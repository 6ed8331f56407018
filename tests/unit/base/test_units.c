#include "unit.h"

#include "base/units.h"

enum { REFUSED = -1 };

struct spelling {
    const char *text;
    int64_t value;
};

static void expect_all(bool (*parse)(const char *, int64_t *, struct error *),
                       const struct spelling *spelling)
{
    for (; spelling->text; spelling++) {
        struct error error;
        int64_t value = REFUSED;
        if (!parse(spelling->text, &value, &error))
            ck_assert(error.code == EXIT_BAD_INPUT && strstr(error.text, spelling->text));
        ck_assert_msg(value == spelling->value, "'%s' gave %lld", spelling->text, (long long)value);
    }
}

TEST(sizes_are_read_as_users_write_them)
{
    static const struct spelling sizes[] = {
        {"4096", 4096},
        {"512M", 512 * MIB},
        {"1.5 GiB", 1536 * MIB},
        {"8g", 8 * GIB},
        {"0", 0},
        {"", REFUSED},
        {"-1G", REFUSED},
        {"G", REFUSED},
        {"8X", REFUSED},
        {"1G1M", REFUSED},
        {"0x10", REFUSED},
        {"1e30", REFUSED},
        {"nan", REFUSED},
        {"1 gigabytesgigabytes", REFUSED},
        {0},
    };
    expect_all(units_parse_size, sizes);
}

TEST(durations_are_read_as_users_write_them)
{
    static const struct spelling durations[] = {
        {"30s", 30 * SECOND}, {"1h30m", 90 * MINUTE}, {"250ms", 250 * MILLISECOND},
        {"2 days", 2 * DAY},  {"0.5", SECOND / 2},    {"", REFUSED},
        {"1h30", REFUSED},    {"-5s", REFUSED},       {"1:30", REFUSED},
        {"soon", REFUSED},    {"1e300d", REFUSED},    {0},
    };
    expect_all(units_parse_duration, durations);
}

TEST(phrases_round_into_the_next_unit)
{
    ck_assert_str_eq(units_size(999).text, "999 B");
    ck_assert_str_eq(units_size(1536 * MIB).text, "1.5 GiB");
    ck_assert_str_eq(units_count(999.6e6).text, "1.0 G");
    ck_assert_str_eq(units_duration(1500 * MILLISECOND).text, "1.5s");
    ck_assert_str_eq(units_duration(MINUTE - 1).text, "1m 00s");
    ck_assert_str_eq(units_duration(125 * MINUTE).text, "2h 05m");
}

#include "unit.h"

#include "net/address.h"

TEST(addresses_resolve_to_one_numeric_form)
{
    const char *cases[][2] = {
        {"192.0.2.1", "192.0.2.1:7470"}, {"192.0.2.1:80", "192.0.2.1:80"},
        {"[::1]", "[::1]:7470"},         {"[2001:DB8:0::1]:9", "[2001:db8::1]:9"},
        {"::1", "[::1]:7470"},           {":0", "0.0.0.0:0"},
        {"*", "0.0.0.0:7470"},           {"localhost:65535", "127.0.0.1:65535"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address found[ADDRESS_MAX_ANSWERS];
        struct error error;
        ck_assert_msg(address_resolve(cases[i][0], DEFAULT_PORT, found, &error), "%s", error.text);
        ck_assert_str_eq(found[0].text, cases[i][1]);
        ck_assert(address_is_numeric(found[0].text));
    }
}

TEST(malformed_addresses_are_quoted_and_explained)
{
    const char *cases[][2] = {
        {"lab:", "port"},
        {"lab:65536", "port"},
        {"lab:-1", "port"},
        {"lab:80x", "port"},
        {"lab:99999999999999999999", "port"},
        {"7470", "four numbers"},
        {"1.2.3.256", "four numbers"},
        {"[::1", "bracket"},
        {"[::1]80", "bracket"},
        {"[lab]:80", "IPv6"},
        {"a:b:c", "IPv6"},
        {"tcp://lab:80", "scheme"},
        {"my lab", "host name"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        ck_assert(!address_check(cases[i][0], &error) && error.code == EXIT_BAD_INPUT);
        ck_assert_msg(strstr(error.text, cases[i][0]) && strstr(error.text, cases[i][1]), "%s", error.text);
    }
    char vast[1000] = "";
    memset(vast, 'a', sizeof vast - 1);
    struct error error;
    ck_assert(!address_check(vast, &error) && strstr(error.text, "too long"));
}

TEST(numeric_addresses_come_apart)
{
    ck_assert_int_eq(address_port("[::1]:81"), 81);
    ck_assert_str_eq(address_with_port("[::1]:81", 82).text, "[::1]:82");
    ck_assert(address_is_wildcard("[::]:1") && address_is_wildcard("0.0.0.0:1") &&
              !address_is_wildcard("[::1]:1"));
    ck_assert(address_is_loopback("127.0.1.1:1") && address_is_loopback("[::1]:1"));
    ck_assert(!address_is_loopback("192.0.2.127:1"));
    ck_assert(!address_is_numeric("localhost:1") && !address_is_numeric("127.0.0.1"));
    ck_assert_str_eq(address_subnet("127.0.0.1:1").text, "127.0.0.0/8");
    ck_assert_str_eq(address_subnet("203.0.113.77:1").text, "203.0.113.0/24");
    ck_assert_str_eq(address_subnet("[2001:db8:1:2:3::4]:1").text, "2001:db8:1:2::/64");
}

TEST(a_peer_on_this_machine_gives_the_address_that_others_reach)
{
    struct address own = address_local(NULL);
    ck_assert(address_is_numeric(own.text) && !address_is_wildcard(own.text));
    ck_assert_str_eq(address_local("127.0.1.1:7470").text, own.text);
    ck_assert_str_eq(address_local(own.text).text, own.text);
}

#include "node/devices.h"

#include "unit.h"

/* Device 0 could not be opened, and device 5 does not exist. */
static const struct device LISTED[] = {{.index = 0, .lack = "Abacus has no compiler"},
                                       {.index = 1},
                                       {.index = 2, .is_gpu = true},
                                       {.index = 3},
                                       {.index = 4, .is_gpu = true}};

/* The numbers of the devices that are picked, or the error. */
static const char *picked(const char *which)
{
    static struct error error;
    struct device devices[COUNT_OF(LISTED)];
    size_t count = COUNT_OF(LISTED);
    memcpy(devices, LISTED, sizeof devices);
    if (!devices_pick(which, devices, &count, &error))
        return error.text;
    for (size_t i = 0; i < count; i++)
        error.text[i] = (char)('0' + devices[i].index);
    error.text[count] = '\0';
    return error.text;
}

TEST(devices_are_picked_by_the_numbers_that_were_listed)
{
    ck_assert_str_eq(picked("1"), "1");
    ck_assert_str_eq(picked("4,3"), "34");
    ck_assert(strstr(picked("0"), "device 0 cannot be used: Abacus has no compiler"));
    ck_assert(strstr(picked("5"), "no device 5"));
    ck_assert(strstr(picked("1,x"), "--devices takes"));
}

TEST(devices_are_picked_by_their_kind)
{
    ck_assert_str_eq(picked("all"), "1234");
    ck_assert_str_eq(picked("cpu"), "13");
    ck_assert_str_eq(picked("gpu"), "24");
}

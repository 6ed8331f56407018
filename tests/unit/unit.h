/* Registers Check tests where they are written, so that none can be left out of a list. */
#pragma once

#include <check.h>

void unit_register(const char *file, const TTest *test, int rounds, const char *tags);

/* Defines a test that runs `rounds` times, with the round's number (a seed, say) in `_i`. */
#define TEST_TAGGED(name, rounds, tags)                                     \
    static void name##_body(int _i);                                        \
    __attribute__((constructor)) static void name##_register(void)          \
    {                                                                       \
        static const TTest test = {#name, name##_body, __FILE__, __LINE__}; \
        unit_register(__FILE__, &test, rounds, tags);                       \
    }                                                                       \
    static void name##_body(int _i __attribute__((unused)))

#define TEST_ROUNDS(name, rounds) TEST_TAGGED(name, rounds, NULL)
/* For `tools/check long`. */
#define TEST_LONG(name, rounds) TEST_TAGGED(name, rounds, "long")
#define TEST(name) TEST_ROUNDS(name, 1)

/* Registers Check tests where they are written, so that none can be left out of a list. */
#pragma once

#include <check.h>

void unit_register(const char *file, const TTest *test, int rounds);

/* Defines a test that runs `rounds` times, with the round's number (a seed, say) in `_i`. */
#define TEST_ROUNDS(name, rounds)                                           \
    static void name##_body(int _i);                                        \
    __attribute__((constructor)) static void name##_register(void)          \
    {                                                                       \
        static const TTest test = {#name, name##_body, __FILE__, __LINE__}; \
        unit_register(__FILE__, &test, rounds);                             \
    }                                                                       \
    static void name##_body(int _i __attribute__((unused)))

#define TEST(name) TEST_ROUNDS(name, 1)

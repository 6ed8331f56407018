/* Known answers of the engine's own functions, as bits. A device that gives others gets no exact work.
 * Each is also the correctly rounded value, and comes from mpmath, not from the functions themselves. */
#pragma once

#include <stdint.h>

enum math_function { MATH_EXP, MATH_LOG, MATH_SIN, MATH_COS, MATH_TANH, MATH_POW, MATH_FUNCTION_COUNT };

/* A float's bits lie in the low word. Only pow has a `y`. */
struct math_answer {
    enum math_function function;
    uint64_t x, y, result;
};

// clang-format off
/* From here, tools/coefficients.py writes. */
static const struct math_answer math_answers_f32[] = {
    {MATH_EXP, 0x3f333333, 0x0, 0x4000e153},
    {MATH_EXP, 0xc1a33333, 0x0, 0x30bde3e5},
    {MATH_EXP, 0x42746666, 0x0, 0x6b8de4bd},
    {MATH_EXP, 0xc2c114ca, 0x0, 0x34c},
    {MATH_LOG, 0x3f666666, 0x0, 0xbdd7c745},
    {MATH_LOG, 0x4640e6b6, 0x0, 0x4116bcab},
    {MATH_LOG, 0x600, 0x0, 0xc2bfe24d},
    {MATH_LOG, 0xbf800000, 0x0, 0x7fc00000},
    {MATH_SIN, 0x3e99999a, 0x0, 0x3e974e6d},
    {MATH_SIN, 0x40490fdb, 0x0, 0xb3bbbd2e},
    {MATH_SIN, 0xc47a0666, 0x0, 0xbf60fe5b},
    {MATH_SIN, 0x7e967699, 0x0, 0x3f7d39e2},
    {MATH_SIN, 0x200, 0x0, 0x200},
    {MATH_COS, 0x3f19999a, 0x0, 0x3f534932},
    {MATH_COS, 0x3fc90fdb, 0x0, 0xb33bbd2e},
    {MATH_COS, 0x475431b3, 0x0, 0xbf69aeef},
    {MATH_COS, 0x7effc99e, 0x0, 0xbf7e0e8f},
    {MATH_TANH, 0x3c23d70a, 0x0, 0x3c23d5a4},
    {MATH_TANH, 0xbf666666, 0x0, 0xbf375f4c},
    {MATH_TANH, 0x40866666, 0x0, 0x3f7fe288},
    {MATH_POW, 0x3fb33333, 0x43488000, 0x7020aedc},
    {MATH_POW, 0xc0400000, 0x40a00000, 0xc3730000},
    {MATH_POW, 0x429bcccd, 0xc0200000, 0x379c9ea1},
    {MATH_POW, 0x200, 0x3e99999a, 0x2a7fffed},
};

static const struct math_answer math_answers_f64[] = {
    {MATH_EXP, 0x3fe6666666666666, 0x0, 0x40001c2a61268987},
    {MATH_EXP, 0xc034666666666666, 0x0, 0x3e17bc7c016e2976},
    {MATH_EXP, 0x404e8ccccccccccd, 0x0, 0x4571bc9968f640ae},
    {MATH_EXP, 0xc086f1e359f105f9, 0x0, 0x6985},
    {MATH_LOG, 0x3feccccccccccccd, 0x0, 0xbfbaf8e8210a415c},
    {MATH_LOG, 0x40c81cd6c8b43958, 0x0, 0x4022d79559791e31},
    {MATH_LOG, 0xc000, 0x0, 0xc086ed1964b3af77},
    {MATH_LOG, 0xbff0000000000000, 0x0, 0x7ff8000000000000},
    {MATH_SIN, 0x3fd3333333333333, 0x0, 0x3fd2e9cd95baba33},
    {MATH_SIN, 0x400921fb54442d18, 0x0, 0x3ca1a62633145c07},
    {MATH_SIN, 0xc08f40cccccccccd, 0x0, 0xbfec1fe3d1572579},
    {MATH_SIN, 0x7e37e43c8800759c, 0x0, 0xbfea2c16b010e385},
    {MATH_SIN, 0x4000, 0x0, 0x4000},
    {MATH_COS, 0x3fe3333333333333, 0x0, 0x3fea69263c485b15},
    {MATH_COS, 0x3ff921fb54442d18, 0x0, 0x3c91a62633145c07},
    {MATH_COS, 0x40ea863666666666, 0x0, 0xbfed3340425c067b},
    {MATH_COS, 0x7e444ecd0d33972b, 0x0, 0x3fd041d0d08a96b3},
    {MATH_TANH, 0x3f847ae147ae147b, 0x0, 0x3f847ab48ae4595e},
    {MATH_TANH, 0xbfeccccccccccccd, 0x0, 0xbfe6ebe982d6605d},
    {MATH_TANH, 0x4010cccccccccccd, 0x0, 0x3feffc510cd4c09b},
    {MATH_POW, 0x3ff6666666666666, 0x4069100000000000, 0x460415e005bd8402},
    {MATH_POW, 0xc008000000000000, 0x4014000000000000, 0xc06e600000000000},
    {MATH_POW, 0x405379999999999a, 0xc004000000000000, 0x3ef393d43184457d},
    {MATH_POW, 0x4000, 0x3fd3333333333333, 0x2c10000000000025},
};
/* Up to here. */
// clang-format on

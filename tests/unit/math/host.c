#include "host.h"

#include <stdbool.h>
#include <string.h>
#include <sys/types.h>
#include <tgmath.h>

#define DEFINE_AS(type, from)                   \
    static type as_##type(from value)           \
    {                                           \
        type result;                            \
        memcpy(&result, &value, sizeof result); \
        return result;                          \
    }

DEFINE_AS(float, uint)
DEFINE_AS(int, float)
DEFINE_AS(uint, float)
DEFINE_AS(double, ulong)
DEFINE_AS(long, double)
DEFINE_AS(ulong, double)

#define __constant static const

#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#include "math_f32.cl"
#include "math_f64.cl"

uint64_t host_apply(int width, enum math_function function, uint64_t x, uint64_t y)
{
    static float (*const singles[])(float) = {gn_exp_f32, gn_log_f32, gn_sin_f32, gn_cos_f32, gn_tanh_f32};
    static double (*const doubles[])(double) = {gn_exp_f64, gn_log_f64, gn_sin_f64, gn_cos_f64, gn_tanh_f64};
    if (width == 64)
        return as_ulong(function == MATH_POW ? gn_pow_f64(as_double(x), as_double(y))
                                             : doubles[function](as_double(x)));
    float single = as_float((uint)x);
    return as_uint(function == MATH_POW ? gn_pow_f32(single, as_float((uint)y)) : singles[function](single));
}

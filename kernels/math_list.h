/* The built-ins that the engine replaces with its own: all whose bits OpenCL leaves to the device, and the
 * remainders, for their speed. The shape picks the overloads in functions.cl and the call in math_answer.cl.
 */
#pragma once

/* X(name, the engine's function, its family, its shape) */
// clang-format off
#define MATH_FUNCTIONS(X) \
    X(min, min, COMMON, EXTREME) \
    X(max, max, COMMON, EXTREME) \
    X(fmin, fmin, COMMON, BOUND) \
    X(fmax, fmax, COMMON, BOUND) \
    X(minmag, minmag, COMMON, BINARY) \
    X(maxmag, maxmag, COMMON, BINARY) \
    X(clamp, clamp, COMMON, CLAMP) \
    X(mad, mad, COMMON, TERNARY) \
    X(mix, mix, COMMON, MIX) \
    X(smoothstep, smoothstep, COMMON, SMOOTHSTEP) \
    X(degrees, degrees, COMMON, UNARY) \
    X(radians, radians, COMMON, UNARY) \
    X(rsqrt, rsqrt, COMMON, UNARY) \
    X(exp, exp, CORE, UNARY) \
    X(log, log, CORE, UNARY) \
    X(sin, sin, CORE, UNARY) \
    X(cos, cos, CORE, UNARY) \
    X(tanh, tanh, CORE, UNARY) \
    X(pow, pow, CORE, BINARY) \
    X(ilogb, ilogb, PARTS, EXPONENT) \
    X(nan, nan, PARTS, CODE) \
    X(exp2, exp2, EXP, UNARY) \
    X(exp10, exp10, EXP, UNARY) \
    X(expm1, expm1, EXP, UNARY) \
    X(sinh, sinh, EXP, UNARY) \
    X(cosh, cosh, EXP, UNARY) \
    X(log2, log2, LOG, UNARY) \
    X(log10, log10, LOG, UNARY) \
    X(log1p, log1p, LOG, UNARY) \
    X(asinh, asinh, LOG, UNARY) \
    X(acosh, acosh, LOG, UNARY) \
    X(atanh, atanh, LOG, UNARY) \
    X(cbrt, cbrt, POWER, UNARY) \
    X(powr, powr, POWER, BINARY) \
    X(pown, pown, POWER, WHOLE) \
    X(rootn, rootn, POWER, WHOLE) \
    X(tan, tan, TURN, UNARY) \
    X(sincos, sincos, TURN, SINCOS) \
    X(sinpi, sinpi, TURN, UNARY) \
    X(cospi, cospi, TURN, UNARY) \
    X(tanpi, tanpi, TURN, UNARY) \
    X(asin, asin, ARC, UNARY) \
    X(acos, acos, ARC, UNARY) \
    X(atan, atan, ARC, UNARY) \
    X(atan2, atan2, ARC, BINARY) \
    X(asinpi, asinpi, ARC, UNARY) \
    X(acospi, acospi, ARC, UNARY) \
    X(atanpi, atanpi, ARC, UNARY) \
    X(atan2pi, atan2pi, ARC, BINARY) \
    X(erf, erf, ERF, UNARY) \
    X(erfc, erfc, ERF, UNARY) \
    X(tgamma, tgamma, GAMMA, UNARY) \
    X(lgamma, lgamma, GAMMA, UNARY) \
    X(lgamma_r, lgamma_r, GAMMA, SIGN) \
    X(fmod, fmod, REMAINDER, BINARY) \
    X(remainder, remainder, REMAINDER, BINARY) \
    X(remquo, remquo, REMAINDER, QUOTIENT) \
    X(hypot, hypot, GEOMETRY, BINARY) \
    X(length, length, GEOMETRY, LENGTH) \
    X(distance, distance, GEOMETRY, PAIR) \
    X(dot, dot, GEOMETRY, PAIR) \
    X(cross, cross, GEOMETRY, CROSS) \
    X(normalize, normalize, GEOMETRY, NORMALIZE) \
    MATH_ROUGH_FUNCTIONS(X)

/* These exist for floats only. OpenCL lets them be rough, but does not require it. */
#define MATH_ROUGH_FUNCTIONS(X) \
    X(native_cos, cos, CORE, UNARY) \
    X(native_divide, divide, COMMON, BINARY) \
    X(native_exp, exp, CORE, UNARY) \
    X(native_exp2, exp2, EXP, UNARY) \
    X(native_exp10, exp10, EXP, UNARY) \
    X(native_log, log, CORE, UNARY) \
    X(native_log2, log2, LOG, UNARY) \
    X(native_log10, log10, LOG, UNARY) \
    X(native_powr, powr, POWER, BINARY) \
    X(native_recip, recip, COMMON, UNARY) \
    X(native_rsqrt, rsqrt, COMMON, UNARY) \
    X(native_sin, sin, CORE, UNARY) \
    X(native_sqrt, sqrt, COMMON, UNARY) \
    X(native_tan, tan, TURN, UNARY) \
    X(half_cos, cos, CORE, UNARY) \
    X(half_divide, divide, COMMON, BINARY) \
    X(half_exp, exp, CORE, UNARY) \
    X(half_exp2, exp2, EXP, UNARY) \
    X(half_exp10, exp10, EXP, UNARY) \
    X(half_log, log, CORE, UNARY) \
    X(half_log2, log2, LOG, UNARY) \
    X(half_log10, log10, LOG, UNARY) \
    X(half_powr, powr, POWER, BINARY) \
    X(half_recip, recip, COMMON, UNARY) \
    X(half_rsqrt, rsqrt, COMMON, UNARY) \
    X(half_sin, sin, CORE, UNARY) \
    X(half_sqrt, sqrt, COMMON, UNARY) \
    X(half_tan, tan, TURN, UNARY) \
    X(fast_distance, distance, GEOMETRY, PAIR) \
    X(fast_length, length, GEOMETRY, LENGTH) \
    X(fast_normalize, normalize, GEOMETRY, NORMALIZE)
// clang-format on

#define MATH_ENUMERATOR(name, own, family, shape) MATH_##name,
enum math_function {
    MATH_FUNCTIONS(MATH_ENUMERATOR) MATH_FUNCTION_COUNT,
    MATH_FIRST_ROUGH = MATH_native_cos
};

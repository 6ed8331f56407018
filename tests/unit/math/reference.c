#include "reference.h"

#include <float.h>
#include <limits.h>
#include <math.h>

_Static_assert(LDBL_MANT_DIG >= DBL_MANT_DIG + 10, "the reference needs a long double wider than double");

static long double sin_pi(long double x)
{
    long double rest = remainderl(x, 2);
    rest = fabsl(rest) > 0.5 ? copysignl(1, rest) - rest : rest;
    return rest == 0 ? copysignl(0, x) : sinl(M_PIl * rest);
}

static long double cos_pi(long double x)
{
    return sinl(M_PIl * (0.5 - fabsl(remainderl(x, 2))));
}

static long double pow_real(long double x, long double y)
{
    bool indeterminate = ((x == 0 || isinf(x)) && y == 0) || (x == 1 && isinf(y));
    return x >= 0 && !isnan(y) && !indeterminate ? powl(fabsl(x), y) : NAN;
}

static long double root(long double x, int n)
{
    long double size = powl(fabsl(x), 1.0L / n);
    return n % 2 ? copysignl(size, x) : n && x >= 0 ? size : NAN;
}

/* The C library promises three bits of the quotient, and OpenCL seven. */
static long double quotient(long double x, long double y)
{
    long double rest = fmodl(x, 128 * y), count = fmodl(rintl((rest - remainderl(rest, y)) / y), 128);
    return isnan(count) || count == 0 ? 0 : count;
}

static long double gamma_sign(long double x)
{
    return x > 0 ? 1 : x > floorl(x) ? (fmodl(floorl(x), 2) ? -1 : 1) : 0;
}

static long double length_of(long double x, long double y, long double z, long double w)
{
    return sqrtl(x * x + y * y + z * z + w * w);
}

/* The second component of the unit vector along (x, y, z, x). */
static long double normalized(long double x, long double y, long double z)
{
    if (isinf(x) || isinf(y) || isinf(z)) {
        x = isinf(x) ? 1 : 0 * x;
        y = isinf(y) ? copysignl(1, y) : 0 * y;
        z = isinf(z) ? 1 : 0 * z;
    }
    long double length = length_of(x, y, z, x);
    return length == 0 ? y : y / length;
}

#define IS(name, value)  \
    case MATH_##name:    \
        *result = value; \
        return true;

bool reference_of(enum math_function function, const long double arguments[3], int n, long double *result)
{
    long double x = arguments[0], y = arguments[1], z = arguments[2];
    switch (function) {
        // clang-format off
        IS(degrees, x * 180 / M_PIl) IS(radians, x * M_PIl / 180) IS(rsqrt, 1 / sqrtl(x))
        IS(exp, expl(x)) IS(log, logl(x)) IS(sin, sinl(x)) IS(cos, cosl(x)) IS(tanh, tanhl(x)) IS(pow, powl(x, y))
        IS(ilogb, x == 0 ? INT_MIN : isfinite(x) ? ilogbl(x) : INT_MAX) IS(nan, NAN)
        IS(exp2, exp2l(x)) IS(exp10, exp10l(x)) IS(expm1, expm1l(x)) IS(sinh, sinhl(x)) IS(cosh, coshl(x))
        IS(log2, log2l(x)) IS(log10, log10l(x)) IS(log1p, log1pl(x))
        IS(asinh, asinhl(x)) IS(acosh, acoshl(x)) IS(atanh, atanhl(x))
        IS(cbrt, cbrtl(x)) IS(powr, pow_real(x, y)) IS(pown, powl(x, n)) IS(rootn, root(x, n))
        IS(tan, tanl(x)) IS(sincos, n & 1 ? cosl(x) : sinl(x))
        IS(sinpi, sin_pi(x)) IS(cospi, cos_pi(x)) IS(tanpi, sin_pi(x) / cos_pi(x))
        IS(asin, asinl(x)) IS(acos, acosl(x)) IS(atan, atanl(x)) IS(atan2, atan2l(x, y))
        IS(asinpi, asinl(x) / M_PIl) IS(acospi, acosl(x) / M_PIl)
        IS(atanpi, atanl(x) / M_PIl) IS(atan2pi, atan2l(x, y) / M_PIl)
        IS(erf, erfl(x)) IS(erfc, erfcl(x))
        IS(tgamma, tgammal(x)) IS(lgamma, lgammal(x)) IS(lgamma_r, n & 1 ? gamma_sign(x) : lgammal(x))
        IS(fmod, fmodl(x, y)) IS(remainder, remainderl(x, y)) IS(remquo, n & 1 ? quotient(x, y) : remainderl(x, y))
        IS(hypot, hypotl(x, y)) IS(length, length_of(x, y, z, x)) IS(normalize, normalized(x, y, z))
            // clang-format on
            default : return false;
    }
}

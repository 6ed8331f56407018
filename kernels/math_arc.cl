/* The inverse trigonometric functions. Each is the angle of a point. */

// clang-format off
/* From here, tools/coefficients.py writes. */
#if GN_WIDTH == 32
#define GN_QUARTER_PI_HEAD_F32 (0x1.921fb6p-1f)
#define GN_QUARTER_PI_TAIL_F32 (-0x1.777a5cp-26f)
#define GN_INVERSE_PI_HEAD_F32 (0x1.45f306p-2f)
#define GN_INVERSE_PI_TAIL_F32 (0x1.b9391p-27f)

/* (atan(t) - t) / t^3, for x = t^2, on [0, 0.25] */
GN_INLINE float gn_atan_series_f32(float x)
{
    float sum = -0x1.caa16ep-5f;
    sum = gn_fma_f32(sum, x, 0x1.ab4578p-4f);
    sum = gn_fma_f32(sum, x, -0x1.236712p-3f);
    sum = gn_fma_f32(sum, x, 0x1.9990a6p-3f);
    sum = gn_fma_f32(sum, x, -0x1.55555p-2f);
    return sum;
}
#else
#define GN_QUARTER_PI_HEAD_F64 (as_double(0x3fe921fb54442d18ul))
#define GN_QUARTER_PI_TAIL_F64 (as_double(0x3c81a62633145c07ul))
#define GN_INVERSE_PI_HEAD_F64 (as_double(0x3fd45f306dc9c883ul))
#define GN_INVERSE_PI_TAIL_F64 (as_double(0xbc76b01ec5417056ul))

/* (atan(t) - t) / t^3, for x = t^2, on [0, 0.25] */
GN_INLINE double gn_atan_series_f64(double x)
{
    double sum = as_double(0x3f86e521d8917ab7ul);
    sum = gn_fma_f64(sum, x, as_double(0xbf9daf71438cf1e1ul));
    sum = gn_fma_f64(sum, x, as_double(0x3fa5f15d6352ac65ul));
    sum = gn_fma_f64(sum, x, as_double(0xbfaa68fda8ef3179ul));
    sum = gn_fma_f64(sum, x, as_double(0x3fae0986e993e90ful));
    sum = gn_fma_f64(sum, x, as_double(0xbfb110059240d221ul));
    sum = gn_fma_f64(sum, x, as_double(0x3fb3b129064202b2ul));
    sum = gn_fma_f64(sum, x, as_double(0xbfb745d0ad49e441ul));
    sum = gn_fma_f64(sum, x, as_double(0x3fbc71c7175bbcb9ul));
    sum = gn_fma_f64(sum, x, as_double(0xbfc24924924081e6ul));
    sum = gn_fma_f64(sum, x, as_double(0x3fc9999999998e07ul));
    sum = gn_fma_f64(sum, x, as_double(0xbfd5555555555554ul));
    return sum;
}
#endif
/* Up to here. */
// clang-format on

/* The angle of (x, |y|) is so many eighths of a turn, plus the result. */
GN_INLINE real OWN(arc_reduced)(real y, real x, real *eighths)
{
    bool steep = ABS(y) > ABS(x);
    real less = steep ? ABS(x) : ABS(y), more = steep ? ABS(y) : ABS(x);
    /* Near the diagonal the angle is measured from there. The difference is exact, and the sum is finite. */
    bool diagonal = ((less + less > more) | (less == INF));
    real scale = more > 1 ? 0.5f : 1;
    real t = (diagonal ? (less - more) * scale : less) / (diagonal ? FMA(less, scale, more * scale) : more);
    t = less == more ? 0 : t;
    real z = t * t, rest = FMA(t * z, OWN(atan_series)(z), t);
    real turned = diagonal ? 1 : steep ? 2 : 0;
    bool behind = (whole)AS_WORD(x) < 0;
    *eighths = behind ? 4 - turned : turned;
    return steep != behind ? -rest : rest;
}

GN_INLINE real OWN(atan2)(real y, real x)
{
    real eighths, rest = OWN(arc_reduced)(y, x, &eighths);
    real angle = FMA(eighths, CONST(QUARTER_PI_HEAD), FMA(eighths, CONST(QUARTER_PI_TAIL), rest));
    return ((x == x) & (y == y)) ? SIGNED(ABS(angle), y) : UNDEFINED;
}

GN_INLINE real OWN(atan2pi)(real y, real x)
{
    real eighths, rest = OWN(arc_reduced)(y, x, &eighths);
    real angle = FMA(rest, CONST(INVERSE_PI_HEAD), FMA(rest, CONST(INVERSE_PI_TAIL), 0.25f * eighths));
    return ((x == x) & (y == y)) ? SIGNED(ABS(angle), y) : UNDEFINED;
}

GN_INLINE real OWN(atan)(real x)
{
    return OWN(atan2)(x, 1);
}

GN_INLINE real OWN(atanpi)(real x)
{
    return OWN(atan2pi)(x, 1);
}

/* The other coordinate of a point on the unit circle. */
GN_INLINE real OWN(other_leg)(real x)
{
    return sqrt(FMA(-x, x, 1));
}

GN_INLINE real OWN(asin)(real x)
{
    return OWN(atan2)(x, OWN(other_leg)(x));
}

GN_INLINE real OWN(asinpi)(real x)
{
    return OWN(atan2pi)(x, OWN(other_leg)(x));
}

GN_INLINE real OWN(acos)(real x)
{
    return OWN(atan2)(OWN(other_leg)(x), x);
}

GN_INLINE real OWN(acospi)(real x)
{
    return OWN(atan2pi)(OWN(other_leg)(x), x);
}

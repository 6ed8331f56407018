/* Functions that are a line of arithmetic, but which a device may fuse or reorder, or where it may choose
 * between +0 and -0. This family alone needs no other file. */

GN_INLINE real OWN(min)(real x, real y)
{
    return y < x ? y : x;
}

GN_INLINE real OWN(max)(real x, real y)
{
    return x < y ? y : x;
}

GN_INLINE real OWN(fmin)(real x, real y)
{
    return y < x || x != x ? y : x;
}

GN_INLINE real OWN(fmax)(real x, real y)
{
    return x < y || x != x ? y : x;
}

GN_INLINE real OWN(minmag)(real x, real y)
{
    return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : OWN(fmin)(x, y);
}

GN_INLINE real OWN(maxmag)(real x, real y)
{
    return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : OWN(fmax)(x, y);
}

GN_INLINE real OWN(clamp)(real x, real low, real high)
{
    return OWN(fmin)(OWN(fmax)(x, low), high);
}

GN_INLINE real OWN(mad)(real x, real y, real z)
{
    return x * y + z;
}

GN_INLINE real OWN(mix)(real x, real y, real share)
{
    return x + (y - x) * share;
}

GN_INLINE real OWN(smoothstep)(real low, real high, real x)
{
    real t = OWN(clamp)((x - low) / (high - low), 0, 1);
    return t * t * (3 - 2 * t);
}

// clang-format off
/* From here, tools/coefficients.py writes. */
#if GN_WIDTH == 32
#define GN_RADIAN_F32 (0x1.ca5dc2p+5f)
#define GN_DEGREE_F32 (0x1.1df46ap-6f)
#else
#define GN_RADIAN_F64 (as_double(0x404ca5dc1a63c1f8ul))
#define GN_DEGREE_F64 (as_double(0x3f91df46a2529d39ul))
#endif
/* Up to here. */
// clang-format on

GN_INLINE real OWN(degrees)(real x)
{
    return x * CONST(RADIAN);
}

GN_INLINE real OWN(radians)(real x)
{
    return x * CONST(DEGREE);
}

GN_INLINE real OWN(divide)(real x, real y)
{
    return x / y;
}

GN_INLINE real OWN(recip)(real x)
{
    return 1 / x;
}

GN_INLINE real OWN(sqrt)(real x)
{
    return sqrt(x);
}

GN_INLINE real OWN(rsqrt)(real x)
{
    return 1 / sqrt(x);
}

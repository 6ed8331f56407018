/* Exponentials to other bases, and the hyperbolic sine and cosine. */

// clang-format off
/* From here, tools/coefficients.py writes. */
#if GN_WIDTH == 32
#define GN_LOG_OF_2_HEAD_F32 (0x1.62e43p-1f)
#define GN_LOG_OF_2_TAIL_F32 (-0x1.05c61p-29f)
#define GN_LOG_OF_10_HEAD_F32 (0x1.26bb1cp+1f)
#define GN_LOG_OF_10_TAIL_F32 (-0x1.12aabap-25f)
#else
#define GN_LOG_OF_2_HEAD_F64 (as_double(0x3fe62e42fefa39eful))
#define GN_LOG_OF_2_TAIL_F64 (as_double(0x3c7abc9e3b39803ful))
#define GN_LOG_OF_10_HEAD_F64 (as_double(0x40026bb1bbb55516ul))
#define GN_LOG_OF_10_TAIL_F64 (as_double(0xbcaf48ad494ea3e9ul))
#endif
/* Up to here. */
// clang-format on

/* Below this, x^2 is lost beside x. */
#define GN_NEGLIGIBLE 0x1p-60f

/* exp(x log(base)), given that logarithm as a head and a tail. */
GN_INLINE real OWN(exp_to_base)(real x, real head, real tail)
{
    real bounded = x > -1100 ? x : -1100;
    bounded = bounded < 1100 ? bounded : 1100;
    real product = bounded * head;
    real result = OWN(exp_pair)(product, FMA(bounded, tail, FMA(bounded, head, -product)));
    return x == x ? result : UNDEFINED;
}

GN_INLINE real OWN(exp2)(real x)
{
    return OWN(exp_to_base)(x, CONST(LOG_OF_2_HEAD), CONST(LOG_OF_2_TAIL));
}

GN_INLINE real OWN(exp10)(real x)
{
    return OWN(exp_to_base)(x, CONST(LOG_OF_10_HEAD), CONST(LOG_OF_10_TAIL));
}

/* (exp(x) - offset) / 4, for x > -50. The quarter is finite for as long as sinh(x) is, and just beyond. */
GN_INLINE real OWN(quarter_exp)(real x, real offset)
{
    real limit = BY_WIDTH(89.5f, 710.625f);
    whole n;
    real q = OWN(exp_reduced)(x < limit ? x : limit, 0, &n), scale = OWN(two_to)(n - 2);
    return FMA(scale, q, scale - 0.25f * offset);
}

GN_INLINE real OWN(expm1)(real x)
{
    real result = 4 * OWN(quarter_exp)(x > -40 ? x : -40, 1);
    result = ABS(x) < GN_NEGLIGIBLE ? x : result;
    return x == x ? result : UNDEFINED;
}

/* (t + t / (t + 1)) / 2 with t = exp(x) - 1, which does not cancel near 0. */
GN_INLINE real OWN(sinh)(real x)
{
    real quarter = OWN(quarter_exp)(ABS(x), 1);
    real result = SIGNED(FMA(0.5f, quarter / (quarter + 0.25f), quarter + quarter), x);
    result = ABS(x) < GN_NEGLIGIBLE ? x : result;
    return x == x ? result : UNDEFINED;
}

GN_INLINE real OWN(cosh)(real x)
{
    real quarter = OWN(quarter_exp)(ABS(x), 0), result = FMA(2, quarter, 0.125f / quarter);
    return x == x ? result : UNDEFINED;
}

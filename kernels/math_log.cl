/* Logarithms to other bases, and the inverse hyperbolic functions. */

// clang-format off
/* From here, tools/coefficients.py writes. */
#if GN_WIDTH == 32
#define GN_LOG10_2_HEAD_F32 (0x1.3442p-2f)
#define GN_LOG10_2_TAIL_F32 (-0x1.95ec1p-19f)
#define GN_LOG2_E_HEAD_F32 (0x1.715476p+0f)
#define GN_LOG2_E_TAIL_F32 (0x1.4ae0cp-26f)
#define GN_LOG10_E_HEAD_F32 (0x1.bcb7b2p-2f)
#define GN_LOG10_E_TAIL_F32 (-0x1.5b235ep-27f)
#else
#define GN_LOG10_2_HEAD_F64 (as_double(0x3fd34413509f7800ul))
#define GN_LOG10_2_TAIL_F64 (as_double(0x3d1fef311f12b358ul))
#define GN_LOG2_E_HEAD_F64 (as_double(0x3ff71547652b82feul))
#define GN_LOG2_E_TAIL_F64 (as_double(0x3c7777d0ffda0d24ul))
#define GN_LOG10_E_HEAD_F64 (as_double(0x3fdbcb7b1526e50eul))
#define GN_LOG10_E_TAIL_F64 (as_double(0x3c695355baaafad3ul))
#endif
/* Up to here. */
// clang-format on

/* Above this, 1 is lost beside x, and x^2 is still finite. */
#define GN_VAST 0x1p60f

/* log(1 + f) - f, for an f from gn_log_reduced. */
GN_INLINE real OWN(log_rest)(real f)
{
#if GN_WIDTH == 32
    return f * f * gn_log_series_f32(f);
#else
    real s = f / (f + 2), z = s * s;
    return s * FMA(z, FMA(z, gn_atanh_series_f64(z), GN_TWO_THIRDS_HEAD_F64), -f);
#endif
}

/* The result, or what any logarithm gives for a special x. */
GN_INLINE real OWN(log_unless_special)(real result, real x)
{
    result = x == INF ? x : result;
    result = x == 0 ? -INF : result;
    return x >= 0 ? result : UNDEFINED;
}

GN_INLINE real OWN(log2)(real x)
{
    real k, f = OWN(log_reduced)(x, &k);
    real small = FMA(OWN(log_rest)(f), CONST(LOG2_E_HEAD), f * CONST(LOG2_E_TAIL));
    return OWN(log_unless_special)(k + FMA(f, CONST(LOG2_E_HEAD), small), x);
}

GN_INLINE real OWN(log10)(real x)
{
    real k, f = OWN(log_reduced)(x, &k);
    real small = FMA(f, CONST(LOG10_E_TAIL), k * CONST(LOG10_2_TAIL));
    small = FMA(OWN(log_rest)(f), CONST(LOG10_E_HEAD), small);
    return OWN(log_unless_special)(FMA(k, CONST(LOG10_2_HEAD), FMA(f, CONST(LOG10_E_HEAD), small)), x);
}

/* log((1 + x) 2^doublings). What 1 + x loses in rounding comes back through the logarithm's slope. */
GN_INLINE real OWN(log1p_doubled)(real x, real doublings)
{
    real sum = 1 + x, lost = (x - (sum - 1)) / sum;
    real k, f = OWN(log_reduced)(sum, &k);
    k += doublings;
    real result = FMA(k, CONST(LN2_HEAD), f + (OWN(log_rest)(f) + FMA(k, CONST(LN2_TAIL), lost)));
    return OWN(log_unless_special)(result, sum);
}

GN_INLINE real OWN(log1p)(real x)
{
    real result = OWN(log1p_doubled)(x, 0);
    return x == 0 ? x : result;
}

GN_INLINE real OWN(asinh)(real x)
{
    real size = ABS(x), excess = FMA(size, size / (1 + sqrt(FMA(size, size, 1))), size);
    real result = OWN(log1p_doubled)(size < GN_VAST ? excess : size, size < GN_VAST ? 0 : 1);
    return x == x ? SIGNED(result, x) : UNDEFINED;
}

GN_INLINE real OWN(acosh)(real x)
{
    real t = x - 1, excess = t + sqrt(FMA(t, t, t + t));
    real result = OWN(log1p_doubled)(x < GN_VAST ? excess : x, x < GN_VAST ? 0 : 1);
    return x >= 1 ? result : UNDEFINED;
}

GN_INLINE real OWN(atanh)(real x)
{
    real size = ABS(x), result = 0.5f * OWN(log1p_doubled)((size + size) / (1 - size), 0);
    return size <= 1 ? SIGNED(result, x) : UNDEFINED;
}

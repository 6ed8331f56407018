/* The error function and its complement. */

// clang-format off
/* From here, tools/coefficients.py writes. */
#if GN_WIDTH == 32

/* erf(a) / a - 1, for x = a^2, on [0, 1] */
GN_INLINE float gn_erf_series_f32(float x)
{
    float sum = 0x1.4c2f4cp-14f;
    sum = gn_fma_f32(sum, x, -0x1.a5099ep-11f);
    sum = gn_fma_f32(sum, x, 0x1.542deep-8f);
    sum = gn_fma_f32(sum, x, -0x1.b7fe8ep-6f);
    sum = gn_fma_f32(sum, x, 0x1.ce2d5p-4f);
    sum = gn_fma_f32(sum, x, -0x1.81274p-2f);
    sum = gn_fma_f32(sum, x, 0x1.06eba8p-3f);
    return sum;
}

/* (1 + 2a) exp(a^2) erfc(a), for x = (a - 3) / (a + 3), on [-0.6, 0.55] */
GN_INLINE float gn_erfc_series_f32(float x)
{
    float sum = 0x1.de1d16p-10f;
    sum = gn_fma_f32(sum, x, 0x1.05c81cp-9f);
    sum = gn_fma_f32(sum, x, -0x1.84e1d6p-6f);
    sum = gn_fma_f32(sum, x, 0x1.1850aep-4f);
    sum = gn_fma_f32(sum, x, -0x1.e897e8p-4f);
    sum = gn_fma_f32(sum, x, 0x1.097d48p-3f);
    sum = gn_fma_f32(sum, x, -0x1.859e2ap-5f);
    sum = gn_fma_f32(sum, x, -0x1.15c05ep-3f);
    sum = gn_fma_f32(sum, x, 0x1.40c522p+0f);
    return sum;
}
#else

/* erf(a) / a - 1, for x = a^2, on [0, 1] */
GN_INLINE double gn_erf_series_f64(double x)
{
    double sum = as_double(0xbe0abe1004c263f1ul);
    sum = gn_fma_f64(sum, x, as_double(0x3e4d7298f0290a90ul));
    sum = gn_fma_f64(sum, x, as_double(0xbe85c08c58c8ded0ul));
    sum = gn_fma_f64(sum, x, as_double(0x3ebb97ffcd589cc3ul));
    sum = gn_fma_f64(sum, x, as_double(0xbeef4ca4de40ff53ul));
    sum = gn_fma_f64(sum, x, as_double(0x3f1f9a2ba5a675faul));
    sum = gn_fma_f64(sum, x, as_double(0xbf4c02db035571f1ul));
    sum = gn_fma_f64(sum, x, as_double(0x3f7565bccf8bd912ul));
    sum = gn_fma_f64(sum, x, as_double(0xbf9b82ce311f49a9ul));
    sum = gn_fma_f64(sum, x, as_double(0x3fbce2f21a040a5eul));
    sum = gn_fma_f64(sum, x, as_double(0xbfd812746b0379b4ul));
    sum = gn_fma_f64(sum, x, as_double(0x3fc06eba8214db68ul));
    return sum;
}

/* (1 + 2a) exp(a^2) erfc(a), for x = (a - 3) / (a + 3), on [-0.6, 0.81] */
GN_INLINE double gn_erfc_series_f64(double x)
{
    double sum = as_double(0x3e769f7f8c16c0a5ul);
    sum = gn_fma_f64(sum, x, as_double(0xbe72da18eec87ee9ul));
    sum = gn_fma_f64(sum, x, as_double(0xbea488579ed79f13ul));
    sum = gn_fma_f64(sum, x, as_double(0x3e93d919f789561dul));
    sum = gn_fma_f64(sum, x, as_double(0x3ecd2b7d4a5153f6ul));
    sum = gn_fma_f64(sum, x, as_double(0xbea785b4ae23373bul));
    sum = gn_fma_f64(sum, x, as_double(0xbef514e4a94b89daul));
    sum = gn_fma_f64(sum, x, as_double(0x3ed4b84aefc4220eul));
    sum = gn_fma_f64(sum, x, as_double(0x3f2065b0e0a3437eul));
    sum = gn_fma_f64(sum, x, as_double(0xbf1b9107743dfdd7ul));
    sum = gn_fma_f64(sum, x, as_double(0xbf498db5b4f6a631ul));
    sum = gn_fma_f64(sum, x, as_double(0x3f5ef1bd95229000ul));
    sum = gn_fma_f64(sum, x, as_double(0x3f64b884e89471e2ul));
    sum = gn_fma_f64(sum, x, as_double(0xbf98574c4072022eul));
    sum = gn_fma_f64(sum, x, as_double(0x3fb17ca2877d2a41ul));
    sum = gn_fma_f64(sum, x, as_double(0xbfbe88b803a54fb7ul));
    sum = gn_fma_f64(sum, x, as_double(0x3fc098366a5b4c9cul));
    sum = gn_fma_f64(sum, x, as_double(0xbfa85a15c58a9f84ul));
    sum = gn_fma_f64(sum, x, as_double(0xbfc15c084bb9e8fdul));
    sum = gn_fma_f64(sum, x, as_double(0x3ff40c522d7e4987ul));
    return sum;
}
#endif
/* Up to here. */
// clang-format on

/* erf(x), for |x| <= 1. */
GN_INLINE real OWN(erf_near)(real x)
{
    return FMA(x, OWN(erf_series)(x * x), x);
}

/* erfc(size). From `limit` on, the caller has no use for the difference. */
GN_INLINE real OWN(erfc_far)(real size, real limit)
{
    size = size < limit ? size : limit;
    real square = size * size, bell = OWN(exp_pair)(-square, FMA(-size, size, square));
    return bell * (OWN(erfc_series)((size - 3) / (size + 3)) / FMA(2, size, 1));
}

GN_INLINE real OWN(erf)(real x)
{
    real size = ABS(x), near = OWN(erf_near)(size), far = 1 - OWN(erfc_far)(size, 6);
    return x == x ? SIGNED(size < 1 ? near : far, x) : UNDEFINED;
}

GN_INLINE real OWN(erfc)(real x)
{
    real near = 1 - OWN(erf_near)(x), far = OWN(erfc_far)(ABS(x), BY_WIDTH(10.25f, 27.5f));
    real result = ABS(x) < 0.75f ? near : x < 0 ? 2 - far : far;
    return x == x ? result : UNDEFINED;
}

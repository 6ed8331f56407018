/* The gamma function and its logarithm. With a = |x|, gamma(a) = a! / a and gamma(-a) = -pi / (sin(pi a) a!).
 */

// clang-format off
/* From here, tools/coefficients.py writes. */
#if GN_WIDTH == 32
#define GN_PI_F32 (0x1.921fb6p+1f)

/* log(a!) - (a + 1/2) log(a + 1) + a, for x = (a - 3) / (a + 3), on [-1, 1] */
GN_INLINE float gn_stirling_series_f32(float x)
{
    float sum = 0x1.3c8a88p-14f;
    sum = gn_fma_f32(sum, x, -0x1.3d00a4p-13f);
    sum = gn_fma_f32(sum, x, 0x1.e5388cp-14f);
    sum = gn_fma_f32(sum, x, -0x1.1fcb48p-12f);
    sum = gn_fma_f32(sum, x, 0x1.a2c244p-11f);
    sum = gn_fma_f32(sum, x, -0x1.ba6eb8p-10f);
    sum = gn_fma_f32(sum, x, 0x1.ca4b06p-9f);
    sum = gn_fma_f32(sum, x, -0x1.e2228ep-8f);
    sum = gn_fma_f32(sum, x, 0x1.f3d538p-7f);
    sum = gn_fma_f32(sum, x, -0x1.fce55p-6f);
    sum = gn_fma_f32(sum, x, -0x1.edbd0ap-5f);
    return sum;
}
#else
#define GN_PI_F64 (as_double(0x400921fb54442d18ul))

/* log(a!) - (a + 1/2) log(a + 1) + a, for x = (a - 3) / (a + 3), on [-1, 1] */
GN_INLINE double gn_stirling_series_f64(double x)
{
    double sum = as_double(0xbe2a4de72839138bul);
    sum = gn_fma_f64(sum, x, as_double(0x3e39741d32ff7769ul));
    sum = gn_fma_f64(sum, x, as_double(0x3e406db932c730a9ul));
    sum = gn_fma_f64(sum, x, as_double(0xbe4c78d9b11a74faul));
    sum = gn_fma_f64(sum, x, as_double(0xbe601092a4e67e5ful));
    sum = gn_fma_f64(sum, x, as_double(0x3e6d961a4a7b6450ul));
    sum = gn_fma_f64(sum, x, as_double(0xbe53e021e4cfe61ful));
    sum = gn_fma_f64(sum, x, as_double(0x3e6b097874e83605ul));
    sum = gn_fma_f64(sum, x, as_double(0xbe8c394c365ba252ul));
    sum = gn_fma_f64(sum, x, as_double(0x3e9cdc1ae48de6ecul));
    sum = gn_fma_f64(sum, x, as_double(0xbeabd2ee8590222ful));
    sum = gn_fma_f64(sum, x, as_double(0x3ebd83119734deceul));
    sum = gn_fma_f64(sum, x, as_double(0xbecf907d19925b04ul));
    sum = gn_fma_f64(sum, x, as_double(0x3ee0bf0e5270d2ecul));
    sum = gn_fma_f64(sum, x, as_double(0xbef1d0d1b78854a7ul));
    sum = gn_fma_f64(sum, x, as_double(0x3f030642dd92e0d1ul));
    sum = gn_fma_f64(sum, x, as_double(0xbf145f29bc024829ul));
    sum = gn_fma_f64(sum, x, as_double(0x3f25dd160bf36bd0ul));
    sum = gn_fma_f64(sum, x, as_double(0xbf377ea63b78813aul));
    sum = gn_fma_f64(sum, x, as_double(0x3f493bb1d2638675ul));
    sum = gn_fma_f64(sum, x, as_double(0xbf5b01f6a31dad9eul));
    sum = gn_fma_f64(sum, x, as_double(0x3f6cb3917f8ca55eul));
    sum = gn_fma_f64(sum, x, as_double(0xbf7e29d456723c43ul));
    sum = gn_fma_f64(sum, x, as_double(0x3f8f3cfd5507583eul));
    sum = gn_fma_f64(sum, x, as_double(0xbf9fce3bcb1f79e0ul));
    sum = gn_fma_f64(sum, x, as_double(0xbfaedbd04835585bul));
    return sum;
}
#endif
/* Up to here. */
// clang-format on

/* log(a!) as a head and a tail: (a + 1/2) (log(a + 1) - 1) + 1/2, and a small series for the rest. */
GN_INLINE real OWN(log_factorial)(real a, real *tail)
{
    real next_tail = 0, next = OWN(add)(a, 1, &next_tail);
    real log_tail, log_head = OWN(log_pair)(next, &log_tail);
    log_tail += next_tail / next;
    log_head = OWN(add)(log_head, -1, &log_tail);
    real factor_tail = 0, factor = OWN(add)(a, 0.5f, &factor_tail), product = factor * log_head;
    *tail = FMA(factor, log_tail, FMA(factor_tail, log_head, FMA(factor, log_head, -product)));
    return OWN(add)(OWN(add)(product, 0.5f, tail), OWN(stirling_series)((a - 3) / (a + 3)), tail);
}

GN_INLINE real OWN(tgamma)(real x)
{
    /* The root of a! stays finite until well after the result has overflowed, or vanished. */
    real size = ABS(x), limit = BY_WIDTH(50, 200), tail;
    size = size < limit ? size : limit;
    real head = OWN(log_factorial)(size, &tail), root = OWN(exp_pair)(0.5f * head, 0.5f * tail);
    real above = root * (root / size), below = CONST(PI) / OWN(sinpi)(x) / root / root;
    bool is_whole = OWN(nearest)(x) == x;
    above = is_whole ? OWN(nearest)(above) : above; /* small factorials come out exact */
    real result = (whole)AS_WORD(x) < 0 ? below : above;
    return ((x >= 0) | ((x < 0) & !is_whole)) ? result : UNDEFINED;
}

GN_INLINE real OWN(lgamma_r)(real x, int *sign)
{
    real size = ABS(x), sine = OWN(sinpi)(x), factorial_tail,
         factorial = OWN(log_factorial)(size, &factorial_tail);
    real divisor = x > -0x1p-40f ? size : ABS(sine) / CONST(PI);
    real tail, head = OWN(log_pair)(divisor, &tail);
    tail = SIGNED(factorial_tail, x) - tail;
    head = OWN(add)(SIGNED(factorial, x), -head, &tail);
    real result = ((x == 1) | (x == 2)) ? 0 : head + tail;
    /* Overflow leaves a NaN in the tail. */
    result = ((divisor > 0) & (result == result)) ? result : INF;
    *sign = ((x > 0) | (sine > 0)) - ((x < 0) & (sine < 0));
    return x == x ? result : UNDEFINED;
}

GN_INLINE real OWN(lgamma)(real x)
{
    int sign;
    return OWN(lgamma_r)(x, &sign);
}

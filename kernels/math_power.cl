/* Powers and roots, other than pow. */

// clang-format off
/* From here, tools/coefficients.py writes. */
#if GN_WIDTH == 32
#define GN_THIRD_F32 (0x1.555556p-2f)
#define GN_CBRT_2_F32 (0x1.428a3p+0f)
#define GN_CBRT_HALF_F32 (0x1.965feap-1f)

/* cbrt(1 + x), roughly, on [-0.293, 0.4143] */
GN_INLINE float gn_cbrt_series_f32(float x)
{
    float sum = -0x1.aea50ap-4f;
    sum = gn_fma_f32(sum, x, 0x1.5a90c8p-2f);
    sum = gn_fma_f32(sum, x, 0x1.ffdf78p-1f);
    return sum;
}
#else
#define GN_THIRD_F64 (as_double(0x3fd5555555555555ul))
#define GN_CBRT_2_F64 (as_double(0x3ff428a2f98d728bul))
#define GN_CBRT_HALF_F64 (as_double(0x3fe965fea53d6e3dul))

/* cbrt(1 + x), roughly, on [-0.293, 0.4143] */
GN_INLINE double gn_cbrt_series_f64(double x)
{
    double sum = as_double(0xbfbaea4d83719198ul);
    sum = gn_fma_f64(sum, x, as_double(0x3fd5a90c6c7f376aul));
    sum = gn_fma_f64(sum, x, as_double(0x3feffdf776b69d27ul));
    return sum;
}
#endif
/* Up to here. */
// clang-format on

/* Halley's method triples the good digits of a cube root. */
GN_INLINE real OWN(better_cbrt)(real root, real cube)
{
    real square = root * root, excess = FMA(FMA(root, root, -square), root, FMA(square, root, -cube));
    return FMA(-root, excess / FMA(2, excess, 3 * cube), root);
}

GN_INLINE real OWN(cbrt)(real x)
{
    real size = ABS(x), k, f = OWN(log_reduced)(size, &k);
    real thirds = OWN(nearest)(k * CONST(THIRD)), left = FMA(-3, thirds, k);
    real cube = (1 + f) * (left > 0 ? 2 : left < 0 ? 0.5f : 1);
    real root = OWN(cbrt_series)(f) * (left > 0 ? CONST(CBRT_2) : left < 0 ? CONST(CBRT_HALF) : 1);
    root = OWN(better_cbrt)(root, cube);
#if GN_WIDTH == 64
    root = OWN(better_cbrt)(root, cube);
#endif
    root *= OWN(two_to)(OWN(to_whole)(thirds));
    root = ((size == 0) | (size == INF)) ? size : root;
    return x == x ? SIGNED(root, x) : UNDEFINED;
}

GN_INLINE real OWN(powr)(real x, real y)
{
    real result = OWN(pow)(ABS(x), y);
    bool indeterminate = (((x == 0) | (x == INF)) & (y == 0)) | ((x == 1) & (ABS(y) == INF));
    return ((x >= 0) & (y == y) & !indeterminate) ? result : UNDEFINED;
}

/* n as a head and a tail, since a float cannot hold every int. */
GN_INLINE real OWN(int_pair)(int n, real *tail)
{
    real upper = (real)(n & ~0xff), lower = (real)(n & 0xff), head = upper + lower;
    *tail = (upper - head) + lower;
    return head;
}

/* |x| to the power y + y_tail, with the sign of x if n is odd. */
GN_INLINE real OWN(pow_pair)(real x, real y, real y_tail, int n)
{
    real size = ABS(x), tail, head = OWN(log_pair)(size, &tail);
    head = size == 0 ? -INF : size == INF ? size : head;
    real product = y * head;
    tail = FMA(y_tail, head, FMA(y, tail, FMA(y, head, -product)));
    real result = OWN(exp_pair)(product, ABS(tail) < 0x1p-10f ? tail : 0);
    return n & 1 ? SIGNED(result, x) : result;
}

/* Where n is a small constant, the compiler keeps only its own products. */
GN_INLINE real OWN(pown)(real x, int n)
{
    real tail, y = OWN(int_pair)(n, &tail), result = OWN(pow_pair)(x, y, tail, n);
    real square = x * x, small = (n & 1 ? x : 1) * (n & 2 ? square : 1) * (n & 4 ? square * square : 1);
    result = (uint)n <= 4 ? small : result;
    return ((x == x) | (n == 0)) ? result : UNDEFINED;
}

GN_INLINE real OWN(rootn)(real x, int n)
{
    real tail, head = OWN(int_pair)(n, &tail), y = 1 / head;
    real result = OWN(pow_pair)(x, y, FMA(-y, tail, FMA(-y, head, 1)) * y, n);
    return ((n != 0) & ((x >= 0) | ((x < 0) & (n & 1)))) ? result : UNDEFINED;
}

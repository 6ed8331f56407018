/* The engine's exp, log, sin, cos, tanh and pow for double. They follow math_f32.cl, which explains the
 * steps, except that they divide: every device rounds that correctly for doubles.
 * A constant that a float cannot hold is given by its bits, as a job may make literals single. */

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

GN_INLINE double gn_fma_f64(double a, double b, double c)
{
#if defined(__clang__) && (defined(__FMA__) || defined(__aarch64__))
    return __builtin_fma(a, b, c);
#else
    return fma(a, b, c);
#endif
}

// clang-format off
/* From here, tools/coefficients.py writes. */
#define GN_LOG2E_F64 (as_double(0x3ff71547652b82feul))
#define GN_SQRT_HALF_F64 (as_double(0x3fe6a09e667f3bcdul))
#define GN_LN2_HEAD_F64 (as_double(0x3fe62e42fefa3800ul))
#define GN_LN2_TAIL_F64 (as_double(0x3d2ef35793c76730ul))
#define GN_HALF_PI_HEAD_F64 (as_double(0x3ff921fb54442d18ul))
#define GN_HALF_PI_TAIL_F64 (as_double(0x3c91a62633145c07ul))
#define GN_TWO_THIRDS_HEAD_F64 (as_double(0x3fe5555555555555ul))
#define GN_TWO_THIRDS_TAIL_F64 (as_double(0x3c85555555555555ul))

/* The bits of 2/pi, after 54 zeros: those from a number's exponent on decide its quarter turn. */
__constant ulong gn_turn_bits_f64[19] = {
    0x000000000000028bul, 0xe60db9391054a7f0ul, 0x9d5f47d4d377036dul, 0x8a5664f10e4107f9ul,
    0x458eaf7aef1586dcul, 0x91b8e909374b8019ul, 0x24bba827464873f8ul, 0x77ac72c4a69cfba2ul,
    0x08d7d4baed1213a6ul, 0x71c09ad17df904e6ul, 0x4758e60d4ce7d272ul, 0x117e2ef7e4a0ec7ful,
    0xe25fff7816603fbcul, 0xbc462d6829b47db4ul, 0xd9fb3c9f2c26dd3dul, 0x18fd9a797fa8b5d4ul,
    0x9eeb1faf97c5ecf4ul, 0x1ce7de294a4ba9aful, 0xed7ec47e35742158ul,
};

/* (exp(x) - 1 - x) / x^2, on [-0.3468, 0.3467] */
GN_INLINE double gn_exp_series_f64(double x)
{
    double sum = as_double(0x3e21f7747370ea92ul);
    sum = gn_fma_f64(sum, x, as_double(0x3e5af4ef0cfa3f5ful));
    sum = gn_fma_f64(sum, x, as_double(0x3e927e4d8d88f919ul));
    sum = gn_fma_f64(sum, x, as_double(0x3ec71de019c12097ul));
    sum = gn_fma_f64(sum, x, as_double(0x3efa01a01a7dfefdul));
    sum = gn_fma_f64(sum, x, as_double(0x3f2a01a01ac2284dul));
    sum = gn_fma_f64(sum, x, as_double(0x3f56c16c16c1604cul));
    sum = gn_fma_f64(sum, x, as_double(0x3f8111111111004bul));
    sum = gn_fma_f64(sum, x, as_double(0x3fa5555555555556ul));
    sum = gn_fma_f64(sum, x, as_double(0x3fc5555555555557ul));
    sum = gn_fma_f64(sum, x, as_double(0x3fe0000000000000ul));
    return sum;
}

/* (2 atanh(s) - 2s - 2/3 s^3) / s^5, for x = s^2, on [0, 0.02944] */
GN_INLINE double gn_atanh_series_f64(double x)
{
    double sum = as_double(0x3fbda97b0686576cul);
    sum = gn_fma_f64(sum, x, as_double(0x3fbe01ac8125ed0aul));
    sum = gn_fma_f64(sum, x, as_double(0x3fc11154a8a24d91ul));
    sum = gn_fma_f64(sum, x, as_double(0x3fc3b13a9eb326b0ul));
    sum = gn_fma_f64(sum, x, as_double(0x3fc745d173c979aeul));
    sum = gn_fma_f64(sum, x, as_double(0x3fcc71c71c74ccd3ul));
    sum = gn_fma_f64(sum, x, as_double(0x3fd24924924922fdul));
    sum = gn_fma_f64(sum, x, as_double(0x3fd999999999999aul));
    return sum;
}

/* (sin(r) - r) / r^3, for x = r^2, on [0, 1] */
GN_INLINE double gn_sin_series_f64(double x)
{
    double sum = as_double(0xbd6a7691c883194ful);
    sum = gn_fma_f64(sum, x, as_double(0x3de6117afbb26b33ul));
    sum = gn_fma_f64(sum, x, as_double(0xbe5ae643f5bcb7e3ul));
    sum = gn_fma_f64(sum, x, as_double(0x3ec71de3a3ece8dful));
    sum = gn_fma_f64(sum, x, as_double(0xbf2a01a01a00338eul));
    sum = gn_fma_f64(sum, x, as_double(0x3f8111111111106eul));
    sum = gn_fma_f64(sum, x, as_double(0xbfc5555555555555ul));
    return sum;
}

/* (cos(r) - 1) / r^2, for x = r^2, on [0, 1] */
GN_INLINE double gn_cos_series_f64(double x)
{
    double sum = as_double(0xbda8dcf2b5985b81ul);
    sum = gn_fma_f64(sum, x, as_double(0x3e21ee5bee0910b9ul));
    sum = gn_fma_f64(sum, x, as_double(0xbe927e4f10f04c8ful));
    sum = gn_fma_f64(sum, x, as_double(0x3efa01a01920de10ul));
    sum = gn_fma_f64(sum, x, as_double(0xbf56c16c16c0e036ul));
    sum = gn_fma_f64(sum, x, as_double(0x3fa555555555551bul));
    sum = gn_fma_f64(sum, x, as_double(0xbfe0000000000000ul));
    return sum;
}
/* Up to here. */
// clang-format on

#define GN_NAN_F64 as_double(0x7ff8000000000000ul)
#define GN_INFINITY_F64 as_double(0x7ff0000000000000ul)
#define GN_SIGN_F64 0x8000000000000000ul
#define GN_ROUNDER_F64 as_double(0x4338000000000000ul) /* 1.5 * 2^52 */

GN_INLINE double gn_abs_f64(double x)
{
    return as_double(as_ulong(x) & ~GN_SIGN_F64);
}

GN_INLINE double gn_flip_f64(double x, ulong sign)
{
    return as_double(as_ulong(x) ^ (sign & GN_SIGN_F64));
}

GN_INLINE double gn_two_to_f64(long n)
{
    return as_double((ulong)(n + 1023) << 52);
}

/* For |n| < 2^51. Before AVX-512, no vector instruction converts a long. */
GN_INLINE double gn_from_long_f64(long n)
{
    return as_double(as_long(GN_ROUNDER_F64) + n) - GN_ROUNDER_F64;
}

/* Gives q, where exp(x + tail) = 2^n (1 + q). */
GN_INLINE double gn_exp_reduced_f64(double x, double tail, long *n)
{
    double rounded = gn_fma_f64(x, GN_LOG2E_F64, GN_ROUNDER_F64);
    double k = rounded - GN_ROUNDER_F64;
    *n = as_long(rounded) - as_long(GN_ROUNDER_F64);
    double head = gn_fma_f64(k, -GN_LN2_HEAD_F64, x);
    tail = gn_fma_f64(k, -GN_LN2_TAIL_F64, tail);
    double r = head + tail;
    return head + gn_fma_f64(r * r, gn_exp_series_f64(r), tail);
}

GN_INLINE double gn_exp_pair_f64(double x, double tail)
{
    x = x > -747.0 ? x : -747.0;
    x = x < 711.0 ? x : 711.0;
    long n;
    double q = gn_exp_reduced_f64(x, tail, &n);
    return (1.0 + q) * gn_two_to_f64(n >> 1) * gn_two_to_f64(n - (n >> 1));
}

GN_INLINE double gn_exp_f64(double x)
{
    double result = gn_exp_pair_f64(x, 0.0);
    return x == x ? result : GN_NAN_F64;
}

GN_INLINE double gn_tanh_f64(double x)
{
    double size = gn_abs_f64(x);
    long n;
    double q = gn_exp_reduced_f64(size < 20.0 ? size + size : 40.0, 0.0, &n);
    double scale = gn_two_to_f64(n);
    double t = gn_fma_f64(scale, q, scale - 1.0);
    double result = gn_flip_f64(t / (t + 2.0), as_ulong(x));
    return x == x ? result : GN_NAN_F64;
}

/* Gives f, where x = 2^exponent (1 + f) and 1 + f lies within a factor of sqrt(2) of 1. */
GN_INLINE double gn_log_reduced_f64(double x, double *exponent)
{
    bool denormal = x < gn_two_to_f64(-1022);
    ulong bits = as_ulong(x * (denormal ? 0x1p54 : 1.0));
    long n = (long)(bits - as_ulong(GN_SQRT_HALF_F64)) >> 52;
    *exponent = gn_from_long_f64(n - (denormal ? 54 : 0));
    return as_double(bits - ((ulong)n << 52)) - 1.0;
}

GN_INLINE double gn_log_f64(double x)
{
    double k, f = gn_log_reduced_f64(x, &k);
    /* The series of gn_log_pair, with 2s written as f - s f: the largest term then has no error. */
    double s = f / (f + 2.0), z = s * s;
    double rest = gn_fma_f64(z, gn_fma_f64(z, gn_atanh_series_f64(z), GN_TWO_THIRDS_HEAD_F64), -f);
    double result = gn_fma_f64(k, GN_LN2_HEAD_F64, f + gn_fma_f64(s, rest, k * GN_LN2_TAIL_F64));
    result = x == GN_INFINITY_F64 ? x : result;
    result = x == 0.0 ? -GN_INFINITY_F64 : result;
    return x >= 0.0 ? result : GN_NAN_F64;
}

/* With s = f / (2 + f), log(1 + f) = 2s + 2/3 s^3 + s^5 series(s^2). */
GN_INLINE double gn_log_pair_f64(double x, double *tail)
{
    double k, f = gn_log_reduced_f64(x, &k);
    double inverse = 1.0 / (f + 2.0);
    double s = f * inverse, twice = s + s, s_tail = gn_fma_f64(-s, f, f - twice) * inverse;
    double z = s * s, cube = z * s;
    double cube_tail = gn_fma_f64(gn_fma_f64(s, s, -z), s, gn_fma_f64(z, s, -cube));
    double third = cube * GN_TWO_THIRDS_HEAD_F64;
    double small =
        gn_fma_f64(cube_tail, GN_TWO_THIRDS_HEAD_F64, gn_fma_f64(cube, GN_TWO_THIRDS_HEAD_F64, -third));
    small = gn_fma_f64(cube, gn_fma_f64(z, gn_atanh_series_f64(z), GN_TWO_THIRDS_TAIL_F64), small);
    small = gn_fma_f64(k, GN_LN2_TAIL_F64, gn_fma_f64(1.0 + z, s_tail + s_tail, small));
    double near = twice + third, far = k * GN_LN2_HEAD_F64, sum = far + near;
    small += ((twice - near) + third) + ((far - sum) + near);
    double head = sum + small;
    *tail = (sum - head) + small;
    return head;
}

GN_INLINE double gn_pow_f64(double x, double y)
{
    double base = gn_abs_f64(x), power = gn_abs_f64(y);
    double tail, head = gn_log_pair_f64(base, &tail);
    head = base == 0.0 ? -GN_INFINITY_F64 : head;
    head = base == GN_INFINITY_F64 ? base : head;
    double product = base == 1.0 ? 0.0 : y * head;
    tail = gn_fma_f64(y, tail, gn_fma_f64(y, head, -product));
    double result = gn_exp_pair_f64(product, gn_abs_f64(tail) < 0x1p-10 ? tail : 0.0);

    double rounder = power < 0x1p52 ? 0x1p52 : 0.0, rounded = power + rounder;
    bool whole = rounded - rounder == power;
    ulong odd = (whole & (power < 0x1p53)) ? as_ulong(rounded) << 63 : 0;
    result = gn_flip_f64(result, as_ulong(x) & odd);
    bool undefined = (x != x) | (y != y) | ((x < 0.0) & (base < GN_INFINITY_F64) & !whole);
    result = undefined ? GN_NAN_F64 : result;
    return ((x == 1.0) | (y == 0.0)) ? 1.0 : result;
}

/* The upper word of a * b, from products of halves, which vector units have. */
GN_INLINE ulong gn_upper_product_f64(ulong a, ulong b)
{
    ulong a_low = (uint)a, a_high = a >> 32, b_low = (uint)b, b_high = b >> 32;
    ulong cross = a_high * b_low + (a_low * b_low >> 32);
    return a_high * b_high + (cross >> 32) + ((a_low * b_high + (uint)cross) >> 32);
}

/* Moves `count` words down by `distance` where `offset` has that bit. Selects are several times as fast as a
 * vector's look-ups in a table. */
#define GN_SLIDE_F64(to, from, count, distance)                \
    _Pragma("unroll") for (int i = 0; i < (count); i++)        \
    {                                                          \
        ulong stay = (from)[i], move = (from)[i + (distance)]; \
        (to)[i] = offset & (distance)*64ul ? move : stay;      \
    }

/* x * 2/pi modulo 4 in two words, for x >= 1. No double comes within 2^-62 of a quarter turn, so 126 bits
 * after the point leave enough. */
GN_INLINE ulong gn_quarter_turns_f64(double x, ulong *lower)
{
    ulong offset = (as_ulong(x) >> 52) - 1023, shift = offset & 63, words[11];
    GN_SLIDE_F64(words, gn_turn_bits_f64, 11, 8);
    GN_SLIDE_F64(words, words, 7, 4);
    GN_SLIDE_F64(words, words, 5, 2);
    GN_SLIDE_F64(words, words, 4, 1);
    ulong high = words[0] << shift | (words[1] >> 1) >> (63 - shift);
    ulong middle = words[1] << shift | (words[2] >> 1) >> (63 - shift);
    ulong low = words[2] << shift | (words[3] >> 1) >> (63 - shift);
    ulong significand = (as_ulong(x) & 0xffffffffffffful) | 0x10000000000000ul;
    ulong partial = significand * middle;
    *lower = partial + gn_upper_product_f64(significand, low);
    return significand * high + gn_upper_product_f64(significand, middle) + (*lower < partial);
}

/* Gives r, where x = r + quarters * pi/2 and |r| <= 1, for x >= 0. */
GN_INLINE double gn_angle_reduced_f64(double x, ulong *quarters)
{
    ulong lower, upper = gn_quarter_turns_f64(x, &lower);
    double first = gn_from_long_f64((long)(upper << 2) >> 22) * 0x1p-42;
    double second = gn_from_long_f64((long)((upper & 0xffffful) << 22 | lower >> 42)) * 0x1p-84;
    double third = gn_from_long_f64((long)(lower & 0x3fffffffffful)) * 0x1p-126;
    double head = first + second, tail = ((first - head) + second) + third;
    double r = gn_fma_f64(head, GN_HALF_PI_HEAD_F64,
                          gn_fma_f64(head, GN_HALF_PI_TAIL_F64, tail * GN_HALF_PI_HEAD_F64));
    *quarters = x < 1.0 ? 0 : (upper + 0x2000000000000000ul) >> 62;
    return x < 1.0 ? x : r;
}

/* sin(r + quarters * pi/2), with its sign flipped by `sign`. */
GN_INLINE double gn_sin_reduced_f64(double r, ulong quarters, ulong sign)
{
    double z = r * r;
    double sine = gn_fma_f64(r * z, gn_sin_series_f64(z), r),
           cosine = gn_fma_f64(z, gn_cos_series_f64(z), 1.0);
    return gn_flip_f64(quarters & 1 ? cosine : sine, (quarters << 62) ^ sign);
}

GN_INLINE double gn_sin_shifted_f64(double x, ulong shift, ulong sign)
{
    ulong quarters;
    double r = gn_angle_reduced_f64(x, &quarters), result = gn_sin_reduced_f64(r, quarters + shift, sign);
    return x < GN_INFINITY_F64 ? result : GN_NAN_F64;
}

GN_INLINE double gn_sin_f64(double x)
{
    return gn_sin_shifted_f64(gn_abs_f64(x), 0, as_ulong(x));
}

GN_INLINE double gn_cos_f64(double x)
{
    return gn_sin_shifted_f64(gn_abs_f64(x), 1, 0);
}

/* The engine's exp, log, sin, cos, tanh and pow for float. They give the same bits on every device, as
 * they use only integers and + - * fma, and return one NaN. They need denormals and no contraction.
 * There is no branch and no call, so a loop around them vectorises. docs/maths.md has their errors. */

/* PoCL's fma is a call, which stops its vectoriser. The compiler's own is the bare instruction. */
GN_INLINE float gn_fma_f32(float a, float b, float c)
{
#if defined(__clang__) && (defined(__FMA__) || defined(__aarch64__))
    return __builtin_fmaf(a, b, c);
#else
    return fma(a, b, c);
#endif
}

// clang-format off
/* From here, tools/coefficients.py writes. */
#define GN_LOG2E_F32 (0x1.715476p+0f)
#define GN_SQRT_HALF_F32 (0x1.6a09e6p-1f)
#define GN_LN2_HEAD_F32 (0x1.62e4p-1f)
#define GN_LN2_TAIL_F32 (0x1.7f7d1cp-20f)
#define GN_HALF_PI_HEAD_F32 (0x1.921fb6p+0f)
#define GN_HALF_PI_TAIL_F32 (-0x1.777a5cp-25f)
#define GN_TWO_THIRDS_HEAD_F32 (0x1.555556p-1f)
#define GN_TWO_THIRDS_TAIL_F32 (-0x1.555556p-26f)

/* The bits of 2/pi, after 25 zeros: those from a number's exponent on decide its quarter turn. */
#define GN_TURN_0_F32 0x00000051u
#define GN_TURN_1_F32 0x7cc1b727u
#define GN_TURN_2_F32 0x220a94feu
#define GN_TURN_3_F32 0x13abe8fau
#define GN_TURN_4_F32 0x9a6ee06du
#define GN_TURN_5_F32 0xb14acc9eu
#define GN_TURN_6_F32 0x21c820ffu

/* (exp(x) - 1 - x) / x^2, on [-0.3468, 0.3467] */
GN_INLINE float gn_exp_series_f32(float x)
{
    float sum = 0x1.a2c608p-13f;
    sum = gn_fma_f32(sum, x, 0x1.6d307ap-10f);
    sum = gn_fma_f32(sum, x, 0x1.110fcap-7f);
    sum = gn_fma_f32(sum, x, 0x1.5555p-5f);
    sum = gn_fma_f32(sum, x, 0x1.555556p-3f);
    sum = gn_fma_f32(sum, x, 0x1.p-1f);
    return sum;
}

/* (log(1 + x) - x) / x^2, on [-0.293, 0.4143] */
GN_INLINE float gn_log_series_f32(float x)
{
    float sum = -0x1.4145bcp-4f;
    sum = gn_fma_f32(sum, x, 0x1.06a4fcp-3f);
    sum = gn_fma_f32(sum, x, -0x1.0c8b42p-3f);
    sum = gn_fma_f32(sum, x, 0x1.2297e2p-3f);
    sum = gn_fma_f32(sum, x, -0x1.54818cp-3f);
    sum = gn_fma_f32(sum, x, 0x1.99a3bap-3f);
    sum = gn_fma_f32(sum, x, -0x1.00022cp-2f);
    sum = gn_fma_f32(sum, x, 0x1.55554ep-2f);
    sum = gn_fma_f32(sum, x, -0x1.fffffep-2f);
    return sum;
}

/* (2 atanh(s) - 2s - 2/3 s^3) / s^5, for x = s^2, on [0, 0.02944] */
GN_INLINE float gn_atanh_series_f32(float x)
{
    float sum = 0x1.d8123ap-3f;
    sum = gn_fma_f32(sum, x, 0x1.247ap-2f);
    sum = gn_fma_f32(sum, x, 0x1.9999a4p-2f);
    return sum;
}

/* (sin(r) - r) / r^3, for x = r^2, on [0, 1] */
GN_INLINE float gn_sin_series_f32(float x)
{
    float sum = 0x1.717b58p-19f;
    sum = gn_fma_f32(sum, x, -0x1.a03566p-13f);
    sum = gn_fma_f32(sum, x, 0x1.11115cp-7f);
    sum = gn_fma_f32(sum, x, -0x1.555556p-3f);
    return sum;
}

/* (cos(r) - 1) / r^2, for x = r^2, on [0, 1] */
GN_INLINE float gn_cos_series_f32(float x)
{
    float sum = 0x1.97467ep-16f;
    sum = gn_fma_f32(sum, x, -0x1.6c023ap-10f);
    sum = gn_fma_f32(sum, x, 0x1.55553ap-5f);
    sum = gn_fma_f32(sum, x, -0x1.p-1f);
    return sum;
}
/* Up to here. */
// clang-format on

#define GN_NAN_F32 as_float(0x7fc00000u)
#define GN_INFINITY_F32 as_float(0x7f800000u)
#define GN_SIGN_F32 0x80000000u
/* Adding it rounds a number to an integer, and leaves that integer in the low bits. */
#define GN_ROUNDER_F32 0x1.8p23f

GN_INLINE float gn_abs_f32(float x)
{
    return as_float(as_uint(x) & ~GN_SIGN_F32);
}

GN_INLINE float gn_flip_f32(float x, uint sign)
{
    return as_float(as_uint(x) ^ (sign & GN_SIGN_F32));
}

GN_INLINE float gn_two_to_f32(int n)
{
    return as_float((uint)(n + 127) << 23);
}

/* Newton's method from a guess that is within 13%, as a device's own float division may be inexact. */
GN_INLINE float gn_inverse_f32(float x)
{
    float y = as_float(0x7ef311c7u - as_uint(x));
    y = gn_fma_f32(y, gn_fma_f32(-x, y, 1.0f), y);
    y = gn_fma_f32(y, gn_fma_f32(-x, y, 1.0f), y);
    return gn_fma_f32(y, gn_fma_f32(-x, y, 1.0f), y);
}

/* Gives q, where exp(x + tail) = 2^n (1 + q). */
GN_INLINE float gn_exp_reduced_f32(float x, float tail, int *n)
{
    float rounded = gn_fma_f32(x, GN_LOG2E_F32, GN_ROUNDER_F32);
    float k = rounded - GN_ROUNDER_F32;
    *n = as_int(rounded) - as_int(GN_ROUNDER_F32);
    float head = gn_fma_f32(k, -GN_LN2_HEAD_F32, x);
    tail = gn_fma_f32(k, -GN_LN2_TAIL_F32, tail);
    float r = head + tail;
    return head + gn_fma_f32(r * r, gn_exp_series_f32(r), tail);
}

/* exp(x + tail). A NaN is the caller's to notice. */
GN_INLINE float gn_exp_pair_f32(float x, float tail)
{
    /* Both ends lie past the range of a float. Two factors reach denormals and infinity alike. */
    x = x > -105.0f ? x : -105.0f;
    x = x < 90.0f ? x : 90.0f;
    int n;
    float q = gn_exp_reduced_f32(x, tail, &n);
    return (1.0f + q) * gn_two_to_f32(n >> 1) * gn_two_to_f32(n - (n >> 1));
}

GN_INLINE float gn_exp_f32(float x)
{
    float result = gn_exp_pair_f32(x, 0.0f);
    return x == x ? result : GN_NAN_F32;
}

GN_INLINE float gn_tanh_f32(float x)
{
    float size = gn_abs_f32(x);
    int n;
    float q = gn_exp_reduced_f32(size < 10.0f ? size + size : 20.0f, 0.0f, &n);
    /* t / (t + 2) with t = exp(2x) - 1, which does not cancel near 0. */
    float scale = gn_two_to_f32(n);
    float t = gn_fma_f32(scale, q, scale - 1.0f);
    float inverse = gn_inverse_f32(t + 2.0f);
    float ratio = t * inverse;
    ratio = gn_fma_f32(gn_fma_f32(-ratio, t + 2.0f, t), inverse, ratio);
    ratio = size < 0x1p-13f ? size : ratio;
    return x == x ? gn_flip_f32(ratio, as_uint(x)) : GN_NAN_F32;
}

/* Gives f, where x = 2^exponent (1 + f) and 1 + f lies within a factor of sqrt(2) of 1. */
GN_INLINE float gn_log_reduced_f32(float x, float *exponent)
{
    bool denormal = x < 0x1p-126f;
    uint bits = as_uint(x * (denormal ? 0x1p24f : 1.0f));
    int n = (int)(bits - as_uint(GN_SQRT_HALF_F32)) >> 23;
    *exponent = (float)(n - (denormal ? 24 : 0));
    return as_float(bits - ((uint)n << 23)) - 1.0f;
}

GN_INLINE float gn_log_f32(float x)
{
    float k, f = gn_log_reduced_f32(x, &k);
    float result =
        gn_fma_f32(k, GN_LN2_HEAD_F32, f + gn_fma_f32(f * f, gn_log_series_f32(f), k * GN_LN2_TAIL_F32));
    result = x == GN_INFINITY_F32 ? x : result;
    result = x == 0.0f ? -GN_INFINITY_F32 : result;
    return x >= 0.0f ? result : GN_NAN_F32;
}

/* log(x) as a head and a tail: pow's exponential magnifies its error a hundred times.
 * With s = f / (2 + f), log(1 + f) = 2s + 2/3 s^3 + s^5 series(s^2). */
GN_INLINE float gn_log_pair_f32(float x, float *tail)
{
    float k, f = gn_log_reduced_f32(x, &k);
    float inverse = gn_inverse_f32(f + 2.0f);
    float s = f * inverse, s_tail = gn_fma_f32(-s, f, gn_fma_f32(-2.0f, s, f)) * inverse;
    float z = s * s, cube = z * s;
    float cube_tail = gn_fma_f32(gn_fma_f32(s, s, -z), s, gn_fma_f32(z, s, -cube));
    float third = cube * GN_TWO_THIRDS_HEAD_F32;
    float small =
        gn_fma_f32(cube_tail, GN_TWO_THIRDS_HEAD_F32, gn_fma_f32(cube, GN_TWO_THIRDS_HEAD_F32, -third));
    small = gn_fma_f32(cube, gn_fma_f32(z, gn_atanh_series_f32(z), GN_TWO_THIRDS_TAIL_F32), small);
    small = gn_fma_f32(k, GN_LN2_TAIL_F32, gn_fma_f32(gn_fma_f32(2.0f, z, 2.0f), s_tail, small));
    /* In each of these sums the larger term comes first, so its rounding error is recovered exactly. */
    float near = (s + s) + third, far = k * GN_LN2_HEAD_F32, sum = far + near;
    small += (((s + s) - near) + third) + ((far - sum) + near);
    float head = sum + small;
    *tail = (sum - head) + small;
    return head;
}

GN_INLINE float gn_pow_f32(float x, float y)
{
    float base = gn_abs_f32(x), power = gn_abs_f32(y);
    float tail, head = gn_log_pair_f32(base, &tail);
    head = base == 0.0f ? -GN_INFINITY_F32 : head;
    head = base == GN_INFINITY_F32 ? base : head;
    float product = base == 1.0f ? 0.0f : y * head;
    tail = gn_fma_f32(y, tail, gn_fma_f32(y, head, -product));
    float result = gn_exp_pair_f32(product, gn_abs_f32(tail) < 0x1p-10f ? tail : 0.0f);

    float rounder = power < 0x1p23f ? 0x1p23f : 0.0f, rounded = power + rounder;
    bool whole = rounded - rounder == power;
    uint odd = (whole & (power < 0x1p24f)) ? as_uint(rounded) << 31 : 0;
    result = gn_flip_f32(result, as_uint(x) & odd);
    bool undefined = (x != x) | (y != y) | ((x < 0.0f) & (base < GN_INFINITY_F32) & !whole);
    result = undefined ? GN_NAN_F32 : result;
    return ((x == 1.0f) | (y == 0.0f)) ? 1.0f : result;
}

/* Payne and Hanek: x * 2/pi modulo 4, with 62 bits after the point, for x >= 1. The exponent picks the 96
 * bits of 2/pi that matter; selects do that faster than a vector's look-ups in a table. */
GN_INLINE ulong gn_quarter_turns_f32(float x)
{
    uint offset = (as_uint(x) >> 23) - 127, shift = offset & 31;
    uint a = offset & 64 ? GN_TURN_2_F32 : GN_TURN_0_F32, b = offset & 64 ? GN_TURN_3_F32 : GN_TURN_1_F32;
    uint c = offset & 64 ? GN_TURN_4_F32 : GN_TURN_2_F32, d = offset & 64 ? GN_TURN_5_F32 : GN_TURN_3_F32;
    uint e = offset & 64 ? GN_TURN_6_F32 : GN_TURN_4_F32;
    a = offset & 32 ? b : a;
    b = offset & 32 ? c : b;
    c = offset & 32 ? d : c;
    d = offset & 32 ? e : d;
    uint high = a << shift | (b >> 1) >> (31 - shift);
    uint middle = b << shift | (c >> 1) >> (31 - shift);
    uint low = c << shift | (d >> 1) >> (31 - shift);
    uint significand = (as_uint(x) & 0x7fffffu) | 0x800000u;
    return ((ulong)(significand * high) << 32) + (ulong)significand * middle +
           ((ulong)significand * low >> 32);
}

/* Gives r, where x = r + quarters * pi/2 and |r| <= 1, for x >= 0. */
GN_INLINE float gn_angle_reduced_f32(float x, uint *quarters)
{
    ulong turns = gn_quarter_turns_f32(x);
    uint upper = (uint)(turns >> 32), lower = (uint)turns;
    /* What is left after the nearest quarter turn, in three pieces that a float holds exactly. */
    float first = (float)((int)(upper << 2) >> 10) * 0x1p-22f;
    float second = (float)(int)((upper & 0xffu) << 16 | lower >> 16) * 0x1p-46f;
    float head = first + second,
          tail = gn_fma_f32((float)(int)(lower & 0xffffu), 0x1p-62f, (first - head) + second);
    float r = gn_fma_f32(head, GN_HALF_PI_HEAD_F32,
                         gn_fma_f32(head, GN_HALF_PI_TAIL_F32, tail * GN_HALF_PI_HEAD_F32));
    *quarters = x < 1.0f ? 0 : (upper + (1u << 29)) >> 30;
    return x < 1.0f ? x : r;
}

/* sin(r + quarters * pi/2), with its sign flipped by `sign`. */
GN_INLINE float gn_sin_reduced_f32(float r, uint quarters, uint sign)
{
    float z = r * r;
    float sine = gn_fma_f32(r * z, gn_sin_series_f32(z), r),
          cosine = gn_fma_f32(z, gn_cos_series_f32(z), 1.0f);
    return gn_flip_f32(quarters & 1 ? cosine : sine, (quarters << 30) ^ sign);
}

GN_INLINE float gn_sin_shifted_f32(float x, uint shift, uint sign)
{
    uint quarters;
    float r = gn_angle_reduced_f32(x, &quarters), result = gn_sin_reduced_f32(r, quarters + shift, sign);
    return x < GN_INFINITY_F32 ? result : GN_NAN_F32;
}

GN_INLINE float gn_sin_f32(float x)
{
    return gn_sin_shifted_f32(gn_abs_f32(x), 0, as_uint(x));
}

GN_INLINE float gn_cos_f32(float x)
{
    return gn_sin_shifted_f32(gn_abs_f32(x), 1, 0);
}

/* The engine's maths functions against the C library's long double ones. It prints the errors that
 * docs/maths.md quotes; MATH_SAMPLES asks for more arguments than the usual. */
#include "base/mem.h"
#include "base/random.h"
#include "device.h"
#include "launch.h"
#include "math_question.h"
#include "reference.h"
#include "unit.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

enum { USUAL_SAMPLES = 30000 };

/* What docs/maths.md promises, in ulps. The other functions have no error, or no reference. */
static const double bounds[MATH_FUNCTION_COUNT] = {
    // clang-format off
    [MATH_degrees] = 1, [MATH_radians] = 1, [MATH_cbrt] = 1,
    [MATH_rsqrt] = 1.5, [MATH_exp] = 1.5, [MATH_log] = 1.5, [MATH_exp2] = 1.5, [MATH_exp10] = 1.5,
    [MATH_log2] = 1.5, [MATH_log10] = 1.5, [MATH_log1p] = 1.5, [MATH_rootn] = 1.5, [MATH_erf] = 1.5,
    [MATH_hypot] = 1.5,
    [MATH_sin] = 2, [MATH_cos] = 2, [MATH_pow] = 2, [MATH_powr] = 2, [MATH_pown] = 2, [MATH_expm1] = 2,
    [MATH_cosh] = 2, [MATH_asinh] = 2, [MATH_sincos] = 2, [MATH_sinpi] = 2, [MATH_cospi] = 2,
    [MATH_length] = 2,
    [MATH_tanh] = 3, [MATH_sinh] = 3, [MATH_acosh] = 3, [MATH_atanh] = 3, [MATH_asin] = 3, [MATH_acos] = 3,
    [MATH_atan] = 3, [MATH_atan2] = 3, [MATH_asinpi] = 3, [MATH_acospi] = 3, [MATH_atanpi] = 3,
    [MATH_atan2pi] = 3, [MATH_lgamma] = 3, [MATH_lgamma_r] = 3,
    [MATH_tan] = 4, [MATH_tanpi] = 4, [MATH_erfc] = 4, [MATH_normalize] = 4,
    [MATH_tgamma] = 7,
    // clang-format on
};

union number {
    float single;
    uint32_t single_bits;
    double wide;
    uint64_t wide_bits;
};

static uint64_t to_bits(bool is_f64, long double value)
{
    return is_f64 ? (union number){.wide = (double)value}.wide_bits
                  : (union number){.single = (float)value}.single_bits;
}

static long double from_bits(bool is_f64, uint64_t bits)
{
    return is_f64 ? (union number){.wide_bits = bits}.wide
                  : (union number){.single_bits = (uint32_t)bits}.single;
}

/* Infinite for a wrong sign, even of a zero, and for any NaN but the one. */
static double error_ulps(const struct gn_question *question)
{
    bool is_f64 = question->is_f64;
    enum math_function function = question->operation;
    int precision = is_f64 ? DBL_MANT_DIG : FLT_MANT_DIG, lowest = is_f64 ? DBL_MIN_EXP : FLT_MIN_EXP;
    uint64_t bits = functions_answer(question);
    const long double arguments[] = {from_bits(is_f64, question->x), from_bits(is_f64, question->y),
                                     from_bits(is_f64, question->z)};
    long double got = from_bits(is_f64, bits), want;
    if (!reference_of(function, arguments, (int)question->n, &want))
        return 0;
    bool is_arithmetic = function == MATH_degrees || function == MATH_radians || function == MATH_rsqrt ||
                         function == MATH_normalize;
    if (isnan(want) || isnan(got))
        return isnan(want) && isnan(got) && (is_arithmetic || bits == to_bits(is_f64, NAN)) ? 0 : INFINITY;
    if (function == MATH_ilogb)
        return bits == to_bits(is_f64, want) ? 0 : INFINITY;
    /* Near its zeros, the error of lgamma is absolute. */
    if ((function == MATH_lgamma || function == MATH_lgamma_r) && fabsl(want) < 1)
        return (double)ldexpl(fabsl(got - want), precision - 1);
    if (!signbit(got) != !signbit(want))
        return INFINITY;
    long double overflow = ldexpl(1, is_f64 ? DBL_MAX_EXP : FLT_MAX_EXP);
    got = fminl(fabsl(got), overflow);
    want = fminl(fabsl(want), overflow);
    int exponent = want == 0 ? lowest : (int)max64(ilogbl(want) + 1, lowest);
    return (double)ldexpl(fabsl(got - want), precision - exponent);
}

/* It uses no inexact function of the C library, so that the samples are the same everywhere. */
static double random_number(bool is_f64, struct random *random)
{
    double unit = 2 * random_unit(random) - 1;
    int small = (int)random_below(random, is_f64 ? 56 : 26);
    switch (random_below(random, 8)) {
    case 0: /* every exponent alike */
        return (double)from_bits(is_f64, random_next(random));
    case 1: /* all that exp can give */
        return unit * (is_f64 ? 1080 : 152) / (1 + small % 5);
    case 2: /* where logarithms and arcs cancel */
        return (small % 2 ? 1 : -1) + ldexp(unit, -small);
    case 3: /* where sin, cos and tan do */
        return M_PI_2 * floor(ldexp(unit, small));
    case 4: /* at and near the poles of gamma and tanpi, and the ties of remainder */
        return floor(400 * unit / (1 + small)) / 2 + (small % 2 ? ldexp(random_unit(random), -small) : 0);
    case 5:
        return ldexp(unit, 5 - small);
    default: /* the everyday */
        return ldexp(unit, 3 - small % 4);
    }
}

static struct gn_question random_question(bool is_f64, struct random *random)
{
    double x = random_number(is_f64, random), y = random_number(is_f64, random),
           z = random_number(is_f64, random);
    /* Powers that give a result of any size; whole ones let a negative base have one. */
    double rough_log = fabs(x) > 0.5 && fabs(x) < 2 ? fabs(x) - 1 : 0.7 * logb(x);
    double power = (2 * random_unit(random) - 1) * (is_f64 ? 747 : 105) / rough_log;
    const double choices[] = {power, round(power), x * (4 * random_unit(random) - 2), y, y};
    y = choices[random_below(random, COUNT_OF(choices))];
    bool is_large = random_below(random, 2) && fabs(power) < INT32_MAX;
    return (struct gn_question){.x = to_bits(is_f64, isnan(x) ? NAN : x),
                                .y = to_bits(is_f64, isnan(y) ? NAN : y),
                                .z = to_bits(is_f64, isnan(z) ? NAN : z),
                                .n = is_large ? (int64_t)power : random_below(random, 21) - 10};
}

static const double specials[] = {
    0,
    0.5,
    1,
    2,
    2.5,
    3,
    0x1p23 + 1,
    0x1p24,
    0x1p52 + 1,
    0x1p53,
    FLT_TRUE_MIN,
    FLT_MIN,
    FLT_MAX,
    DBL_TRUE_MIN,
    DBL_MIN,
    DBL_MAX,
    INFINITY,
    NAN,
    0x1.f37c8ap95,
    0x1.6ac5b262ca1ffp849, /* the float and the double nearest to a multiple of pi/2 */
};
static const int32_t special_ints[] = {0, 1, -1, 2, -2, 3, -3, 4, (1 << 24) + 1, INT32_MAX, INT32_MIN};
enum { SIGNED_SPECIALS = 2 * COUNT_OF(specials), SPECIAL_PAIRS = SIGNED_SPECIALS * SIGNED_SPECIALS };

static uint64_t special(bool is_f64, int64_t index)
{
    return to_bits(is_f64, index % 2 ? -specials[index / 2] : specials[index / 2]);
}

/* Every pair of special values, then random ones. */
static struct gn_question sample(enum math_function function, bool is_f64, int64_t index)
{
    struct gn_question question =
        index >= SPECIAL_PAIRS
            ? random_question(is_f64, &(struct random){hash_pair(index, 1)})
            : (struct gn_question){.x = special(is_f64, index / SIGNED_SPECIALS),
                                   .y = special(is_f64, index % SIGNED_SPECIALS),
                                   .z = special(is_f64, index % 3 ? index % 37 : 0),
                                   .n = special_ints[index % (int64_t)COUNT_OF(special_ints)]};
    question.operation = function;
    question.is_f64 = is_f64;
    return question;
}

TEST_ROUNDS(errors_stay_within_the_bounds, MATH_FIRST_ROUGH)
{
    const char *asked = getenv("MATH_SAMPLES");
    int64_t count = asked ? strtoll(asked, NULL, 10) : USUAL_SAMPLES;
    for (int is_f64 = 0; is_f64 < 2; is_f64++) {
        struct gn_question worst = {0};
        double most = 0;
        for (int64_t i = 0; i < count; i++) {
            struct gn_question question = sample(_i, is_f64, i);
            double error = error_ulps(&question);
            if (error > most) {
                most = error;
                worst = question;
            }
        }
        if (most > 0)
            printf("%s f%d: %.2f ulp at x = %a, y = %a, n = %" PRId64 "\n", functions_name(_i),
                   is_f64 ? 64 : 32, most, (double)from_bits(is_f64, worst.x),
                   (double)from_bits(is_f64, worst.y), worst.n);
        fflush(stdout);
        ck_assert_double_le(most, bounds[_i]);
    }
}

static void expect(enum math_function function, const long double arguments[3], int n, long double want)
{
    for (int is_f64 = 0; is_f64 < 2; is_f64++) {
        uint64_t got = functions_answer(&(struct gn_question){.operation = function,
                                                              .is_f64 = is_f64,
                                                              .n = n,
                                                              .x = to_bits(is_f64, arguments[0]),
                                                              .y = to_bits(is_f64, arguments[1]),
                                                              .z = to_bits(is_f64, arguments[2])});
        ck_assert_msg(got == to_bits(is_f64, want), "%s(%Lg, %Lg, n = %d) is %La, not %La",
                      functions_name(function), arguments[0], arguments[1], n, from_bits(is_f64, got), want);
    }
}

#define EXPECT(name, want, ...) expect(MATH_##name, (const long double[3]){__VA_ARGS__}, 0, want)

TEST(exact_results_are_exact)
{
    EXPECT(exp, 1, 0);
    EXPECT(log, 0, 1);
    EXPECT(cos, 1, 0);
    EXPECT(cosh, 1, 0);
    EXPECT(tanh, 1, INFINITY);
    EXPECT(erf, 1, 6);
    EXPECT(erfc, 1, 0);
    EXPECT(erfc, 0, INFINITY);
    EXPECT(expm1, -1, -INFINITY);
    EXPECT(acos, M_PIl, -1);
    EXPECT(atan, M_PI_4l, 1);
    EXPECT(atan2pi, -0.75, -INFINITY, -INFINITY);
    EXPECT(hypot, 5, 3, -4);
    EXPECT(lgamma, 0, 2);
    for (int n = -15; n <= 15; n++) {
        EXPECT(exp2, ldexpl(1, 8 * n), 8 * n);
        EXPECT(log2, 8 * n, ldexpl(1, 8 * n));
        EXPECT(cbrt, n, n * n * n);
        EXPECT(cospi, n % 2 ? -1 : 1, n);
        for (int power = 0; power <= 6; power++) {
            EXPECT(pow, powl(n, power), n, power);
            expect(MATH_pown, (const long double[3]){n}, power, powl(n, power));
        }
    }
    for (int n = 0; n < 10; n++) {
        EXPECT(exp10, powl(10, n), n);
        EXPECT(log10, n, powl(10, n));
        EXPECT(tgamma, roundl(tgammal(n + 1)), n + 1);
    }
}

TEST(the_common_and_geometric_functions_follow_their_definitions)
{
    EXPECT(fmin, 0.0, 0.0, -0.0);
    EXPECT(fmax, -0.0, -0.0, 0.0);
    EXPECT(fmin, 2, NAN, 2);
    EXPECT(fmax, 2, 2, NAN);
    EXPECT(min, -3, 2, -3);
    EXPECT(max, 2, 2, -3);
    EXPECT(minmag, 2, 2, -3);
    EXPECT(maxmag, -3, 2, -3);
    EXPECT(maxmag, 3, -3, 3);
    EXPECT(clamp, 2, 5, 1, 2);
    EXPECT(mad, 10, 2, 3, 4);
    EXPECT(mix, 3, 2, 6, 0.25);
    EXPECT(smoothstep, 0.15625, 2, 6, 3);
    EXPECT(dot, 1 * 3 + 2 * 1 + 3 * 2 + 1 * 2, 1, 2, 3);
    EXPECT(cross, 3 * 3 - 1 * 2, 1, 2, 3);
    EXPECT(distance, sqrtl(7), 1, 2, 3);
    EXPECT(native_divide, 0.75, 3, 4);
    EXPECT(half_recip, 0.25, 4);
}

static uint64_t digest_of(enum math_function first, enum math_function last)
{
    uint64_t digest = 0;
    for (enum math_function function = first; function <= last; function++)
        for (int64_t i = 0; i < 20000; i++) {
            struct gn_question question = sample(function, i % 2, i / 2);
            uint64_t bits = functions_answer(&question);
            digest = hash_pair(digest, isnan(from_bits(i % 2, bits)) ? 1 : bits);
        }
    return digest;
}

/* A job must give the same results in every release. */
TEST(the_bits_do_not_change)
{
    ck_assert_uint_eq(digest_of(MATH_exp, MATH_pow), 4107923863957821056U);
    ck_assert_uint_eq(digest_of(0, MATH_FUNCTION_COUNT - 1), 14002599817038024789U);
}

TEST(only_the_families_in_use_are_compiled)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct functions functions = {0};
    functions_mention(&functions, "native_exp2");
    functions_mention(&functions, "atan");
    functions_mention(&functions, "x");
    functions_write(&functions, false, out);
    fclose(out);
    ck_assert(functions.used[MATH_native_exp2] && !functions.used[MATH_native_exp10]);
    ck_assert(strstr(text, "math_arc.cl") && strstr(text, "math_exp.cl"));
    ck_assert(!strstr(text, "math_erf.cl") && !strstr(text, "gridnode/math_f64.cl") &&
              !strstr(text, "gn_own_asin"));
    free(text);
}

/* PoCL tells what it vectorised on standard output, and only when it does not use its cache. */
static FILE *catch_remarks(void)
{
    setenv("POCL_VECTORIZER_REMARKS", "1", 1);
    setenv("POCL_KERNEL_CACHE", "0", 1);
    FILE *remarks = tmpfile();
    ck_assert(remarks && dup2(fileno(remarks), STDOUT_FILENO) >= 0 &&
              dup2(fileno(remarks), STDERR_FILENO) >= 0);
    return remarks;
}

static bool says_vectorised(FILE *remarks)
{
    static char text[1 << 20];
    fflush(stdout);
    rewind(remarks);
    text[fread(text, 1, sizeof text - 1, remarks)] = '\0';
    fclose(remarks);
    return strstr(text, "vectorized loop") != NULL;
}

TEST_ROUNDS(a_vectorised_loop_gives_the_same_bits_as_plain_c, 2)
{
    static struct device_work work;
    bool is_f64 = _i;
    for (int i = 0; i < DEVICE_SAMPLES; i++) {
        struct gn_question question = sample(0, is_f64, i);
        size_t bytes = is_f64 ? sizeof(double) : sizeof(float);
        memcpy((char *)&work.x + i * bytes, &question.x, bytes);
        memcpy((char *)&work.y + i * bytes, &question.y, bytes);
        memcpy((char *)&work.z + i * bytes, &question.z, bytes);
        work.n[i] = (int32_t)question.n;
    }
    FILE *remarks = catch_remarks();
    device_apply(is_f64, &work);
    bool vectorised = says_vectorised(remarks);
    for (int i = 0; i < DEVICE_SAMPLES; i++) {
        struct gn_question question = sample(0, is_f64, i);
        for (int function = 0; function < MATH_FIRST_ROUGH; function++) {
            question.operation = function;
            uint64_t got = is_f64 ? work.results.wide[function][i] : work.results.single[function][i];
            uint64_t want = functions_answer(&question);
            if (got != want && !(isnan(from_bits(is_f64, got)) && isnan(from_bits(is_f64, want))))
                ck_abort_msg("%s differs at x = %La, y = %La", functions_name(function),
                             from_bits(is_f64, question.x), from_bits(is_f64, question.y));
        }
    }
#ifdef __x86_64__
    ck_assert(vectorised || !__builtin_cpu_supports("fma"));
#else
    ck_assert(vectorised);
#endif
}

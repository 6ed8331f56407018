/* The engine's maths functions against the C library's long double ones. It prints the errors that
 * docs/maths.md quotes; MATH_SAMPLES asks for more arguments than the usual. */
#include "base/mem.h"
#include "base/random.h"
#include "device.h"
#include "host.h"
#include "unit.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

_Static_assert(LDBL_MANT_DIG >= DBL_MANT_DIG + 10, "the reference needs a long double wider than double");

enum { USUAL_SAMPLES = 200000, DEVICE_SAMPLES = 50000, CASES = 2 * MATH_FUNCTION_COUNT };

/* What docs/maths.md promises, in ulps. OpenCL allows 3, 3, 4, 4, 5 and 16. */
static const double bounds[MATH_FUNCTION_COUNT] = {1.5, 1.5, 2, 2, 3, 2};

struct subject {
    int width;
    enum math_function function;
};

struct arguments {
    uint64_t x, y;
};

static struct subject subject_of(int round)
{
    return (struct subject){round < MATH_FUNCTION_COUNT ? 32 : 64, round % MATH_FUNCTION_COUNT};
}

union number {
    float single;
    uint32_t single_bits;
    double wide;
    uint64_t wide_bits;
};

static uint64_t to_bits(int width, long double value)
{
    return width == 32 ? (union number){.single = (float)value}.single_bits
                       : (union number){.wide = (double)value}.wide_bits;
}

static long double from_bits(int width, uint64_t bits)
{
    return width == 32 ? (union number){.single_bits = (uint32_t)bits}.single
                       : (union number){.wide_bits = bits}.wide;
}

static long double reference(struct subject subject, struct arguments arguments)
{
    static long double (*const functions[])(long double) = {expl, logl, sinl, cosl, tanhl};
    long double x = from_bits(subject.width, arguments.x), y = from_bits(subject.width, arguments.y);
    return subject.function == MATH_POW ? powl(x, y) : functions[subject.function](x);
}

/* Infinite for a wrong sign, even of a zero, and for any NaN but the one. */
static double error_ulps(struct subject subject, struct arguments arguments)
{
    int width = subject.width, precision = width == 32 ? FLT_MANT_DIG : DBL_MANT_DIG;
    int lowest = width == 32 ? FLT_MIN_EXP : DBL_MIN_EXP, highest = width == 32 ? FLT_MAX_EXP : DBL_MAX_EXP;
    uint64_t bits = host_apply(width, subject.function, arguments.x, arguments.y);
    long double got = from_bits(width, bits), want = reference(subject, arguments);
    if (isnan(want) || isnan(got))
        return isnan(want) && bits == to_bits(width, NAN) ? 0 : INFINITY;
    if (!signbit(got) != !signbit(want))
        return INFINITY;
    long double overflow = ldexpl(1, highest);
    got = fminl(fabsl(got), overflow);
    want = fminl(fabsl(want), overflow);
    int exponent = want == 0 ? lowest : (int)max64(ilogbl(want) + 1, lowest);
    return (double)ldexpl(fabsl(got - want), precision - exponent);
}

static struct arguments random_arguments(struct subject subject, struct random *random)
{
    int width = subject.width;
    double unit = 2 * random_unit(random) - 1, log_range = width == 32 ? 105 : 747;
    double x[] = {
        (double)from_bits(width, random_next(random)),                     /* every exponent alike */
        unit * log_range,                                                  /* all that exp can give */
        ldexp(unit, 3 - (int)random_below(random, 8)),                     /* the everyday */
        1 + ldexp(unit, -(int)random_below(random, 24)),                   /* where log cancels */
        M_PI_2 * floor(ldexp(unit, (int)random_below(random, width - 8))), /* where sin and cos do */
    };
    struct arguments arguments = {to_bits(width, x[random_below(random, COUNT_OF(x))])};
    /* Powers that give a result of any size; whole ones let a negative base have one. */
    long double y = (2 * random_unit(random) - 1) * log_range / logl(fabsl(from_bits(width, arguments.x)));
    arguments.y = to_bits(width, random_below(random, 2) ? y : roundl(y));
    return arguments;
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
enum { SIGNED_SPECIALS = 2 * COUNT_OF(specials), SPECIAL_PAIRS = SIGNED_SPECIALS * SIGNED_SPECIALS };

static uint64_t special(int width, int64_t index)
{
    return to_bits(width, index % 2 ? -specials[index / 2] : specials[index / 2]);
}

/* Every pair of special values, then random ones. */
static struct arguments sample(struct subject subject, int64_t index)
{
    if (index >= SPECIAL_PAIRS)
        return random_arguments(subject, &(struct random){hash_pair(index, subject.function)});
    return (struct arguments){special(subject.width, index / SIGNED_SPECIALS),
                              special(subject.width, index % SIGNED_SPECIALS)};
}

TEST_ROUNDS(errors_stay_within_the_bounds, CASES)
{
    struct subject subject = subject_of(_i);
    const char *asked = getenv("MATH_SAMPLES");
    int64_t count = asked ? strtoll(asked, NULL, 10) : USUAL_SAMPLES;
    struct arguments worst = {0};
    double most = 0;
    for (int64_t i = 0; i < count; i++) {
        struct arguments arguments = sample(subject, i);
        double error = error_ulps(subject, arguments);
        if (error > most) {
            most = error;
            worst = arguments;
        }
    }
    printf("%s f%d: %.2f ulp at x = %a, y = %a\n", function_names[subject.function], subject.width, most,
           (double)from_bits(subject.width, worst.x), (double)from_bits(subject.width, worst.y));
    fflush(stdout);
    ck_assert_double_le(most, bounds[subject.function]);
}

TEST_ROUNDS(exact_results_are_exact, 2)
{
    int width = _i ? 64 : 32;
    uint64_t zero = to_bits(width, 0), one = to_bits(width, 1);
    ck_assert_uint_eq(host_apply(width, MATH_EXP, zero, 0), one);
    ck_assert_uint_eq(host_apply(width, MATH_LOG, one, 0), zero);
    ck_assert_uint_eq(host_apply(width, MATH_COS, zero, 0), one);
    ck_assert_uint_eq(host_apply(width, MATH_TANH, to_bits(width, INFINITY), 0), one);
    for (int base = -15; base <= 15; base++)
        for (int power = 0; power <= 6; power++)
            ck_assert_uint_eq(host_apply(width, MATH_POW, to_bits(width, base), to_bits(width, power)),
                              to_bits(width, powl(base, power)));
}

TEST_ROUNDS(the_known_answers_are_met, COUNT_OF(math_answers_f32))
{
    const struct math_answer *single = &math_answers_f32[_i], *wide = &math_answers_f64[_i];
    ck_assert_uint_eq(host_apply(32, single->function, single->x, single->y), single->result);
    ck_assert_uint_eq(host_apply(64, wide->function, wide->x, wide->y), wide->result);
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

TEST_ROUNDS(a_vectorised_loop_gives_the_same_bits_as_plain_c, CASES)
{
    struct subject subject = subject_of(_i);
    static union {
        uint32_t single[DEVICE_SAMPLES];
        uint64_t wide[DEVICE_SAMPLES];
    } x, y, results;
    for (int i = 0; i < DEVICE_SAMPLES; i++) {
        struct arguments arguments = sample(subject, i);
        if (subject.width == 32) {
            x.single[i] = (uint32_t)arguments.x;
            y.single[i] = (uint32_t)arguments.y;
        } else {
            x.wide[i] = arguments.x;
            y.wide[i] = arguments.y;
        }
    }
    FILE *remarks = catch_remarks();
    device_apply(subject.width, subject.function, "-Werror -cl-single-precision-constant", &x, &y, &results,
                 DEVICE_SAMPLES);
    bool vectorised = says_vectorised(remarks);
    for (int i = 0; i < DEVICE_SAMPLES; i++) {
        struct arguments arguments = sample(subject, i);
        uint64_t got = subject.width == 32 ? results.single[i] : results.wide[i];
        if (got != host_apply(subject.width, subject.function, arguments.x, arguments.y))
            ck_abort_msg("%s f%d differs at x = %La, y = %La", function_names[subject.function],
                         subject.width, from_bits(subject.width, arguments.x),
                         from_bits(subject.width, arguments.y));
    }
#ifdef __x86_64__
    ck_assert(vectorised || !__builtin_cpu_supports("fma"));
#else
    ck_assert(vectorised);
#endif
}

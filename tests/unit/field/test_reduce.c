#include "field/reduce.h"

#include "base/random.h"
#include "unit.h"

#include <float.h>
#include <math.h>

static void add_all(struct reduction *into, enum reduce_op op, const double *terms, size_t count)
{
    for (size_t i = 0; i < count; i++)
        reduce_add(into, op, terms[i]);
}

static double reduced(enum reduce_op op, const double *terms, size_t count)
{
    struct reduction reduction = {0};
    add_all(&reduction, op, terms, count);
    return reduce_result(&reduction, op);
}

#define REDUCED(op, ...) reduced(op, (double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__})))
#define SUM(...) REDUCED(REDUCE_SUM, __VA_ARGS__)

static double random_term(struct random *random, int lowest_exponent, int highest_exponent)
{
    int exponent = lowest_exponent + (int)random_below(random, highest_exponent - lowest_exponent + 1);
    return ldexp(2 * random_unit(random) - 1, exponent);
}

TEST(no_term_gives_the_identity)
{
    struct reduction none = {0};
    ck_assert(reduce_result(&none, REDUCE_SUM) == 0 && !signbit(reduce_result(&none, REDUCE_SUM)));
    ck_assert(reduce_result(&none, REDUCE_MIN) == INFINITY);
    ck_assert(reduce_result(&none, REDUCE_MAX) == -INFINITY);
}

TEST(a_sum_is_rounded_once_with_ties_to_even)
{
    ck_assert(SUM(1e100, 1, -1e100, 1e-100, 1e50, -1, -1e50) == 1e-100);
    ck_assert(SUM(.1, .1, .1, .1, .1, .1, .1, .1, .1, .1) == 1);
    ck_assert(SUM(0x1p53, 1) == 0x1p53);
    ck_assert(SUM(0x1p53, 3) == 0x1p53 + 4);
    ck_assert(SUM(0x1p53, 1, DBL_TRUE_MIN) == 0x1p53 + 2);
    ck_assert(SUM(-0x1p53, -3, DBL_TRUE_MIN) == -0x1p53 - 2);
    ck_assert(SUM(DBL_MIN, -DBL_TRUE_MIN) == nextafter(DBL_MIN, 0));
}

TEST(only_the_final_sum_can_overflow)
{
    ck_assert(SUM(DBL_MAX, DBL_MAX, -DBL_MAX) == DBL_MAX);
    ck_assert(SUM(DBL_MAX, 0x1p969) == DBL_MAX);
    ck_assert(SUM(-DBL_MAX, -0x1p970) == -INFINITY);
}

TEST(terms_that_are_not_finite_decide_the_result)
{
    ck_assert(SUM(1, INFINITY, INFINITY) == INFINITY);
    ck_assert(SUM(DBL_MAX, -INFINITY) == -INFINITY);
    ck_assert(isnan(SUM(INFINITY, -INFINITY)));
    for (enum reduce_op op = 0; op < REDUCE_OP_COUNT; op++) {
        ck_assert(isnan(REDUCED(op, 1, -NAN, INFINITY)));
        struct reduction part = {0}, merged = {0};
        add_all(&part, op, (double[]){1, NAN, 2}, 3);
        reduce_merge(&merged, op, &part);
        ck_assert(isnan(reduce_result(&merged, op)));
    }
}

TEST(extremes_order_the_zeros)
{
    ck_assert(signbit(REDUCED(REDUCE_MIN, 0.0, -0.0, 0.0)));
    ck_assert(!signbit(REDUCED(REDUCE_MAX, -0.0, 0.0, -0.0)));
    ck_assert(REDUCED(REDUCE_MIN, 3, -2, -7, 5) == -7);
    ck_assert(REDUCED(REDUCE_MAX, -3, -2, -INFINITY) == -2);
}

TEST_ROUNDS(two_terms_add_as_the_processor_adds_them, 4)
{
    struct random random = {_i};
    int wrong = 0;
    for (int i = 0; i < 5000; i++) {
        int exponent = (int)random_below(&random, 2040) - 1074;
        double a = random_term(&random, exponent, exponent + 58);
        double b = random_term(&random, exponent, exponent + 58);
        wrong += SUM(a, b) != a + b;
    }
    ck_assert_int_eq(wrong, 0);
}

TEST_ROUNDS(cancelling_terms_leave_the_small_one, 8)
{
    enum { PAIRS = 3000 };
    static double terms[2 * PAIRS + 1];
    struct random random = {_i};
    for (int i = 0; i < PAIRS; i++) {
        terms[i] = random_term(&random, -1074, 1023);
        terms[2 * PAIRS - i] = -terms[i];
    }
    terms[PAIRS] = random_term(&random, -1060, 0);
    ck_assert(reduced(REDUCE_SUM, terms, COUNT_OF(terms)) == terms[PAIRS]);
}

TEST_ROUNDS(grouping_changes_no_word, 24)
{
    enum { COUNT = 40000 };
    static double doubles[COUNT];
    struct random random = {_i};
    enum reduce_op op = _i % REDUCE_OP_COUNT;
    for (int i = 0; i < COUNT; i++)
        doubles[i] = (float)(_i % 2 ? random_term(&random, -149, 127) : random_unit(&random));
    struct reduction whole = {0}, merged = {0};
    add_all(&whole, op, doubles, COUNT);
    for (int64_t left = COUNT; left > 0;) {
        int64_t taken = 1 + random_below(&random, left);
        struct reduction part = {0};
        left -= taken;
        add_all(&part, op, doubles + left, taken);
        reduce_merge(&merged, op, &part);
    }
    ck_assert_mem_eq(&whole, &merged, sizeof whole);
}

TEST(long_rows_of_the_widest_terms_lose_nothing)
{
    enum { COUNT = 1 << 16 };
    static double doubles[COUNT];
    for (int i = 0; i < COUNT; i++)
        doubles[i] = 0x1.fffffffffffffp1; /* as far up in a digit as a term can lie */
    ck_assert(reduced(REDUCE_SUM, doubles, COUNT) == doubles[0] * COUNT);
}

TEST_ROUNDS(any_words_from_a_peer_are_safe, 30)
{
    struct random random = {_i};
    enum reduce_op op = _i % REDUCE_OP_COUNT;
    struct reduction noise, once = {0}, twice = {0};
    for (int i = 0; i < REDUCE_WORDS; i++)
        noise.words[i] = random_below(&random, 4) ? (int64_t)random_next(&random) : INT64_MIN;
    reduce_merge(&once, op, &noise);
    reduce_merge(&twice, op, &once);
    double a = reduce_result(&once, op), b = reduce_result(&twice, op);
    ck_assert_mem_eq(&a, &b, sizeof a);
}

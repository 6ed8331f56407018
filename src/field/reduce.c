/* A sum is a fixed-point number that spans every double, in signed digits of 32 bits. Each digit has a
 * 64-bit word, so many terms can be added before carries are due. The words are handled as unsigned:
 * those of a broken peer then wrap instead of overflowing. */
#include "field/reduce.h"

#include <float.h>
#include <math.h>

enum {
    DIGIT_BITS = 32,
    DIGITS = 70,             /* 2,098 bits for one double, and room for more than 2^128 of them */
    LOWEST_EXPONENT = -1074, /* the worth of bit 0 of digit 0 */
    FRACTION_BITS = DBL_MANT_DIG - 1,
    EXPONENT_MASK = 0x7ff,
    TERMS_PER_CARRY = 1024, /* a term adds less than 2^53 to a word */
    WORD_SPECIALS = DIGITS, /* the terms that are not finite, as SAW_ flags */
    WORD_RANK,              /* of a minimum or maximum; 0 with no term */
};
_Static_assert((int)WORD_RANK < (int)REDUCE_WORDS, "a reduction is too small");

enum { SAW_PLUS_INFINITY = 1, SAW_MINUS_INFINITY = 2, SAW_NAN = SAW_PLUS_INFINITY | SAW_MINUS_INFINITY };

/* A slice leaves enough of a double's 53 bits free for TERMS_PER_CARRY terms to add up. */
enum { SLICES = 3, SLICE_BITS = 41 };

static const uint64_t SIGN_BIT = (uint64_t)1 << 63;

static uint64_t bits_of(double x)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static uint64_t *words_of(struct reduction *reduction)
{
    return (uint64_t *)reduction->words;
}

/* Leaves each digit in [-2^31, 2^31). That form is unique, and its unused digits are zero whatever the
 * sign, which keeps messages short. */
static void carry(uint64_t *words)
{
    uint64_t carried = 0;
    for (int i = 0; i < DIGITS; i++) {
        uint64_t word = words[i] + carried;
        words[i] = (uint64_t)(int64_t)(int32_t)word;
        carried = (uint64_t)((int64_t)(word - words[i]) >> DIGIT_BITS);
    }
}

static inline void add_term(uint64_t *words, double term)
{
    uint64_t bits = bits_of(term);
    unsigned exponent = (bits >> FRACTION_BITS) & EXPONENT_MASK;
    if (exponent == EXPONENT_MASK) {
        words[WORD_SPECIALS] |= isnan(term) ? SAW_NAN : term > 0 ? SAW_PLUS_INFINITY : SAW_MINUS_INFINITY;
        return;
    }
    uint64_t normal = exponent != 0;
    uint64_t significand = (bits & (((uint64_t)1 << FRACTION_BITS) - 1)) | normal << FRACTION_BITS;
    uint64_t digit = (exponent - normal) / DIGIT_BITS, shift = (exponent - normal) % DIGIT_BITS;
    uint64_t negate = -(bits >> 63);
    words[digit] += ((uint32_t)(significand << shift) ^ negate) - negate;
    words[digit + 1] += ((significand >> (DIGIT_BITS - shift)) ^ negate) - negate;
}

/* For at most TERMS_PER_CARRY terms. */
static void add_terms(uint64_t *words, const double *terms, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_term(words, terms[i]);
    carry(words);
}

typedef double pair __attribute__((vector_size(2 * sizeof(double))));
typedef int64_t pair_bits __attribute__((vector_size(sizeof(pair))));

static pair load_pair(const double *terms)
{
    return (pair){terms[0], terms[1]};
}

/* Adding and subtracting a large constant cuts each term at the same bit, and the upper parts then add
 * without error. This condenses an even number of terms, at most TERMS_PER_CARRY, into a few with the same
 * sum. It fails when their bits span more than the slices do, or when they are extreme or not finite. */
static bool condense(const double *terms, size_t count, double slices[SLICES])
{
    pair sizes = {0};
    for (size_t i = 0; i < count; i += 2)
        sizes += (pair)((pair_bits)load_pair(terms + i) & INT64_MAX);
    double size = sizes[0] + sizes[1];
    if (size != 0 && !(size > 0x1p-900 && size < 0x1p1000))
        return false;
    double cuts[SLICES] = {size == 0 ? 0 : ldexp(1.5, ilogb(size) + 3)};
    for (int slice = 1; slice < SLICES; slice++)
        cuts[slice] = cuts[slice - 1] / (double)((uint64_t)1 << SLICE_BITS);

    pair sums[SLICES] = {{0}};
    pair_bits left = {0};
    for (size_t i = 0; i < count; i += 2) {
        pair rest = load_pair(terms + i);
#pragma GCC unroll 3
        for (int slice = 0; slice < SLICES; slice++) {
            pair upper = (rest + cuts[slice]) - cuts[slice];
            sums[slice] += upper;
            rest -= upper;
        }
        left |= (pair_bits)rest;
    }
    for (int slice = 0; slice < SLICES; slice++)
        slices[slice] = sums[slice][0] + sums[slice][1];
    return ((left[0] | left[1]) & INT64_MAX) == 0;
}

static void sum_doubles(uint64_t *words, const double *terms, size_t count)
{
    for (size_t at = 0; at < count; at += TERMS_PER_CARRY) {
        size_t taken = count - at < TERMS_PER_CARRY ? count - at : TERMS_PER_CARRY;
        double few[SLICES + 1] = {[SLICES] = taken % 2 ? terms[at + taken - 1] : 0};
        if (condense(terms + at, taken - taken % 2, few))
            add_terms(words, few, COUNT_OF(few));
        else
            add_terms(words, terms + at, taken);
    }
}

/* The term with the highest rank wins: NaN first, then the largest or the smallest. No term has rank 0. */
static inline uint64_t rank_of(double term, enum reduce_op op)
{
    uint64_t bits = bits_of(term);
    uint64_t rising = bits ^ (-(bits >> 63) | SIGN_BIT);
    return isnan(term) ? UINT64_MAX : op == REDUCE_MAX ? rising : ~rising;
}

static double term_of_rank(uint64_t rank, enum reduce_op op)
{
    if (rank == 0)
        return op == REDUCE_MAX ? -INFINITY : INFINITY;
    uint64_t rising = op == REDUCE_MAX ? rank : ~rank;
    uint64_t bits = rising & SIGN_BIT ? rising ^ SIGN_BIT : ~rising;
    double term;
    memcpy(&term, &bits, sizeof term);
    return isnan(term) ? NAN : term;
}

static inline uint64_t higher(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

void reduce_add_f64(struct reduction *into, enum reduce_op op, const double *terms, size_t count)
{
    uint64_t *words = words_of(into);
    if (op == REDUCE_SUM) {
        sum_doubles(words, terms, count);
        return;
    }
    uint64_t best = words[WORD_RANK];
    for (size_t i = 0; i < count; i++)
        best = higher(best, rank_of(terms[i], op));
    words[WORD_RANK] = best;
}

void reduce_merge(struct reduction *into, enum reduce_op op, const struct reduction *other)
{
    uint64_t *words = words_of(into);
    if (op != REDUCE_SUM) {
        words[WORD_RANK] = higher(words[WORD_RANK], (uint64_t)other->words[WORD_RANK]);
        return;
    }
    for (int i = 0; i < DIGITS; i++)
        words[i] += (uint64_t)other->words[i];
    words[WORD_SPECIALS] |= (uint64_t)other->words[WORD_SPECIALS];
    carry(words);
}

/* Writes the sum's absolute value as unsigned digits. Returns whether the sum is negative. */
static bool take_magnitude(const struct reduction *sum, uint32_t digits[DIGITS])
{
    int top = DIGITS - 1;
    while (top > 0 && sum->words[top] == 0)
        top--;
    bool negative = sum->words[top] < 0;
    uint64_t carried = 0;
    for (int i = 0; i < DIGITS; i++) {
        uint64_t word = (negative ? -(uint64_t)sum->words[i] : (uint64_t)sum->words[i]) + carried;
        digits[i] = (uint32_t)word;
        carried = (uint64_t)((int64_t)word >> DIGIT_BITS);
    }
    return negative;
}

static unsigned bit_at(const uint32_t *digits, int position)
{
    return (digits[position / DIGIT_BITS] >> (position % DIGIT_BITS)) & 1;
}

/* To nearest, ties to even. */
static double round_digits(const uint32_t digits[DIGITS])
{
    int top = DIGITS * DIGIT_BITS - 1;
    while (top > 0 && !bit_at(digits, top))
        top--;
    int lowest_kept = top > FRACTION_BITS ? top - FRACTION_BITS : 0;
    uint64_t significand = 0;
    for (int i = top; i >= lowest_kept; i--)
        significand = significand << 1 | bit_at(digits, i);
    if (lowest_kept > 0 && bit_at(digits, lowest_kept - 1)) {
        unsigned up = significand & 1;
        for (int i = lowest_kept - 2; i >= 0 && !up; i--)
            up = bit_at(digits, i);
        significand += up;
    }
    return ldexp((double)significand, lowest_kept + LOWEST_EXPONENT);
}

double reduce_result(const struct reduction *reduction, enum reduce_op op)
{
    if (op != REDUCE_SUM)
        return term_of_rank((uint64_t)reduction->words[WORD_RANK], op);
    int64_t specials = reduction->words[WORD_SPECIALS] & SAW_NAN;
    if (specials)
        return specials == SAW_NAN ? NAN : specials == SAW_PLUS_INFINITY ? INFINITY : -INFINITY;
    uint32_t digits[DIGITS];
    bool negative = take_magnitude(reduction, digits);
    double magnitude = round_digits(digits);
    return negative ? -magnitude : magnitude;
}

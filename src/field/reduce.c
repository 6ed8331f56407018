/* A sum is a fixed-point number that spans every double, in signed digits of 32 bits. Each digit has a
 * 64-bit word, which has room for what is added to it before the carries. The words are handled as unsigned:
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
    WORD_SPECIALS = DIGITS, /* the terms that are not finite, as SAW_ flags */
    WORD_RANK,              /* of a minimum or maximum; 0 with no term */
};
_Static_assert((int)WORD_RANK < (int)REDUCE_WORDS, "a reduction is too small");

enum { SAW_PLUS_INFINITY = 1, SAW_MINUS_INFINITY = 2, SAW_NAN = SAW_PLUS_INFINITY | SAW_MINUS_INFINITY };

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

static void add_term(uint64_t *words, double term)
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

/* The term with the highest rank wins: NaN first, then the largest or the smallest. No term has rank 0. */
static uint64_t rank_of(double term, enum reduce_op op)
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

static uint64_t higher(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

void reduce_add(struct reduction *into, enum reduce_op op, double term)
{
    uint64_t *words = words_of(into);
    if (op != REDUCE_SUM) {
        words[WORD_RANK] = higher(words[WORD_RANK], rank_of(term, op));
        return;
    }
    add_term(words, term);
    carry(words);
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

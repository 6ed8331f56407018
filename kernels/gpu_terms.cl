/* Folds the terms of REDUCE on a GPU, with no rounding and in integers alone: many cards have no f64, and
 * most others are slow at it. A minimum is kept as the maximum of the negated terms.
 *
 * Each group of work items has a partial total for each value. In memory they are [value][word][group]. */

#define GN_SIGN_BIT (1UL << 63)
#define GN_INFINITY_BITS 0x7ff0000000000000UL

enum { GN_LONGEST_SHIFT = 26, GN_FLOAT_POSITION = 1074 - 149 };

/* So many times 2^(position - 1074). Terms of a like size add up here; another size moves it. */
struct gn_run {
    long units;
    int position;
};

struct gn_term {
    struct gn_run high, low; /* of a sum; a double's digits are shared between them */
    uint narrow;             /* else the largest float's rank */
    ulong wide;              /* and the largest other term's */
    global uint *partial;
    int bin; /* of an array: the one that these terms and the partial total belong to */
};

GN_INLINE struct gn_term gn_no_terms(global uint *partials, int value)
{
    return (struct gn_term){.narrow = ~as_uint(-INFINITY),
                            .partial = partials + value * GN_PARTIAL_WORDS * GN_PARTIALS + get_group_id(0)};
}

/* Positive and negative sums are kept apart, so that a carry soon ends. */
GN_INLINE void gn_end_run(global uint *partial, struct gn_run run)
{
    ulong size = abs(run.units);
    int shift = run.position % 32;
    uint digit = size << shift;
    ulong rest = size >> (32 - shift);
    partial += (run.position / 32 + (run.units < 0) * GN_LIMBS) * GN_PARTIALS;
#pragma nounroll
    for (; digit || rest; partial += GN_PARTIALS) {
        rest += atomic_add(partial, digit) > ~digit;
        digit = rest;
        rest >>= 32;
    }
}

/* There are at most 27 digits. */
GN_INLINE void gn_add_digits(global uint *partial, struct gn_run *run, bool is_negative, int digits,
                             int position)
{
    if (!digits)
        return;
    if ((uint)(position - run->position) > GN_LONGEST_SHIFT ||
        (ulong)run->units + (1UL << 62) >= GN_SIGN_BIT) {
        gn_end_run(partial, *run);
        *run = (struct gn_run){.position = max(position - GN_LONGEST_SHIFT / 2, 0)};
    }
    run->units += (long)(is_negative ? -digits : digits) * (1 << (position - run->position));
}

GN_INLINE void gn_note_not_finite(global uint *partial, bool is_nan, bool is_negative)
{
    atomic_or(partial + GN_SAW_WORD * GN_PARTIALS, is_nan        ? GN_SAW_NAN
                                                   : is_negative ? GN_SAW_MINUS_INFINITY
                                                                 : GN_SAW_PLUS_INFINITY);
}

/* The bits of the double that is nearest to digits * 2^exponent. */
GN_INLINE ulong gn_double_bits(ulong digits, int exponent)
{
    int zeros = clz(digits);
    ulong top = digits << zeros, kept = top >> 11;
    kept += (top & 0x7ff) + (kept & 1) > 0x400;
    return digits ? ((ulong)(exponent + 1085 - zeros) << 52) + kept : 0;
}

/* Ranks are in the order of the numbers. NaN beats them all, and 0 beats -0. */
GN_INLINE ulong gn_rank(ulong bits)
{
    return (bits & ~GN_SIGN_BIT) > GN_INFINITY_BITS ? ~0UL : bits & GN_SIGN_BIT ? ~bits : bits | GN_SIGN_BIT;
}

GN_INLINE ulong gn_widen_rank(uint rank)
{
    uint bits = rank >> 31 ? rank ^ 0x80000000 : ~rank, exponent = bits >> 23 & 0xff,
         digits = bits & 0x7fffff;
    ulong size = exponent == 0xff
                     ? GN_INFINITY_BITS | digits
                     : gn_double_bits(digits | (exponent > 0) << 23, (int)max(exponent, 1u) - 150);
    return gn_rank((ulong)(bits >> 31) << 63 | size);
}

GN_INLINE void gn_reduce_bits(struct gn_term *term, int op, ulong bits)
{
    int exponent = bits >> 52 & 0x7ff, position = max(exponent, 1) - 1;
    ulong digits = bits & 0xfffffffffffffUL;
    if (op != GN_SUM) {
        term->wide = max(term->wide, gn_rank(op == GN_MIN ? bits ^ GN_SIGN_BIT : bits));
    } else if (exponent == 0x7ff) {
        gn_note_not_finite(term->partial, digits, bits >> 63);
    } else {
        gn_add_digits(term->partial, &term->low, bits >> 63, digits & 0x3ffffff, position);
        gn_add_digits(term->partial, &term->high, bits >> 63, digits >> 26 | (exponent > 0) << 26,
                      position + 26);
    }
}

#define GN_REDUCE(type)                                                                          \
    __attribute__((overloadable)) GN_INLINE void gn_reduce(struct gn_term *term, int op, type x, \
                                                           bool is_float)

GN_REDUCE(float)
{
    uint bits = as_uint(x) ^ (uint)(op == GN_MIN) << 31;
    int exponent = bits >> 23 & 0xff, digits = bits & 0x7fffff;
    if (op != GN_SUM)
        term->narrow = max(term->narrow, exponent == 0xff && digits ? ~0u
                                         : bits >> 31               ? ~bits
                                                                    : bits | 0x80000000);
    else if (exponent == 0xff)
        gn_note_not_finite(term->partial, digits, bits >> 31);
    else
        gn_add_digits(term->partial, &term->high, bits >> 31, digits | (exponent > 0) << 23,
                      max(exponent, 1) - 1 + GN_FLOAT_POSITION);
}

#if GN_HAS_F64 || defined(cl_khr_fp64)
GN_REDUCE(double)
{
    gn_reduce_bits(term, op, as_ulong(x));
}
#endif

#define GN_REDUCE_INTEGER(type)                                                          \
    GN_REDUCE(type)                                                                      \
    {                                                                                    \
        gn_reduce_bits(term, op, (x < 0 ? GN_SIGN_BIT : 0) | gn_double_bits(abs(x), 0)); \
    }
GN_REDUCE_INTEGER(int)
GN_REDUCE_INTEGER(uint)
GN_REDUCE_INTEGER(long)
GN_REDUCE_INTEGER(ulong)

GN_INLINE global ulong *gn_most_of(global uint *partial, uint group)
{
    return (global ulong *)(partial - group + GN_MOST_WORD * GN_PARTIALS) + group;
}

GN_INLINE ulong gn_largest_rank(const struct gn_term *term)
{
    return max(term->wide, gn_widen_rank(term->narrow));
}

/* Each work item does this by itself, so a minimum or a maximum needs atomics of 64 bits. */
GN_INLINE void gn_leave_bin(const struct gn_term *term, int op)
{
    if (op == GN_SUM) {
        gn_end_run(term->partial, term->high);
        gn_end_run(term->partial, term->low);
    }
#if GN_HAS_RANKED_BINS
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
    if (op != GN_SUM)
        atom_max(gn_most_of(term->partial, get_group_id(0)), gn_largest_rank(term));
#endif
}

GN_INLINE struct gn_term *gn_enter_bin(struct gn_term *term, int op, int bin)
{
    if (bin != term->bin) {
        gn_leave_bin(term, op);
        *term =
            (struct gn_term){.narrow = ~as_uint(-INFINITY),
                             .partial = term->partial + (bin - term->bin) * GN_PARTIAL_WORDS * GN_PARTIALS,
                             .bin = bin};
    }
    return term;
}

#define GN_REDUCE_BIN(term, op, bin, x) gn_reduce(gn_enter_bin(term, op, bin), op, x, false)

/* All of a group's work items call this. Atomics have only 32 bits, so the ranks meet half by half. */
GN_INLINE void gn_hand_in(const struct gn_term *term, int op, local uint shared[2])
{
    if (op == GN_SUM) {
        gn_leave_bin(term, op);
        return;
    }
    global ulong *most = gn_most_of(term->partial, get_group_id(0));
    ulong rank = gn_largest_rank(term);
    if (!get_local_id(0)) {
        rank = max(rank, *most);
        shared[0] = shared[1] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_max(shared, (uint)(rank >> 32));
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_max(shared + 1, rank >> 32 == shared[0] ? (uint)rank : 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!get_local_id(0))
        *most = upsample(shared[0], shared[1]);
}

GN_INLINE ulong gn_take_word(global uint *partial, int word)
{
    uint taken = partial[word * GN_PARTIALS];
    partial[word * GN_PARTIALS] = 0;
    return taken;
}

/* A bin that no work item has entered has had no term. */
GN_INLINE ulong gn_take_most(global ulong *most)
{
    ulong taken = *most;
    *most = 0;
    return max(taken, gn_rank(GN_SIGN_BIT | GN_INFINITY_BITS));
}

GN_INLINE ulong gn_join(int member, ulong a, ulong b)
{
    return member < GN_LIMBS ? a + b : member == GN_LIMBS ? a | b : max(a, b);
}

/* Turns so many groups' partial totals into one total for each value, and clears them. A group takes a limb,
 * or `saw`, or `most`. */
GN_GROUP_KERNEL void gn_fold_totals(global uint *partials, uint groups, global uchar *staging, long offset)
{
    local ulong shared[GN_GROUP];
    const int value = get_group_id(0) / GN_FOLDED_MEMBERS, member = get_group_id(0) % GN_FOLDED_MEMBERS;
    const uint item = get_local_id(0);
    ulong joined = 0;
    for (uint group = item; group < groups; group += GN_GROUP) {
        global uint *partial = partials + value * GN_PARTIAL_WORDS * GN_PARTIALS + group;
        joined = gn_join(member, joined,
                         member < GN_LIMBS
                             ? gn_take_word(partial, member) - gn_take_word(partial, GN_LIMBS + member)
                         : member == GN_LIMBS ? gn_take_word(partial, GN_SAW_WORD)
                                              : gn_take_most(gn_most_of(partial, group)));
    }
    shared[item] = joined;
    for (uint apart = GN_GROUP / 2; apart; apart /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < apart)
            shared[item] = joined = gn_join(member, joined, shared[item + apart]);
    }
    global struct gn_total *total = (global struct gn_total *)(staging + offset) + value;
    if (!item && member < GN_LIMBS) {
        total->limbs[member] = joined;
    } else if (!item && member == GN_LIMBS) {
        total->saw = joined;
    } else if (!item) {
        total->most = joined & GN_SIGN_BIT ? joined ^ GN_SIGN_BIT : ~joined;
        total->has_terms = groups > 0;
    }
}

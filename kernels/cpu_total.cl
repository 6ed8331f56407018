/* Folds the terms of REDUCE into a `struct gn_total`, with no rounding. A minimum is kept as the maximum of
 * the negated terms. */

GN_APART void gn_add_to_limbs(global struct gn_total *total, double term)
{
    ulong bits = as_ulong(term), digits = bits & 0xfffffffffffffUL;
    int exponent = bits >> 52 & 0x7ff;
    long sign = bits >> 63 ? -1 : 1;
    total->has_terms = 1;
    if (exponent == 0x7ff) {
        total->saw |= digits ? GN_SAW_NAN : sign > 0 ? GN_SAW_PLUS_INFINITY : GN_SAW_MINUS_INFINITY;
        return;
    }
    if (exponent) {
        digits |= 1UL << 52;
        exponent--;
    }
    int limb = exponent / 32, shift = exponent % 32;
    ulong above = digits >> (32 - shift);
    /* Carrying at once keeps the two lower limbs from overflowing; the third gains under 2^22 a term. */
    long low = total->limbs[limb] + sign * (uint)(digits << shift);
    long middle = total->limbs[limb + 1] + sign * (uint)above + (low >> 32);
    total->limbs[limb] = (uint)low;
    total->limbs[limb + 1] = (uint)middle;
    total->limbs[limb + 2] += sign * (long)(above >> 32) + (middle >> 32);
}

/* What rounding took from sum = a + b: Knuth's TwoSum. */
#define GN_LOST(a, b, sum) (((a) - ((sum) - ((sum) - (a)))) + ((b) - ((sum) - (a))))
/* NaN beats all numbers, and 0 beats -0. */
#define GN_BEATS(b, a, as_integer) (((b) > (a)) | ((b) != (b)) | ((b) == (a)) & (as_integer(a) < 0))

GN_APART void gn_raise_total(global struct gn_total *total, double term)
{
    double most = as_double(total->most);
    total->most = as_long(!total->has_terms || GN_BEATS(term, most, as_long) ? term : most);
    total->has_terms = 1;
}

/* The terms that one or more cells have given a value. Once it is compiled, a stage that gives one term does
 * nothing but keep it. */
struct gn_term {
    float narrow;     /* of a sum, its first float; else the largest float */
    double high, low; /* of a sum, these add up to the other terms; else `high` is the largest other */
    bool has_high, has_narrow;
    global struct gn_total *total; /* takes what two doubles cannot hold; without one, that is lost */
    bool is_lost;
    int bin; /* of an array, whose one term is `high` */
};

GN_INLINE struct gn_term gn_no_terms(int op, global struct gn_total *total)
{
    return (struct gn_term){
        .high = op == GN_SUM ? 0 : -INFINITY, .narrow = op == GN_SUM ? 0 : -INFINITY, .total = total};
}

GN_INLINE void gn_add_term(struct gn_term *term, double x)
{
    double high = term->high + x, lost = GN_LOST(term->high, x, high), low = term->low + lost;
    bool fits = GN_LOST(term->low, lost, low) == 0;
    if (!term->has_high) {
        term->high = x;
    } else if (fits || !term->total) {
        term->high = high;
        term->low = low;
        term->is_lost |= !fits;
    } else {
        gn_add_to_limbs(term->total, x);
    }
    term->has_high = true;
}

GN_INLINE void gn_reduce(struct gn_term *term, int op, double x, bool is_float)
{
    double wide = op == GN_MIN ? -x : x;
    float narrow = op == GN_MIN ? -(float)x : (float)x;
    if (op == GN_SUM && (!is_float || term->has_narrow)) {
        gn_add_term(term, x);
    } else if (is_float) {
        term->narrow = !term->has_narrow | GN_BEATS(narrow, term->narrow, as_int) ? narrow : term->narrow;
        term->has_narrow = true;
    } else {
        term->high = !term->has_high | GN_BEATS(wide, term->high, as_long) ? wide : term->high;
        term->has_high = true;
    }
}

GN_INLINE void gn_add_to_bin(global struct gn_total *bin, int op, double x)
{
    if (op == GN_SUM)
        gn_add_to_limbs(bin, x);
    else
        gn_raise_total(bin, op == GN_MIN ? -x : x);
}

GN_INLINE void GN_REDUCE_BIN(struct gn_term *term, int op, int bin, double x)
{
    if (term->total)
        gn_add_to_bin(term->total + bin, op, x);
    term->is_lost |= term->has_high;
    term->has_high = true;
    term->high = x;
    term->bin = bin;
}

GN_INLINE void gn_hand_in(const struct gn_term *term, int op)
{
    if (op == GN_SUM) {
        gn_add_to_limbs(term->total, term->narrow);
        gn_add_to_limbs(term->total, term->high);
        gn_add_to_limbs(term->total, term->low);
    } else {
        gn_raise_total(term->total, term->high);
        gn_raise_total(term->total, term->narrow);
    }
}

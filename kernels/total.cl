/* Folds the terms of REDUCE into a `struct gn_total`, with no rounding. */

GN_APART void gn_add_to_limbs(global struct gn_total *total, double term)
{
    ulong bits = as_ulong(term), digits = bits & 0xfffffffffffffUL;
    int exponent = bits >> 52 & 0x7ff;
    long sign = bits >> 63 ? -1 : 1;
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

GN_INLINE void gn_add_lanes(global struct gn_total *total, double8 lanes)
{
    double terms[8];
    vstore8(lanes, 0, terms);
    for (int lane = 0; lane < 8; lane++)
        if (terms[lane] != 0)
            gn_add_to_limbs(total, terms[lane]);
}

/* What rounding took from sum = a + b: Knuth's TwoSum. */
GN_INLINE double8 gn_lost(double8 a, double8 b, double8 sum)
{
    double8 share = sum - a;
    return (a - (sum - share)) + (b - share);
}

/* Two doubles a lane hold nearly every partial sum exactly; terms that they cannot hold go to the limbs. */
GN_APART void gn_add_terms(global struct gn_total *total, global const double *terms, long count)
{
    double8 high = 0, low = 0;
    long n = 0;
    for (; n + 8 <= count; n += 8) {
        double8 next = vload8(0, terms + n), new_high = high + next;
        double8 lost = gn_lost(high, next, new_high), new_low = low + lost;
        if (any(gn_lost(low, lost, new_low) != 0)) {
            gn_add_lanes(total, next);
        } else {
            high = new_high;
            low = new_low;
        }
    }
    for (; n < count; n++)
        gn_add_to_limbs(total, terms[n]);
    gn_add_lanes(total, high);
    gn_add_lanes(total, low);
}

typedef double8 __attribute__((aligned(8))) gn_loose_double8;

/* An integer that sorts as the term does. */
GN_INLINE long gn_key_of(double term)
{
    return as_long(term) ^ (as_long(term) >> 63 & LONG_MAX);
}

/* A NaN sorts beyond one of the infinities, so keeping both ends keeps it. */
GN_APART void gn_bound_terms(global struct gn_total *total, global const double *terms, long count)
{
    long least = total->has_terms ? total->least : LONG_MAX, most = total->has_terms ? total->most : LONG_MIN;
    for (long n = 0; n < count; n++) {
        long key = gn_key_of(terms[n]);
        least = gn_least(least, key);
        most = gn_most(most, key);
    }
    total->least = least;
    total->most = most;
}

/* Plain comparisons are faster, and do unless there is a NaN, or a zero whose sign may matter. */
GN_INLINE void gn_bound_row(global struct gn_total *total, int op, global const double *terms, long count)
{
    double sign = op == GN_MIN ? -1 : 1;
    double8 lanes = -INFINITY;
    long8 nans = 0;
    for (long n = 0; n < count && count >= 8; n += 8) {
        double8 next = sign * *(global const gn_loose_double8 *)(terms + gn_least(n, count - 8));
        lanes = next > lanes ? next : lanes;
        nans |= next != next;
    }
    double4 four = lanes.lo > lanes.hi ? lanes.lo : lanes.hi;
    double2 two = four.lo > four.hi ? four.lo : four.hi;
    double best = sign * (two.x > two.y ? two.x : two.y);
    long4 any_nan = nans.lo | nans.hi;
    if (count < 8 || (any_nan.x | any_nan.y | any_nan.z | any_nan.w) || best == 0) {
        gn_bound_terms(total, terms, count);
        return;
    }
    long key = gn_key_of(best);
    total->least = total->has_terms ? gn_least(total->least, key) : key;
    total->most = total->has_terms ? gn_most(total->most, key) : key;
}

GN_INLINE void gn_fold_terms(global struct gn_total *total, int op, global const double *terms, long count)
{
    if (count <= 0)
        return;
    if (op == GN_SUM)
        gn_add_terms(total, terms, count);
    else
        gn_bound_row(total, op, terms, count);
    total->has_terms = 1;
}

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

/* A NaN sorts beyond one of the infinities, so keeping both ends keeps it. */
GN_APART void gn_bound_terms(global struct gn_total *total, global const double *terms, long count)
{
    long least = total->has_terms ? total->least : LONG_MAX, most = total->has_terms ? total->most : LONG_MIN;
    for (long n = 0; n < count; n++) {
        long bits = as_long(terms[n]), key = bits ^ (bits >> 63 & LONG_MAX);
        least = gn_least(least, key);
        most = gn_most(most, key);
    }
    total->least = least;
    total->most = most;
}

GN_INLINE void gn_fold_terms(global struct gn_total *total, int op, global const double *terms, long count)
{
    if (count <= 0)
        return;
    if (op == GN_SUM)
        gn_add_terms(total, terms, count);
    else
        gn_bound_terms(total, terms, count);
    total->has_terms = 1;
}

/* Gathers the terms of REDUCE on a CPU, a vector of cells at a time. */

#if GN_VALUE_COUNT
GN_VECTOR(gn_floats, float, GN_LANES);
GN_VECTOR(gn_doubles, double, GN_LANES);
GN_VECTOR(gn_ints, int, GN_LANES);
GN_VECTOR(gn_longs, long, GN_LANES);
GN_VECTOR(gn_double8, double, 8);

/* Each lane's `struct gn_term`. */
struct gn_lane_terms {
    double high[GN_APART_LANES], low[GN_APART_LANES];
    float narrow[GN_APART_LANES];
};

/* A sum's terms wait in a list. For the others, each lane has its largest, whether any was NaN, and whether
 * all were negative. */
struct gn_tally {
    global struct gn_total *total;
    global double *list;
    long listed;
    gn_floats narrow;
    gn_ints narrow_nan, narrow_signs;
    gn_doubles wide;
    gn_longs wide_nan, wide_signs;
};

GN_INLINE void gn_add_lanes(global struct gn_total *total, double8 lanes)
{
    for (int lane = 0; lane < 8; lane++)
        if (lanes[lane] != 0)
            gn_add_to_limbs(total, lanes[lane]);
}

GN_INLINE bool gn_any(long8 lanes)
{
    long4 four = lanes.lo | lanes.hi;
    return four.x | four.y | four.z | four.w;
}

/* Two doubles a lane hold nearly every partial sum exactly; terms that they cannot hold go to the limbs. */
GN_INLINE void gn_add_in_pairs(global struct gn_total *total, global const gn_double8 *terms, long count)
{
    double8 high = 0, low = 0;
    for (long n = 0; n < count; n++) {
        double8 new_high = high + terms[n], lost = GN_LOST(high, terms[n], new_high), new_low = low + lost;
        if (gn_any(GN_LOST(low, lost, new_low) != 0)) {
            gn_add_lanes(total, terms[n]);
        } else {
            high = new_high;
            low = new_low;
        }
    }
    gn_add_lanes(total, high);
    gn_add_lanes(total, low);
}

/* Floats of like size add up in one double with no rounding, so that is tried first. */
GN_APART GN_WIDE void gn_add_list(global struct gn_total *total, global double *list, long count)
{
    global const gn_double8 *terms = (global const gn_double8 *)list;
    for (; count % 8; count++)
        list[count] = 0;
    double8 sum = 0;
    long8 rounded = 0;
    for (long n = 0; n < count / 8;) {
#pragma clang loop vectorize(disable) unroll(disable)
        for (long end = gn_least(4 * n + 4, count / 8); n < end; n++) {
            double8 next = sum + terms[n];
            rounded |= (next - sum != terms[n]) | (next - terms[n] != sum);
            sum = next;
        }
        if (gn_any(rounded)) {
            gn_add_in_pairs(total, terms, count / 8);
            return;
        }
    }
    gn_add_lanes(total, sum);
}

GN_INLINE void gn_start_tally(struct gn_tally *tally, const struct gn_thread *thread,
                              const struct gn_sweep *sweep, int value)
{
    *tally = (struct gn_tally){.total = sweep->totals + value,
                               .list = (global double *)(thread->scratch + thread->pass->lists_offset) +
                                       value * GN_LIST_TERMS,
                               .narrow = -INFINITY,
                               .narrow_signs = -1,
                               .wide = -INFINITY,
                               .wide_signs = -1};
}

GN_INLINE void gn_list_terms(struct gn_tally *tally, gn_doubles terms, long overlap)
{
    *(global gn_doubles *)(tally->list + tally->listed) = terms;
#pragma clang loop vectorize(disable) unroll(disable)
    for (long n = 0; n < overlap; n++)
        tally->list[tally->listed + n] = 0;
    if (__builtin_expect((tally->listed += GN_LANES) == GN_LIST_TERMS, 0)) {
        gn_add_list(tally->total, tally->list, GN_LIST_TERMS);
        tally->listed = 0;
    }
}

GN_INLINE void gn_tally_lanes(struct gn_tally *tally, int op, const struct gn_lane_terms *terms, long overlap)
{
    gn_doubles high = *(const gn_doubles *)terms->high, low = *(const gn_doubles *)terms->low;
    gn_floats narrow = *(const gn_floats *)terms->narrow;
    if (op == GN_SUM) {
        gn_list_terms(tally, high, overlap);
        if (GN_ANY_LANE(low != 0, GN_LANES))
            gn_list_terms(tally, low, overlap);
        return;
    }
    tally->narrow = narrow > tally->narrow ? narrow : tally->narrow;
    tally->narrow_nan |= narrow != narrow;
    tally->narrow_signs &= __builtin_astype(narrow, gn_ints);
    tally->wide = high > tally->wide ? high : tally->wide;
    tally->wide_nan |= high != high;
    tally->wide_signs &= __builtin_astype(high, gn_longs);
}

GN_INLINE void gn_end_tally(const struct gn_tally *tally, int op)
{
    if (op == GN_SUM) {
        gn_add_list(tally->total, tally->list, tally->listed);
        return;
    }
    double most = -INFINITY;
#pragma unroll
    for (int lane = 0; lane < GN_LANES; lane++) {
        most = tally->narrow[lane] > most ? tally->narrow[lane] : most;
        most = tally->wide[lane] > most ? tally->wide[lane] : most;
    }
    if (most == 0)
        most =
            GN_ANY_LANE(tally->narrow_signs >= 0, GN_LANES) || GN_ANY_LANE(tally->wide_signs >= 0, GN_LANES)
                ? 0.0
                : -0.0;
    bool is_nan = GN_ANY_LANE(tally->narrow_nan, GN_LANES) || GN_ANY_LANE(tally->wide_nan, GN_LANES);
    gn_raise_total(tally->total, is_nan ? NAN : most);
}
#endif

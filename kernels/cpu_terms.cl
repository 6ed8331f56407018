/* Gathers the terms of REDUCE on a CPU, a vector of cells at a time. */

#if GN_HAS_TERMS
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

/* Each lane's one term for an array; the bin is -1 if it has none. */
struct gn_lane_bins {
    double term[GN_APART_LANES];
    int bin[GN_APART_LANES];
};

GN_INLINE void gn_tally_bins(global struct gn_total *first, int op, const struct gn_lane_bins *bins,
                             long overlap)
{
#pragma clang loop vectorize(disable) unroll(disable)
    for (long lane = overlap; lane < GN_LANES; lane++)
        if (bins->bin[lane] >= 0)
            gn_add_to_bin(first + bins->bin[lane], op, bins->term[lane]);
}

/* A sum's terms wait in two lists. For the others, each lane has its largest, whether any was NaN, and
 * whether all were negative. */
struct gn_tally {
    global struct gn_total *total;
    global float *floats;
    global double *doubles;
    long float_count, double_count;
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
GN_APART GN_WIDE void gn_add_doubles(global struct gn_total *total, global double *list, long count)
{
    for (; count % 8; count++)
        list[count] = 0;
    double8 high = 0, low = 0;
    for (long n = 0; n < count / 8; n++) {
        double8 terms = ((global const gn_double8 *)list)[n];
        double8 new_high = high + terms, lost = GN_LOST(high, terms, new_high), new_low = low + lost;
        if (gn_any(GN_LOST(low, lost, new_low) != 0)) {
            gn_add_lanes(total, terms);
        } else {
            high = new_high;
            low = new_low;
        }
    }
    gn_add_lanes(total, high);
    gn_add_lanes(total, low);
}

/* Only for lanes whose sum is exact in any order. */
GN_INLINE double gn_sum_of_lanes(gn_doubles lanes)
{
#pragma unroll
    for (int width = GN_LANES / 2; width; width /= 2)
#pragma unroll
        for (int lane = 0; lane < GN_LANES / 2; lane++)
            if (lane < width)
                lanes[lane] += lanes[lane + width];
    return lanes[0];
}

/* Sums the floats whose size, as bits, is at least `least`. The vectors that have others stay in the list. */
GN_INLINE gn_doubles gn_take_large(global gn_floats *vectors, long *count, int least)
{
    gn_doubles sum = 0;
    long kept = 0;
#pragma clang loop vectorize(disable) unroll(disable)
    for (long n = 0; n < *count; n++) {
        gn_ints bits = __builtin_astype(vectors[n], gn_ints), small = bits & (bits & INT_MAX) < least;
        sum += __builtin_convertvector(__builtin_astype(bits ^ small, gn_floats), gn_doubles);
        if (__builtin_expect(GN_ANY_LANE(small, GN_LANES), 0))
            vectors[kept++] = __builtin_astype(small, gn_floats);
    }
    *count = kept;
    return sum;
}

/* A double has 29 bits more than a float. So a list of 2^10 floats adds up with no rounding if their
 * exponents are within 19. They mostly are, so each turn sums all while it finds their range. If that is too
 * wide, it sums only the largest. */
GN_APART GN_WIDE void gn_add_floats(global struct gn_total *total, global float *list, long count)
{
    _Static_assert(GN_LIST_TERMS <= 1 << 10, "or the sum may be rounded");
    global gn_floats *vectors = (global gn_floats *)list;
    for (count /= GN_LANES; count;) {
        gn_ints most = 0,
                below_all = INT_MAX; /* one less than each size, in which zero counts as the largest */
        gn_doubles sum = 0;
#pragma clang loop vectorize(disable) unroll_count(2)
        for (long n = 0; n < count; n++) {
            gn_ints size = __builtin_astype(vectors[n], gn_ints) & INT_MAX, below = size - 1 & INT_MAX;
            most = size > most ? size : most;
            below_all = below < below_all ? below : below_all;
            sum += __builtin_convertvector(vectors[n], gn_doubles);
        }
        int top = 0;
#pragma unroll
        for (int lane = 0; lane < GN_LANES; lane++)
            top = max(top, most[lane]);
        /* An infinity or a NaN decides the sum, however the others are rounded. */
        const int least = top >> 23 == 0xff ? 0 : ((top >> 23) - 19) * (1 << 23);
        if (GN_ANY_LANE(below_all < least - 1, GN_LANES))
            sum = gn_take_large(vectors, &count, least);
        else
            count = 0;
        gn_add_to_limbs(total, gn_sum_of_lanes(sum));
    }
}

GN_INLINE void gn_start_tally(struct gn_tally *tally, const struct gn_thread *thread,
                              const struct gn_sweep *sweep, int value)
{
    global uchar *lists = thread->scratch + thread->pass->lists_offset + value * GN_LISTS_BYTES;
    *tally = (struct gn_tally){.total = sweep->totals + value,
                               .doubles = (global double *)lists,
                               .floats = (global float *)(lists + GN_LIST_TERMS * sizeof(double)),
                               .narrow = -INFINITY,
                               .narrow_signs = -1,
                               .wide = -INFINITY,
                               .wide_signs = -1};
}

/* Lists a vector, unless it is all zeros. Its first lanes may have been listed already. */
#define GN_LIST(type, terms)                                                                                 \
    if (GN_ANY_LANE(terms != 0, GN_LANES)) {                                                                 \
        *(global gn_##type##s *)(tally->type##s + tally->type##_count) = terms;                              \
        _Pragma("clang loop vectorize(disable) unroll(disable)") for (long n = 0;                            \
                                                                      __builtin_expect(n < overlap, 0); n++) \
            tally->type##s[tally->type##_count + n] = 0;                                                     \
        if (__builtin_expect((tally->type##_count += GN_LANES) == GN_LIST_TERMS, 0)) {                       \
            gn_add_##type##s(tally->total, tally->type##s, GN_LIST_TERMS);                                   \
            tally->type##_count = 0;                                                                         \
        }                                                                                                    \
    }

GN_INLINE void gn_tally_lanes(struct gn_tally *tally, int op, const struct gn_lane_terms *terms, long overlap)
{
    gn_doubles high = *(const gn_doubles *)terms->high, low = *(const gn_doubles *)terms->low;
    gn_floats narrow = *(const gn_floats *)terms->narrow;
    if (op == GN_SUM) {
        GN_LIST(float, narrow)
        GN_LIST(double, high)
        GN_LIST(double, low)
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
        gn_add_floats(tally->total, tally->floats, tally->float_count);
        if (tally->double_count)
            gn_add_doubles(tally->total, tally->doubles, tally->double_count);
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

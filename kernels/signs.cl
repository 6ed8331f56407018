/* The sign of a read beyond an antisymmetric edge. A driver fetches what a symmetric edge would show, so it
 * stores no negated copy, and the sign follows from the reader's index alone. */

#if GN_NEGATES
/* Whether a read is negated once this axis is filled, given whether the job's earlier axes negate it. A fixed
 * number replaces what those have made. Mirrors repeat, so the sign changes with each length of the axis. */
GN_INLINE bool gn_negates_on(int field, int axis, int index, int offset, bool was_negated)
{
    const int size = gn_shape[axis], side = 2 * axis + (offset > 0);
    const int depth = offset > 0 ? index - (size - offset) : -1 - offset - index;
    const bool is_beyond = offset && depth >= 0;
    const bool is_fixed =
        (offset > 0 ? gn_fields[field].rules[2 * axis + 1] : gn_fields[field].rules[2 * axis]) == GN_VALUE;
    const bool is_odd_image = gn_reach[axis] <= size || depth / size % 2 == 0;
    const bool flips = (gn_fields[field].negating_sides >> side & 1) & is_beyond & is_odd_image;
    return (was_negated & !(is_fixed & is_beyond)) ^ flips;
}

GN_INLINE bool gn_is_negated(const int index[3], int field, int di, int dj, int dk)
{
    bool is_negated = false;
#pragma unroll
    for (int turn = 0; turn < 3; turn++) {
        const int axis = gn_axes[0] == turn ? 0 : gn_axes[1] == turn ? 1 : 2;
        is_negated = gn_negates_on(field, axis, index[axis],
                                   axis == 0   ? di
                                   : axis == 1 ? dj
                                               : dk,
                                   is_negated);
    }
    return is_negated;
}

/* By the sign bit, which no device treats in its own way, even for a NaN. The least integer stays as it is.
 */
#define GN_SIGNED_float(value, negates) as_float(as_uint(value) ^ (uint)(negates) << 31)
#define GN_SIGNED_double(value, negates) as_double(as_ulong(value) ^ (ulong)(negates) << 63)
#define GN_SIGNED_int(value, negates) (int)((uint)(value) * ((negates) ? -1u : 1u))
#define GN_SIGNED_char(value, negates) (char)GN_SIGNED_int(value, negates)
#define GN_SIGNED_uchar(value, negates) (value)
#define GN_WITH_SIGN(type, value, negates) GN_SIGNED_##type((type)(value), negates)
#else
#define gn_is_negated(...) false
#define GN_WITH_SIGN(type, value, negates) (value)
#endif

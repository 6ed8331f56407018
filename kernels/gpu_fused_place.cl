/* How a stage finds its neighbours in a fused launch. What an earlier level has made is in a queue in the
 * column's own registers, and, while other columns read it, in a ring of planes in the group's local memory.
 * Both are of 32-bit words. The host has described them in gn_levels and gn_lines. */

enum { GN_PLANE_CELLS = GN_GROUP * GN_COLUMNS };

GN_INLINE int gn_words_of(int field)
{
    return gn_fields[field].bytes == 8 ? 2 : 1;
}

GN_INLINE local uint *gn_in_ring(const struct gn_place *place, struct gn_line line, int word, uint tick)
{
    return place->shared + (line.ring + word * line.planes + tick % line.planes) * GN_PLANE_CELLS;
}

/* A chain of choices, as a computed index would take the queue out of the registers. */
GN_INLINE uint gn_in_queue(const struct gn_place *place, struct gn_line line, int word, int age)
{
    uint found = 0;
#pragma unroll
    for (int n = 0; n < GN_LONGEST_QUEUE; n++)
        if (n < line.length)
            found = n == age ? place->queue[line.queue + word * line.length + n] : found;
    return found;
}

/* Cells beyond a fixed edge hold its number, and those beyond a periodic one are computed. */
GN_INLINE int gn_folded_offset(const struct gn_place *place, int field, int axis, int offset)
{
    const int rule = offset < 0 ? gn_fields[field].rules[2 * axis] : gn_fields[field].rules[2 * axis + 1];
    return rule == GN_VALUE || rule == GN_PERIODIC
               ? offset
               : gn_neighbour(field, place->at[axis], axis, offset) - place->at[axis];
}

GN_INLINE ulong gn_fetch(const struct gn_place *place, int field, int di, int dj, int dk, int component)
{
    const int maker = gn_lines[place->level][gn_fields[field].first].maker;
    const struct gn_line line = gn_lines[maker][gn_fields[field].first + component];
    const int age =
        gn_levels[place->level].lag - gn_levels[maker].lag - 1 - gn_folded_offset(place, field, 0, di);
    const int aside = gn_folded_offset(place, field, 1, dj) * (1 << place->window->row_shift) +
                      gn_folded_offset(place, field, 2, dk);
    ulong bits = 0;
#pragma unroll
    for (int word = 0; word < 2; word++)
        if (word < gn_words_of(field))
            bits |= (ulong)(line.planes && (dj || dk)
                                ? gn_in_ring(place, line, word, place->tick - 1 - age + line.youngest)[aside]
                                : gn_in_queue(place, line, word, age))
                    << 32 * word;
    return bits;
}

/* Later levels have read what drops out, as they run first. */
GN_INLINE void gn_pass_on(const struct gn_place *place, int field, int component, ulong bits)
{
    const struct gn_line line = gn_lines[place->level][gn_fields[field].first + component];
#pragma unroll
    for (int word = 0; word < 2; word++) {
        uint *queue = place->queue + line.queue + word * line.length;
        if (word >= gn_words_of(field) || !line.length)
            continue;
#pragma unroll
        for (int n = GN_LONGEST_QUEUE - 1; n > 0; n--)
            if (n < line.length)
                queue[n] = queue[n - 1];
        queue[0] = bits >> 32 * word;
        if (line.planes)
            *gn_in_ring(place, line, word, place->tick) = queue[line.youngest];
    }
}

/* Whether a cell, counted from a part's first, lies in the part with this border. */
GN_INLINE bool gn_lies_in(const struct gn_part *part, const int cell[3], struct gn_border border)
{
    bool inside = true;
#pragma unroll
    for (int axis = 0; axis < 3; axis++)
        inside &= (uint)(cell[axis] + (int)border.below[axis]) <
                  (uint)(part->count[axis] + (int)(border.below[axis] + border.above[axis]));
    return inside;
}

GN_INLINE bool gn_is_in_field(const struct gn_place *place)
{
    bool inside = true;
#pragma unroll
    for (int axis = 0; axis < 3; axis++)
        inside &= gn_periodic[axis] || (ulong)place->at[axis] < (ulong)gn_shape[axis];
    return inside;
}

/* What the cell holds if it is not in the field. */
GN_INLINE ulong gn_outside_bits(const struct gn_place *place, int field)
{
    bool is_below[3], is_above[3];
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        is_below[axis] = place->at[axis] < 0;
        is_above[axis] = place->at[axis] >= (gn_coordinate)gn_shape[axis];
    }
    return gn_unless_fixed(field, is_below, is_above, 0);
}

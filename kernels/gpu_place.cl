/* How a stage finds its neighbours on a GPU: in a dense tile that holds each field as a block does, with two
 * copies of each that is written. Boundary rules are applied by the read itself. */

struct gn_place {
    global uchar *tile;
    const struct gn_window *window;
    int at[3];    /* in the tile */
    int index[3]; /* in the field */
    bool inland;  /* no read can cross an edge */
};

GN_INLINE global uchar *gn_in_tile(const struct gn_place *place, int field, int copy, const int at[3],
                                   int component)
{
    const struct gn_window *window = place->window;
    long twin = (window->flipped[field / 32] >> field % 32 & 1) != copy ? gn_fields[field].twin : 0;
    int cell = at[0] * (int)window->pitch[1] + at[1] * (int)window->pitch[2] + at[2];
    return place->tile +
           window->pitch[0] * (gn_fields[field].offset + twin + component * gn_fields[field].bytes) +
           (long)cell * gn_fields[field].bytes;
}

/* Of several fixed numbers at a corner the last axis's wins, as it is padded last. */
GN_INLINE ulong gn_fetch(const struct gn_place *place, int field, int di, int dj, int dk, int component)
{
    const int offset[3] = {di, dj, dk};
    int at[3] = {place->at[0] + di, place->at[1] + dj, place->at[2] + dk}, fixed = -1;
    if (!place->inland) {
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            long index = (long)place->index[axis] + offset[axis];
            bool outside = offset[axis] && (index < 0 || index >= gn_shape[axis]);
            if (!outside || (gn_periodic[axis] && !place->window->wraps[axis]))
                continue;
            int side = 2 * axis + (offset[axis] > 0), rule = gn_fields[field].rules[side];
            if (rule == GN_VALUE)
                fixed = side;
            else
                at[axis] += gn_fold(index, gn_shape[axis], rule) - index;
        }
    }
    if (fixed >= 0)
        return gn_fields[field].values[fixed];
    return gn_load_bits(gn_in_tile(place, field, 0, at, component), gn_fields[field].bytes);
}

#define GN_FETCH(type, place, field, di, dj, dk, component) \
    GN_FROM_BITS_##type(gn_fetch(place, field, di, dj, dk, component))

/* The cell counts from the window's first. Returns false if it lies outside. */
GN_INLINE bool gn_find_place(struct gn_place *place, long i, long j, long k)
{
    const long cell[3] = {i, j, k};
    const struct gn_window *window = place->window;
    place->inland = true;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        long at = window->low[axis] + cell[axis];
        if (at >= window->high[axis])
            return false;
        place->at[axis] = at - window->origin[axis];
        if (gn_periodic[axis] && (at < 0 || at >= gn_shape[axis]))
            at = gn_modulo(at, gn_shape[axis]);
        place->index[axis] = at;
        place->inland &= at >= gn_reach[axis] && at < gn_shape[axis] - gn_reach[axis];
    }
    return true;
}

/* Stages run one after the other, so the first to ask for the record is one with the first mistake. Of
 * several in a stage the worst is kept, but a value that is not finite keeps its cell. */
GN_INLINE void gn_sound_alarm(global struct gn_alarm *alarm, const struct gn_window *window, uint bad,
                              ulong cell)
{
    uint order = atomic_cmpxchg(&alarm->order, 0, window->order + 1);
    if (!order)
        alarm->first =
            (struct gn_findings){.step = window->step, .stage = window->stage, .cell = cell, .bad = bad};
    if ((!order || order == window->order + 1) && bad >> GN_BAD_KIND_SHIFT > GN_BAD_NAN)
        atomic_max(&alarm->worst, bad);
}

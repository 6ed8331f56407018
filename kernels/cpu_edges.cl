/* Writes the cells beyond the field's edges into a CPU thread's planes. */

GN_APART void gn_fill(global uchar *to, long pitch, long count, int bytes, ulong bits)
{
#pragma clang loop vectorize(disable) unroll(disable)
    for (long n = 0; n < count; n++)
        gn_store_bits(to + n * pitch, bytes, bits);
}

/* `pattern` repeats a value to fill 64 bits. */
GN_APART GN_WIDE void gn_fill_row(global uchar *to, long bytes, ulong pattern)
{
    if (bytes < GN_LINE_BYTES) {
#pragma clang loop vectorize(disable) unroll(disable)
        for (long n = 0; n < bytes; n++)
            to[n] = pattern >> n % 8 * 8;
        return;
    }
    for (long n = 0; n < bytes - GN_LINE_BYTES; n += GN_LINE_BYTES)
        *(global gn_line *)(to + n) = pattern;
    *(global gn_line *)(to + bytes - GN_LINE_BYTES) = pattern;
}

GN_APART void gn_copy_column(global uchar *to, global const uchar *from, long count, int bytes)
{
#pragma clang loop vectorize(disable) unroll(disable)
    for (long n = 0; n < count * GN_PITCH * bytes; n += GN_PITCH * bytes)
        gn_store_bits(to + n, bytes, gn_load_bits(from + n, bytes));
}

GN_INLINE bool gn_touches(const struct gn_thread *thread, const struct gn_tile *area, int axis, int side)
{
    return gn_ends_at_edges(&thread->tile, axis) &&
           (side ? area->high[axis] == gn_shape[axis] : !area->low[axis]);
}

GN_INLINE void gn_pad_rows(const struct gn_thread *thread, int field, global uchar *plane,
                           const struct gn_tile *area, int side)
{
    constant struct gn_field *about = &gn_fields[field];
    long row_bytes = gn_row_bytes(field);
    long bytes = (area->high[2] - area->low[2]) * about->bytes;
#pragma clang loop vectorize(disable) unroll(disable)
    for (long n = 0; n < GN_REACH_1; n++) {
        long j = side ? gn_shape[1] + n : -1 - n;
        global uchar *to = plane + (j - area->low[1]) * row_bytes;
        if (about->rules[2 + side] != GN_VALUE)
            gn_copy_rows(to, 0, to + (gn_fold(j, gn_shape[1], about->rules[2 + side]) - j) * row_bytes, 0, 1,
                         bytes);
        else
            gn_fill_row(to, bytes, about->values[2 + side]);
    }
}

GN_INLINE bool gn_folds_columns(const struct gn_thread *thread, int field, const struct gn_tile *area,
                                int side)
{
    return GN_REACH_2 && gn_fields[field].rules[4 + side] != GN_VALUE && gn_touches(thread, area, 2, side);
}

/* Writes the cells beyond the field's edges, around the area that starts at `plane`. Columns of a fixed
 * number are not written here: nothing overwrites them, so gn_prepare_ring does it once. */
GN_APART void gn_pad_plane(const struct gn_thread *thread, int field, global uchar *plane,
                           const struct gn_tile *area)
{
    constant struct gn_field *about = &gn_fields[field];
    long beyond[2];
    for (int side = 0; side < 2; side++)
        if ((beyond[side] = gn_touches(thread, area, 1, side) * GN_REACH_1))
            gn_pad_rows(thread, field, plane, area, side);
    long lines = beyond[0] + area->high[1] - area->low[1] + beyond[1];
    for (int side = 0; side < 2; side++) {
#pragma clang loop vectorize(disable) unroll(disable)
        for (long n = 0; n < GN_REACH_2 * gn_folds_columns(thread, field, area, side); n++) {
            long k = side ? gn_shape[2] + n : -1 - n;
            global uchar *to = plane - beyond[0] * gn_row_bytes(field) + (k - area->low[2]) * about->bytes;
            gn_copy_column(to, to + (gn_fold(k, gn_shape[2], about->rules[4 + side]) - k) * about->bytes,
                           lines, about->bytes);
        }
    }
}

/* The same for each plane of some cells that have just been given a version. */
GN_APART void gn_pad(const struct gn_thread *thread, int field, long version, const struct gn_tile *cells)
{
    bool has_edge = false;
    for (int side = 0; side < 2; side++)
        has_edge |= (GN_REACH_1 && gn_touches(thread, cells, 1, side)) ||
                    gn_folds_columns(thread, field, cells, side);
    if (!has_edge || gn_fields[field].pointwise)
        return;
    long offsets[GN_MOST_FRONT], planes = cells->high[0] - cells->low[0];
    for (int q = 0; q < gn_fields[field].components; q++) {
        gn_locate_planes(thread, gn_fields[field].first + q, version, cells->low[0], planes, cells, offsets);
        for (long plane = 0; plane < planes; plane++)
            gn_pad_plane(thread, field, thread->scratch + offsets[plane], cells);
    }
}

/* Writes what stays the same throughout a tile: the planes and columns of a fixed number. */
GN_APART void gn_prepare_ring(const struct gn_thread *thread, int number, const struct gn_tile *area)
{
    const int field = gn_ring_fields[number];
    constant struct gn_field *about = &gn_fields[field];
    global const struct gn_ring *ring = &thread->pass->rings[number];
    long pitch = GN_PITCH * about->bytes, slots = ring->slots + (GN_REACH_0 ? 2 : 0);
    for (int side = 0; side < 2 && GN_REACH_0 > 0; side++) {
        if (about->rules[side] != GN_VALUE || !gn_touches(thread, area, 0, side))
            continue;
        global uchar *plane =
            thread->scratch + gn_in_slot(thread, number, ring->slots + side, 0, area->low[1], area->low[2]);
        for (long line = 0; line < area->high[1] - area->low[1]; line++)
            gn_fill_row(plane + line * pitch, (area->high[2] - area->low[2]) * about->bytes,
                        about->values[side]);
        gn_pad_plane(thread, field, plane, area);
    }
    for (int side = 0; side < 2; side++)
        for (long n = 0;
             n < GN_REACH_2 && about->rules[4 + side] == GN_VALUE && gn_touches(thread, area, 2, side); n++)
            gn_fill(thread->scratch + ring->offset +
                        ((side ? gn_shape[2] + n : -1 - n) - thread->origin[2]) * about->bytes,
                    pitch, slots * ring->plane_bytes / pitch, about->bytes, about->values[4 + side]);
}

/* Takes probes and views from a CPU thread's planes, while they are in the cache. */

GN_INLINE void gn_tap_points(const struct gn_thread *thread, global const struct gn_tap *tap, long version,
                             const struct gn_tile *cells, global ulong *sample)
{
    global const struct gn_point *point = (global const struct gn_point *)tap->points,
                                 *end = point + tap->point_count;
    const long size = gn_fields[tap->field].bytes, components = gn_fields[tap->field].components;
    for (long i = cells->low[0]; i < cells->high[0] && point < end && end[-1].row >= i * gn_shape[1]; i++) {
        long first = i * gn_shape[1] + cells->low[1];
        for (long count = point->row < first ? end - point : 0; count > 0;) {
            bool is_before = point[count / 2].row < first;
            point += is_before ? count / 2 + 1 : 0;
            count = is_before ? count - count / 2 - 1 : count / 2;
        }
        for (; point < end && point->row < i * gn_shape[1] + cells->high[1]; point++) {
            if (point->column < cells->low[2] || point->column >= cells->high[2])
                continue;
#pragma clang loop vectorize(disable) unroll(disable)
            for (long q = 0; q < components; q++)
                sample[point->place + q] =
                    gn_load_bits(thread->scratch + gn_locate(thread, gn_fields[tap->field].first + q, version,
                                                             i, point->row - i * gn_shape[1], point->column),
                                 size);
        }
    }
}

GN_INLINE void gn_tap_box(const struct gn_thread *thread, global const struct gn_tap *tap, long version,
                          const struct gn_tile *cells, global uchar *sample)
{
    const long size = gn_fields[tap->field].bytes, values = tap->count[0] * tap->count[1] * tap->count[2];
    struct gn_tile within; /* of positions in the box */
    for (int axis = 0; axis < 3; axis++) {
        long before = tap->stride[axis] - 1 - tap->start[axis];
        within.low[axis] = gn_most(cells->low[axis] + before, 0) / tap->stride[axis];
        within.high[axis] =
            gn_least(gn_most(cells->high[axis] + before, 0) / tap->stride[axis], tap->count[axis]);
        if (within.low[axis] >= within.high[axis])
            return;
    }
    const long columns = within.high[2] - within.low[2],
               together = tap->stride[2] == 1 && tap->pitch[2] == 1 ? columns : 1;
    for (long a = within.low[0]; a < within.high[0]; a++) {
        for (long b = within.low[1]; b < within.high[1]; b++) {
            long i = tap->start[0] + a * tap->stride[0], j = tap->start[1] + b * tap->stride[1],
                 k = tap->start[2] + within.low[2] * tap->stride[2];
            global uchar *to =
                sample + (a * tap->pitch[0] + b * tap->pitch[1] + within.low[2] * tap->pitch[2]) * size;
            for (long q = 0; q < gn_fields[tap->field].components; q++)
                gn_copy_rows(to + q * values * size, tap->pitch[2] * size,
                             thread->scratch +
                                 gn_locate(thread, gn_fields[tap->field].first + q, version, i, j, k),
                             tap->stride[2] * size, columns / together, together * size);
        }
    }
}

GN_APART void gn_tap(const struct gn_thread *thread, global const struct gn_tap *tap, long version,
                     const struct gn_tile *cells, ulong sample)
{
    if (tap->points)
        gn_tap_points(thread, tap, version, cells, (global ulong *)sample);
    else
        gn_tap_box(thread, tap, version, cells, (global uchar *)sample);
}

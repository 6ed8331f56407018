/* Adds the sources to what a CPU's sweep has just written. Its cells may run on past a periodic edge, and so
 * show a cell of the field more than once. */

/* Where an index of the field first shows among the cells, if it does. */
GN_INLINE long gn_first_showing(const struct gn_tile *cells, int axis, long index)
{
    return gn_periodic[axis]          ? cells->low[axis] + gn_modulo(index - cells->low[axis], gn_shape[axis])
           : index < cells->low[axis] ? cells->high[axis]
                                      : index;
}

/* The least or the greatest index of the field among the cells. */
GN_INLINE long gn_bound(const struct gn_tile *cells, int axis, bool is_greatest)
{
    bool wraps = cells->low[axis] < 0 || cells->high[axis] > gn_shape[axis];
    return is_greatest ? (wraps ? gn_shape[axis] : cells->high[axis]) - 1 : wraps ? 0 : cells->low[axis];
}

#define GN_ADDER(source, field, type)                                                                      \
    GN_APART void gn_add_source_##source(const struct gn_thread *thread, const struct gn_sweep *sweep,     \
                                         long i)                                                           \
    {                                                                                                      \
        const struct gn_tile *cells = &sweep->cells;                                                       \
        const long plane = gn_wrap(i, 0), component = gn_source_list[source].component;                    \
        const long last = gn_turned_flat(plane, gn_bound(cells, 1, true), gn_bound(cells, 2, true));       \
        global const struct gn_share *share =                                                              \
            gn_find_share(thread->tables, source,                                                          \
                          gn_turned_flat(plane, gn_bound(cells, 1, false), gn_bound(cells, 2, false)));    \
        for (; share < gn_shares_end(thread->tables, source) && share->cell <= last; share++) {            \
            const long row = share->cell / gn_shape[2] % gn_shape[1], column = share->cell % gn_shape[2];  \
            for (long j = gn_first_showing(cells, 1, row); j < cells->high[1]; j += gn_shape[1]) {         \
                for (long k = gn_first_showing(cells, 2, column); k < cells->high[2]; k += gn_shape[2]) {  \
                    global type *value =                                                                   \
                        (global type *)(thread->scratch + gn_locate(thread,                                \
                                                                    gn_fields[field].first + component,    \
                                                                    sweep->versions[field] + 1, i, j, k)); \
                    *value += GN_SHARE(type, thread->tables, source, share, sweep->step);                  \
                    if (GN_CHECKS_FINITE && *value * 0 != 0)                                               \
                        gn_note(thread, sweep, gn_judge(GN_BITS_##type(*value), field, component),         \
                                gn_flat(plane, row, column));                                              \
                }                                                                                          \
            }                                                                                              \
        }                                                                                                  \
    }
GN_ALL_SOURCES(GN_ADDER)
#undef GN_ADDER

GN_INLINE void gn_add_sources(const struct gn_thread *thread, const struct gn_sweep *sweep)
{
#define GN_ADD(source, field, type)                                                     \
    for (long i = sweep->cells.low[0];                                                  \
         sweep->stage == gn_source_list[source].stage && i < sweep->cells.high[0]; i++) \
        gn_add_source_##source(thread, sweep, i);
    GN_ALL_SOURCES(GN_ADD)
#undef GN_ADD
}

/* What the stages share as they sweep some cells of a CPU thread's planes. */

/* One stage over some cells. */
struct gn_sweep {
    struct gn_tile cells;
    long stage, step, numbers_row;
    const long *versions; /* those that it reads */
    global struct gn_total *totals;
};

/* Vectors of one row. The first begins with so many cells that are done already. */
struct gn_run {
    long first, end, overlap;
};

/* A row is a vector up to the first aligned column, aligned vectors, and a vector up to its end. They
 * overlap, as computing a cell twice does no harm. A run ends when memory is due to be served. */
GN_INLINE bool gn_next_run(struct gn_run *run, struct gn_thread *thread, long columns, long misalignment,
                           long planes, long lanes)
{
    if (run->end == columns)
        return false;
    if (thread->credit <= 0)
        gn_move_some(thread);
    long done = run->end, aligned = ((done + misalignment) & -lanes) - misalignment;
    long whole = aligned < 0 ? 0 : (columns - aligned) & -lanes;
    run->first = aligned < 0 ? 0 : whole ? aligned : columns - lanes;
    run->end = run->first + gn_most(gn_least(whole, (long)((ulong)thread->credit / planes) & -lanes), lanes);
    run->overlap = done - run->first;
    thread->credit -= (run->end - run->first) * planes;
    return true;
}

/* Wraps a column of a vector, whose first has been wrapped already. */
GN_INLINE int gn_column(int first, int lane)
{
    return gn_periodic[2] && first + (uint)lane >= (uint)gn_shape[2] ? first + (uint)lane - gn_shape[2]
                                                                     : first + lane;
}

GN_INLINE void gn_find_inputs(struct gn_inputs *inputs, const struct gn_thread *thread,
                              const struct gn_sweep *sweep, int field, int component, long i, long planes,
                              int radius)
{
    const int ring = gn_fields[field].first + component;
    long offsets[GN_MOST_GROUP + 2 * GN_REACH_0];
    radius = gn_fields[field].pointwise ? 0 : radius;
    gn_locate_planes(thread, ring, sweep->versions[field], i - radius, planes + 2 * radius, &sweep->cells,
                     offsets);
#pragma unroll
    for (int n = 0; n < GN_MOST_GROUP + 2 * GN_REACH_0; n++)
        if (n < planes + 2 * radius)
            inputs->planes[ring][GN_REACH_0 - radius + n] = offsets[n];
}

GN_INLINE void gn_find_targets(long *targets, const struct gn_thread *thread, const struct gn_sweep *sweep,
                               int field, int component, long i, long planes)
{
    long offsets[GN_MOST_GROUP];
    gn_locate_planes(thread, gn_fields[field].first + component, sweep->versions[field] + 1, i, planes,
                     &sweep->cells, offsets);
#pragma unroll
    for (int n = 0; n < GN_MOST_GROUP; n++)
        if (n < planes)
            targets[n] = offsets[n];
}

GN_APART void gn_note(const struct gn_thread *thread, const struct gn_sweep *sweep, uint bad, long cell)
{
    global struct gn_findings *findings = (global struct gn_findings *)thread->scratch;
    struct gn_findings found = {.step = sweep->step,
                                .stage = sweep->stage == GN_MONITOR ? GN_BEFORE_STAGES : sweep->stage,
                                .cell = cell,
                                .bad = bad};
    if (gn_comes_first(found, *findings))
        *findings = found;
}

/* Notes the first value that a sweep has written and that is not finite. */
GN_APART void gn_find_not_finite(const struct gn_thread *thread, const struct gn_sweep *sweep)
{
    const struct gn_tile *cells = &sweep->cells;
    const long rows = cells->high[1] - cells->low[1];
    for (int field = 0; field < GN_FIELD_COUNT; field++) {
        long size = gn_fields[field].bytes, components = gn_fields[field].components;
        long lines = gn_writes(sweep->stage, field) * (cells->high[0] - cells->low[0]) * rows * components;
        for (long line = 0; line < lines; line++) {
            long i = cells->low[0] + line / components / rows, j = cells->low[1] + line / components % rows,
                 q = line % components;
            global const uchar *row = thread->scratch + gn_locate(thread, gn_fields[field].first + q,
                                                                  sweep->versions[field] + 1, i, j, 0);
#pragma clang loop vectorize(disable) unroll(disable)
            for (long k = cells->low[2]; k < cells->high[2]; k++) {
                uint bad = gn_judge(gn_load_bits(row + k * size, size), field, q);
                if (bad)
                    gn_note(thread, sweep, bad, gn_flat(gn_wrap(i, 0), gn_wrap(j, 1), gn_wrap(k, 2)));
            }
        }
    }
}

/* The row and the columns count from the sweep's first. */
GN_INLINE struct gn_sweep gn_part_of_row(const struct gn_sweep *sweep, long i, long row, long first, long end)
{
    struct gn_sweep part = *sweep;
    long j = sweep->cells.low[1] + row, k = sweep->cells.low[2];
    part.cells = (struct gn_tile){{i, j, k + first}, {i + 1, j + 1, k + end}};
    return part;
}

/* The vectoriser takes arrays of lanes for independent only if they lie a vector of the widest type apart. */
#define GN_APART_LANES (8 * GN_LANES)

#define GN_VECTOR(name, type, lanes) \
    typedef type name __attribute__((ext_vector_type(lanes), aligned(1), may_alias))
#define GN_ANY_LANE(vector, lanes)                                                           \
    ({                                                                                       \
        long gn_all = 0;                                                                     \
        _Pragma("unroll") for (int gn_n = 0; gn_n < lanes; gn_n++) gn_all |= (vector)[gn_n]; \
        gn_all != 0;                                                                         \
    })

/* Zero times a value is NaN unless the value is finite. Added to the last such product, that costs one
 * instruction where it can be fused. But each waits for the one before, so a chain is kept short, and then
 * leaves its bits in the marks. */
enum { GN_LONGEST_CHAIN = 4 };
#define GN_END_CHAIN(type, bits)                                    \
    gn_##type##_marks |= __builtin_astype(gn_##type##_chain, bits); \
    gn_##type##_chain = -(type)0;
#if GN_HAS_F64
#define GN_END_CHAINS GN_END_CHAIN(float, gn_uints) GN_END_CHAIN(double, gn_ulongs)
#else
#define GN_END_CHAINS GN_END_CHAIN(float, gn_uints)
#endif
#define GN_MARK(chain, values)                                       \
    {                                                                \
        _Pragma("OPENCL FP_CONTRACT ON") chain = values * 0 + chain; \
        if (++gn_marked % GN_LONGEST_CHAIN == 0) {                   \
            GN_END_CHAINS                                            \
        }                                                            \
    }
#define GN_MARK_float(values) GN_MARK(gn_float_chain, values)
#define GN_MARK_double(values) GN_MARK(gn_double_chain, values)
#define GN_MARK_int(values)
#define GN_MARK_char(values)
#define GN_MARK_uchar(values)

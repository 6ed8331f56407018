/* One stage on a GPU. The host repeats this text for each stage, after stage.cl. A launch's first dimension
 * is the contiguous axis. A work item takes one cell; but for the monitor it takes many, and has totals of
 * its own. */

kernel void GN_AT(gn_sweep)(global uchar *gn_tile, global const ulong *gn_rows, global const uchar *gn_tables,
                            global struct gn_alarm *gn_alarm, global struct gn_total *gn_totals,
                            const struct gn_window gn_window)
{
    struct GN_OF(gn_context) gn_context;
    struct gn_place *gn_place = &gn_context.cell.place;
    gn_place->tile = gn_tile;
    gn_place->window = &gn_window;
    struct gn_numbers gn_numbers =
        gn_numbers_at(gn_rows, gn_window.numbers_row, gn_tables, gn_window.step, gn_window.stage);
#if GN_STAGE == GN_MONITOR
#define GN_START(index, name, op) \
    gn_context.terms.name = gn_no_terms(op, gn_totals + get_global_id(0) * GN_VALUE_COUNT + index);
    GN_TERMS(GN_START)
#undef GN_START
    const long gn_rows_count = gn_most(gn_window.high[1] - gn_window.low[1], 1),
               gn_columns = gn_most(gn_window.high[2] - gn_window.low[2], 1);
    for (long gn_n = get_global_id(0); gn_find_place(gn_place, gn_n / gn_columns / gn_rows_count,
                                                     gn_n / gn_columns % gn_rows_count, gn_n % gn_columns);
         gn_n += get_global_size(0)) {
#else
    if (gn_find_place(gn_place, get_global_id(2), get_global_id(1), get_global_id(0))) {
#endif
        GN_AT(gn_visit)(&gn_context, &gn_numbers, gn_place->index[0], gn_place->index[1], gn_place->index[2]);
        uint gn_bad = gn_context.cell.bad;
#define GN_STORE(field, name, type, extent)                                                                \
    GN_EACH_COMPONENT(field, {                                                                             \
        type gn_value = ((type *)&gn_context.writes.name)[gn_q];                                           \
        *(global type *)gn_in_tile(gn_place, field, 1, gn_place->at, gn_q) = gn_value;                     \
        gn_bad = gn_worse(gn_bad, GN_CHECKS_FINITE ? gn_judge(GN_BITS_##type(gn_value), field, gn_q) : 0); \
    })
        GN_WRITES(GN_STORE)
#undef GN_STORE
        if (gn_bad)
            gn_sound_alarm(gn_alarm, &gn_window, gn_bad, gn_context.cell.flat);
    }
#define GN_END(index, name, op) gn_hand_in(&gn_context.terms.name, op);
    GN_TERMS(GN_END)
#undef GN_END
}

/* One stage on a GPU, a work item for each cell. The host repeats this text for each stage, after stage.cl.
 */

kernel void GN_AT(gn_sweep)(global uchar *gn_tile, global const ulong *gn_rows, global const uchar *gn_tables,
                            global uint *gn_bad, global gn_term *gn_terms, const struct gn_window gn_window)
{
    struct GN_OF(gn_context) gn_context;
    struct gn_place *gn_place = &gn_context.cell.place;
    gn_place->tile = gn_tile;
    gn_place->window = &gn_window;
    if (!gn_find_place(gn_place))
        return;
    struct gn_numbers gn_numbers = gn_numbers_at(gn_rows, gn_window.numbers_row, gn_tables, gn_window.step);
    GN_AT(gn_visit)(&gn_context, &gn_numbers, gn_place->index[0], gn_place->index[1], gn_place->index[2]);
#define GN_STORE(field, name, type, extent)                                                       \
    GN_EACH_COMPONENT(field, *(global type *)gn_in_tile(gn_place, field, 1, gn_place->at, gn_q) = \
                                 ((type *)&gn_context.writes.name)[gn_q])
    GN_WRITES(GN_STORE)
#undef GN_STORE
#define GN_STORE(index, name, op) gn_terms[gn_term_slot(&gn_window, index)] = gn_context.terms.name;
    GN_TERMS(GN_STORE)
#undef GN_STORE
    if (gn_context.cell.bad)
        atomic_max(&gn_bad[1 + gn_window.order], gn_context.cell.bad);
}

/* One stage on a GPU. The host repeats this text for each stage, after stage.cl. A work item takes one column
 * through the planes of a part. */

GN_GROUP_KERNEL void GN_AT(gn_sweep)(GN_LAUNCH_PARAMETERS)
{
    struct GN_OF(gn_context) gn_context;
    struct gn_place *gn_place = &gn_context.cell.place;
    struct gn_mistake gn_mistake = {0};
    struct gn_numbers gn_numbers =
        gn_numbers_at(gn_rows, gn_window.numbers_row, gn_tables, gn_window.step, gn_window.stage);
    *gn_place = (struct gn_place){.cells = gn_cells, .scratch = gn_scratch, .window = &gn_window};
    const int gn_row = get_local_id(0) >> gn_window.row_shift,
              gn_column = get_local_id(0) - (gn_row << gn_window.row_shift);
    uint gn_number = get_group_id(0);
#if GN_REDUCES
    local uint gn_shared[2];
#define GN_START(index, name, op) gn_context.terms.name = gn_no_terms(gn_partials, index);
    GN_TERMS(GN_START)
    GN_ARRAYS(GN_START)
#undef GN_START
    for (; gn_number < gn_window.parts[0] * gn_window.parts[1] * gn_window.parts[2];
         gn_number += get_num_groups(0))
#endif
    {
        const struct gn_part gn_part = gn_find_part(&gn_window, gn_number);
        const int gn_planes =
            gn_row < gn_part.count[1] && gn_column < gn_part.count[2] ? gn_part.count[0] : 0;
        gn_place->at[1] = gn_wrap(gn_part.low[1] + gn_row, 1);
        gn_place->at[2] = gn_wrap(gn_part.low[2] + gn_column, 2);
        for (int gn_plane = 0; gn_plane < gn_planes; gn_plane++) {
            gn_place->at[0] = gn_wrap(gn_part.low[0] + gn_plane, 0);
            GN_AT(gn_visit)(&gn_context, &gn_numbers, gn_place->at[0], gn_place->at[1], gn_place->at[2]);
            uint gn_bad = gn_context.cell.bad;
#define GN_STORE(field, name, type, extent)                                                                \
    GN_EACH_COMPONENT(field, {                                                                             \
        type gn_value = ((type *)&gn_context.writes.name)[gn_q];                                           \
        *(global type *)gn_address(gn_place, gn_window.to, field, gn_q, gn_place->at) = gn_value;          \
        gn_bad = gn_worse(gn_bad, GN_CHECKS_FINITE ? gn_judge(GN_BITS_##type(gn_value), field, gn_q) : 0); \
    })
            GN_WRITES(GN_STORE)
#undef GN_STORE
            gn_note_mistake(&gn_mistake, 0, gn_bad, gn_context.cell.flat);
        }
    }
    gn_sound_alarm(gn_alarms, &gn_window, gn_mistake);
#define GN_END(index, name, op) gn_hand_in(&gn_context.terms.name, op, gn_shared);
    GN_TERMS(GN_END)
#undef GN_END
#define GN_END(index, name, op) gn_leave_bin(&gn_context.terms.name, op);
    GN_ARRAYS(GN_END)
#undef GN_END
}

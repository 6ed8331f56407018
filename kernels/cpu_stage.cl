/* One stage over some planes, on a CPU. The host repeats this text for each stage, after stage.cl, and for
 * each variant: GN_VARIANT names it, and it takes GN_WIDTH columns of GN_PLANES planes at once. Those planes
 * share their loads.
 *
 * The compiler vectorises the innermost loop, which has one turn for each lane. Its results go to arrays that
 * end up as registers, so the rest can be written with whole vectors. */

GN_APART GN_WIDE void GN_VARIANT(const struct gn_sweep *gn_sweep, struct gn_thread *gn_thread)
{
#if GN_PLANES
    GN_VECTOR(gn_uints, uint, GN_WIDTH);
    GN_VECTOR(gn_ulongs, ulong, GN_WIDTH);
#define GN_DECLARE(type) GN_VECTOR(gn_##type##_vector, type, GN_WIDTH);
    GN_TYPES(GN_DECLARE)
#undef GN_DECLARE
    const struct gn_tile gn_box = gn_sweep->cells;
    const long gn_columns = gn_box.high[2] - gn_box.low[2];
    const long gn_misalignment = (gn_box.low[2] - gn_thread->origin[2]) & (GN_WIDTH - 1);
    const long gn_pitch = gn_is_in_place(gn_thread) ? gn_thread->block.row : GN_PITCH;
    global uchar *gn_scratch = gn_thread->scratch;
    struct gn_numbers gn_numbers = gn_numbers_at(gn_thread->numbers, gn_sweep->numbers_row, gn_thread->tables,
                                                 gn_sweep->step, gn_sweep->stage);
    gn_uints gn_bad = 0;
    gn_uints gn_float_marks = 0;
    gn_ulongs gn_double_marks = 0;
#if GN_WIDTH > 1
#define GN_START(index, name, op)     \
    struct gn_tally gn_tally_##index; \
    gn_start_tally(&gn_tally_##index, gn_thread, gn_sweep, index);
    GN_TERMS(GN_START)
#undef GN_START
#endif
    for (long gn_i = gn_box.low[0]; gn_i < gn_box.high[0]; gn_i += GN_PLANES) {
        struct gn_inputs gn_inputs;
#define GN_FIND(field, ...)                                                                                \
    GN_EACH_COMPONENT(field, gn_find_inputs(&gn_inputs, gn_thread, gn_sweep, field, gn_q, gn_i, GN_PLANES, \
                                            gn_stages[GN_STAGE].radius[0]))
        GN_TOUCHES(GN_FIND)
#undef GN_FIND
#define GN_FIND(field, name, type, components)      \
    long gn_targets_##field[components][GN_PLANES]; \
    GN_EACH_COMPONENT(                              \
        field, gn_find_targets(gn_targets_##field[gn_q], gn_thread, gn_sweep, field, gn_q, gn_i, GN_PLANES))
        GN_RESULTS(GN_FIND)
#undef GN_FIND
        for (long gn_row = 0; gn_row < gn_box.high[1] - gn_box.low[1]; gn_row++) {
            long gn_j = gn_wrap(gn_box.low[1] + gn_row, 1);
            for (struct gn_run gn_run = {0};
                 gn_next_run(&gn_run, gn_thread, gn_columns, gn_misalignment, GN_PLANES, GN_WIDTH);) {
#pragma clang loop vectorize(disable) unroll(disable)
                for (long gn_first = gn_run.first; gn_first < gn_run.end; gn_first += GN_WIDTH) {
                    int gn_k = gn_wrap(gn_box.low[2] + gn_first, 2);
                    uint gn_lane_bad[GN_WIDTH], gn_lane_lost[GN_WIDTH];
#define GN_DECLARE(field, name, type, components) type gn_out_##field[GN_PLANES][components][GN_APART_LANES];
                    GN_RESULTS(GN_DECLARE)
#undef GN_DECLARE
#define GN_DECLARE(index, name, op) struct gn_lane_terms gn_terms_##index;
                    GN_TERMS(GN_DECLARE)
#undef GN_DECLARE
#define GN_DECLARE(index, name, op) struct gn_lane_bins gn_bins_##index;
                    GN_ARRAYS(GN_DECLARE)
#undef GN_DECLARE
#pragma clang loop vectorize_width(GN_WIDTH) interleave_count(1) unroll(disable)
                    for (long gn_lane = 0; gn_lane < GN_WIDTH; gn_lane++) {
                        uint gn_worst = 0, gn_is_lost = false;
#pragma unroll
                        for (long gn_p = 0; gn_p < GN_PLANES; gn_p++) {
                            struct GN_OF(gn_context) gn_context;
                            long gn_plane = gn_wrap(gn_i + gn_p, 0);
                            gn_context.cell.place =
                                (struct gn_place){gn_scratch,        &gn_inputs,      gn_p, gn_first, gn_lane,
                                                  gn_row * gn_pitch, {gn_plane, gn_j}};
#define GN_START(index, name, op) \
    gn_context.terms.name = gn_no_terms(op, GN_WIDTH > 1 ? 0 : gn_sweep->totals + index);
                            GN_TERMS(GN_START)
                            GN_ARRAYS(GN_START)
#undef GN_START
                            GN_AT(gn_visit)
                            (&gn_context, &gn_numbers, gn_plane, gn_j, gn_column(gn_k, gn_lane));
#define GN_KEEP(field, name, type, components) \
    GN_EACH_COMPONENT(field, gn_out_##field[gn_p][gn_q][gn_lane] = ((type *)&gn_context.writes.name)[gn_q])
                            GN_RESULTS(GN_KEEP)
#undef GN_KEEP
#if GN_WIDTH > 1
#define GN_KEEP(index, name, op)                                     \
    gn_terms_##index.high[gn_lane] = gn_context.terms.name.high;     \
    gn_terms_##index.low[gn_lane] = gn_context.terms.name.low;       \
    gn_terms_##index.narrow[gn_lane] = gn_context.terms.name.narrow; \
    gn_is_lost |= gn_context.terms.name.is_lost;
#else
#define GN_KEEP(index, name, op) gn_hand_in(&gn_context.terms.name, op);
#endif
                            GN_TERMS(GN_KEEP)
#undef GN_KEEP
#define GN_KEEP(index, name, op)                                                                    \
    gn_bins_##index.term[gn_lane] = gn_context.terms.name.high;                                     \
    gn_bins_##index.bin[gn_lane] = gn_context.terms.name.has_high ? gn_context.terms.name.bin : -1; \
    gn_is_lost |= gn_context.terms.name.is_lost;
                            GN_ARRAYS(GN_KEEP)
#undef GN_KEEP
                            gn_worst = gn_worse(gn_worst, gn_context.cell.bad);
                        }
                        gn_lane_bad[gn_lane] = gn_worst;
                        gn_lane_lost[gn_lane] = gn_is_lost;
                    }
                    gn_bad = gn_bad > *(gn_uints *)gn_lane_bad ? gn_bad : *(gn_uints *)gn_lane_bad;
#if GN_WIDTH > 1
                    long gn_overlap = gn_first == gn_run.first ? gn_run.overlap : 0;
                    if (GN_ANY_LANE(*(gn_uints *)gn_lane_lost, GN_WIDTH)) {
                        struct gn_sweep gn_again = gn_part_of_row(gn_sweep, gn_i, gn_row,
                                                                  gn_first + gn_overlap, gn_first + GN_WIDTH);
                        GN_AT(gn_cells)(&gn_again, gn_thread);
                        continue;
                    }
#endif
                    int gn_marked = 0;
                    gn_float_vector gn_float_chain = -0.0f;
#if GN_HAS_F64
                    gn_double_vector gn_double_chain = -0.0;
#endif
#define GN_STORE(field, name, type, components)                                                      \
    _Pragma("unroll") for (long gn_p = 0; gn_p < GN_PLANES; gn_p++) GN_EACH_COMPONENT(field, {       \
        gn_##type##_vector gn_values = *(gn_##type##_vector *)gn_out_##field[gn_p][gn_q];            \
        *(global gn_##type##_vector *)((global type *)(gn_scratch + gn_targets_##field[gn_q][gn_p] + \
                                                       gn_row * gn_pitch * gn_fields[field].bytes) + \
                                       gn_first) = gn_values;                                        \
        GN_MARK_##type(gn_values)                                                                    \
    })
                    GN_RESULTS(GN_STORE)
#undef GN_STORE
                    GN_END_CHAINS
#if GN_WIDTH > 1
#define GN_TALLY(index, name, op) gn_tally_lanes(&gn_tally_##index, op, &gn_terms_##index, gn_overlap);
                    GN_TERMS(GN_TALLY)
#undef GN_TALLY
#define GN_TALLY(index, name, op) gn_tally_bins(gn_sweep->totals + index, op, &gn_bins_##index, gn_overlap);
                    GN_ARRAYS(GN_TALLY)
#undef GN_TALLY
#endif
                }
            }
        }
    }
#if GN_WIDTH > 1
#define GN_END(index, name, op) gn_end_tally(&gn_tally_##index, op);
    GN_TERMS(GN_END)
#undef GN_END
#endif
    bool gn_is_marked =
        GN_ANY_LANE(gn_float_marks << 1, GN_WIDTH) || GN_ANY_LANE(gn_double_marks << 1, GN_WIDTH);
    if (GN_ANY_LANE(gn_bad, GN_WIDTH))
        for (int gn_lane = 0; gn_lane < GN_WIDTH; gn_lane++)
            gn_note(gn_thread, gn_sweep, gn_bad[gn_lane], 0);
    else if (GN_CHECKS_FINITE && gn_is_marked)
        gn_find_not_finite(gn_thread, gn_sweep);
#endif
}
#undef GN_VARIANT
#undef GN_PLANES
#undef GN_WIDTH

/* One stage over one plane, on a CPU. The host repeats this text for each stage, after stage.cl. */

/* Within one row nothing is both read and written, which `restrict` tells the vectoriser. */
#define GN_TARGET(field, name, type, extent) , global type *restrict gn_to_##field
GN_INLINE uint GN_AT(gn_cells)(struct gn_place gn_place, const struct gn_numbers *gn_numbers, int gn_i,
                               int gn_j, int gn_k, long gn_count,
                               global gn_term *restrict gn_terms GN_WRITES(GN_TARGET))
#undef GN_TARGET
{
    uint gn_bad = 0;
#pragma clang loop vectorize_width(GN_LANES) interleave_count(1) unroll(disable)
    for (long gn_n = 0; gn_n < gn_count; gn_n++) {
        struct GN_OF(gn_context) gn_context;
        gn_context.cell.place = gn_place;
        gn_context.cell.place.column = gn_n;
        GN_AT(gn_visit)(&gn_context, gn_numbers, gn_i, gn_j, gn_k + (int)gn_n);
#define GN_STORE(field, name, type, extent) \
    GN_EACH_COMPONENT(field,                \
                      (gn_to_##field + gn_q * GN_PITCH)[gn_n] = ((type *)&gn_context.writes.name)[gn_q])
        GN_WRITES(GN_STORE)
#undef GN_STORE
#define GN_STORE(index, name, op) (gn_terms + index * GN_PITCH)[gn_n] = gn_context.terms.name;
        GN_TERMS(GN_STORE)
#undef GN_STORE
        gn_bad = gn_worse(gn_bad, gn_context.cell.bad);
    }
    return gn_bad;
}

GN_INLINE struct gn_place GN_AT(gn_place_row)(const struct gn_sweep *gn_sweep,
                                              const struct gn_thread *gn_thread, long gn_number,
                                              struct gn_row gn_row)
{
    struct gn_place gn_place = {gn_thread->scratch, gn_sweep, gn_number};
#define GN_AIM(field, ...) gn_aim_at_block(&gn_place, gn_thread, gn_row, field);
    GN_READS(GN_AIM)
    GN_WRITES(GN_AIM)
#undef GN_AIM
    return gn_place;
}

GN_APART GN_WIDE uint GN_AT(gn_sweep)(const struct gn_sweep *gn_given, struct gn_thread *gn_thread)
{
    const struct gn_sweep gn_sweep = *gn_given;
    global uchar *gn_scratch = gn_thread->scratch;
    global gn_term *gn_terms = (global gn_term *)(gn_scratch + gn_thread->pass->terms_offset);
    struct gn_numbers gn_numbers =
        gn_numbers_at(gn_thread->numbers, gn_sweep.numbers_row, gn_thread->tables, gn_sweep.step);
    uint gn_bad = 0;
    ulong8 gn_marks = 0;
    for (long gn_done = 0, gn_j = gn_sweep.j; gn_done < gn_sweep.rows; gn_done++) {
        struct gn_row gn_row = gn_find_row(gn_thread, &gn_sweep, gn_j);
        struct gn_place gn_place = GN_AT(gn_place_row)(&gn_sweep, gn_thread, gn_done, gn_row);
        long gn_drained =
            (ulong)(gn_done - gn_sweep.tile_row) < gn_sweep.tile_rows ? 0 : gn_sweep.tile_columns;
        for (struct gn_run gn_run = {0}; gn_next_run(&gn_sweep, &gn_run);) {
            gn_prefetch_some(&gn_thread->prefetch, gn_sweep.lines_per_run);
            gn_place.first = gn_run.first;
#define GN_TARGET(field, name, type, extent) \
    , (global type *)(gn_scratch + gn_sweep.to[field] + gn_done * gn_row_bytes(field)) + gn_run.first
            gn_bad = gn_worse(gn_bad, GN_AT(gn_cells)(gn_place, &gn_numbers, gn_sweep.i, gn_j,
                                                      gn_run.k + gn_run.first, gn_run.end - gn_run.first,
                                                      gn_terms + gn_run.first GN_WRITES(GN_TARGET)));
#undef GN_TARGET
            long gn_ready = gn_least(gn_run.end - gn_sweep.tile_column, gn_sweep.tile_columns);
            if (gn_ready <= gn_drained)
                continue;
#define GN_DRAIN(field) gn_marks |= gn_drain(&gn_place, gn_row, field, gn_drained, gn_ready);
            GN_FINISHES(GN_DRAIN)
#undef GN_DRAIN
            gn_drained = gn_ready;
        }
#define GN_FOLD(index, name, op)                                                                       \
    gn_fold_terms((global struct gn_total *)(gn_scratch + gn_thread->pass->totals_offset) + index, op, \
                  gn_terms + index * GN_PITCH, gn_sweep.columns);
        GN_TERMS(GN_FOLD)
#undef GN_FOLD
        gn_j = gn_j + 1 == gn_shape[1] ? 0 : gn_j + 1;
    }
    gn_note_marks(gn_thread, gn_marks);
    return gn_bad;
}

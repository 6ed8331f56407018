/* Runs a stage that has no cells; each step gets a row of numbers. Unless the job goes by legs,
 * STAGE(control) goes through a whole frame before any cell is computed, which it can, as it reads no field.
 */

kernel void GN_AT(gn_once)(global ulong *gn_rows, global const uchar *gn_tables,
                           global struct gn_findings *gn_findings, long gn_step, long gn_steps, long gn_stage)
{
    gn_findings->bad = 0;
    for (long gn_row = 0; gn_row < gn_steps; gn_row++) {
        struct gn_numbers gn_numbers = gn_numbers_at(gn_rows, gn_row, gn_tables, gn_step + gn_row, gn_stage);
        struct GN_OF(gn_context) gn_context;
        GN_AT(gn_visit)(&gn_context, &gn_numbers, 0, 0, 0);
        global ulong *gn_next = gn_rows + (gn_row + 1) * GN_NUMBER_COUNT;
        for (int gn_slot = 0; gn_slot < GN_NUMBER_COUNT; gn_slot++)
            gn_next[gn_slot] = gn_next[gn_slot - GN_NUMBER_COUNT];
        uint gn_bad = gn_context.cell.bad;
#define GN_STORE(slot, name, type)                             \
    *(global type *)(gn_next + slot) = gn_context.writes.name; \
    if (GN_CHECKS_FINITE && gn_context.writes.name * 0 != 0)   \
        gn_bad = gn_worse(gn_bad, GN_BAD_SCALAR << GN_BAD_KIND_SHIFT | slot);
        GN_SCALARS(GN_STORE)
#undef GN_STORE
        if (gn_bad && !gn_findings->bad)
            *gn_findings = (struct gn_findings){.step = gn_step + gn_row, .stage = gn_stage, .bad = gn_bad};
    }
}

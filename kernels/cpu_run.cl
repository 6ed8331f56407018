/* Runs a sweep with the variants of its stage that fit its cells. */

/* Whole groups of planes first, and then the others. */
GN_APART void gn_run_sweep(const struct gn_sweep *sweep, struct gn_thread *thread)
{
    struct gn_sweep groups = *sweep, rest = *sweep;
    const long planes = sweep->cells.high[0] - sweep->cells.low[0],
               columns = sweep->cells.high[2] - sweep->cells.low[2];
    switch (gn_stages[sweep->stage].body) {
#define GN_CASE(body)                                                                                  \
    case body:                                                                                         \
        if (columns < GN_STAGE_WIDTH_##body) {                                                         \
            gn_cells_##body(sweep, thread);                                                            \
            break;                                                                                     \
        }                                                                                              \
        if (GN_GROUP_##body && planes >= GN_GROUP_##body) {                                            \
            groups.cells.high[0] = rest.cells.low[0] += planes - planes % gn_most(GN_GROUP_##body, 1); \
            gn_groups_##body(&groups, thread);                                                         \
        }                                                                                              \
        if (rest.cells.low[0] < rest.cells.high[0])                                                    \
            gn_rows_##body(&rest, thread);                                                             \
        break;
        GN_SWEEPS(GN_CASE)
#undef GN_CASE
    }
}

/* Shows the host that this is no hang. Reading first keeps the line shared between threads. */
GN_INLINE void gn_show_progress(global const struct gn_pass *pass)
{
    if (!*(volatile global uint *)pass->progress)
        *(volatile global uint *)pass->progress = 1;
}

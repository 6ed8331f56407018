/* A leg that reads no neighbours runs on the blocks themselves. It takes one step, so a copy into the
 * thread's planes would cost more than its stages. */

/* From this cell to the ends of its block, or of the tile. */
GN_INLINE struct gn_tile gn_part_at(const long at[3], const struct gn_tile *tile)
{
    const struct gn_home home = gn_home_of(at);
    struct gn_tile part;
    for (int axis = 0; axis < 3; axis++) {
        part.low[axis] = at[axis];
        part.high[axis] = gn_least(at[axis] + home.ahead[axis], tile->high[axis]);
    }
    return part;
}

/* It is empty after the last. */
GN_INLINE struct gn_tile gn_next_part(const struct gn_tile *part, const struct gn_tile *tile)
{
    long at[3] = {part->low[0], part->low[1], part->high[2]};
    for (int axis = 2; axis > 0 && at[axis] == tile->high[axis]; axis--) {
        at[axis] = tile->low[axis];
        at[axis - 1] = part->high[axis - 1];
    }
    return gn_part_at(at, tile);
}

GN_INLINE void gn_open_block(struct gn_thread *thread, const struct gn_tile *cells)
{
    const struct gn_home home = gn_home_of(cells->low);
    for (int axis = 0; axis < 3; axis++)
        thread->origin[axis] = cells->low[axis];
    thread->block.plane = home.plane;
    thread->block.row = home.row;
    for (int ring = 0; ring < GN_RING_COUNT; ring++) {
        const int field = gn_ring_fields[ring];
        thread->block.rings[ring] =
            gn_in_block(thread->pass, home, field, thread->pass->traffic[field].from) +
            (ring - gn_fields[field].first) * home.room * gn_fields[field].bytes - (ulong)thread->scratch;
    }
}

/* Vectors must not overlap here. A sweep of one column goes cell by cell. */
GN_INLINE void gn_sweep_in_place(struct gn_thread *thread, struct gn_sweep *sweep,
                                 const struct gn_tile *cells)
{
    for (long k = cells->low[2]; k < cells->high[2]; k = sweep->cells.high[2]) {
        sweep->cells = *cells;
        sweep->cells.low[2] = k;
        sweep->cells.high[2] = k + gn_most((cells->high[2] - k) & -(long)GN_LANES, 1);
        gn_run_sweep(sweep, thread);
    }
}

GN_APART void gn_compute_in_place(struct gn_thread *thread, const struct gn_tile tile)
{
    global const struct gn_pass *pass = thread->pass;
    const long versions[GN_FIELD_COUNT] = {0};
    struct gn_sweep sweep = {.step = pass->step,
                             .numbers_row = pass->numbers_row,
                             .versions = versions,
                             .totals = (global struct gn_total *)(thread->scratch + pass->totals_offset)};
    thread->credit = LONG_MAX;
    for (struct gn_tile cells = gn_part_at(tile.low, &tile); !gn_is_empty(&cells);
         cells = gn_next_part(&cells, &tile)) {
        gn_open_block(thread, &cells);
        for (sweep.stage = pass->first_stage; sweep.stage < pass->first_stage + pass->stages; sweep.stage++)
            gn_sweep_in_place(thread, &sweep, &cells);
        gn_show_progress(pass);
    }
}

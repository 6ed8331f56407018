/* The CPU driver's kernel. A work item is a thread: it takes tiles one by one, and moves a wavefront along
 * axis 0 of each. At every position one plane comes in, each stage of each step computes one plane a radius
 * behind the stage before it, and one finished plane goes out. */

GN_INLINE uint gn_dispatch(long stage, const struct gn_sweep *sweep, struct gn_thread *thread)
{
    switch (stage) {
#define GN_CASE(index, function) \
    case index:                  \
        return function(sweep, thread);
        GN_SWEEPS(GN_CASE)
#undef GN_CASE
    }
    return 0;
}

GN_INLINE void gn_note(const struct gn_thread *thread, long order, uint bad)
{
    global struct gn_findings *findings = (global struct gn_findings *)thread->scratch;
    if (!findings->bad || order < findings->bad_order ||
        (order == findings->bad_order && bad > findings->bad)) {
        findings->bad = bad;
        findings->bad_order = order;
    }
}

/* Runs the pass's stage number `order` over plane i of the area. `versions` are those that it reads. */
GN_APART void gn_compute_plane(struct gn_thread *thread, long order, long step, long stage, long i,
                               const struct gn_tile *area, const long *versions)
{
    struct gn_sweep sweep;
    sweep.i = gn_modulo(i, gn_shape[0]);
    sweep.j = gn_modulo(area->low[1], gn_shape[1]);
    sweep.rows = area->high[1] - area->low[1];
    sweep.numbers_row = thread->pass->numbers_row + step * thread->pass->rows_per_step;
    sweep.step = thread->pass->step + step;
    sweep.k = gn_modulo(area->low[2], gn_shape[2]);
    sweep.columns = area->high[2] - area->low[2];
    sweep.misalignment = (area->low[2] - thread->origin[2]) & (GN_LANES - 1);
    for (int field = 0; field < GN_FIELD_COUNT; field++) {
#pragma clang loop vectorize(disable) unroll(disable)
        for (int di = -gn_stages[stage].radius[0]; di <= gn_stages[stage].radius[0]; di++)
            sweep.from[field][GN_REACH_0 + di] =
                gn_locate_folded(thread, field, versions[field], i + di, area->low[1], area->low[2]);
        sweep.to[field] = gn_locate(thread, field, versions[field] + 1, i, area->low[1], area->low[2]);
    }
    uint bad = gn_dispatch(stage, &sweep, thread);
    if (bad)
        gn_note(thread, order, bad);
    for (int field = 0; field < GN_FIELD_COUNT && GN_REACH_1 + GN_REACH_2 > 0; field++)
        if (gn_writes(stage, field))
            gn_pad(thread, field, thread->scratch + sweep.to[field], area);
}

GN_INLINE void gn_compute_front(struct gn_thread *thread, long front)
{
    global const struct gn_pass *pass = thread->pass;
    long versions[GN_FIELD_COUNT], depth[3] = {pass->depth[0], pass->depth[1], pass->depth[2]};
    for (int field = 0; field < GN_FIELD_COUNT; field++)
        versions[field] = 0;
    for (long step = 0, order = 0; step < pass->steps; step++) {
        for (long stage = pass->first_stage; stage < pass->first_stage + pass->stages; stage++, order++) {
            for (int axis = 0; axis < 3; axis++)
                depth[axis] -= gn_stages[stage].radius[axis];
            front -= gn_stages[stage].radius[0];
            struct gn_tile area = gn_grow(&thread->tile, depth);
            if (gn_has_plane(&area, front))
                gn_compute_plane(thread, order, step, stage, front, &area, versions);
            for (int field = 0; field < GN_FIELD_COUNT; field++)
                versions[field] += gn_writes(stage, field);
        }
    }
}

GN_INLINE void gn_begin_tile(struct gn_thread *thread)
{
    global const struct gn_pass *pass = thread->pass;
    long depth[3] = {pass->depth[0], pass->depth[1], pass->depth[2]};
    const struct gn_tile area = thread->areas[0] = gn_grow(&thread->tile, depth);
    for (int axis = 0; axis < 3; axis++)
        depth[axis] -= gn_stages[pass->first_stage].radius[axis];
    thread->areas[1] = gn_grow(&thread->tile, depth);
    long margin = thread->tile.low[2] - area.low[2] + GN_REACH_2;
    thread->origin[0] = area.low[0] - (pass->steps * pass->stages + 1) * GN_SLOT_SHIFT;
    thread->origin[1] = area.low[1] - GN_REACH_1 - pass->row_shifts * GN_ROW_SHIFT;
    thread->origin[2] = thread->tile.low[2] - ((margin + GN_LANES - 1) & -(long)GN_LANES);
    for (int field = 0; field < GN_FIELD_COUNT; field++)
        if (!gn_fields[field].pointwise)
            gn_prepare_ring(thread, field, &area);
}

GN_INLINE void gn_load_front(const struct gn_thread *thread, long front)
{
    for (int field = 0; field < GN_FIELD_COUNT; field++) {
        const struct gn_tile *area;
        long i = gn_incoming(thread, field, front, &area);
        if (!gn_has_plane(area, i))
            continue;
        gn_move_plane(thread, field, i, area, false);
        gn_pad(thread, field, thread->scratch + gn_locate(thread, field, 0, i, area->low[1], area->low[2]),
               area);
    }
}

GN_APART void gn_compute_tile(struct gn_thread *thread)
{
    global const struct gn_pass *pass = thread->pass;
    gn_begin_tile(thread);
    for (long front = thread->areas[0].low[0]; front < thread->tile.high[0] + pass->depth[0]; front++) {
        gn_load_front(thread, front);
        gn_plan_prefetch(thread, front + 1);
        gn_compute_front(thread, front);
        for (int field = 0; field < GN_FIELD_COUNT && gn_has_plane(&thread->tile, front - pass->depth[0]);
             field++)
            if (pass->rings[field].versions)
                gn_move_plane(thread, field, front - pass->depth[0], &thread->tile, true);
        /* Shows the host that this is no hang. Reading first keeps the line shared between threads. */
        if (!*(volatile global uint *)pass->progress)
            *(volatile global uint *)pass->progress = 1;
    }
}

kernel void gn_pass(global struct gn_pass *pass, global const ulong *numbers, global const uchar *tables)
{
    if ((ulong)pass != pass->address)
        return;
    long number = atomic_inc(&pass->next_thread);
    if (number >= pass->threads)
        return;
    struct gn_thread thread;
    thread.pass = pass;
    thread.scratch = (global uchar *)pass->scratch + number * pass->scratch_bytes;
    thread.numbers = numbers;
    thread.tables = tables;
    /* The atomic also orders the streaming stores before the launch's end. */
    for (long tile; (tile = atomic_inc(&pass->next_tile)) < pass->tile_count;) {
        thread.tile = ((global const struct gn_tile *)pass->tiles)[tile];
        gn_compute_tile(&thread);
    }
}

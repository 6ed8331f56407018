/* The CPU driver's kernel. A work item is a thread: it takes tiles one by one, and moves a wavefront along
 * axis 0 of each. At every position one plane comes in, each stage of each step computes one plane, as far
 * behind the stage before it as it reads ahead, and one finished plane goes out. */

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

/* Says what goes out to the blocks during the sweep, and cuts rows into runs that each move a few lines. */
GN_INLINE void gn_plan_traffic(struct gn_sweep *sweep, const struct gn_thread *thread, long step, long stage,
                               long i, const struct gn_tile *area)
{
    const struct gn_tile *tile = &thread->tile;
    bool drains = thread->drains && step + 1 == thread->pass->steps && gn_has_plane(tile, i);
    sweep->spare_table = thread->pass->spare_table;
    sweep->streams = thread->pass->streams;
    sweep->tile_row = tile->low[1] - area->low[1];
    sweep->tile_rows = drains ? tile->high[1] - tile->low[1] : 0;
    sweep->tile_column = tile->low[2] - area->low[2];
    sweep->tile_columns = tile->high[2] - tile->low[2];
    uint asked = thread->prefetch.lines_per_row, vectors = (sweep->columns + GN_LANES - 1) / GN_LANES;
    uint stored = drains ? sweep->tile_columns * gn_stages[stage].finished_bytes / GN_LINE_BYTES : 0;
    uint runs = gn_least((asked + stored) / GN_LINES_PER_RUN + 1, vectors);
    uint run_vectors = (vectors + runs - 1) / runs;
    sweep->run_columns = run_vectors * GN_LANES;
    sweep->lines_per_run = (asked * run_vectors + vectors - 1) / vectors;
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
    gn_plan_traffic(&sweep, thread, step, stage, i, area);
    for (int field = 0; field < GN_FIELD_COUNT; field++) {
        sweep.from_site[field] = thread->pass->rings[field].from;
        sweep.to_site[field] = thread->pass->rings[field].to;
        sweep.is_direct[field] = thread->reads_blocks && !versions[field];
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
    long versions[GN_FIELD_COUNT];
    for (int field = 0; field < GN_FIELD_COUNT; field++)
        versions[field] = 0;
    for (long step = 0, order = 0; step < pass->steps; step++) {
        for (long stage = pass->first_stage; stage < pass->first_stage + pass->stages; stage++, order++) {
            front -= gn_stages[stage].lag;
            struct gn_tile area = gn_stage_area(thread, stage, pass->steps - 1 - step);
            if (gn_has_plane(&area, front))
                gn_compute_plane(thread, order, step, stage, front, &area, versions);
            for (int field = 0; field < GN_FIELD_COUNT; field++)
                versions[field] += gn_writes(stage, field);
        }
    }
}

GN_INLINE void gn_begin_tile(struct gn_thread *thread, bool is_resumed)
{
    global const struct gn_pass *pass = thread->pass;
    const struct gn_tile area = thread->area = gn_grow(&thread->tile, pass->border);
    const struct gn_tile computed = gn_grow(&thread->tile, pass->computed);
    long margin = thread->tile.low[2] - area.low[2] + GN_REACH_2;
    thread->origin[0] = area.low[0] - (pass->steps * pass->stages + 1) * (GN_REACH_0 + 1);
    thread->origin[1] = area.low[1] - GN_REACH_1 - pass->row_shifts * GN_ROW_SHIFT;
    thread->origin[2] = thread->tile.low[2] - ((margin + GN_LANES - 1) & -(long)GN_LANES);
    thread->reads_blocks = computed.high[2] - computed.low[2] <= gn_home_of(0, 0, computed.low[2]).ahead[2];
    thread->drains = thread->reads_blocks && pass->may_drain;
    for (int field = 0; field < GN_FIELD_COUNT; field++) {
        thread->drains &=
            !pass->rings[field].versions ||
            (thread->tile.high[2] - thread->tile.low[2]) * gn_fields[field].bytes >= GN_LINE_BYTES;
        if (!gn_fields[field].pointwise && !is_resumed &&
            (pass->rings[field].is_loaded || pass->rings[field].versions))
            gn_prepare_ring(thread, field, &area);
    }
}

GN_INLINE void gn_load_front(const struct gn_thread *thread, long front)
{
    for (int field = 0; field < GN_FIELD_COUNT; field++) {
        struct gn_tile area;
        long i = gn_incoming(thread, field, front, &area);
        if (!gn_has_plane(&area, i) || (thread->reads_blocks && gn_fields[field].pointwise))
            continue;
        gn_move_plane(thread, field, i, &area, false);
        gn_pad(thread, field, thread->scratch + gn_locate(thread, field, 0, i, area.low[1], area.low[2]),
               &area);
    }
}

/* Returns the fronts that are left of those given. */
GN_APART long gn_compute_tile(struct gn_thread *thread, global struct gn_head *head, long fronts)
{
    global const struct gn_pass *pass = thread->pass;
    const long lag = pass->lag;
    thread->tile = ((global const struct gn_tile *)pass->tiles)[head->tile];
    gn_begin_tile(thread, head->is_paused);
    long front = head->is_paused ? head->front : thread->area.low[0];
    for (; front < thread->tile.high[0] + lag && fronts > 0; front++, fronts--) {
        gn_load_front(thread, front);
        gn_plan_prefetch(thread, front + 1);
        gn_compute_front(thread, front);
        for (int field = 0; field < GN_FIELD_COUNT && gn_has_plane(&thread->tile, front - lag); field++)
            if (pass->rings[field].versions && !thread->drains)
                gn_move_plane(thread, field, front - lag, &thread->tile, true);
        /* Shows the host that this is no hang. Reading first keeps the line shared between threads. */
        if (!*(volatile global uint *)pass->progress)
            *(volatile global uint *)pass->progress = 1;
    }
    head->front = front;
    head->is_paused = front < thread->tile.high[0] + lag;
    return fronts;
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
    global struct gn_head *head = (global struct gn_head *)thread.scratch;
    for (long fronts = pass->most_fronts; fronts > 0;) {
        if (!head->is_paused && (head->tile = atomic_inc(&pass->next_tile)) >= pass->tile_count)
            break;
        fronts = gn_compute_tile(&thread, head, fronts);
    }
    /* This orders the streaming stores before the launch's end. */
    atomic_add(&pass->next_thread, 0);
}

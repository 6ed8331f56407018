/* The CPU driver's kernel. A work item is a thread: it takes tiles one by one, and moves a wavefront along
 * axis 0 of each. The front is a few planes thick, and is cut into bands of rows. One such piece comes in;
 * each stage of each step computes a piece, as far behind the stage before it as it reads ahead; and one
 * finished piece goes out. So a piece stays in the core's own cache for all the steps of a pass. */

/* Moves a piece back by so many planes and rows. */
GN_INLINE void gn_fall_behind(struct gn_tile *piece, long planes, long rows)
{
    piece->low[0] -= planes;
    piece->high[0] -= planes;
    piece->low[1] -= rows;
    piece->high[1] -= rows;
}

/* Where a stage runs when so many steps of the pass are still to follow its own. */
GN_INLINE struct gn_tile gn_stage_area(const struct gn_thread *thread, long stage, long steps_left)
{
    struct gn_border border = gn_stages[stage].margin;
    if (!thread->pass->has_margins)
        return thread->tile;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        border.below[axis] += steps_left * thread->pass->growth.below[axis];
        border.above[axis] += steps_left * thread->pass->growth.above[axis];
    }
    return gn_grow(&thread->tile, border);
}

/* Takes the samples that are due of the state before the pass's step of that number. */
GN_APART void gn_observe(struct gn_thread *thread, struct gn_sweep sweep, long number,
                         const struct gn_tile *piece)
{
    global const struct gn_pass *pass = thread->pass;
    global const ulong *samples = (global const ulong *)pass->samples + number * (1 + pass->tap_count);
    global const struct gn_tap *taps = (global const struct gn_tap *)pass->taps;
    const struct gn_tile cells = gn_intersect(*piece, thread->tile);
    if (gn_is_empty(&cells))
        return;
    sweep.stage = GN_MONITOR;
    sweep.totals = (global struct gn_total *)(thread->scratch + samples[0]);
    for (long n = 0; samples[0] && n < pass->owned_count; n++) {
        sweep.cells = gn_intersect(cells, ((global const struct gn_tile *)pass->owned)[n]);
        if (!gn_is_empty(&sweep.cells))
            gn_run_sweep(&sweep, thread);
    }
    for (long n = 0; n < pass->tap_count; n++)
        if (samples[1 + n])
            gn_tap(thread, &taps[n], sweep.versions[taps[n].field], &cells, samples[1 + n]);
}

GN_INLINE void gn_compute_piece(struct gn_thread *thread, struct gn_tile piece)
{
    global const struct gn_pass *pass = thread->pass;
    long versions[GN_FIELD_COUNT];
    for (int field = 0; field < GN_FIELD_COUNT; field++)
        versions[field] = 0;
    struct gn_sweep sweep = {.versions = versions,
                             .totals = (global struct gn_total *)(thread->scratch + pass->totals_offset)};
    for (long step = 0;; step++) {
        sweep.step = pass->step + step;
        sweep.numbers_row = pass->numbers_row + step * pass->rows_per_step;
        if (pass->samples) {
            if (GN_MONITOR_IS_IN_PASS && step < pass->steps)
                gn_fall_behind(&piece, gn_stages[GN_MONITOR].lag, gn_stages[GN_MONITOR].skew);
            gn_observe(thread, sweep, step, &piece);
        }
        if (step == pass->steps)
            return;
        for (sweep.stage = pass->first_stage; sweep.stage < pass->first_stage + pass->stages; sweep.stage++) {
            gn_fall_behind(&piece, gn_stages[sweep.stage].lag, gn_stages[sweep.stage].skew);
            sweep.cells = gn_intersect(piece, gn_stage_area(thread, sweep.stage, pass->steps - 1 - step));
            bool has_cells = !gn_is_empty(&sweep.cells);
            if (has_cells) {
                gn_run_sweep(&sweep, thread);
                gn_add_sources(thread, &sweep);
            }
#pragma clang loop vectorize(disable) unroll(disable)
            for (int field = 0; field < GN_FIELD_COUNT; field++) {
                versions[field] += gn_writes(sweep.stage, field);
                if (has_cells && gn_writes(sweep.stage, field))
                    gn_pad(thread, field, versions[field], &sweep.cells);
            }
        }
    }
}

/* Far outside every tile. */
#define GN_FAR (1L << 40)

/* The piece of a front that begins at this row; -GN_FAR begins the first. In that, each stage computes all
 * rows that a mirror at the edge shows. Where rows wrap within the tile, it is the only one. */
GN_INLINE struct gn_tile gn_piece(const struct gn_thread *thread, long front, long row)
{
    global const struct gn_pass *pass = thread->pass;
    const struct gn_tile *area = &thread->area;
    long end = row + pass->band;
    if (row == -GN_FAR)
        end = gn_periodic[1] && GN_REACH_1 && gn_ends_at_edges(&thread->tile, 1)
                  ? GN_FAR
                  : area->low[1] + gn_most(pass->band, area->low[1] ? 0 : pass->skew + GN_REACH_1 + 1);
    return (struct gn_tile){
        {front, row, -GN_FAR},
        {front + pass->front, end + pass->band / 2 < area->high[1] ? end : GN_FAR, GN_FAR}};
}

GN_INLINE struct gn_tile gn_incoming(const struct gn_thread *thread, int field, const struct gn_tile *piece)
{
    global const struct gn_traffic *traffic = &thread->pass->traffic[field];
    return traffic->is_loaded ? gn_intersect(*piece, gn_grow(&thread->tile, traffic->border))
                              : (struct gn_tile){{0}};
}

GN_APART void gn_plan_loads(struct gn_thread *thread, const struct gn_tile *piece)
{
    gn_empty_queue(&thread->incoming);
    for (int field = 0; field < GN_FIELD_COUNT; field++) {
        struct gn_tile cells = gn_incoming(thread, field, piece);
        if (!gn_is_empty(&cells))
            gn_plan_move(thread, field, &cells, false);
    }
}

/* Spreads the queues' lines over the cells that the piece computes. */
GN_INLINE void gn_pace_moves(struct gn_thread *thread, const struct gn_tile *piece)
{
    global const struct gn_pass *pass = thread->pass;
    struct gn_tile cells = gn_intersect(*piece, thread->area);
    long updates = pass->steps * pass->stages * pass->front * (cells.high[1] - cells.low[1]) *
                   (cells.high[2] - cells.low[2]);
    thread->cells_per_line = updates * 3 / 4 / (thread->incoming.lines + thread->outgoing.lines + 1) + 1;
    thread->credit = pass->moves_meanwhile ? 0 : LONG_MAX;
}

GN_INLINE void gn_take_piece(struct gn_thread *thread, struct gn_tile piece, const struct gn_tile *next)
{
    global const struct gn_pass *pass = thread->pass;
    gn_load_all(thread);
    for (int field = 0; field < GN_FIELD_COUNT; field++) {
        struct gn_tile cells = gn_incoming(thread, field, &piece);
        if (!gn_is_empty(&cells))
            gn_pad(thread, field, 0, &cells);
    }
    gn_plan_loads(thread, next);
    gn_pace_moves(thread, &piece);
    gn_compute_piece(thread, piece);
    gn_store_all(thread);
    gn_fall_behind(&piece, pass->lag, pass->skew);
    piece = gn_intersect(piece, thread->tile);
    for (int field = 0; field < GN_FIELD_COUNT && !gn_is_empty(&piece); field++)
        if (pass->traffic[field].versions)
            gn_plan_move(thread, field, &piece, true);
    if (!pass->moves_meanwhile)
        gn_store_all(thread);
}

GN_INLINE void gn_begin_tile(struct gn_thread *thread, bool is_resumed)
{
    global const struct gn_pass *pass = thread->pass;
    const struct gn_tile area = thread->area = gn_grow(&thread->tile, pass->border);
    long margin = thread->tile.low[2] - area.low[2] + GN_REACH_2;
    thread->origin[0] = area.low[0] - (pass->steps * pass->stages + 1) * (GN_REACH_0 + GN_MOST_GROUP + 1);
    thread->origin[1] = area.low[1] - GN_REACH_1 - pass->row_shifts * GN_ROW_SHIFT;
    thread->origin[2] = thread->tile.low[2] - ((margin + GN_LANES - 1) & -(long)GN_LANES);
    for (int ring = 0; ring < GN_RING_COUNT && !is_resumed; ring++) {
        int field = gn_ring_fields[ring];
        if (!gn_fields[field].pointwise && (pass->traffic[field].is_loaded || pass->traffic[field].versions))
            gn_prepare_ring(thread, ring, &area);
    }
}

/* Returns the fronts that are left of those given. */
GN_APART long gn_compute_tile(struct gn_thread *thread, global struct gn_head *head, long fronts)
{
    global const struct gn_pass *pass = thread->pass;
    thread->tile = ((global const struct gn_tile *)pass->tiles)[head->tile];
    gn_begin_tile(thread, head->is_paused);
    const long end = thread->tile.high[0] + pass->lag;
    struct gn_tile piece = gn_piece(thread, head->is_paused ? head->front : thread->area.low[0], -GN_FAR);
    gn_plan_loads(thread, &piece);
    while (piece.low[0] < end && fronts > 0) {
        bool ends_front = piece.high[1] == GN_FAR;
        struct gn_tile next =
            gn_piece(thread, ends_front ? piece.high[0] : piece.low[0], ends_front ? -GN_FAR : piece.high[1]);
        gn_take_piece(thread, piece, &next);
        piece = next;
        fronts -= ends_front;
        gn_show_progress(pass);
    }
    gn_store_all(thread);
    head->front = piece.low[0];
    head->is_paused = piece.low[0] < end;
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
    thread.incoming.first = (global struct gn_span *)(thread.scratch + pass->incoming_offset);
    thread.outgoing.first = (global struct gn_span *)(thread.scratch + pass->outgoing_offset);
    gn_empty_queue(&thread.outgoing);
    global struct gn_head *head = (global struct gn_head *)thread.scratch;
    for (long fronts = pass->most_fronts; fronts > 0;) {
        if (!head->is_paused && (head->tile = atomic_inc(&pass->next_tile)) >= pass->tile_count)
            break;
        if (gn_is_in_place(&thread))
            gn_compute_in_place(&thread, ((global const struct gn_tile *)pass->tiles)[head->tile]);
        else
            fronts = gn_compute_tile(&thread, head, fronts);
    }
    /* This orders the streaming stores before the launch's end. */
    atomic_add(&pass->next_thread, 0);
}

/* What a CPU thread does along a row besides the stage itself. It computes the row in short runs, and between
 * them it asks for a little of the next plane and stores a little of the result. So memory works while the
 * core does; whole planes moved at once would leave each waiting for the other. */

/* Returns the bytes that were added. */
GN_INLINE long gn_add_spans(struct gn_thread *thread, int field, long i, const struct gn_tile *area)
{
    struct gn_prefetch *prefetch = &thread->prefetch;
    long size = gn_fields[field].bytes, total = 0;
    for (long j = area->low[1], rows; j < area->high[1]; j += rows) {
        for (long k = area->low[2], columns; k < area->high[2]; k += columns) {
            struct gn_home home = gn_home_of(i, j, k);
            rows = gn_least(home.ahead[1], area->high[1] - j);
            columns = gn_least(home.ahead[2], area->high[2] - k);
            ulong first = gn_in_block(thread->pass, home, field, thread->pass->rings[field].from);
            int runs = columns == home.row ? 1 : rows,
                bytes = (columns == home.row ? rows : 1) * columns * size;
#pragma clang loop vectorize(disable) unroll(disable)
            for (int n = 0;
                 first && n < gn_fields[field].components * runs && prefetch->count < GN_MOST_SPANS; n++) {
                ulong *span = prefetch->spans[prefetch->count++];
                span[0] = first + (n / runs * home.room + n % runs * home.row) * size;
                span[1] = span[0] + bytes;
                total += bytes;
            }
        }
    }
    return total;
}

GN_APART void gn_plan_prefetch(struct gn_thread *thread, long front)
{
    struct gn_prefetch *prefetch = &thread->prefetch;
    long bytes = 0,
         rows = thread->pass->steps * thread->pass->stages * (thread->tile.high[1] - thread->tile.low[1]);
    prefetch->at = prefetch->end = prefetch->next = prefetch->count = 0;
    for (int field = 0; field < GN_FIELD_COUNT && thread->pass->prefetches; field++) {
        struct gn_tile area;
        long i = gn_incoming(thread, field, front, &area);
        /* In a single step, the hardware keeps ahead of a stage that reads the blocks itself. */
        bool is_streamed = gn_fields[field].pointwise && thread->reads_blocks && thread->pass->steps == 1;
        bytes += !is_streamed && gn_has_plane(&area, i) ? gn_add_spans(thread, field, i, &area) : 0;
    }
    prefetch->lines_per_row = (bytes / GN_LINE_BYTES + rows - 1) / rows;
}

GN_INLINE void gn_prefetch_some(struct gn_prefetch *prefetch, long lines)
{
    ulong at = prefetch->at;
#pragma clang loop vectorize(disable) unroll(disable)
    for (long n = lines; n > 0; n--, at += GN_LINE_BYTES) {
        if (at >= prefetch->end) {
            if (prefetch->next == prefetch->count)
                break;
            at = prefetch->spans[prefetch->next][0];
            prefetch->end = prefetch->spans[prefetch->next++][1];
        }
        __builtin_prefetch((const void *)at, 0, 2);
    }
    prefetch->at = at;
}

/* The columns that one call of the vector loop covers, in a stretch that crosses no periodic edge. */
struct gn_run {
    long first, end;
    long stretch_first, stretch_end;
    long k; /* the index that column 0 would have */
};

/* A stretch is a vector up to the first aligned column, aligned vectors, and a vector up to its end. They
 * overlap, as computing a cell twice does no harm, so only a stretch shorter than a vector runs cell by cell.
 */
GN_INLINE bool gn_next_run(const struct gn_sweep *sweep, struct gn_run *run)
{
    if (run->end == sweep->columns)
        return false;
    if (run->end == run->stretch_end) {
        run->k = run->end ? -run->end : sweep->k;
        run->stretch_first = run->end;
        run->stretch_end = gn_least(sweep->columns, gn_shape[2] - run->k);
    }
    long aligned = ((run->end + sweep->misalignment) & -(long)GN_LANES) - sweep->misalignment;
    long whole = (run->stretch_end - aligned) & -(long)GN_LANES;
    if (aligned < run->stretch_first) {
        run->first = run->stretch_first;
        run->end = gn_least(run->first + GN_LANES, run->stretch_end);
    } else if (whole) {
        run->first = aligned;
        run->end = aligned + gn_least(whole, sweep->run_columns);
    } else {
        run->first = gn_most(run->stretch_end - GN_LANES, run->stretch_first);
        run->end = run->stretch_end;
    }
    return true;
}

/* Where a row of the sweep lies in the blocks. */
struct gn_row {
    struct gn_home home; /* of its first column */
    ulong block, spare;  /* 0 if that is not held */
};

GN_INLINE struct gn_row gn_find_row(const struct gn_thread *thread, const struct gn_sweep *sweep, long j)
{
    struct gn_row row = {gn_home_of(sweep->i, j, sweep->k)};
    row.block = gn_block_address(thread->pass, row.home, 0);
    row.spare = sweep->spare_table ? gn_block_address(thread->pass, row.home, sweep->spare_table) : 0;
    return row;
}

/* Until a pass writes a pointwise field, stages read it where it lies in the blocks. */
GN_INLINE void gn_aim_at_block(struct gn_place *place, const struct gn_thread *thread, struct gn_row row,
                               int field)
{
    const struct gn_sweep *sweep = place->sweep;
    if (!gn_fields[field].pointwise)
        return;
    ulong block = sweep->from_site[field].table ? row.spare : row.block;
    bool is_direct = sweep->is_direct[field] && block;
    place->cells[field] =
        is_direct
            ? (global const uchar *)(block + gn_home_offset(row.home, field, sweep->from_site[field].offset))
            : place->scratch + sweep->from[field][GN_REACH_0] + place->row * gn_row_bytes(field);
    place->component_pitch[field] = is_direct ? row.home.room : GN_PITCH;
}

/* Stores the lines of a field's last version that end in the tile's columns from `first` to `end`. Returns
 * the marks of the values that are not finite. */
GN_INLINE ulong8 gn_drain(const struct gn_place *place, struct gn_row row, int field, long first, long end)
{
    const struct gn_sweep *sweep = place->sweep;
    const long size = gn_fields[field].bytes, bytes = sweep->tile_columns * size;
    global const uchar *from =
        place->scratch + sweep->to[field] + place->row * gn_row_bytes(field) + sweep->tile_column * size;
    ulong block = sweep->to_site[field].table ? row.spare : row.block;
    global uchar *to =
        (global uchar *)(block + gn_home_offset(row.home, field, sweep->to_site[field].offset)) +
        sweep->tile_column * size;
    bool streams = sweep->streams && ((ulong)to | bytes) % GN_LINE_BYTES == 0;
    long limit = end == sweep->tile_columns ? bytes : end * size & -(long)GN_LINE_BYTES;
    ulong8 marks = 0;
#pragma clang loop vectorize(disable) unroll(disable)
    for (long n = first * size & -(long)GN_LINE_BYTES; n < limit; n += GN_LINE_BYTES) {
        long at = gn_least(n, bytes - GN_LINE_BYTES);
#pragma clang loop vectorize(disable) unroll(disable)
        for (long q = 0; q < gn_fields[field].components; q++)
            marks |= gn_store_line(to + q * row.home.room * size + at, from + q * GN_PITCH * size + at, field,
                                   streams);
    }
    return marks;
}

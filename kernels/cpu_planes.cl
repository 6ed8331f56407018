/* A CPU thread's planes: where they lie, how they come from and go to the blocks, and their boundary cells.
 *
 * A stage writes a field's next version over memory that it has just finished reading: GN_SLOT_SHIFT planes
 * and GN_ROW_SHIFT rows behind. So the stores hit the nearest cache, and a step costs 2 x radius planes. */

#define GN_WIDE __attribute__((min_vector_width(512)))

enum { GN_LINE_BYTES = 64, GN_MOST_SPANS = 512, GN_MOST_STREAMS = 16 };

/* The memory that the next plane will come from, asked for a few lines with each row that is computed. */
struct gn_prefetch {
    ulong at, end;
    int next, count, lines_per_row;
    ulong spans[GN_MOST_SPANS][2];
};

struct gn_thread {
    global struct gn_pass *pass;
    global uchar *scratch;
    global const ulong *numbers;
    global const uchar *tables;
    struct gn_tile tile;
    struct gn_tile areas[2]; /* the tile with its whole border, and with what is left of it after one stage */
    long origin[3];          /* the coordinates of slot, row and column 0, in version 0 */
    struct gn_prefetch prefetch;
};

/* The tile and so many cells around it. Coordinates run on past a periodic edge, unless the tile spans that
 * axis and can treat the wrap as one more boundary rule. A wavefront cannot do so along its own axis. */
GN_INLINE bool gn_ends_at_edges(const struct gn_tile *tile, int axis)
{
    return !gn_periodic[axis] || (axis > 0 && tile->high[axis] - tile->low[axis] == gn_shape[axis]);
}

GN_INLINE struct gn_tile gn_grow(const struct gn_tile *tile, const long depth[3])
{
    struct gn_tile grown;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        bool ends = gn_ends_at_edges(tile, axis);
        grown.low[axis] = gn_most(tile->low[axis] - depth[axis], ends ? 0 : LONG_MIN);
        grown.high[axis] = gn_least(tile->high[axis] + depth[axis], ends ? gn_shape[axis] : LONG_MAX);
    }
    return grown;
}

/* Bytes into the scratch memory of a field's cell (j, k), in a slot whose rows have shifted so many times. */
GN_INLINE long gn_in_slot(const struct gn_thread *thread, int field, long slot, long version, long j, long k)
{
    global const struct gn_ring *ring = &thread->pass->rings[field];
    return ring->offset + slot * ring->plane_bytes +
           (j - thread->origin[1] - version * GN_ROW_SHIFT) * gn_row_bytes(field) +
           (k - thread->origin[2]) * gn_fields[field].bytes;
}

GN_INLINE long gn_locate(const struct gn_thread *thread, int field, long version, long i, long j, long k)
{
    long shift = GN_SLOT_SHIFT - (gn_fields[field].pointwise ? GN_REACH_0 : 0);
    uint slot = (uint)(i - thread->origin[0] - version * shift) % (uint)thread->pass->rings[field].slots;
    return gn_in_slot(thread, field, slot, version, j, k);
}

/* The same for a plane that may lie beyond an end of axis 0. */
GN_INLINE long gn_locate_folded(const struct gn_thread *thread, int field, long version, long i, long j,
                                long k)
{
    if (!gn_periodic[0] && (i < 0 || i >= gn_shape[0])) {
        int side = i >= 0, rule = gn_fields[field].rules[side];
        if (rule == GN_VALUE)
            return gn_in_slot(thread, field, thread->pass->rings[field].slots + side, 0, j, k);
        i = gn_fold(i, gn_shape[0], rule);
    }
    return gn_locate(thread, field, version, i, j, k);
}

typedef ulong8 __attribute__((aligned(1), may_alias)) gn_line;

GN_APART GN_WIDE void gn_copy_rows(global uchar *to, long to_pitch, global const uchar *from, long from_pitch,
                                   long rows, long bytes)
{
    for (long row = 0; row < rows; row++, to += to_pitch, from += from_pitch) {
        if (bytes < GN_LINE_BYTES) {
#pragma clang loop vectorize(disable) unroll(disable)
            for (long n = 0; n < bytes; n++)
                to[n] = from[n];
            continue;
        }
        long last = bytes - GN_LINE_BYTES;
        for (long n = 0; n < last; n += GN_LINE_BYTES)
            *(global gn_line *)(to + n) = *(global const gn_line *)(from + n);
        *(global gn_line *)(to + last) = *(global const gn_line *)(from + last);
    }
}

/* Copies of one size, from the blocks, that wait to be done together. The hardware fetches ahead within each
 * page that is being read, so many pages at once come from memory faster than one after another. */
struct gn_batch {
    global uchar *to[GN_MOST_STREAMS];
    global const uchar *from[GN_MOST_STREAMS];
    long count, to_pitch, from_pitch, rows, bytes;
};

GN_APART GN_WIDE void gn_copy_batch(struct gn_batch *batch)
{
    const long count = batch->count, rows = batch->rows, bytes = batch->bytes;
    for (long row = 0; row < rows; row++) {
        long to = row * batch->to_pitch, from = row * batch->from_pitch;
        for (long n = 0; n < bytes; n += GN_LINE_BYTES) {
            long at = gn_least(n, bytes - GN_LINE_BYTES);
#pragma clang loop vectorize(disable) unroll(disable)
            for (long s = 0; s < count; s++)
                *(global gn_line *)(batch->to[s] + to + at) =
                    *(global const gn_line *)(batch->from[s] + from + at);
        }
    }
    batch->count = 0;
}

/* The rows must be at least a line long. */
GN_INLINE void gn_add_copy(struct gn_batch *batch, global uchar *to, global const uchar *from,
                           long from_pitch, long rows, long bytes)
{
    bool is_alike = from_pitch == batch->from_pitch && rows == batch->rows && bytes == batch->bytes;
    if (!is_alike || batch->count == GN_MOST_STREAMS)
        gn_copy_batch(batch);
    batch->from_pitch = from_pitch;
    batch->rows = rows;
    batch->bytes = bytes;
    batch->to[batch->count] = to;
    batch->from[batch->count++] = from;
}

/* Copies rows of at least a line, and returns whether all their values are finite. `streams` writes them past
 * the cache, and needs whole, aligned lines. */
GN_APART GN_WIDE bool gn_store_lines(global uchar *to, long to_pitch, global const uchar *from, long rows,
                                     long bytes, int field, bool streams)
{
    /* Adding its lowest bit to an exponent carries into the sign only if the exponent is all ones. */
    ulong exponent = gn_fields[field].exponent, lowest = exponent & ~(exponent << 1);
    ulong8 sums = 0;
    for (long row = 0; row < rows; row++, to += to_pitch, from += gn_row_bytes(field)) {
        for (long n = 0; streams && n < bytes; n += GN_LINE_BYTES) {
            ulong8 line = *(global const gn_line *)(from + n);
            sums |= (line & exponent) + lowest;
            __builtin_nontemporal_store(line, (global ulong8 *)(to + n));
        }
        for (long n = 0; !streams && n < bytes; n += GN_LINE_BYTES) {
            long at = gn_least(n, bytes - GN_LINE_BYTES);
            ulong8 line = *(global const gn_line *)(from + at);
            sums |= (line & exponent) + lowest;
            *(global gn_line *)(to + at) = line;
        }
    }
    ulong4 four = sums.lo | sums.hi;
    return !((four.x | four.y | four.z | four.w) & (exponent << 1) & ~exponent);
}

GN_APART bool gn_store_cells(global uchar *to, long to_pitch, global const uchar *from, long rows, long bytes,
                             int field)
{
    bool finite = true;
    for (long row = 0; row < rows; row++, to += to_pitch, from += gn_row_bytes(field)) {
#pragma clang loop vectorize(disable) unroll(disable)
        for (long n = 0; n < bytes; n += gn_fields[field].bytes) {
            ulong bits = gn_load_bits(from + n, gn_fields[field].bytes);
            finite &= gn_is_finite(bits, field);
            gn_store_bits(to + n, gn_fields[field].bytes, bits);
        }
    }
    return finite;
}

GN_INLINE void gn_store_rows(const struct gn_thread *thread, int field, global uchar *to, long to_pitch,
                             global const uchar *from, long rows, long bytes)
{
    bool streams = thread->pass->streams && ((ulong)to | to_pitch | bytes) % GN_LINE_BYTES == 0;
    bool finite = bytes < GN_LINE_BYTES ? gn_store_cells(to, to_pitch, from, rows, bytes, field)
                                        : gn_store_lines(to, to_pitch, from, rows, bytes, field, streams);
    if (!finite && thread->pass->checks_finite)
        ((global struct gn_findings *)thread->scratch)->not_finite = 1;
}

/* The address of the cell's first component, or 0 in a block that is not held. */
GN_INLINE ulong gn_in_block(global const struct gn_pass *pass, struct gn_home home, int field,
                            long generation)
{
    ulong entry = ((global const ulong *)pass->blocks)[home.block];
    ulong slab = ((global const ulong *)pass->slabs)[entry >> GN_SLAB_SHIFT];
    return entry ? slab + gn_slab_offset(entry) + gn_home_offset(home, field, generation) : 0;
}

/* Which of a field's cells come in with the front at plane i: the plane returned, if the area has it. A
 * pointwise field comes only when and where the first stage computes. */
GN_INLINE long gn_incoming(const struct gn_thread *thread, int field, long i, const struct gn_tile **area)
{
    *area = &thread->areas[gn_fields[field].pointwise];
    return i - (gn_fields[field].pointwise ? gn_stages[thread->pass->first_stage].radius[0] : 0);
}

GN_INLINE bool gn_has_plane(const struct gn_tile *area, long i)
{
    return area->low[0] <= i && i < area->high[0];
}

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
            ulong first = gn_in_block(thread->pass, home, field, thread->pass->from_generation);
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
        const struct gn_tile *area;
        long i = gn_incoming(thread, field, front, &area);
        bytes += gn_has_plane(area, i) ? gn_add_spans(thread, field, i, area) : 0;
    }
    prefetch->lines_per_row = (bytes / GN_LINE_BYTES + rows - 1) / rows;
}

GN_INLINE void gn_prefetch_some(struct gn_prefetch *prefetch)
{
    ulong at = prefetch->at;
#pragma clang loop vectorize(disable) unroll(disable)
    for (int n = prefetch->lines_per_row; n > 0; n--, at += GN_LINE_BYTES) {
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

/* Brings a field's plane in from the blocks as version 0, or takes its last version out to them. */
GN_APART void gn_move_plane(const struct gn_thread *thread, int field, long i, const struct gn_tile *area,
                            bool out)
{
    global const struct gn_pass *pass = thread->pass;
    long size = gn_fields[field].bytes, version = out ? pass->rings[field].versions : 0;
    struct gn_batch batch;
    batch.to_pitch = gn_row_bytes(field);
    batch.count = batch.from_pitch = batch.rows = batch.bytes = 0;
    for (long j = area->low[1], rows; j < area->high[1]; j += rows) {
        for (long k = area->low[2], columns; k < area->high[2]; k += columns) {
            struct gn_home home = gn_home_of(i, j, k);
            rows = gn_least(home.ahead[1], area->high[1] - j);
            columns = gn_least(home.ahead[2], area->high[2] - k);
            global uchar *block = (global uchar *)gn_in_block(
                pass, home, field, out ? pass->to_generation : pass->from_generation);
            global uchar *near = thread->scratch + gn_locate(thread, field, version, i, j, k);
            if (!block) /* a halo that carries nothing was never sent */
                continue;
            for (int q = 0; q < gn_fields[field].components;
                 q++, block += home.room * size, near += GN_PITCH * size)
                if (out)
                    gn_store_rows(thread, field, block, home.row * size, near, rows, columns * size);
                else if (pass->streams && !pass->prefetches && columns * size >= GN_LINE_BYTES)
                    gn_add_copy(&batch, near, block, home.row * size, rows, columns * size);
                else
                    gn_copy_rows(near, gn_row_bytes(field), block, home.row * size, rows, columns * size);
        }
    }
    if (batch.count)
        gn_copy_batch(&batch);
}

GN_APART void gn_fill(global uchar *to, long pitch, long count, int bytes, ulong bits)
{
#pragma clang loop vectorize(disable) unroll(disable)
    for (long n = 0; n < count; n++)
        gn_store_bits(to + n * pitch, bytes, bits);
}

/* `pattern` repeats a value to fill 64 bits. */
GN_APART GN_WIDE void gn_fill_row(global uchar *to, long bytes, ulong pattern)
{
    if (bytes < GN_LINE_BYTES) {
#pragma clang loop vectorize(disable) unroll(disable)
        for (long n = 0; n < bytes; n++)
            to[n] = pattern >> n % 8 * 8;
        return;
    }
    for (long n = 0; n < bytes - GN_LINE_BYTES; n += GN_LINE_BYTES)
        *(global gn_line *)(to + n) = pattern;
    *(global gn_line *)(to + bytes - GN_LINE_BYTES) = pattern;
}

GN_APART void gn_copy_column(global uchar *to, global const uchar *from, long count, int bytes)
{
#pragma clang loop vectorize(disable) unroll(disable)
    for (long n = 0; n < count * GN_PITCH * bytes; n += GN_PITCH * bytes)
        gn_store_bits(to + n, bytes, gn_load_bits(from + n, bytes));
}

GN_INLINE bool gn_touches(const struct gn_thread *thread, const struct gn_tile *area, int axis, int side)
{
    return gn_ends_at_edges(&thread->tile, axis) &&
           (side ? area->high[axis] == gn_shape[axis] : !area->low[axis]);
}

/* Writes the cells beyond the field's edges, around the area that starts at `plane`. Columns of a fixed
 * number are not written here: nothing overwrites them, so gn_prepare_ring does it once. */
GN_APART void gn_pad(const struct gn_thread *thread, int field, global uchar *plane,
                     const struct gn_tile *area)
{
    constant struct gn_field *about = &gn_fields[field];
    long pitch = GN_PITCH * about->bytes, row_bytes = gn_row_bytes(field),
         columns = area->high[2] - area->low[2];
    if (about->pointwise)
        return;
    for (int side = 0; side < 2; side++) {
        for (long n = 0; n < GN_REACH_1 && gn_touches(thread, area, 1, side); n++) {
            long j = side ? gn_shape[1] + n : -1 - n;
            global uchar *to = plane + (j - area->low[1]) * row_bytes;
            if (about->rules[2 + side] != GN_VALUE)
                gn_copy_rows(to, pitch,
                             to + (gn_fold(j, gn_shape[1], about->rules[2 + side]) - j) * row_bytes, pitch,
                             about->components, columns * about->bytes);
            else
                for (int q = 0; q < about->components; q++)
                    gn_fill_row(to + q * pitch, columns * about->bytes, about->values[2 + side]);
        }
    }
    long above = gn_touches(thread, area, 1, 0) * GN_REACH_1,
         below = gn_touches(thread, area, 1, 1) * GN_REACH_1;
    long lines = (above + area->high[1] - area->low[1] + below) * about->components;
    for (int side = 0; side < 2; side++) {
        for (long n = 0;
             n < GN_REACH_2 && about->rules[4 + side] != GN_VALUE && gn_touches(thread, area, 2, side); n++) {
            long k = side ? gn_shape[2] + n : -1 - n;
            global uchar *to = plane - above * row_bytes + (k - area->low[2]) * about->bytes;
            gn_copy_column(to, to + (gn_fold(k, gn_shape[2], about->rules[4 + side]) - k) * about->bytes,
                           lines, about->bytes);
        }
    }
}

/* Writes what stays the same throughout a tile: the planes and columns of a fixed number. */
GN_APART void gn_prepare_ring(const struct gn_thread *thread, int field, const struct gn_tile *area)
{
    constant struct gn_field *about = &gn_fields[field];
    global const struct gn_ring *ring = &thread->pass->rings[field];
    long pitch = GN_PITCH * about->bytes, slots = ring->slots + (GN_REACH_0 ? 2 : 0);
    for (int side = 0; side < 2 && GN_REACH_0 > 0; side++) {
        if (about->rules[side] != GN_VALUE || !gn_touches(thread, area, 0, side))
            continue;
        global uchar *plane =
            thread->scratch + gn_in_slot(thread, field, ring->slots + side, 0, area->low[1], area->low[2]);
        for (long line = 0; line < (area->high[1] - area->low[1]) * about->components; line++)
            gn_fill_row(plane + line * pitch, (area->high[2] - area->low[2]) * about->bytes,
                        about->values[side]);
        gn_pad(thread, field, plane, area);
    }
    for (int side = 0; side < 2; side++)
        for (long n = 0;
             n < GN_REACH_2 && about->rules[4 + side] == GN_VALUE && gn_touches(thread, area, 2, side); n++)
            gn_fill(thread->scratch + ring->offset +
                        ((side ? gn_shape[2] + n : -1 - n) - thread->origin[2]) * about->bytes,
                    pitch, slots * ring->plane_bytes / pitch, about->bytes, about->values[4 + side]);
}

/* Columns of a row that one call of the vector loop covers, within a stretch that crosses no periodic edge.
 */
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
        run->end = aligned + whole;
    } else {
        run->first = gn_most(run->stretch_end - GN_LANES, run->stretch_first);
        run->end = run->stretch_end;
    }
    return true;
}

/* Copies planes between the blocks and a CPU thread's scratch memory. */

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

/* Returns a mark in each value that is not finite. `streams` writes past the cache, and needs an aligned
 * line. */
GN_INLINE ulong8 gn_store_line(global uchar *to, global const uchar *from, int field, bool streams)
{
    ulong8 line = *(global const gn_line *)from;
    if (streams)
        __builtin_nontemporal_store(line, (global ulong8 *)to);
    else
        *(global gn_line *)to = line;
    /* Adding its lowest bit to an exponent carries into the sign only if the exponent is all ones. */
    ulong exponent = gn_fields[field].exponent, lowest = exponent & ~(exponent << 1);
    return ((line & exponent) + lowest) & (exponent << 1) & ~exponent;
}

GN_INLINE void gn_note_marks(const struct gn_thread *thread, ulong8 marks)
{
    ulong4 four = marks.lo | marks.hi;
    if ((four.x | four.y | four.z | four.w) && thread->pass->checks_finite)
        ((global struct gn_findings *)thread->scratch)->not_finite = 1;
}

GN_APART GN_WIDE void gn_store_rows(const struct gn_thread *thread, int field, global uchar *to,
                                    long to_pitch, global const uchar *from, long rows, long bytes)
{
    bool streams = thread->pass->streams && ((ulong)to | to_pitch | bytes) % GN_LINE_BYTES == 0;
    ulong8 marks = 0;
    for (long row = 0; row < rows; row++, to += to_pitch, from += gn_row_bytes(field)) {
#pragma clang loop vectorize(disable) unroll(disable)
        for (long n = 0; bytes < GN_LINE_BYTES && n < bytes; n += gn_fields[field].bytes) {
            ulong bits = gn_load_bits(from + n, gn_fields[field].bytes);
            marks |= (ulong)!gn_is_finite(bits, field);
            gn_store_bits(to + n, gn_fields[field].bytes, bits);
        }
#pragma clang loop vectorize(disable) unroll(disable)
        for (long n = 0; bytes >= GN_LINE_BYTES && n < bytes; n += GN_LINE_BYTES) {
            long at = gn_least(n, bytes - GN_LINE_BYTES);
            marks |= gn_store_line(to + at, from + at, field, streams);
        }
    }
    if (thread->pass->rings[field].is_checked)
        gn_note_marks(thread, marks);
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
                pass, home, field, out ? pass->rings[field].to : pass->rings[field].from);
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

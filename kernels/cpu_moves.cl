/* Copies cells between the blocks and a CPU thread's planes.
 *
 * While a thread computes one piece of a tile, it loads the next piece's cells and stores the last one's,
 * a span at a time. So memory works while the core does; whole pieces moved at once would leave each waiting
 * for the other. */

enum { GN_SPANS_AHEAD = 2 };

typedef ulong8 __attribute__((aligned(1), may_alias)) gn_line;
typedef ulong4 __attribute__((aligned(1), may_alias)) gn_half_line;
typedef ulong2 __attribute__((aligned(1), may_alias)) gn_quarter_line;

/* The last unit of a row overlaps the one before. */
#define GN_COPY_ROWS(unit)                                                                            \
    _Pragma("clang loop vectorize(disable) unroll(disable)") for (; rows > 0; rows--, to += to_pitch, \
                                                                              from += from_pitch)     \
    {                                                                                                 \
        long last = bytes - sizeof(unit);                                                             \
        _Pragma("clang loop vectorize(disable) unroll(disable)") for (long n = 0; n < last;           \
                                                                      n += sizeof(unit)) *            \
            (global unit *)(to + n) = *(global const unit *)(from + n);                               \
        *(global unit *)(to + last) = *(global const unit *)(from + last);                            \
    }

GN_APART GN_WIDE void gn_copy_rows(global uchar *to, long to_pitch, global const uchar *from, long from_pitch,
                                   long rows, long bytes)
{
    if (bytes >= sizeof(gn_line))
        GN_COPY_ROWS(gn_line)
    else if (bytes >= sizeof(gn_half_line))
        GN_COPY_ROWS(gn_half_line)
    else if (bytes >= sizeof(gn_quarter_line))
        GN_COPY_ROWS(gn_quarter_line)
    else
        GN_COPY_ROWS(uchar)
}

/* Writes past the cache. */
GN_INLINE void gn_stream_rows(global uchar *to, long to_pitch, global const uchar *from, long from_pitch,
                              long rows, long bytes)
{
#pragma clang loop vectorize(disable) unroll(disable)
    for (; rows > 0; rows--, to += to_pitch, from += from_pitch)
#pragma clang loop vectorize(disable) unroll(disable)
        for (long n = 0; n < bytes; n += sizeof(ulong4))
            __builtin_nontemporal_store((ulong4) * (global const gn_half_line *)(from + n),
                                        (global ulong4 *)(to + n));
}

GN_INLINE long gn_lines_of(global const struct gn_span *span)
{
    return ((uint)(span->rows * span->bytes) + GN_LINE_BYTES - 1) / GN_LINE_BYTES;
}

GN_INLINE void gn_store_span(const struct gn_thread *thread, global const struct gn_span *span)
{
    global uchar *to = (global uchar *)span->block;
    global const uchar *from = thread->scratch + span->near;
    if (thread->pass->streams && (span->block | span->block_pitch | span->bytes) % sizeof(ulong4) == 0)
        gn_stream_rows(to, span->block_pitch, from, span->near_pitch, span->rows, span->bytes);
    else
        gn_copy_rows(to, span->block_pitch, from, span->near_pitch, span->rows, span->bytes);
}

GN_INLINE void gn_ask_for_span(global const struct gn_span *span)
{
    bool is_dense = span->bytes == span->block_pitch;
    ulong row = span->block, bytes = is_dense ? span->rows * span->bytes : span->bytes;
#pragma clang loop vectorize(disable) unroll(disable)
    for (long rows = is_dense ? 1 : span->rows; rows > 0; rows--, row += span->block_pitch)
#pragma clang loop vectorize(disable) unroll(disable)
        for (ulong at = row & -(ulong)GN_LINE_BYTES; at < row + bytes; at += GN_LINE_BYTES)
            __builtin_prefetch((const void *)at, 0, 2);
}

GN_INLINE void gn_load_span(const struct gn_thread *thread, global const struct gn_span *span)
{
    gn_copy_rows(thread->scratch + span->near, span->near_pitch, (global const uchar *)span->block,
                 span->block_pitch, span->rows, span->bytes);
}

/* Stores go first, and then loads, until the credit is positive. A span is asked for a little before it is
 * loaded. */
GN_APART GN_WIDE void gn_move_some(struct gn_thread *thread)
{
    struct gn_queue *in = &thread->incoming, *out = &thread->outgoing;
    while (thread->credit <= 0) {
        struct gn_queue *queue = out->lines ? out : in;
        if (!queue->lines) {
            thread->credit = LONG_MAX;
            return;
        }
        global const struct gn_span *span = queue->next++;
        if (queue == out) {
            if (!thread->pass->streams && span + GN_SPANS_AHEAD < out->end)
                gn_ask_for_span(span + GN_SPANS_AHEAD);
            gn_store_span(thread, span);
        } else {
            if (in->unloaded + GN_SPANS_AHEAD <= span)
                gn_load_span(thread, in->unloaded++);
            gn_ask_for_span(span);
        }
        queue->lines -= gn_lines_of(span);
        thread->credit += gn_lines_of(span) * thread->cells_per_line;
    }
}

GN_INLINE void gn_empty_queue(struct gn_queue *queue)
{
    queue->unloaded = queue->next = queue->end = queue->first;
    queue->lines = 0;
}

GN_APART void gn_store_all(struct gn_thread *thread)
{
    for (global const struct gn_span *span = thread->outgoing.next; span < thread->outgoing.end; span++)
        gn_store_span(thread, span);
    gn_empty_queue(&thread->outgoing);
}

GN_APART void gn_load_all(struct gn_thread *thread)
{
    for (global const struct gn_span *span = thread->incoming.unloaded; span < thread->incoming.end; span++)
        gn_load_span(thread, span);
    gn_empty_queue(&thread->incoming);
}

/* Cuts it into spans of about GN_SPAN_BYTES. */
GN_INLINE void gn_enqueue(struct gn_queue *queue, struct gn_span whole)
{
    int rows = gn_most(GN_SPAN_BYTES / (uint)whole.bytes, 1);
#pragma clang loop vectorize(disable) unroll(disable)
    for (long row = 0; row < whole.rows; row += rows) {
#pragma clang loop vectorize(disable) unroll(disable)
        for (int at = 0; at < whole.bytes; at += GN_SPAN_BYTES) {
            global struct gn_span *span = queue->end++;
            *span = whole;
            span->block += row * whole.block_pitch + at;
            span->near += row * whole.near_pitch + at;
            span->rows = gn_least(rows, whole.rows - row);
            span->bytes = gn_least(GN_SPAN_BYTES, whole.bytes - at);
            queue->lines += gn_lines_of(span);
        }
    }
}

/* A cell's place in its block. */
struct gn_home {
    long block;      /* in the block table */
    long index;      /* in each of the block's arrays */
    long room;       /* cells in each array, padding included */
    long plane, row; /* cells between planes, and between rows */
    long ahead[3];   /* cells from this one to the block's end */
};

GN_INLINE struct gn_home gn_home_of(const long at[3])
{
    struct gn_home home = {0, 0, 1};
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        long cell = gn_wrap(at[axis], axis);
        long block = (ulong)cell / gn_block_shape[axis], low = block * gn_block_shape[axis];
        home.plane = home.row;
        home.row = gn_least(gn_block_shape[axis], gn_shape[axis] - low);
        home.block += block * gn_block_strides[axis];
        home.index = home.index * home.row + cell - low;
        home.room *= home.row;
        home.ahead[axis] = low + home.row - cell;
    }
    home.plane *= home.row;
    home.room = (home.room + GN_CELL_PADDING - 1) & -(long)GN_CELL_PADDING;
    return home;
}

/* Bytes from a block's start to the cell's first component. */
GN_INLINE long gn_home_offset(struct gn_home home, int field, long site_offset)
{
    return home.room * site_offset + home.index * gn_fields[field].bytes;
}

GN_INLINE long gn_slab_offset(ulong entry)
{
    return entry & ((1UL << GN_SLAB_SHIFT) - 1);
}

/* The address of the cell's first component, or 0 in a block that is not held. */
GN_INLINE ulong gn_in_block(global const struct gn_pass *pass, struct gn_home home, int field,
                            struct gn_site site)
{
    ulong entry = ((global const ulong *)pass->blocks)[site.table + home.block];
    return entry ? ((global const ulong *)pass->slabs)[entry >> GN_SLAB_SHIFT] + gn_slab_offset(entry) +
                       gn_home_offset(home, field, site.offset)
                 : 0;
}

/* Queues a field's cells to come in from the blocks as version 0, or its last version to go out to them. */
GN_APART void gn_plan_move(struct gn_thread *thread, int field, const struct gn_tile *cells, bool out)
{
    global const struct gn_traffic *traffic = &thread->pass->traffic[field];
    long size = gn_fields[field].bytes, version = out ? traffic->versions : 0;
    struct gn_queue queue = out ? thread->outgoing : thread->incoming;
    for (long i = cells->low[0], planes; i < cells->high[0]; i += planes) {
        for (long j = cells->low[1], rows; j < cells->high[1]; j += rows) {
            for (long k = cells->low[2], columns; k < cells->high[2]; k += columns) {
                const long at[3] = {i, j, k};
                struct gn_home home = gn_home_of(at);
                planes = gn_least(home.ahead[0], cells->high[0] - i);
                rows = gn_least(home.ahead[1], cells->high[1] - j);
                columns = gn_least(home.ahead[2], cells->high[2] - k);
                /* A halo that carries nothing was never sent. */
                ulong block = gn_in_block(thread->pass, home, field, out ? traffic->to : traffic->from);
#pragma clang loop vectorize(disable) unroll(disable)
                for (long q = 0; block && q < gn_fields[field].components; q++)
#pragma clang loop vectorize(disable) unroll(disable)
                    for (long p = 0; p < planes; p++)
                        gn_enqueue(&queue,
                                   (struct gn_span){.block = block + (q * home.room + p * home.plane) * size,
                                                    .near = gn_locate(thread, gn_fields[field].first + q,
                                                                      version, i + p, j, k),
                                                    .block_pitch = home.row * size,
                                                    .near_pitch = gn_row_bytes(field),
                                                    .rows = rows,
                                                    .bytes = columns * size});
            }
        }
    }
    *(out ? &thread->outgoing : &thread->incoming) = queue;
}

/* A CPU thread's planes: where they lie in its scratch memory, and in the blocks.
 *
 * A stage writes a field's next version over memory that it has just finished reading: the ring's shift in
 * planes and GN_ROW_SHIFT rows behind. So the stores hit the nearest cache, and a step costs at most 2 x
 * radius planes. */

#define GN_WIDE __attribute__((min_vector_width(512)))

enum { GN_LINE_BYTES = 64, GN_MOST_SPANS = 1024, GN_MOST_STREAMS = 32 };
enum { GN_LINES_PER_RUN = 16 }; /* about as many as a core can have under way at once */

/* The memory that the next plane will come from, asked for a few lines with each run of a row. */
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
    struct gn_tile area; /* the tile with its whole border */
    long origin[3];      /* the coordinates of slot, row and column 0, in version 0 */
    bool reads_blocks;   /* each row that is computed lies in one block, so stages can read it there */
    bool drains;         /* and is at least a line long, so stages can store it as they go */
    struct gn_prefetch prefetch;
};

/* The tile and so many cells around it. Coordinates run on past a periodic edge, unless the tile spans that
 * axis and can treat the wrap as one more boundary rule. A wavefront cannot do so along its own axis. */
GN_INLINE bool gn_ends_at_edges(const struct gn_tile *tile, int axis)
{
    return !gn_periodic[axis] || (axis > 0 && tile->high[axis] - tile->low[axis] == gn_shape[axis]);
}

GN_INLINE struct gn_tile gn_grow(const struct gn_tile *tile, struct gn_border border)
{
    struct gn_tile grown;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        bool ends = gn_ends_at_edges(tile, axis);
        grown.low[axis] = gn_most(tile->low[axis] - border.below[axis], ends ? 0 : LONG_MIN);
        grown.high[axis] = gn_least(tile->high[axis] + border.above[axis], ends ? gn_shape[axis] : LONG_MAX);
    }
    return grown;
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
    global const struct gn_ring *ring = &thread->pass->rings[field];
    uint slot = (uint)(i - thread->origin[0] - version * ring->shift) % (uint)ring->slots;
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

/* 0 if the block is not held. */
GN_INLINE ulong gn_block_address(global const struct gn_pass *pass, struct gn_home home, long table)
{
    ulong entry = ((global const ulong *)pass->blocks)[table + home.block];
    return entry ? ((global const ulong *)pass->slabs)[entry >> GN_SLAB_SHIFT] + gn_slab_offset(entry) : 0;
}

/* The address of the cell's first component, or 0 in a block that is not held. */
GN_INLINE ulong gn_in_block(global const struct gn_pass *pass, struct gn_home home, int field,
                            struct gn_site site)
{
    ulong block = gn_block_address(pass, home, site.table);
    return block ? block + gn_home_offset(home, field, site.offset) : 0;
}

/* Which of a field's cells come in with the front at plane i: the plane returned, if the area has it. A
 * pointwise field comes only when the first stage computes. */
GN_INLINE long gn_incoming(const struct gn_thread *thread, int field, long i, struct gn_tile *area)
{
    global const struct gn_ring *ring = &thread->pass->rings[field];
    *area = gn_grow(&thread->tile, ring->border);
    area->high[0] = ring->is_loaded ? area->high[0] : area->low[0];
    return i - (gn_fields[field].pointwise ? gn_stages[thread->pass->first_stage].lag : 0);
}

GN_INLINE bool gn_has_plane(const struct gn_tile *area, long i)
{
    return area->low[0] <= i && i < area->high[0];
}

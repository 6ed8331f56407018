/* A CPU thread's planes: where they lie in its scratch memory.
 *
 * A stage writes a component's next version over memory that it has just finished reading: the ring's shift
 * in planes and GN_ROW_SHIFT rows behind. So the stores hit the nearest cache, and a step costs at most 2 x
 * radius planes. */

#define GN_WIDE __attribute__((min_vector_width(512)))

enum { GN_LINE_BYTES = 64 };

/* Copies that wait for their turn. */
struct gn_queue {
    global struct gn_span *first, *next, *end;
    global struct gn_span *unloaded; /* from here to `next`, they have only been asked for */
    long lines;
};

/* The block on which a pass in place is working. */
struct gn_open_block {
    long plane, row;                             /* cells between planes, and between rows */
    long rings[GN_HAS_LEGS ? GN_RING_COUNT : 1]; /* from the scratch memory to each component at the origin */
};

struct gn_thread {
    global struct gn_pass *pass;
    global uchar *scratch;
    global const ulong *numbers;
    global const uchar *tables;
    struct gn_tile tile;
    struct gn_tile area; /* the tile with its whole border */
    long origin[3];      /* the coordinates of slot, row and column 0, in version 0 */
    struct gn_queue incoming, outgoing;
    long cells_per_line; /* that are computed for each line that is moved meanwhile */
    long credit;         /* cells until more lines are due */
    struct gn_open_block block;
};

GN_INLINE bool gn_is_in_place(const struct gn_thread *thread)
{
    return GN_HAS_LEGS && thread->pass->is_in_place;
}

GN_INLINE long gn_in_open_block(const struct gn_thread *thread, int number, long i, long j, long k)
{
    const long cell = (i - thread->origin[0]) * thread->block.plane +
                      (j - thread->origin[1]) * thread->block.row + k - thread->origin[2];
    return thread->block.rings[number] + cell * gn_fields[gn_ring_fields[number]].bytes;
}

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

GN_INLINE struct gn_tile gn_intersect(struct gn_tile a, struct gn_tile b)
{
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        a.low[axis] = gn_most(a.low[axis], b.low[axis]);
        a.high[axis] = gn_least(a.high[axis], b.high[axis]);
    }
    return a;
}

GN_INLINE bool gn_is_empty(const struct gn_tile *cells)
{
    return cells->low[0] >= cells->high[0] || cells->low[1] >= cells->high[1] ||
           cells->low[2] >= cells->high[2];
}

/* Bytes into the scratch memory of the cell (j, k) in the ring of that number, in a slot whose rows have
 * shifted so many times. */
GN_INLINE long gn_in_slot(const struct gn_thread *thread, int number, long slot, long version, long j, long k)
{
    global const struct gn_ring *ring = &thread->pass->rings[number];
    return ring->offset + slot * ring->plane_bytes +
           (j - thread->origin[1] - version * GN_ROW_SHIFT) * gn_row_bytes(gn_ring_fields[number]) +
           (k - thread->origin[2]) * gn_fields[gn_ring_fields[number]].bytes;
}

/* Where no plane reads another, versions take turns in two rings, or shift their rows within one. */
GN_INLINE uint gn_slot(const struct gn_thread *thread, int number, long version, long i)
{
    global const struct gn_ring *ring = &thread->pass->rings[number];
    return (uint)(i - thread->origin[0] + (GN_REACH_0 ? -version : version & 1) * ring->shift) %
           (uint)ring->slots;
}

GN_INLINE long gn_locate(const struct gn_thread *thread, int number, long version, long i, long j, long k)
{
    return gn_is_in_place(thread)
               ? gn_in_open_block(thread, number, i, j, k)
               : gn_in_slot(thread, number, gn_slot(thread, number, version, i), version, j, k);
}

/* The same for a plane that lies beyond an end of axis 0. */
GN_INLINE long gn_locate_folded(const struct gn_thread *thread, int number, long version, long i, long j,
                                long k)
{
    int side = i >= 0, rule = gn_fields[gn_ring_fields[number]].rules[side];
    return rule == GN_VALUE ? gn_in_slot(thread, number, thread->pass->rings[number].slots + side, 0, j, k)
                            : gn_locate(thread, number, version, gn_fold(i, gn_shape[0], rule), j, k);
}

/* The same for so many planes from `first` on, at the first row and column of `cells`. */
GN_APART void gn_locate_planes(const struct gn_thread *thread, int number, long version, long first,
                               long count, const struct gn_tile *cells, long *offsets)
{
    if (gn_is_in_place(thread)) {
        *offsets = gn_in_open_block(thread, number, first, cells->low[1], cells->low[2]);
        return;
    }
    global const struct gn_ring *ring = &thread->pass->rings[number];
    long start = gn_in_slot(thread, number, 0, version, cells->low[1], cells->low[2]);
    long slot = gn_slot(thread, number, version, first);
#pragma clang loop vectorize(disable) unroll(disable)
    for (long i = first; i < first + count; i++, slot = slot + 1 == ring->slots ? 0 : slot + 1)
        *offsets++ = gn_periodic[0] || (ulong)i < (ulong)gn_shape[0]
                         ? start + slot * ring->plane_bytes
                         : gn_locate_folded(thread, number, version, i, cells->low[1], cells->low[2]);
}

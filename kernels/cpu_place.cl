/* How a stage finds its neighbours on a CPU: in a thread's scratch memory. There each component of each field
 * has a ring of planes, which are [row][GN_PITCH] and have their boundary cells written out. */

/* For a group of planes, bytes into the scratch memory of the sweep's first row and column. */
struct gn_inputs {
    long planes[GN_RING_COUNT][GN_MOST_GROUP + 2 * GN_REACH_0];
};

struct gn_place {
    global const uchar *scratch;
    const struct gn_inputs *inputs;
    long plane, first, lane; /* in the group and the sweep; the cell is in column first + lane */
    long row;                /* cells from the sweep's first row to its own */
    long index[2];           /* of its plane and its row, in the field */
};

GN_INLINE long gn_row_bytes(int field)
{
    return (long)GN_PITCH * gn_fields[field].bytes;
}

/* Everything but the loop counter goes into the pointer. Otherwise, in a stage with branches, the compiler
 * fails to see that the reads are consecutive. */
#define GN_IN_SCRATCH(type, place, field, di, dj, dk, component)                         \
    ((global const type *)((place)->scratch +                                            \
                           (place)->inputs->planes[gn_fields[field].first + (component)] \
                                                  [(place)->plane + GN_REACH_0 + (di)] + \
                           (place)->row * gn_fields[field].bytes) +                      \
     (place)->first + ((dj)*GN_PITCH + (dk)))[(place)->lane]

/* At a corner the planes hold the columns' fixed number, but that of the job's later axis must win. Returns
 * the side whose number a read gives in its place, or -1. */
GN_INLINE int gn_winning_side(const struct gn_place *place, int field, int di, int dj, int dk)
{
    const int offset[2] = {di, dj};
    int winner = -1;
#pragma unroll
    for (int axis = 0; axis < 2; axis++) {
        int side = 2 * axis + (offset[axis] > 0);
        if (gn_fields[field].has_uneven_corners && gn_axes[axis] > gn_axes[2] && offset[axis] &&
            (dk || (axis && di)) && gn_fields[field].rules[side] == GN_VALUE &&
            (ulong)(place->index[axis] + offset[axis]) >= (ulong)gn_shape[axis])
            winner = side;
    }
    return winner;
}

#define GN_FETCH(type, place, field, di, dj, dk, component)         \
    (gn_winning_side(place, field, di, dj, dk) < 0                  \
         ? GN_IN_SCRATCH(type, place, field, di, dj, dk, component) \
         : GN_FROM_BITS_##type(gn_fields[field].values[gn_winning_side(place, field, di, dj, dk)]))

/* How a stage finds its neighbours on a CPU: in a thread's scratch memory, where a plane of a field is
 * [row][component][GN_PITCH] and has its boundary cells written out. */

/* One stage over one plane. Offsets are bytes into the scratch memory, of the first row and column. */
struct gn_sweep {
    long from[GN_FIELD_COUNT][2 * GN_REACH_0 + 1];
    long to[GN_FIELD_COUNT];
    long i, j, k, rows, columns;
    long misalignment; /* columns past the start of a vector */
    long numbers_row, step;
};

struct gn_place {
    global const uchar *scratch;
    const struct gn_sweep *sweep;
    long row, first, column; /* the cell is in column first + column */
};

GN_INLINE long gn_row_bytes(int field)
{
    return (long)gn_fields[field].components * GN_PITCH * gn_fields[field].bytes;
}

/* Everything but the loop counter goes into the pointer. Otherwise, in a stage with branches, the compiler
 * fails to see that the reads are consecutive. */
#define GN_FETCH(type, place, field, di, dj, dk, component)                                    \
    ((global const type *)((place)->scratch + (place)->sweep->from[field][GN_REACH_0 + (di)] + \
                           (place)->row * gn_row_bytes(field)) +                               \
     (place)->first + (((dj)*gn_fields[field].components + (component)) * GN_PITCH + (dk)))[(place)->column]

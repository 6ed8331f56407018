/* How a stage finds its neighbours on a CPU: in a thread's scratch memory, where a plane of a field is
 * [row][component][GN_PITCH] and has its boundary cells written out. */

/* One stage over one plane. Offsets are bytes into the scratch memory, of the first row and column. */
struct gn_sweep {
    long from[GN_FIELD_COUNT][2 * GN_REACH_0 + 1];
    long to[GN_FIELD_COUNT];
    long i, j, k, rows, columns;
    long misalignment; /* columns past the start of a vector */
    long numbers_row, step;
    long run_columns, lines_per_run; /* how often the row pauses for memory, and what it then asks for */
    bool is_direct[GN_FIELD_COUNT];  /* the field is read in the blocks */
    long tile_row, tile_rows;        /* the rows that go out to the blocks as they are computed */
    long tile_column, tile_columns;
    struct gn_site from_site[GN_FIELD_COUNT], to_site[GN_FIELD_COUNT];
    long spare_table, streams;
};

struct gn_place {
    global const uchar *scratch;
    const struct gn_sweep *sweep;
    long row, first, column; /* the cell is in column first + column */
    /* The row of each pointwise field, and the values between its components. */
    global const uchar *cells[GN_FIELD_COUNT];
    long component_pitch[GN_FIELD_COUNT];
};

GN_INLINE long gn_row_bytes(int field)
{
    return (long)gn_fields[field].components * GN_PITCH * gn_fields[field].bytes;
}

/* Everything but the loop counter goes into the pointer. Otherwise, in a stage with branches, the compiler
 * fails to see that the reads are consecutive. */
#define GN_FETCH(type, place, field, di, dj, dk, component)                                          \
    (gn_fields[field].pointwise                                                                      \
         ? (global const type *)(place)->cells[field] + (place)->first +                             \
               (component) * (place)->component_pitch[field]                                         \
         : (global const type *)((place)->scratch + (place)->sweep->from[field][GN_REACH_0 + (di)] + \
                                 (place)->row * gn_row_bytes(field)) +                               \
               (place)->first +                                                                      \
               (((dj)*gn_fields[field].components + (component)) * GN_PITCH + (dk)))[(place)->column]

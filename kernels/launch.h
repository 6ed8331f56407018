/* The records that the host and the kernels both read. This file is C and OpenCL C at once; nearly every
 * member is 64 bits wide, so that all compilers lay them out alike. */
#ifndef GN_LAUNCH_H
#define GN_LAUNCH_H

#ifdef __OPENCL_VERSION__
typedef long gn_i64;
typedef ulong gn_u64;
typedef uint gn_u32;
#else
#include <stdint.h>
typedef int64_t gn_i64;
typedef uint64_t gn_u64;
typedef uint32_t gn_u32;
#endif

enum {
    GN_MOST_FIELDS = 256,
    GN_CELL_PADDING = 64, /* a block's arrays have room for a multiple of this many cells */
    GN_SLAB_SHIFT = 48,   /* the block table holds slab << GN_SLAB_SHIFT | offset; 0 for no block */
};

/* A mistake is one word: its kind, then a distance, an axis or a component, and the field. Others have just a
 * number: that of the scalar or the array, the kernel's line, or GN_TABLE_AXES times that of the table plus
 * its axis. */
enum {
    GN_BAD_INFINITY = 1,
    GN_BAD_NAN,
    GN_BAD_SCALAR,
    GN_BAD_DIVISION,
    GN_BAD_INDEX,
    GN_BAD_BIN,
    GN_BAD_TABLE,
    GN_BAD_COMPONENT,
    GN_BAD_RADIUS,
};
enum { GN_BAD_KIND_SHIFT = 27, GN_BAD_DISTANCE_SHIFT = 10, GN_BAD_AXIS_SHIFT = 8, GN_BAD_FARTHEST = 0x1ffff };
enum { GN_TABLE_AXES = 3 };
enum { GN_BEFORE_STAGES = -1 }; /* stands for the monitor */

struct gn_findings {
    gn_i64 step, stage;
    gn_i64 cell; /* of a value that is not finite */
    gn_i64 bad;  /* 0 for none */
};

/* Of two mistakes in one stage, the later kind may have caused the other. */
static inline int gn_comes_first(struct gn_findings a, struct gn_findings b)
{
    if (!a.bad || !b.bad)
        return a.bad != 0;
    if (a.step != b.step || a.stage != b.stage)
        return a.step != b.step ? a.step < b.step : a.stage < b.stage;
    if (a.cell != b.cell && (a.bad > b.bad ? a.bad : b.bad) >> GN_BAD_KIND_SHIFT <= GN_BAD_NAN)
        return a.cell < b.cell;
    return a.bad > b.bad;
}

/* The start of a CPU thread's scratch memory. */
struct gn_head {
    struct gn_findings findings;
    gn_i64 is_paused, tile, front; /* where it has left off */
};

/* An exact sum: limb n counts units of 2^(32 n - 1074). A maximum uses `most`, and so does a minimum,
 * negated. */
enum { GN_LIMBS = 68, GN_SAW_PLUS_INFINITY = 1, GN_SAW_MINUS_INFINITY = 2, GN_SAW_NAN = 4 };

struct gn_total {
    gn_i64 limbs[GN_LIMBS];
    gn_i64 saw;
    gn_i64 has_terms;
    gn_i64 most; /* a double */
};

/* What one position of a source gives one cell. */
struct gn_share {
    gn_i64 cell;   /* in C order, on the kernels' axes */
    gn_u64 weight; /* in the field's type */
    gn_u32 number; /* in the source's spread */
    gn_u32 column; /* of the signal */
};

/* Neighbours have the same, so that a group of work items reads few. `bits` is a power of two. */
static inline gn_u32 gn_filter_bit(gn_i64 cell, gn_i64 bits)
{
    return (gn_u32)(cell >> 3) * 0x9E3779B1U >> 6 & (gn_u32)(bits - 1);
}

/* Where one generation of a field lies: in which half of the block table, and how far into a block. */
struct gn_site {
    gn_i64 table;  /* its first entry */
    gn_i64 offset; /* bytes a cell */
};

/* A box of cells that a GPU copies. Offsets and pitches are in bytes. */
struct gn_copy_end {
    gn_i64 offset, pitch[3];
    gn_i64 apart; /* from one component to the next */
};

struct gn_copy {
    struct gn_copy_end from, to;
    gn_u32 count[3], components;
    gn_i64 bytes; /* of a value */
};

/* A field has four copies on a GPU: its two generations, and two in the scratch array. */
enum { GN_IN_SCRATCH_COPY = 2, GN_COPIES_PER_WORD = 16 };

/* One launch over a box of a GPU's dense array. The box may run on past a periodic edge. */
struct gn_window {
    gn_i64 low[3];
    gn_i64 origin[3]; /* of the array, within the field */
    gn_i64 step, stage, numbers_row;
    gn_u32 count[3];
    gn_u32 side[3], parts[3]; /* of what one group takes; and how many of those the box has */
    gn_u32 row_shift;         /* a group's rows have two to this power of work items */
    gn_u32 pitch[2], room;    /* cells between the array's planes, its rows, and its components */
    gn_u32 serial;            /* of its first level, from 1 */
    gn_u32 from[GN_MOST_FIELDS / GN_COPIES_PER_WORD], to[GN_MOST_FIELDS / GN_COPIES_PER_WORD];
};

/* What one level of a launch has found. One more comes before them all, and its `serial` counts them. */
enum { GN_ALARMS = 4096 };

struct gn_alarm {
    struct gn_findings first;
    gn_u32 serial;
    gn_u32 worst;
};

/* A group's partial total has 32-bit words: the limbs of the positive terms and of the negative ones, `saw`,
 * and two for `most`, which lie side by side. */
enum { GN_SAW_WORD = 2 * GN_LIMBS, GN_MOST_WORD, GN_PARTIAL_WORDS = GN_MOST_WORD + 2 };
enum { GN_FOLDED_MEMBERS = GN_LIMBS + 2 };

struct gn_tile {
    gn_i64 low[3], high[3];
};

/* Cells below and above, on each axis. */
struct gn_border {
    gn_i64 below[3], above[3];
};

/* One stage of one step in a GPU's fused launch. Level 0 comes before them, and loads the cells. */
struct gn_level {
    struct gn_border border; /* around a part, where it runs */
    int lag;                 /* planes behind the first level */
};

/* A component at one level. */
struct gn_line {
    int maker;         /* the level whose values it reads */
    int is_last;       /* its results are the launch's */
    int queue, length; /* where they begin in a column's queue, and for how many ticks they stay */
    int ring, planes;  /* the same in local memory */
    int youngest;      /* the age at which they go there */
};

/* Rows that a CPU thread copies between a block and its scratch memory. */
enum { GN_SPAN_BYTES = 1024 };

struct gn_span {
    gn_u64 block;
    gn_i64 near;
    int block_pitch, near_pitch, rows, bytes;
};

/* A component's planes in a CPU thread's scratch memory. */
struct gn_ring {
    gn_i64 offset, plane_bytes;
    gn_i64 slots; /* two more planes follow them: what lies beyond either end of axis 0 */
    gn_i64 shift; /* slots from a plane back to its next version */
};

/* What a CPU's pass moves of a field. */
struct gn_traffic {
    struct gn_site from, to;
    gn_i64 versions; /* how often it writes the field */
    gn_i64 is_loaded;
    struct gn_border border; /* in which it is loaded */
};

/* A point of a probe. A probe's points are sorted by `row`, which counts through the planes. */
struct gn_point {
    gn_i64 row;
    int column, place; /* the place of its values in a sample */
};

/* Cells that a pass copies out on its way: a probe's points, or else a box of a view. */
struct gn_tap {
    gn_i64 field;
    gn_u64 points;
    gn_i64 point_count;
    gn_i64 start[3], stride[3], count[3], pitch[3]; /* of the box; the last are its values in a sample */
};

enum { GN_MOST_FRONT = 32, GN_LIST_TERMS = 1024, GN_LISTS_BYTES = GN_LIST_TERMS * (8 + 4) };

struct gn_pass {
    gn_u64 address; /* of this record, as the host sees it; a kernel that sees another does nothing */
    gn_u32 next_thread, next_tile;
    gn_i64 threads, tile_count;
    gn_u64 tiles, blocks, slabs, scratch, progress; /* addresses */
    gn_i64 scratch_bytes;                           /* a thread's: its head, these four, and the rings */
    gn_i64 totals_offset, lists_offset, incoming_offset, outgoing_offset;
    gn_i64 row_shifts;
    gn_i64 first_stage, stages, steps, step, numbers_row, rows_per_step;
    struct gn_border border; /* all that the pass touches around a tile */
    struct gn_border growth; /* how much further out a step runs than the next */
    gn_i64 has_margins;      /* else its one stage runs on just the tile */
    gn_i64 front, band;      /* the planes and the rows of a piece */
    gn_i64 lag, skew;        /* planes and rows from a piece to where its last stage runs */
    gn_i64 is_in_place;      /* its stages run on the blocks, and it has no rings */
    gn_i64 most_fronts;      /* after so many, a thread leaves the rest to the next launch */
    gn_i64 moves_meanwhile;  /* the blocks do not stay in the core's cache */
    gn_i64 streams;          /* nor in any, so results go past it */
    /* 0 if it observes nothing. Else for the state before each step, and after the last: where in the scratch
     * memory the monitor's totals lie, and where each tap's sample goes. Each is 0 if it is not due. */
    gn_u64 samples;
    gn_u64 taps, owned; /* the monitor keeps to these boxes */
    gn_i64 tap_count, owned_count;
    struct gn_traffic traffic[GN_MOST_FIELDS];
    struct gn_ring rings[GN_MOST_FIELDS];
};

#ifdef __OPENCL_VERSION__
/* The host describes the job to the kernels in constant tables of these three. */
struct gn_field {
    int bytes, components;
    int first;         /* its first component's number among all fields' */
    int pointwise;     /* it is read only at the cell itself */
    long offset, twin; /* bytes a cell: to the first generation in a block, and on to the second, or 0 */
    long spare_offset, spare_twin; /* the same in a spare block */
    int has_uneven_corners;        /* its sides have different fixed numbers */
    ulong exponent;                /* the bits of a float's exponent; 0 for integers */
    int rules[6];
    int negating_sides;  /* a bit for each that is antisymmetric; its rule is GN_SYMMETRIC */
    ulong values[6];     /* each rule's number, repeated to fill 64 bits */
    int second, forcing; /* if it is interpolated in time: its hidden field, and its series' number */
};

struct gn_source {
    long shares, count, filter, filter_bits, signal; /* as in `struct source_place` */
    long rows, columns, component, stage;
};

struct gn_stage {
    int radius[3];           /* the farthest that it reads, either way */
    int lag, skew;           /* the planes and the rows that it reads ahead */
    struct gn_border margin; /* around a tile, where it runs in a pass's last step */
    uint position;           /* in RANDOM's counter */
    int body;                /* the first stage with the same code */
    uint writes[GN_MOST_FIELDS / 32];
};
#endif

#endif

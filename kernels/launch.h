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

/* A bad read is one word: kind, then distance, axis, and the field or table. Of two, the larger is kept. */
enum { GN_BAD_TABLE = 1, GN_BAD_COMPONENT = 2, GN_BAD_RADIUS = 3 };
enum { GN_BAD_KIND_SHIFT = 29, GN_BAD_DISTANCE_SHIFT = 10, GN_BAD_AXIS_SHIFT = 8, GN_BAD_FARTHEST = 0x7ffff };

struct gn_findings {
    gn_i64 bad_order; /* of the earliest stage run with a bad read, counted from the launch's first */
    gn_u32 bad;       /* 0 for none */
    gn_u32 not_finite;
};

/* The start of a CPU thread's scratch memory. */
struct gn_head {
    struct gn_findings findings;
    gn_i64 is_paused, tile, front; /* where it has left off */
};

/* An exact sum: limb n counts units of 2^(32 n - 1074). Minima and maxima use `least` and `most`. */
enum { GN_LIMBS = 68, GN_SAW_PLUS_INFINITY = 1, GN_SAW_MINUS_INFINITY = 2, GN_SAW_NAN = 4 };

struct gn_total {
    gn_i64 limbs[GN_LIMBS];
    gn_i64 saw;
    gn_i64 has_terms;
    gn_i64 least, most; /* doubles, as integers that sort as they do */
};

/* Where one generation of a field lies: in which half of the block table, and how far into a block. */
struct gn_site {
    gn_i64 table;  /* its first entry */
    gn_i64 offset; /* bytes a cell */
};

/* Cells on a strided grid, and where one field's values of them lie in a dense array. */
struct gn_transfer {
    gn_i64 start[3], stride[3], count[3];
    gn_i64 offset, pitch[3]; /* bytes to the first value; values between components, planes and rows */
    gn_i64 field, slab;
    struct gn_site site;
    gn_i64 component, components;
    gn_i64 into_blocks, checks_finite;
};

/* One stage over part of a GPU's dense tile. Coordinates run on past a periodic edge. */
struct gn_window {
    gn_i64 low[3], high[3];
    gn_i64 origin[3], pitch[3];
    gn_i64 wraps[3];                     /* the tile spans this periodic axis, so reads wrap inside it */
    gn_u32 flipped[GN_MOST_FIELDS / 32]; /* a bit for each field that is now in its second copy */
    gn_i64 step, numbers_row, order;
};

struct gn_tile {
    gn_i64 low[3], high[3];
};

/* Cells below and above, on each axis. */
struct gn_border {
    gn_i64 below[3], above[3];
};

/* A field's planes in a CPU thread's scratch memory. */
struct gn_ring {
    gn_i64 offset, plane_bytes;
    gn_i64 slots;    /* two more planes follow them: what lies beyond either end of axis 0 */
    gn_i64 versions; /* how often the pass writes the field */
    gn_i64 shift;    /* slots from a plane to its next version */
    struct gn_site from, to;
    gn_i64 is_loaded, is_checked;
    struct gn_border border; /* in which it is loaded */
};

struct gn_pass {
    gn_u64 address; /* of this record, as the host sees it; a kernel that sees another does nothing */
    gn_u32 next_thread, next_tile;
    gn_i64 threads, tile_count;
    gn_u64 tiles, blocks, slabs, scratch, progress; /* addresses */
    gn_i64 scratch_bytes;                           /* a thread's: findings, totals, terms, rings */
    gn_i64 totals_offset, terms_offset, row_shifts;
    gn_i64 first_stage, stages, steps, step, numbers_row, rows_per_step;
    struct gn_border border;   /* all that the pass touches around a tile */
    struct gn_border computed; /* the part of that in which any stage runs */
    struct gn_border growth;   /* how much further out a step runs than the next */
    gn_i64 lag;                /* planes from the front to the last stage */
    gn_i64 has_margins;        /* else its one stage runs on just the tile */
    gn_i64 may_drain;          /* each field that it writes is finished by its last stage to do so */
    gn_i64 spare_table;        /* 0 if no field lies in the spare blocks */
    gn_i64 checks_finite;
    gn_i64 most_fronts; /* after so many, a thread leaves the rest to the next launch */
    gn_i64 streams;     /* results go to the blocks past the cache */
    gn_i64 prefetches;  /* the next plane is asked for while this one is computed */
    struct gn_ring rings[GN_MOST_FIELDS];
};

#ifdef __OPENCL_VERSION__
/* The host describes the job to the kernels in constant tables of these two. */
struct gn_field {
    int bytes, components;
    int pointwise;     /* it is read only at the cell itself */
    long offset, twin; /* bytes a cell: to the first generation in a block, and on to the second, or 0 */
    ulong exponent;    /* the exponent bits of the floats in 64 bits; 0 for integers */
    int rules[6];
    ulong values[6]; /* each rule's number, repeated to fill 64 bits */
};

struct gn_stage {
    int radius[3];           /* the farthest that it reads, either way */
    int lag;                 /* the planes that it reads ahead */
    struct gn_border margin; /* around a tile, where it runs in a pass's last step */
    uint position;           /* in RANDOM's counter */
    uint finished_bytes;     /* a cell, of the fields that no later stage of the step writes */
    uint writes[GN_MOST_FIELDS / 32];
};
#endif

#endif

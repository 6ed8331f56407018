/* How a field is cut into blocks, and the order of the blocks along a Hilbert-like curve.
 * It depends on the job alone. Checkpoints name blocks by number, so it is part of the disk format.
 * Nothing here is stored per block: every answer takes about log(blocks) steps. */
#pragma once

#include "field/box.h"
#include "field/ranges.h"

/* No block is larger, over all fields. */
enum { LAYOUT_BLOCK_BYTES = 2 << 20 };

struct layout {
    int64_t shape[3];
    bool periodic[3];
    int64_t block_shape[3]; /* blocks at the high end of an axis may be shorter */
    int64_t grid[3];        /* blocks on each axis */
    int64_t blocks;
};

struct layout layout_make(const int64_t shape[3], const bool periodic[3], int64_t cell_bytes);

static inline struct range layout_all(const struct layout *layout)
{
    return (struct range){0, layout->blocks};
}

struct box layout_block(const struct layout *layout, int64_t block);
int64_t layout_block_at(const struct layout *layout, const int64_t cell[3]);
/* Appends, in their order, those of the blocks that have a cell within the box. */
void layout_blocks(const struct layout *layout, struct range range, struct box within, box_list *out);
/* Appends a few disjoint boxes, each made of whole blocks, that cover exactly this range. */
void layout_boxes(const struct layout *layout, struct range range, box_list *out);
int64_t layout_cells(const struct layout *layout, struct range range);
/* The cut within `slack` blocks of `wanted` that leaves the simplest shapes on both sides. */
int64_t layout_neat_cut(const struct layout *layout, int64_t wanted, int64_t slack);

/* Cuts the field into stretches of the curve that are boxes of at most so many cells, or single blocks. */
void layout_regions(const struct layout *layout, int64_t most_cells, box_list *out);

/* Appends the parts of the field that a box touches, wrapped on periodic axes and clipped on others. */
void layout_wrap(const struct layout *layout, struct box box, box_list *out);
/* Appends disjoint boxes: the cells of `giver` in the border of `taker`, corners and wraps included. */
void layout_halo(const struct layout *layout, struct range giver, struct range taker, struct border border,
                 box_list *out);
/* Adds every block that has a cell in the range or its border. */
void layout_neighbours(const struct layout *layout, struct range range, struct border border, range_set *out);

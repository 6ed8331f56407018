/* Turns a chunk, which is many small blocks, into a few large boxes and back, so that files are read and
 * written in long runs. */
#pragma once

#include "job/plan.h"

/* One field's cells in a box of positions in the series' slice: each component in turn, in C order. */
struct patch {
    size_t field;
    struct box box;
    uint8_t *data;
};

/* The patch's data lasts for the call only, and may be changed. */
typedef bool patch_visitor(void *context, const struct patch *patch, struct error *error);

/* Shows `visit` the cells of every field in the chunk, which must have the size that the plan gives it. */
bool patch_unpack_chunk(const struct plan *plan, const struct series *series, struct range blocks,
                        const struct buf *chunk, patch_visitor *visit, void *context, struct error *error);
/* Makes a chunk of a series with no head, from patches that `fill` fills. */
struct buf *patch_pack_chunk(const struct plan *plan, const struct series *series, struct range blocks,
                             patch_visitor *fill, void *context, struct error *error);

/* Where a cell lies among those of a box, in C order. */
static inline int64_t box_offset(struct box box, int64_t i, int64_t j, int64_t k)
{
    int64_t row = (i - box.low[0]) * (box.high[1] - box.low[1]) + j - box.low[1];
    return row * (box.high[2] - box.low[2]) + k - box.low[2];
}

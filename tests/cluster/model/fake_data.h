/* Field data in the simulator: a buffer with a nominal size and no bytes, which says what it stands for.
 * The real state at a step follows from the job alone, so a label of the right step is the right data. */
#pragma once

#include "base/buf.h"
#include "proto/storage.h"

enum { SERIES_HALO = 0 };

struct workload;

struct data_label {
    const struct workload *job; /* NULL for a piece of a flow's file */
    uint64_t series;
    int64_t step;
    struct range blocks;    /* of a chunk */
    double feed;            /* of the state: what MONITOR gave */
    uint64_t halo, attempt; /* of a halo: a hash of its boxes and depth, and who packed it */
    int64_t legs;           /* of a halo: those of its step that had been taken */
    bool is_tainted;        /* a wrong result has gone into it */
};

struct buf *fake_data_new(struct data_label label, int64_t bytes);
/* NULL if the buffer is missing or holds real bytes. */
const struct data_label *fake_data_read(const struct buf *buf);
/* Whether it is exactly this piece of a flow's file. */
bool fake_data_is_piece(const struct buf *buf, struct array_key array, struct range blocks);
/* Whether it is exactly this chunk, of any job with these numbers. */
bool fake_data_is_chunk(const struct buf *buf, const struct workload *job, struct array_key array,
                        struct range blocks);

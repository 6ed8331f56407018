/* Brings stored arrays and journal rows from the members that hold them, a few chunks at a time.
 * When a holder fails, another copy is used. */
#pragma once

#include "client/pipeline.h"
#include "output/patch.h"

enum fetch_result {
    FETCH_DONE,
    FETCH_HOLE, /* no member that answers has some part of it; this may pass */
    FETCH_FAILED,
};

struct array_request {
    const struct plan *plan;
    const struct series *series;
    uint64_t dataset;
    int64_t step;
    const struct box *only; /* if not NULL, chunks that have no cell of this box are left out */
    const char *title;      /* of a progress bar; NULL for none */
    void *head;             /* if not NULL, it gets the series' head */
    patch_visitor *visit;   /* may see a cell twice, and sees none if a hole is plain from the start */
    void *context;
};

enum fetch_result fetch_array(struct pipeline *pipeline, const struct array_request *wanted,
                              struct error *error);

/* Adds the blocks of an array that some member holds. */
bool fetch_coverage(struct pipeline *pipeline, struct array_key array, range_set *blocks,
                    struct error *error);

/* FETCH_HOLE says that the data is not what was asked for. */
typedef enum fetch_result block_visitor(void *context, int64_t block, const struct buf *data,
                                        struct error *error);

/* For an array whose chunks are one block each. They come in any order. */
enum fetch_result fetch_blocks(struct pipeline *pipeline, struct array_key array, struct range blocks,
                               block_visitor *visit, void *context, struct error *error);

typedef bool row_visitor(void *context, const struct row *row, struct error *error);

/* Visits in order each row that is due in `steps`, once, and moves steps->begin past it.
 * After FETCH_HOLE, `*hole_end` is the next step that may be there. */
enum fetch_result fetch_rows(struct pipeline *pipeline, const struct plan *plan,
                             const struct job_record *record, struct range *steps, int64_t *hole_end,
                             row_visitor *visit, void *context, struct error *error);

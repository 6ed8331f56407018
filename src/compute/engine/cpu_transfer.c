/* Copies cells between a CPU's blocks and dense arrays: halos, chunks and probes. */
#include "compute/engine/driver.h"

enum { LINE_BYTES = 64, RUNS_AHEAD = 4, PREFETCHED_BYTES = 1024 };

struct run {
    uint8_t *to;
    const uint8_t *from;
    size_t bytes;
};

/* A halo's rows are too short and too scattered for the hardware to fetch ahead. So each waits here for a few
 * more while its memory comes. */
struct copier {
    struct run waiting[RUNS_AHEAD];
    size_t count;
    bool into_blocks;
};

static void queue_run(struct copier *copier, struct run run)
{
    for (size_t at = 0; at < run.bytes && at < PREFETCHED_BYTES; at += LINE_BYTES) {
        __builtin_prefetch(run.from + at);
        __builtin_prefetch(run.to + at, 1);
    }
    struct run *oldest = &copier->waiting[copier->count++ % RUNS_AHEAD];
    if (oldest->bytes)
        memcpy(oldest->to, oldest->from, oldest->bytes);
    *oldest = run;
}

static void copy_row(struct copier *copier, uint8_t *dense, uint8_t *held, int64_t count, int64_t stride,
                     int64_t size)
{
    int64_t together = stride == 1 ? count : 1;
    size_t bytes = (size_t)(together * size);
    for (int64_t n = 0; n < count; n += together, dense += size, held += stride * size)
        queue_run(copier, copier->into_blocks ? (struct run){.to = held, .from = dense, .bytes = bytes}
                                              : (struct run){.to = dense, .from = held, .bytes = bytes});
}

/* Copies the portion's cells that lie in one block. `held` is the block's array of the first component. */
static void copy_block(struct copier *copier, const struct job_field *field, const struct portion *portion,
                       struct box block, uint8_t *dense, uint8_t *held)
{
    const struct slice *cells = &portion->cells;
    struct box within = slice_within(cells, block);
    struct slice whole = slice_of_box(block);
    int64_t size = type_bytes(field->type),
            k = cells->start[2] + within.low[2] * cells->stride[2] - block.low[2];
    for (int64_t q = 0; q < portion->components && !box_is_empty(within); q++) {
        for (int64_t a = within.low[0]; a < within.high[0]; a++) {
            for (int64_t b = within.low[1]; b < within.high[1]; b++) {
                int64_t i = cells->start[0] + a * cells->stride[0] - block.low[0];
                int64_t j = cells->start[1] + b * cells->stride[1] - block.low[1];
                int64_t in_dense =
                    ((q * cells->count[0] + a) * cells->count[1] + b) * cells->count[2] + within.low[2];
                int64_t in_block = (portion->component + q) * blocks_room(block) +
                                   (i * whole.count[1] + j) * whole.count[2] + k;
                copy_row(copier, dense + in_dense * size, held + in_block * size,
                         within.high[2] - within.low[2], cells->stride[2], size);
            }
        }
    }
}

bool cpu_transfer(struct driver *driver, const portion_list *portions, uint8_t *bytes, bool into_blocks,
                  struct fault *fault)
{
    const struct model *model = driver->model;
    struct copier copier = {.into_blocks = into_blocks};
    (void)fault;
    vec_each (portion, portions) {
        struct gn_site site = model_site(model, portion->field, portion->generation);
        for (struct block_walk walk = {.box = slice_bounds(&portion->cells)};
             blocks_walk(&model->plan->layout, &walk);) {
            uint64_t entry = driver->blocks.table[site.table + walk.index];
            uint8_t *held = (uint8_t *)driver->blocks.slabs.at[entry >> GN_SLAB_SHIFT] +
                            entry % ((uint64_t)1 << GN_SLAB_SHIFT) + blocks_room(walk.cells) * site.offset;
            copy_block(&copier, &model->job->fields[portion->field], portion, walk.cells, bytes, held);
        }
        bytes += portion_bytes(model, portion);
        driver->pace->progress = 1;
    }
    for (int n = 0; n < RUNS_AHEAD; n++)
        queue_run(&copier, (struct run){0});
    return true;
}

/* Copies cells between a CPU's blocks and dense arrays: halos, chunks and probes. */
#include "compute/driver/cpu.h"

enum { RUNS_AHEAD = 4, PREFETCHED_BYTES = 1024 };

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

/* A constant size makes each value one instruction. */
static inline void copy_values(uint8_t *to, int64_t to_stride, const uint8_t *from, int64_t from_stride,
                               int64_t count, size_t size)
{
    for (; count > 0; count--, to += to_stride, from += from_stride)
        memcpy(to, from, size);
}

/* `stride` is in bytes. */
static void copy_row(struct copier *copier, uint8_t *dense, uint8_t *held, int64_t count, int64_t stride,
                     int64_t size)
{
    struct run run = {.to = copier->into_blocks ? held : dense,
                      .from = copier->into_blocks ? dense : held,
                      .bytes = (size_t)(count * size)};
    int64_t to_stride = copier->into_blocks ? stride : size,
            from_stride = copier->into_blocks ? size : stride;
    if (stride == size)
        queue_run(copier, run);
    else if (size == sizeof(double))
        copy_values(run.to, to_stride, run.from, from_stride, count, sizeof(double));
    else if (size == sizeof(float))
        copy_values(run.to, to_stride, run.from, from_stride, count, sizeof(float));
    else
        copy_values(run.to, to_stride, run.from, from_stride, count, 1);
}

/* Copies the portion's cells that lie in one block. `held` is the block's array of the first component. */
static void copy_block(struct copier *copier, const struct model *model, const struct portion *portion,
                       struct box block, uint8_t *dense, uint8_t *held)
{
    const struct slice *cells = &portion->cells;
    struct box within = slice_within(cells, block);
    int64_t size = type_bytes(model->job->fields[portion->field].type), strides[3], pitch = size;
    for (int turned = 2; turned >= 0; turned--) {
        int axis = model->axes[turned];
        held += (cells->start[axis] - block.low[axis]) * pitch;
        strides[axis] = cells->stride[axis] * pitch;
        pitch *= block.high[axis] - block.low[axis];
    }
    for (int64_t q = 0; q < portion->components && !box_is_empty(within); q++) {
        uint8_t *array = held + (portion->component + q) * blocks_room(block) * size;
        for (int64_t a = within.low[0]; a < within.high[0]; a++) {
            for (int64_t b = within.low[1]; b < within.high[1]; b++) {
                int64_t in_dense =
                    ((q * cells->count[0] + a) * cells->count[1] + b) * cells->count[2] + within.low[2];
                copy_row(copier, dense + in_dense * size,
                         array + a * strides[0] + b * strides[1] + within.low[2] * strides[2],
                         within.high[2] - within.low[2], strides[2], size);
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
            copy_block(&copier, model, portion, walk.cells, bytes, held);
        }
        bytes += portion_bytes(model, portion);
        driver->pace->progress = 1;
    }
    for (int n = 0; n < RUNS_AHEAD; n++)
        queue_run(&copier, (struct run){0});
    return true;
}

/* Copies between a GPU's dense arrays, and across the bus. */
#include "compute/driver/gpu.h"

enum { CELLS_PER_ITEM = 4, MOST_GROUPS = 4096, MOST_RECORDS = 4096 };

struct copy_end gpu_end_in(const struct gpu *gpu, const struct dense *dense, const struct portion *portion)
{
    const struct model *model = gpu->base.model;
    int64_t pitch = type_bytes(model->job->fields[portion->field].type), room = blocks_room(dense->box);
    struct gn_copy_end place = {
        .offset = dense->offset + room * (model_site(model, portion->field, portion->generation).offset +
                                          portion->component * pitch),
        .apart = room * pitch};
    for (int turned = 2; turned >= 0; turned--) {
        int axis = model->axes[turned];
        int64_t length = model->plan->layout.shape[axis];
        place.offset += modulo(portion->cells.start[axis] - dense->box.low[axis], length) * pitch;
        place.pitch[axis] = pitch * portion->cells.stride[axis];
        pitch *= dense->box.high[axis] - dense->box.low[axis];
    }
    return (struct copy_end){.memory = dense->buffer.memory, .place = place};
}

void gpu_copy(struct gpu *gpu, const struct portion *portion, struct copy_end from, struct copy_end to)
{
    const struct model *model = gpu->base.model;
    struct gn_copy record = {.from = from.place,
                             .to = to.place,
                             .components = (uint32_t)portion->components,
                             .bytes = (uint32_t)type_bytes(model->job->fields[portion->field].type)};
    model_turn(model, from.place.pitch, record.from.pitch);
    model_turn(model, to.place.pitch, record.to.pitch);
    for (int turned = 0; turned < 3; turned++)
        record.count[turned] = (uint32_t)portion->cells.count[model->axes[turned]];
    vec_push(&gpu->copies, (struct copy){.from = from.memory, .to = to.memory, .record = record});
}

static void copy_within(struct gpu *gpu, const struct dense *home, struct portion portion,
                        struct copy_end other, bool into_blocks)
{
    struct box positions = slice_within(&portion.cells, home->box);
    if (box_is_empty(positions))
        return;
    for (int axis = 0; axis < 3; axis++)
        other.place.offset += positions.low[axis] * other.place.pitch[axis];
    portion.cells = slice_part(&portion.cells, home->box);
    struct copy_end own = gpu_end_in(gpu, home, &portion);
    gpu_copy(gpu, &portion, into_blocks ? other : own, into_blocks ? own : other);
}

void gpu_copy_held(struct gpu *gpu, const struct portion *portion, struct copy_end other, bool into_blocks)
{
    const struct blocks *blocks = &gpu->base.blocks;
    const struct model *model = gpu->base.model;
    struct box bounds = slice_bounds(&portion->cells);
    box_list loose = {0};
    vec_push(&loose, bounds);
    vec_each (patch, &gpu->held) {
        struct box box = (*patch)->box;
        if (portion->generation >= FIRST_SPARE_GENERATION || box_is_empty(box_intersect(box, bounds)))
            continue;
        copy_within(gpu, *patch, *portion, other, into_blocks);
        box_list_subtract(&loose, &(box_list){.at = &box, .count = 1});
    }
    const uint64_t *table = blocks->table + model_site(model, portion->field, portion->generation).table;
    vec_each (box, &loose) {
        for (struct block_walk walk = {.box = *box}; blocks_walk(&model->plan->layout, &walk);) {
            uint64_t entry = table[walk.index];
            struct dense block = {.buffer.memory = blocks->slabs.at[entry >> GN_SLAB_SHIFT],
                                  .offset = (int64_t)(entry & (((uint64_t)1 << GN_SLAB_SHIFT) - 1)),
                                  .box = walk.cells};
            if (entry)
                copy_within(gpu, &block, *portion, other, into_blocks);
        }
    }
    vec_free(&loose);
}

static int by_buffers(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct copy, record));
}

/* They all have the same two buffers. */
static bool launch_alike(struct gpu *gpu, const struct copy *copies, size_t count, struct fault *fault)
{
    const struct opencl *cl = gpu->base.cl;
    struct gn_copy *records = pool_alloc(&gpu->batches->pool, count, sizeof *records);
    int64_t largest = 0;
    for (size_t n = 0; n < count; n++) {
        records[n] = copies[n].record;
        largest = max64(largest, (int64_t)records[n].count[0] * records[n].count[1] * records[n].count[2]);
    }
    cl_uint groups = (cl_uint)clamp64(divide_up(largest, CELLS_PER_ITEM * gpu->group), 1,
                                      divide_up(MOST_GROUPS, (int64_t)count));
    const struct opencl_argument arguments[] = {OPENCL_ARGUMENT(copies->from),
                                                OPENCL_ARGUMENT(copies->to),
                                                OPENCL_ARGUMENT(gpu->copy_records.memory),
                                                OPENCL_ARGUMENT(groups),
                                                {NULL}};
    return opencl_reserve(cl, &gpu->copy_records, MOST_RECORDS * sizeof *records, fault) &&
           opencl_queue_write(cl, gpu->copy_records.memory, records, (int64_t)(count * sizeof *records),
                              fault) &&
           gpu_launch(gpu, &gpu->copy, groups * (int64_t)count, 0, arguments, fault);
}

bool gpu_launch_copies(struct gpu *gpu, struct fault *fault)
{
    struct copy *copies = gpu->copies.at;
    size_t count = gpu->copies.count;
    gpu->copies.count = 0;
    if (count)
        qsort(copies, count, sizeof *copies, by_buffers);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && end - first < MOST_RECORDS && !by_buffers(&copies[first], &copies[end]))
            end++;
        if (!launch_alike(gpu, copies + first, end - first, fault))
            return false;
    }
    return true;
}

/* Halving the outermost axis that has room leaves the halves' bytes one after the other. */
static void cut_to_fit(const struct model *model, struct portion portion, portion_list *pieces)
{
    struct portion rest = portion;
    int64_t *count = portion.cells.count;
    if (portion_bytes(model, &portion) <= GPU_STAGING_BYTES) {
        vec_push(pieces, portion);
        return;
    }
    if (portion.components > 1) {
        portion.components /= 2;
        rest.component += portion.components;
        rest.components -= portion.components;
    } else {
        int axis = count[0] > 1 ? 0 : count[1] > 1 ? 1 : 2;
        count[axis] /= 2;
        rest.cells.start[axis] += count[axis] * rest.cells.stride[axis];
        rest.cells.count[axis] -= count[axis];
    }
    cut_to_fit(model, portion, pieces);
    cut_to_fit(model, rest, pieces);
}

/* These pieces cross the bus in one copy. */
static bool cross(struct gpu *gpu, const struct portion *piece, const struct portion *end,
                  struct delivery delivery, bool into_blocks, struct fault *fault)
{
    const struct opencl *cl = gpu->base.cl;
    const struct model *model = gpu->base.model;
    if (into_blocks ? !opencl_reserve(cl, &gpu->staging, delivery.bytes, fault) ||
                          !opencl_queue_write(cl, gpu->staging.memory, delivery.cells, delivery.bytes, fault)
                    : !gpu_stage(gpu, &delivery, fault))
        return false;
    for (int64_t offset = delivery.offset; piece < end; offset += portion_bytes(model, piece++)) {
        const int64_t *count = piece->cells.count, size = type_bytes(model->job->fields[piece->field].type);
        struct gn_copy_end packed = {.offset = offset,
                                     .pitch = {count[1] * count[2] * size, count[2] * size, size},
                                     .apart = count[0] * count[1] * count[2] * size};
        gpu_copy_held(gpu, piece, (struct copy_end){.memory = gpu->staging.memory, .place = packed},
                      into_blocks);
    }
    return gpu_launch_copies(gpu, fault);
}

bool gpu_transfer(struct driver *driver, const portion_list *portions, uint8_t *bytes, bool into_blocks,
                  struct fault *fault)
{
    struct gpu *gpu = (struct gpu *)driver;
    portion_list pieces = {0};
    bool ok = true;
    vec_each (portion, portions)
        if (portion_bytes(driver->model, portion))
            cut_to_fit(driver->model, *portion, &pieces);
    for (size_t first = 0, end = 0; ok && first < pieces.count; first = end) {
        struct delivery delivery = {.cells = bytes};
        while (end < pieces.count &&
               delivery.bytes + portion_bytes(driver->model, &pieces.at[end]) <= GPU_STAGING_BYTES)
            delivery.bytes += portion_bytes(driver->model, &pieces.at[end++]);
        ok = cross(gpu, &pieces.at[first], &pieces.at[end], delivery, into_blocks, fault);
        bytes += delivery.bytes;
    }
    vec_free(&pieces);
    return ok && (driver->lags || gpu_deliver(gpu, fault));
}

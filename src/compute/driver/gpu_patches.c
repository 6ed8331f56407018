/* Where a GPU keeps its cells. The field is cut into regions, each a stretch of the curve that fits in one
 * buffer. What the device owns of a region lies in a patch: one dense array. Ghosts outside the patches, and
 * spare blocks, lie in slabs. */
#include "compute/driver/gpu.h"

enum {
    SPARE_DIVISOR = 64,
    WHOLE_FIELD_DIVISOR = 4, /* a device that owns this share may hold it all, and so never gathers a halo */
};
#define MOST_VALUES ((int64_t)1 << 30) /* of a field in one array; they are numbered in 32 bits */

/* With `verify: full`, a twin of the engine lays out the same blocks in the same way. */
static int64_t own_memory(const struct gpu *gpu)
{
    return gpu->base.cl->memory / (gpu->base.model->job->verify == VERIFY_FULL ? 2 : 1);
}

int64_t gpu_spare_bytes(const struct gpu *gpu)
{
    return own_memory(gpu) / SPARE_DIVISOR;
}

int64_t gpu_most_cells(const struct gpu *gpu, int64_t bytes)
{
    const struct model *model = gpu->base.model;
    int64_t cells = min64(bytes, gpu->base.cl->buffer_bytes) / model->block_cell_bytes - GN_CELL_PADDING;
    for (size_t f = 0; f < model->job->fields_count; f++)
        cells = min64(cells, MOST_VALUES / model->job->fields[f].components);
    return cells;
}

/* Less than 0 if the whole field does not fit. */
static int64_t bytes_beside_field(const struct gpu *gpu)
{
    return own_memory(gpu) - gpu->base.model->plan->cells * gpu->base.model->block_cell_bytes;
}

static void *make_slab(void *context, int64_t bytes, struct fault *fault)
{
    struct driver *driver = context;
    struct opencl_buffer slab = {0};
    opencl_reserve(driver->cl, &slab, bytes, fault);
    driver->pace->progress = 1;
    return slab.memory;
}

static void release_slab(void *context, void *slab, int64_t bytes)
{
    (void)context;
    opencl_release(&(struct opencl_buffer){.memory = slab, .bytes = bytes});
}

static struct box wanted_box(const struct gpu *gpu, struct box region)
{
    const struct blocks *blocks = &gpu->base.blocks;
    struct box hull = {0};
    if (bytes_beside_field(gpu) >= own_memory(gpu) / 2 &&
        WHOLE_FIELD_DIVISOR * blocks->owned_cells >= gpu->base.model->plan->cells)
        return region;
    vec_each (box, &blocks->boxes)
        hull = box_hull(hull, box_intersect(*box, region));
    return hull;
}

/* It keeps the state of the cells that stay. */
static bool remake(struct gpu *gpu, struct dense *patch, struct box box, struct fault *fault)
{
    const struct model *model = gpu->base.model;
    struct dense made = {.box = box};
    struct box kept = box_intersect(patch->box, box);
    if (!box_is_empty(box) &&
        !opencl_reserve(gpu->base.cl, &made.buffer, blocks_room(box) * model->block_cell_bytes, fault))
        return false;
    for (size_t f = 0; !box_is_empty(kept) && f < model->job->fields_count; f++) {
        struct portion portion = {.field = f,
                                  .components = model->job->fields[f].components,
                                  .generation = gpu->base.blocks.generation,
                                  .cells = slice_of_box(kept)};
        gpu_copy(gpu, &portion, gpu_end_in(gpu, patch, &portion), gpu_end_in(gpu, &made, &portion));
    }
    bool ok = gpu_launch_copies(gpu, fault) && gpu_drain(gpu, fault);
    opencl_release(&patch->buffer);
    *patch = made;
    return ok;
}

/* Patches that shrink go first. A failure stops none of those, as the caller then asks for no blocks. */
static bool house(void *context, struct fault *fault)
{
    struct gpu *gpu = context;
    bool ok = true;
    opencl_release(&gpu->scratch);
    gpu->held.count = 0;
    for (int grows = 0; grows < 2; grows++) {
        for (size_t n = 0; n < gpu->regions.count && (ok || !grows); n++) {
            struct dense *patch = &gpu->patches[n];
            struct box box = wanted_box(gpu, gpu->regions.at[n]);
            if (memcmp(&box, &patch->box, sizeof box) != 0 &&
                (grows || box_cells(box) < box_cells(patch->box)))
                ok &= remake(gpu, patch, box, fault);
            if (grows && patch->buffer.memory)
                vec_push(&gpu->held, patch);
        }
    }
    return ok;
}

static bool is_housed(void *context, struct box block)
{
    const struct gpu *gpu = context;
    vec_each (patch, &gpu->held)
        if (!box_is_empty(box_intersect((*patch)->box, block)))
            return true;
    return false;
}

/* There must be room for one more patch while it is remade, or for its scratch array. */
void gpu_start_blocks(struct gpu *gpu)
{
    const struct opencl *cl = gpu->base.cl;
    layout_regions(&gpu->base.model->plan->layout,
                   gpu_most_cells(gpu, max64(gpu_spare_bytes(gpu), bytes_beside_field(gpu))), &gpu->regions);
    gpu->patches = mem_zeroed(gpu->regions.count, sizeof *gpu->patches);
    blocks_start(&gpu->base.blocks, gpu->base.model,
                 (struct slab_maker){.make = make_slab,
                                     .release = release_slab,
                                     .house = house,
                                     .is_housed = is_housed,
                                     .context = gpu,
                                     .slab_bytes = min64(cl->buffer_bytes, gpu_spare_bytes(gpu)),
                                     .total_bytes = own_memory(gpu)});
}

void gpu_free_patches(struct gpu *gpu)
{
    for (size_t n = 0; n < gpu->regions.count; n++)
        opencl_release(&gpu->patches[n].buffer);
    free(gpu->patches);
    vec_free(&gpu->regions);
    vec_free(&gpu->held);
}

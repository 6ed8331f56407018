/* The GPU driver's host side. Blocks stay on the device. A pass gathers each tile into a dense buffer,
 * launches one kernel for each stage of each step, and scatters the tile back. */
#include "compute/driver/driver.h"

#include "base/units.h"
#include "kernel_texts.h"

#define LEAST_TILE_BYTES (16 * MIB)

#define STAGING_BYTES (16 * MIB)

enum {
    TILE_SHARE_DIVISOR = 16, /* the dense tile may add this share to the blocks' memory */
    WANTED_SLABS = 32,
    LONGEST_OUTER_SIDE = 16384, /* some runtimes launch no more than 65,535 groups on these axes */
    MOST_TILE_CELLS = 1 << 28,
    LEAST_TILE_CELLS = 1 << 14,
    GROUP_ITEMS = 256,
    GROUP_WIDTH = 64,
    ROW_DISCOUNT = 8, /* rows are cut only when they are this much longer than the other sides */
    TOTAL_ITEMS = 1024,
    TERMS_PER_ITEM = 256,
    LAUNCHES_PER_WAIT = 16,
};

/* A driver resets a GPU that runs one kernel for a few seconds, and its display freezes meanwhile. */
static const double LONGEST_LAUNCH_NS = 50e6;
/* Guesses, on the slow side. A stage's cost is soon measured. */
static const double FIRST_UPDATE_NS = 10, MOVE_SHARE_OF_UPDATE = 0.5, LAUNCH_NS = 100e3;

/* Part of a portion that waits in the staging buffer. */
struct piece {
    struct gn_transfer transfer;
    uint8_t *bytes;
    int64_t component_bytes; /* from one component to the next in `bytes` */
};

struct gpu {
    struct driver base;
    struct opencl_kernel transfer, *sweeps;
    struct opencl_buffer table, tile, sums, staging, alarm;
    VEC(struct piece) pieces;
    int64_t staged_bytes, launches;
};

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

/* Waits now and then, which bounds the queue and shows that the kernels end. */
static bool launch(struct gpu *gpu, const struct opencl_kernel *kernel, const int64_t items[3],
                   const struct opencl_argument *arguments, struct fault *fault)
{
    if (!opencl_launch(gpu->base.cl, kernel, items, arguments, fault))
        return false;
    if (++gpu->launches % LAUNCHES_PER_WAIT)
        return true;
    bool ok = opencl_wait(gpu->base.cl, fault);
    gpu->base.pace->progress = 1;
    return ok;
}

static bool update_table(struct gpu *gpu, struct fault *fault)
{
    struct blocks *blocks = &gpu->base.blocks;
    int64_t bytes = 2 * gpu->base.model->plan->layout.blocks * (int64_t)sizeof *blocks->table;
    if (blocks->table_changed)
        blocks->table_changed = !opencl_reserve(gpu->base.cl, &gpu->table, bytes, fault) ||
                                !opencl_write(gpu->base.cl, gpu->table.memory, blocks->table, bytes, fault);
    return !blocks->table_changed;
}

static bool launch_transfer(struct gpu *gpu, cl_mem slab, cl_mem dense, struct gn_transfer transfer,
                            struct fault *fault)
{
    const struct opencl_argument arguments[] = {OPENCL_ARGUMENT(slab),
                                                OPENCL_ARGUMENT(gpu->table.memory),
                                                OPENCL_ARGUMENT(dense),
                                                OPENCL_ARGUMENT(transfer),
                                                {NULL}};
    const int64_t items[3] = {max64(transfer.count[0], 1), transfer.count[1], transfer.count[2]};
    return launch(gpu, &gpu->transfer, items, arguments, fault);
}

/* One launch for each slab that holds any of the cells. */
static bool move_cells(struct gpu *gpu, cl_mem dense, struct gn_transfer transfer, struct fault *fault)
{
    const struct blocks *blocks = &gpu->base.blocks;
    const struct layout *layout = &gpu->base.model->plan->layout;
    struct slice cells;
    memcpy(cells.start, transfer.start, sizeof cells.start);
    memcpy(cells.stride, transfer.stride, sizeof cells.stride);
    memcpy(cells.count, transfer.count, sizeof cells.count);
    box_list parts = {0};
    layout_wrap(layout, slice_bounds(&cells), &parts);
    bool *touched = mem_zeroed(blocks->slabs.count, sizeof *touched), ok = true;
    vec_each (part, &parts)
        for (struct block_walk walk = {.box = *part}; blocks_walk(layout, &walk);)
            touched[blocks->table[transfer.site.table + walk.index] >> GN_SLAB_SHIFT] = true;
    for (transfer.slab = 1; ok && transfer.slab < (int64_t)blocks->slabs.count; transfer.slab++)
        ok = !touched[transfer.slab] ||
             launch_transfer(gpu, blocks->slabs.at[transfer.slab], dense, transfer, fault);
    free(touched);
    vec_free(&parts);
    return ok;
}

static struct gn_transfer transfer_of(const struct model *model, const struct portion *portion,
                                      bool into_blocks)
{
    const struct slice *cells = &portion->cells;
    struct gn_transfer transfer = {.field = (int64_t)portion->field,
                                   .site = model_site(model, portion->field, portion->generation),
                                   .component = portion->component,
                                   .components = portion->components,
                                   .into_blocks = into_blocks};
    memcpy(transfer.start, cells->start, sizeof transfer.start);
    memcpy(transfer.stride, cells->stride, sizeof transfer.stride);
    memcpy(transfer.count, cells->count, sizeof transfer.count);
    return transfer;
}

/* Pitches for an array of so many cells on each axis. */
static void set_pitch(int64_t pitch[3], const int64_t count[3])
{
    pitch[2] = count[2];
    pitch[1] = count[1] * pitch[2];
    pitch[0] = count[0] * pitch[1];
}

static void copy_pieces(const struct gpu *gpu, uint8_t *staged, bool into_blocks)
{
    vec_each (piece, &gpu->pieces) {
        const struct job_field *field = &gpu->base.model->job->fields[piece->transfer.field];
        int64_t bytes = piece->transfer.pitch[0] * type_bytes(field->type);
        for (int64_t q = 0; q < piece->transfer.components; q++) {
            uint8_t *mine = staged + piece->transfer.offset + q * bytes,
                    *theirs = piece->bytes + q * piece->component_bytes;
            memcpy(into_blocks ? mine : theirs, into_blocks ? theirs : mine, (size_t)bytes);
        }
    }
}

/* All the waiting pieces cross the bus in one copy. */
static bool flush_pieces(struct gpu *gpu, struct fault *fault)
{
    const struct opencl *cl = gpu->base.cl;
    if (!gpu->pieces.count)
        return true;
    bool into_blocks = gpu->pieces.at[0].transfer.into_blocks;
    uint8_t *staged = mem_zeroed((size_t)gpu->staged_bytes, 1);
    bool ok = opencl_reserve(cl, &gpu->staging, gpu->staged_bytes, fault);
    if (ok && into_blocks) {
        copy_pieces(gpu, staged, true);
        ok = opencl_write(cl, gpu->staging.memory, staged, gpu->staged_bytes, fault);
    }
    vec_each (piece, &gpu->pieces)
        ok = ok && move_cells(gpu, gpu->staging.memory, piece->transfer, fault);
    if (ok && !into_blocks &&
        (ok = opencl_read(cl, gpu->staging.memory, 0, staged, gpu->staged_bytes, fault)))
        copy_pieces(gpu, staged, false);
    free(staged);
    gpu->pieces.count = 0;
    gpu->staged_bytes = 0;
    return ok;
}

/* Halving the outermost axis that has room leaves each component of each half in one run of bytes. */
static bool stage_piece(struct gpu *gpu, struct piece piece, struct fault *fault)
{
    const struct model *model = gpu->base.model;
    struct gn_transfer *transfer = &piece.transfer;
    set_pitch(transfer->pitch, transfer->count);
    int64_t size = type_bytes(model->job->fields[transfer->field].type);
    int64_t bytes = divide_up(transfer->pitch[0] * transfer->components * size, 8) * 8;
    if (bytes > STAGING_BYTES || max64(transfer->count[0], transfer->count[1]) > LONGEST_OUTER_SIDE) {
        int axis = transfer->count[0] > 1 ? 0 : transfer->count[1] > 1 ? 1 : 2;
        int64_t half = transfer->count[axis] / 2;
        struct piece rest = piece;
        rest.bytes += transfer->pitch[0] / transfer->count[axis] * half * size;
        rest.transfer.start[axis] += half * transfer->stride[axis];
        rest.transfer.count[axis] -= half;
        transfer->count[axis] = half;
        return stage_piece(gpu, piece, fault) && stage_piece(gpu, rest, fault);
    }
    if (gpu->staged_bytes + bytes > STAGING_BYTES && !flush_pieces(gpu, fault))
        return false;
    transfer->offset = gpu->staged_bytes;
    gpu->staged_bytes += bytes;
    vec_push(&gpu->pieces, piece);
    return true;
}

static bool gpu_transfer(struct driver *driver, const portion_list *portions, uint8_t *bytes,
                         bool into_blocks, struct fault *fault)
{
    struct gpu *gpu = (struct gpu *)driver;
    if (!update_table(gpu, fault))
        return false;
    vec_each (portion, portions) {
        int64_t size = portion_bytes(driver->model, portion);
        struct piece piece = {.transfer = transfer_of(driver->model, portion, into_blocks),
                              .bytes = bytes,
                              .component_bytes = size / portion->components};
        if (!stage_piece(gpu, piece, fault))
            return false;
        bytes += size;
    }
    return flush_pieces(gpu, fault);
}

static bool gpu_shape(const struct driver *driver, const struct pass *pass, struct tile_shape *shape)
{
    const struct model *model = driver->model;
    const struct layout *layout = &model->plan->layout;
    int64_t cell_bytes = model->block_cell_bytes;
    int64_t bytes = max64(min64(LEAST_TILE_BYTES, driver->cl->memory / TILE_SHARE_DIVISOR),
                          driver->blocks.owned_cells * cell_bytes / TILE_SHARE_DIVISOR);
    int64_t quick_cells = (int64_t)(LONGEST_LAUNCH_NS / driver->update_ns);
    int64_t cells = min64(min64(bytes, driver->cl->buffer_bytes / 2) / cell_bytes,
                          clamp64(quick_cells, LEAST_TILE_CELLS, MOST_TILE_CELLS));
    *shape = (struct tile_shape){
        .side = {min64(layout->shape[0], LONGEST_OUTER_SIDE), min64(layout->shape[1], LONGEST_OUTER_SIDE),
                 layout->shape[2]},
        .move_ns = MOVE_SHARE_OF_UPDATE * driver->update_ns / (double)model->plan->state.cell_bytes,
        .launch_ns = LAUNCH_NS,
    };
    for (int64_t *side = shape->side;;) {
        double volume = 1;
        for (int axis = 0; axis < 3; axis++)
            volume *= (double)(side[axis] + 2 * pass->depth[axis]);
        int axis = side[0] >= side[1] ? 0 : 1;
        axis = side[2] > ROW_DISCOUNT * side[axis] || side[axis] == 1 ? 2 : axis;
        if (volume <= (double)cells || side[axis] <= max64(pass->depth[axis], 1))
            return volume <= (double)cells || pass->steps == 1;
        side[axis] = divide_up(side[axis], 2);
    }
}

/* Gathers what the pass needs of the tile and its border, or scatters the tile. */
static bool move_tile(struct gpu *gpu, const struct pass *pass, const struct gn_window *window,
                      struct box tile, bool into_blocks, struct fault *fault)
{
    const struct model *model = gpu->base.model;
    for (size_t f = 0; f < model->job->fields_count; f++) {
        struct reads moved =
            into_blocks ? (struct reads){.any = pass_versions(model, pass, f)} : pass_needs(model, pass, f);
        if (!moved.any)
            continue;
        struct box box = tile_area(&gpu->base, tile, moved.border);
        struct portion portion = {.field = f,
                                  .components = model->job->fields[f].components,
                                  .generation = into_blocks ? pass_to(pass, f) : pass_from(pass, f),
                                  .cells = slice_of_box(box)};
        int64_t first = (box.low[0] - window->origin[0]) * window->pitch[1] +
                        (box.low[1] - window->origin[1]) * window->pitch[2] + box.low[2] - window->origin[2];
        struct gn_transfer transfer = transfer_of(model, &portion, into_blocks);
        int64_t twin = window->flipped[f / 32] >> f % 32 & 1 ? model->fields[f].twin : 0;
        transfer.offset = window->pitch[0] * (model->fields[f].offset + twin) +
                          first * type_bytes(model->job->fields[f].type);
        memcpy(transfer.pitch, window->pitch, sizeof transfer.pitch);
        if (!move_cells(gpu, gpu->tile.memory, transfer, fault))
            return false;
    }
    return true;
}

static bool sweep(struct gpu *gpu, const struct gn_window *window, struct fault *fault)
{
    const struct program *program = &gpu->base.program;
    const struct model *model = gpu->base.model;
    const struct opencl_argument arguments[] = {OPENCL_ARGUMENT(gpu->tile.memory),
                                                OPENCL_ARGUMENT(program->rows.memory),
                                                OPENCL_ARGUMENT(program->tables.memory),
                                                OPENCL_ARGUMENT(gpu->alarm.memory),
                                                OPENCL_ARGUMENT(gpu->sums.memory),
                                                OPENCL_ARGUMENT(*window),
                                                {NULL}};
    int64_t items[3];
    for (int axis = 0; axis < 3; axis++)
        items[axis] = max64(window->high[axis] - window->low[axis], 1);
    if (window->stage == model->monitor)
        memcpy(items,
               (int64_t[]){1, 1, clamp64(items[0] * items[1] * items[2] / TERMS_PER_ITEM, 1, TOTAL_ITEMS)},
               sizeof items);
    return launch(gpu, &gpu->sweeps[model->stages[window->stage].body], items, arguments, fault);
}

static bool sweep_steps(struct gpu *gpu, const struct pass *pass, struct box tile, struct gn_window *window,
                        struct fault *fault)
{
    const struct model *model = gpu->base.model;
    for (window->order = 0; window->order < pass->steps * pass->stages; window->order++) {
        int64_t step = window->order / pass->stages, stage = pass->first_stage + window->order % pass->stages;
        struct border border = border_add(model->stages[stage].margin, pass->steps - 1 - step, pass->growth);
        struct box area = pass->skin ? tile : tile_area(&gpu->base, tile, border);
        memcpy(window->low, area.low, sizeof window->low);
        memcpy(window->high, area.high, sizeof window->high);
        window->step = pass->step + step;
        window->numbers_row = program_row(&gpu->base.program, pass->steps_in + step);
        window->stage = stage;
        if (!sweep(gpu, window, fault))
            return false;
        for (size_t f = 0; f < model->job->fields_count; f++)
            window->flipped[f / 32] ^= (uint32_t)model->stages[stage].writes[f] << f % 32;
    }
    return true;
}

static bool run_tile(struct gpu *gpu, const struct pass *pass, struct box tile, struct fault *fault)
{
    const struct model *model = gpu->base.model;
    const struct opencl *cl = gpu->base.cl;
    struct box area = tile_area(&gpu->base, tile, pass->border);
    struct gn_window window = {0};
    set_pitch(window.pitch, slice_of_box(area).count);
    window.pitch[0] = blocks_room(area);
    for (int axis = 0; axis < 3; axis++) {
        window.origin[axis] = area.low[axis];
        window.wraps[axis] = tile.high[axis] - tile.low[axis] == model->plan->layout.shape[axis];
    }
    return opencl_reserve(cl, &gpu->tile, window.pitch[0] * model->block_cell_bytes, fault) &&
           move_tile(gpu, pass, &window, tile, false, fault) &&
           sweep_steps(gpu, pass, tile, &window, fault) && move_tile(gpu, pass, &window, tile, true, fault);
}

static bool read_alarm(struct gpu *gpu, struct gn_findings *findings, struct fault *fault)
{
    struct gn_alarm alarm;
    if (!opencl_read(gpu->base.cl, gpu->alarm.memory, 0, &alarm, sizeof alarm, fault))
        return false;
    alarm.first.bad = alarm.worst ? alarm.worst : alarm.first.bad;
    alarm.first.stage = alarm.first.stage == gpu->base.model->monitor ? GN_BEFORE_STAGES : alarm.first.stage;
    findings_merge(findings, alarm.first);
    return !alarm.order || opencl_zero(gpu->base.cl, gpu->alarm.memory, sizeof alarm, fault);
}

static bool read_totals(struct gpu *gpu, struct reduction *into, struct fault *fault)
{
    const struct job_monitor *monitor = &gpu->base.model->job->monitor;
    struct gn_total *totals = mem_zeroed((size_t)gpu->sums.bytes, 1);
    bool ok = opencl_read(gpu->base.cl, gpu->sums.memory, 0, totals, gpu->sums.bytes, fault);
    for (size_t n = 0; n < TOTAL_ITEMS * monitor->values_count; n++) {
        size_t value = n % monitor->values_count;
        total_merge(&into[value], (enum reduce_op)monitor->values[value].op, &totals[n]);
    }
    free(totals);
    return ok;
}

static bool gpu_run(struct driver *driver, const struct pass *pass, const box_list *tiles,
                    struct gn_findings *findings, struct fault *fault)
{
    struct gpu *gpu = (struct gpu *)driver;
    const struct opencl *cl = driver->cl;
    bool ok = update_table(gpu, fault) &&
              (!pass->totals || opencl_zero(cl, gpu->sums.memory, gpu->sums.bytes, fault));
    vec_each (tile, tiles)
        ok = ok && run_tile(gpu, pass, *tile, fault) && read_alarm(gpu, findings, fault);
    return ok && (!pass->totals || read_totals(gpu, pass->totals, fault));
}

/* Launches each kernel over no cells, as some runtimes compile only then. */
static bool warm_up(struct gpu *gpu, struct pool *pool, struct fault *fault)
{
    const struct model *model = gpu->base.model;
    const struct opencl *cl = gpu->base.cl;
    cl_program program = gpu->base.program.handle;
    size_t width = model->job->axes == 1 ? GROUP_ITEMS : GROUP_WIDTH, height = GROUP_ITEMS / width;
    int64_t values = (int64_t)model->job->monitor.values_count;
    bool ok =
        opencl_reserve(cl, &gpu->sums, TOTAL_ITEMS * values * (int64_t)sizeof(struct gn_total), fault) &&
        opencl_reserve(cl, &gpu->alarm, sizeof(struct gn_alarm), fault) &&
        opencl_reserve(cl, &gpu->table, 0, fault) && opencl_reserve(cl, &gpu->tile, 0, fault) &&
        opencl_kernel(cl, program, "gn_transfer", width, height, &gpu->transfer, fault) &&
        launch_transfer(gpu, gpu->sums.memory, gpu->tile.memory, (struct gn_transfer){.count = {0, 1, 1}},
                        fault);
    for (int64_t s = 0; ok && s < model->control; s++)
        ok = !model->stages[s].exists || model->stages[s].body != s ||
             (opencl_kernel(cl, program, pool_format(pool, "gn_sweep_%d", (int)s), width,
                            s == model->monitor ? 1 : height, &gpu->sweeps[s], fault) &&
              sweep(gpu, &(struct gn_window){.stage = s}, fault));
    return ok && opencl_wait(cl, fault);
}

static bool gpu_load(struct driver *driver, struct pool *pool, struct fault *fault)
{
    struct gpu *gpu = (struct gpu *)driver;
    const struct opencl *cl = driver->cl;
    const struct driver_source source = {.definitions = "",
                                         .place = kernel_gpu_place,
                                         .helpers = "",
                                         .stage = kernel_gpu_stage,
                                         .kernels = kernel_gpu};
    int64_t slab_bytes = min64(cl->buffer_bytes, cl->memory / WANTED_SLABS);
    driver->threads = 1;
    driver->update_ns = FIRST_UPDATE_NS;
    gpu->sweeps = pool_alloc(pool, (size_t)driver->model->stage_count, sizeof *gpu->sweeps);
    blocks_start(&driver->blocks, driver->model,
                 (struct slab_maker){.make = make_slab,
                                     .release = release_slab,
                                     .context = gpu,
                                     .slab_bytes = slab_bytes,
                                     .total_bytes = cl->memory});
    return program_build(&driver->program, cl, driver->model, &source, pool, fault) &&
           warm_up(gpu, pool, fault);
}

static void gpu_unload(struct driver *driver)
{
    struct gpu *gpu = (struct gpu *)driver;
    struct opencl_buffer *buffers[] = {&gpu->table, &gpu->tile, &gpu->sums, &gpu->staging, &gpu->alarm};
    for (size_t n = 0; n < COUNT_OF(buffers); n++)
        opencl_release(buffers[n]);
    for (int64_t s = 0; s < driver->model->stage_count; s++)
        opencl_kernel_free(&gpu->sweeps[s]);
    opencl_kernel_free(&gpu->transfer);
    vec_free(&gpu->pieces);
}

const struct driver_class gpu_driver = {.size = sizeof(struct gpu),

                                        .load = gpu_load,
                                        .unload = gpu_unload,
                                        .transfer = gpu_transfer,
                                        .shape = gpu_shape,
                                        .run = gpu_run};

/* The CPU driver's host side. Blocks and scratch memory are the process's own, and the kernel
 * (kernels/cpu.cl) reaches them by address, so nothing is copied and no buffer's size is capped. */
#include "compute/engine/driver.h"

#include "base/units.h"
#include "kernel_texts.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE_BYTES (2 * MIB)
#define LEAST_SLAB_BYTES (64 * MIB)
#define USUAL_CACHE_BYTES (512 * KIB)
/* Eight Zen cores usually share 32 MiB, whatever the size of their own caches. */
#define ZEN_OUTER_BYTES (4 * MIB)
/* With no neighbouring rows to keep, a tile stays in the first cache. */
#define POINTWISE_CACHE_BYTES (24 * KIB)
/* From this size on, the blocks come from memory in every pass. */
#define OUT_OF_CACHE_BYTES (32 * MIB)

enum {
    PAGE_BYTES = 4096,
    LINE_BYTES = 64,
    MOST_SLABS = 1024,
    MOST_LANES = 32,
    /* PoCL may give one thread several work groups at once, so there are spare ones for the others. */
    GROUPS_PER_THREAD = 4,
};

/* Measured on a server core of 2021; only their proportions to a stage's own cost matter. */
static const double MEMORY_NS_PER_BYTE = 0.06, CACHE_NS_PER_BYTE = 0.05, LAUNCH_NS = 30e3;

/* The cache that cores share, into which the second choice of tile spills. */
struct outer_cache {
    int64_t tile_factor;   /* so many times the core's own cache */
    double ns_per_byte;    /* a first guess, which frames correct */
    bool bears_prefetches; /* fetching the next plane does not hold up the rings that come from it */
};

struct workspace {
    struct gn_pass *pass;
    cl_mem pass_buffer;
    uint8_t *scratch;
    int64_t scratch_bytes;
};

struct cpu {
    struct driver base;
    int64_t lanes, pitch, row_shift; /* GN_LANES and so on */
    int64_t widest_row;
    int64_t cache_bytes;
    struct outer_cache outer;
    struct opencl_kernel kernel;
    struct workspace whole, paused; /* for passes that run at once, and for the one that is resumed */
};

static int64_t round_up(int64_t number, int64_t unit)
{
    return divide_up(number, unit) * unit;
}

/* Huge pages spare the TLB, and let scratch memory fill the cache's sets evenly. */
static void *map_memory(void *context, int64_t bytes, struct fault *fault)
{
    struct driver *driver = context;
    size_t size = (size_t)round_up(bytes, PAGE_BYTES), slack = bytes < HUGE_PAGE_BYTES ? 0 : HUGE_PAGE_BYTES;
    uint8_t *mapped = mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
        (void)fault_set(fault, FAULT_UNFIT, "cannot get %s of memory (%s); lend less of it with --memory",
                        units_size(bytes).text, strerror(errno));
        return NULL;
    }
    size_t skipped = slack ? -(uintptr_t)mapped % slack : 0;
    if (skipped)
        munmap(mapped, skipped);
    if (slack)
        munmap(mapped + skipped + size, slack - skipped);
    mapped += skipped;
    madvise(mapped, size, MADV_HUGEPAGE);
    /* Faults during the first frame would make the node look slow. */
    for (size_t at = 0; at < size; at += PAGE_BYTES)
        ((volatile uint8_t *)mapped)[at] = 0;
    driver->pace->progress = 1;
    return mapped;
}

static void unmap_memory(void *context, void *memory, int64_t bytes)
{
    (void)context;
    munmap(memory, (size_t)bytes);
}

static void choose_geometry(struct cpu *cpu)
{
    const struct model *model = cpu->base.model;
    const struct plan *plan = model->plan;
    int64_t widest_type = 1, row = plan->layout.shape[2], reach = model->reach[2];
    for (size_t f = 0; f < model->job->fields_count; f++)
        widest_type = max64(widest_type, type_bytes(model->job->fields[f].type));
    /* Narrow vectors go two at a time, so that one computes while the other waits for its last result. */
    cpu->lanes = min64(min64(2 * cpu->base.cl->vector_bytes, LINE_BYTES) / widest_type, MOST_LANES);
    while (cpu->lanes > max64(row, 4))
        cpu->lanes /= 2;
    cpu->row_shift = model->reach[1] ? model->reach[1] + 1 : 0;

    /* The more axes a tile must be deep in, the fewer bytes a row may take. */
    int64_t row_bytes = model->reach[0] && model->reach[1] ? 2 * KIB
                        : model->job->axes > 1             ? 4 * KIB
                                                           : 8 * KIB;
    int64_t border = max64(pass_make(model, 0, model->init, 1).depth[2], reach);
    int64_t columns =
        max64(round_up(row_bytes / plan->state.cell_bytes, 64), max64(256, 4 * border + 4 * cpu->lanes));
    bool rows_are_whole = row <= columns + columns / 2 && plan->layout.grid[2] == 1;
    cpu->widest_row = rows_are_whole ? row : columns + (border ? columns / 8 : 0);
    cpu->pitch = round_up(reach, cpu->lanes) + round_up(cpu->widest_row + reach, max64(cpu->lanes, 8));
    if (cpu->pitch * widest_type % KIB == 0) /* or a column would keep to a few of the cache's sets */
        cpu->pitch += LINE_BYTES / widest_type;
}

/* Measured on Zen 3, whose outer cache lies beside its cores, and on Ice Lake, whose lies across the chip. */
static void find_caches(struct cpu *cpu)
{
    long cache_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
    cpu->cache_bytes = cache_bytes > 0 ? cache_bytes : USUAL_CACHE_BYTES;
    if (cpu->base.cl->is_by_amd)
        cpu->outer = (struct outer_cache){.tile_factor = max64(ZEN_OUTER_BYTES / cpu->cache_bytes, 2),
                                          .ns_per_byte = 0.002,
                                          .bears_prefetches = true};
    else
        cpu->outer = (struct outer_cache){.tile_factor = 6, .ns_per_byte = 0.014, .bears_prefetches = false};
}

/* A field's next version goes over the nearest plane that no stage will read again. `needed` is how far
 * behind the current stage's plane the old version is still read. Two rounds of the stages take in the
 * readers that come after a step's last writer. */
static int64_t ring_shift(const struct cpu *cpu, const struct pass *pass, size_t field)
{
    const struct model *model = cpu->base.model;
    int64_t shift = 0, needed = 0;
    for (int64_t run = 0; run < 2 * pass->stages; run++) {
        int64_t s = pass->first_stage + run % pass->stages;
        needed = max64(needed - model->stages[s].reach.above[0], model->stages[s].planes_below[field]);
        if (model->stages[s].writes[field]) {
            shift = max64(shift, needed);
            needed = 0;
        }
    }
    return shift + !cpu->row_shift; /* with no shift in rows, a stage may not write a plane that it reads */
}

/* The planes from the front to the pass's last stage. */
static int64_t pass_lag(const struct model *model, const struct pass *pass)
{
    int64_t lag = 0;
    for (int64_t s = pass->first_stage; s < pass->first_stage + pass->stages; s++)
        lag += pass->steps * model->stages[s].reach.above[0];
    return lag;
}

static struct gn_border border_for_kernel(struct border border)
{
    struct gn_border same;
    memcpy(same.below, border.below, sizeof same.below);
    memcpy(same.above, border.above, sizeof same.above);
    return same;
}

/* Its slots run from the plane that comes in to the oldest that is still read or written. */
static struct gn_ring plan_ring(const struct cpu *cpu, const struct pass *pass, size_t field)
{
    const struct model *model = cpu->base.model;
    struct gn_ring ring = {.versions = pass_versions(model, pass, field),
                           .shift = ring_shift(cpu, pass, field)};
    if (!model->reach[0]) {
        ring.slots = 1 + (ring.versions && ring.shift);
        return ring;
    }
    int64_t behind = pass_lag(model, pass) + ring.versions * ring.shift, oldest = behind;
    for (int64_t s = pass->first_stage + pass->stages; s-- > pass->first_stage;) {
        behind -= model->stages[s].writes[field] ? ring.shift : 0;
        oldest = max64(oldest, behind + model->stages[s].planes_below[field]);
        behind -= model->stages[s].reach.above[0];
    }
    int64_t newest = model->fields[field].pointwise ? model->stages[pass->first_stage].reach.above[0] : 0;
    ring.slots = oldest - newest + 1;
    return ring;
}

static int64_t most_versions(const struct model *model, const struct pass *pass)
{
    int64_t most = 0;
    for (size_t f = 0; f < model->job->fields_count; f++)
        most = max64(most, pass_versions(model, pass, f));
    return most;
}

/* The most columns that a tile may have, which its border must fit beside; 0 if the border is too deep. */
static int64_t tile_columns(const struct cpu *cpu, const struct pass *pass)
{
    const struct layout *layout = &cpu->base.model->plan->layout;
    if (cpu->widest_row == layout->shape[2] && layout->grid[2] == 1)
        return layout->shape[2];
    int64_t border = pass->depth[2] + cpu->base.model->reach[2];
    int64_t columns = min64(cpu->pitch - round_up(border, cpu->lanes) - border, cpu->widest_row);
    return columns >= max64(pass->depth[2], cpu->lanes) ? columns / cpu->lanes * cpu->lanes : 0;
}

static bool is_out_of_cache(const struct driver *driver)
{
    return driver->blocks.owned_cells * driver->model->block_cell_bytes > OUT_OF_CACHE_BYTES;
}

static bool cpu_shape(const struct driver *driver, const struct pass *pass, int choice,
                      struct tile_shape *shape)
{
    const struct cpu *cpu = (const struct cpu *)driver;
    const struct model *model = driver->model;
    const int64_t *size = model->plan->layout.shape;
    int64_t row_bytes = 0;
    for (size_t f = 0; f < model->job->fields_count; f++)
        row_bytes += plan_ring(cpu, pass, f).slots * model->fields[f].bytes * cpu->pitch;
    /* A single step computes no border twice, so it can leave more room to what passes through the cache. */
    int64_t sixteenths = pass->steps > 1 ? 13 : 9;
    int64_t budget =
        model->reach[0] || model->reach[1] ? cpu->cache_bytes * sixteenths / 16 : POINTWISE_CACHE_BYTES;
    int64_t rows = budget * (choice ? cpu->outer.tile_factor : 1) / max64(row_bytes, 1);
    int64_t height = size[1] + 2 * model->reach[1] <= rows ? size[1] : rows - 2 * pass->depth[1];
    int64_t least_height = clamp64(pass->depth[1], 1, size[1]);
    *shape = (struct tile_shape){
        .side = {min64(size[0], INT32_MAX / 2), max64(height, least_height), tile_columns(cpu, pass)},
        /* Each move of the wavefront draws all of the rings through the core's own cache. */
        .spill_ns =
            choice ? cpu->outer.ns_per_byte * (double)row_bytes / (double)(cpu->pitch * pass->steps) : 0,
        .move_ns = is_out_of_cache(driver) ? MEMORY_NS_PER_BYTE : CACHE_NS_PER_BYTE,
        .launch_ns = LAUNCH_NS,
    };
    if (pass->steps == 1 && choice)
        return true;
    /* The stages are first timed in the cache, so that the cost of spilling can be told from theirs. */
    return (!choice || driver->is_measured) && shape->side[2] && height >= least_height &&
           most_versions(model, pass) * cpu->row_shift <= 2 * rows;
}

/* A thread's scratch memory is its findings, a total and a row of terms for each monitor value, and the
 * rings. */
static void lay_out_scratch(const struct cpu *cpu, struct gn_pass *launch, const struct pass *pass,
                            const box_list *tiles)
{
    const struct model *model = cpu->base.model;
    int64_t values = (int64_t)model->job->monitor.values_count, rows = 0;
    vec_each (tile, tiles) {
        struct box area = tile_area(&cpu->base, *tile, pass->border);
        rows = max64(rows, area.high[1] - area.low[1]);
    }
    launch->may_drain = pass->first_stage < model->init;
    int64_t touched_rows = rows, touched_bytes = 0;
    launch->row_shifts = most_versions(model, pass);
    rows += 2 * model->reach[1] + launch->row_shifts * cpu->row_shift;
    launch->totals_offset = LINE_BYTES;
    launch->terms_offset =
        round_up(launch->totals_offset + values * (int64_t)sizeof(struct gn_total), LINE_BYTES);
    int64_t offset = launch->terms_offset + values * cpu->pitch * (int64_t)sizeof(double);
    for (size_t f = 0; f < model->job->fields_count; f++) {
        struct gn_ring *ring = &launch->rings[f];
        struct reads needs = pass_needs(model, pass, f);
        *ring = plan_ring(cpu, pass, f);
        ring->from = model_site(model, f, pass_from(pass, f));
        ring->to = model_site(model, f, pass_to(pass, f));
        ring->is_checked = pass_checks(model, pass, f);
        ring->is_loaded = needs.any;
        launch->may_drain &= !pass->skin || !ring->versions || model->stages[pass->first_stage].finishes[f];
        ring->border = border_for_kernel(needs.border);
        ring->offset = round_up(offset, LINE_BYTES);
        ring->plane_bytes = rows * model->fields[f].bytes * cpu->pitch;
        touched_bytes += (ring->slots + 1) * touched_rows * model->fields[f].bytes * cpu->pitch;
        offset = ring->offset + (ring->slots + (model->reach[0] ? 2 : 0)) * ring->plane_bytes;
    }
    launch->scratch_bytes = round_up(offset, PAGE_BYTES);
    /* Fetching ahead can slow a pass down if the next plane does not fit in the cache beside the rings. */
    launch->prefetches = cpu->outer.bears_prefetches || touched_bytes <= cpu->cache_bytes * 7 / 8;
}

static bool reserve_scratch(struct cpu *cpu, struct workspace *space, struct fault *fault)
{
    const struct gn_pass *launch = space->pass;
    int64_t bytes = round_up(launch->scratch_bytes * launch->threads, HUGE_PAGE_BYTES);
    if (bytes > space->scratch_bytes) {
        if (space->scratch)
            unmap_memory(cpu, space->scratch, space->scratch_bytes);
        space->scratch = map_memory(cpu, bytes, fault);
        space->scratch_bytes = space->scratch ? bytes : 0;
    }
    for (int64_t thread = 0; space->scratch && thread < launch->threads; thread++)
        memset(space->scratch + thread * launch->scratch_bytes, 0, (size_t)launch->terms_offset);
    space->pass->scratch = (uintptr_t)space->scratch;
    return space->scratch;
}

static bool launch_threads(struct cpu *cpu, const struct workspace *space, struct fault *fault)
{
    const struct driver *driver = &cpu->base;
    const struct opencl_argument arguments[] = {OPENCL_ARGUMENT(space->pass_buffer),
                                                OPENCL_ARGUMENT(driver->program.rows.memory),
                                                OPENCL_ARGUMENT(driver->program.tables.memory),
                                                {NULL}};
    space->pass->next_thread = 0;
    space->pass->blocks = (uintptr_t)driver->blocks.table;
    space->pass->slabs = (uintptr_t)driver->blocks.slabs.at;
    int64_t groups = space->pass->threads > 1 ? GROUPS_PER_THREAD * driver->threads : 1;
    return opencl_launch(driver->cl, &cpu->kernel, (int64_t[]){1, 1, groups}, arguments, fault) &&
           opencl_wait(driver->cl, fault);
}

/* The skin's results are read again at once, so they stay in the cache. */
static bool prepare(struct cpu *cpu, struct workspace *space, const struct pass *pass, const box_list *tiles,
                    struct fault *fault)
{
    _Static_assert(sizeof(struct gn_tile) == sizeof(struct box), "the kernel reads boxes as tiles");
    struct driver *driver = &cpu->base;
    struct gn_pass *launch = space->pass;
    launch->next_tile = 0;
    launch->most_fronts = INT64_MAX;
    launch->threads = min64(driver->threads, (int64_t)tiles->count);
    launch->tile_count = (int64_t)tiles->count;
    launch->tiles = (uintptr_t)tiles->at;
    launch->progress = (uintptr_t)&driver->pace->progress;
    launch->first_stage = pass->first_stage;
    launch->stages = pass->stages;
    launch->steps = pass->steps;
    launch->step = pass->step;
    launch->numbers_row = program_row(&driver->program, pass->steps_in);
    launch->rows_per_step = program_row(&driver->program, 1);
    launch->border = border_for_kernel(pass->border);
    launch->computed = border_for_kernel(pass->computed);
    launch->growth = border_for_kernel(pass->growth);
    launch->lag = pass_lag(driver->model, pass);
    launch->has_margins = !pass->skin;
    launch->spare_table = pass->skin ? driver->model->plan->layout.blocks : 0;
    launch->checks_finite = pass->checks_finite;
    launch->streams = is_out_of_cache(driver) && !pass->skin;
    lay_out_scratch(cpu, launch, pass, tiles);
    return reserve_scratch(cpu, space, fault);
}

static const struct gn_head *head_of(const struct workspace *space, int64_t thread)
{
    return (const struct gn_head *)(space->scratch + thread * space->pass->scratch_bytes);
}

static bool cpu_run(struct driver *driver, const struct pass *pass, const box_list *tiles,
                    struct gn_findings *findings, struct fault *fault)
{
    struct cpu *cpu = (struct cpu *)driver;
    struct workspace *space = &cpu->whole;
    const struct job_monitor *monitor = &driver->model->job->monitor;
    if (!prepare(cpu, space, pass, tiles, fault) || !launch_threads(cpu, space, fault))
        return false;
    for (int64_t thread = 0; thread < space->pass->threads; thread++) {
        const struct gn_head *head = head_of(space, thread);
        const struct gn_total *totals =
            (const struct gn_total *)((const uint8_t *)head + space->pass->totals_offset);
        findings_merge(findings, head->findings);
        for (size_t v = 0; pass->totals && v < monitor->values_count; v++)
            total_merge(&pass->totals[v], (enum reduce_op)monitor->values[v].op, &totals[v]);
    }
    return true;
}

/* A wavefront can pause after any plane, as all that it knows is in its scratch memory. */
static bool cpu_resume(struct driver *driver, const struct pass *pass, const box_list *tiles, double updates,
                       struct pass_cursor *cursor, struct gn_findings *findings, struct fault *fault)
{
    struct cpu *cpu = (struct cpu *)driver;
    struct workspace *space = &cpu->paused;
    struct gn_pass *launch = space->pass;
    if (!cursor->is_begun && !prepare(cpu, space, pass, tiles, fault))
        return false;
    cursor->is_begun = true;
    struct box tile = tiles->at[min64(launch->next_tile, launch->tile_count) - (launch->next_tile > 0)];
    double front_updates =
        (double)(box_cells(tile) / (tile.high[0] - tile.low[0]) * pass->steps * launch->threads);
    launch->most_fronts = (int64_t)fmin(updates / front_updates + 1, (double)INT32_MAX);
    if (!launch_threads(cpu, space, fault))
        return false;
    launch->next_tile = (uint32_t)min64(launch->next_tile, launch->tile_count);
    cursor->tiles_done = launch->next_tile;
    for (int64_t thread = 0; thread < launch->threads; thread++) {
        cursor->tiles_done -= (size_t)head_of(space, thread)->is_paused;
        findings_merge(findings, head_of(space, thread)->findings);
    }
    return true;
}

/* A launch with no threads compiles the kernel, and shows whether it sees this process's addresses. */
static bool open_workspace(struct cpu *cpu, struct workspace *space, struct fault *fault)
{
    const struct opencl *cl = cpu->base.cl;
    cl_int status;
    space->pass = map_memory(cpu, sizeof *space->pass, fault);
    if (!space->pass)
        return false;
    space->pass->address = (uintptr_t)space->pass;
    space->pass_buffer =
        clCreateBuffer(cl->context, CL_MEM_USE_HOST_PTR, sizeof *space->pass, space->pass, &status);
    if (!opencl_check(cl, status, "make a buffer", fault) || !launch_threads(cpu, space, fault))
        return false;
    return space->pass->next_thread ||
           fault_set(fault, FAULT_UNFIT, "%s does not share the worker's memory; set GRID_DRIVER=gpu for it",
                     cl->name);
}

static void close_workspace(struct cpu *cpu, const struct workspace *space)
{
    if (space->pass_buffer)
        clReleaseMemObject(space->pass_buffer);
    if (space->pass)
        unmap_memory(cpu, space->pass, sizeof *space->pass);
    if (space->scratch)
        unmap_memory(cpu, space->scratch, space->scratch_bytes);
}

static bool cpu_load(struct driver *driver, struct pool *pool, struct fault *fault)
{
    struct cpu *cpu = (struct cpu *)driver;
    int64_t memory = driver->cl->memory;
    choose_geometry(cpu);
    find_caches(cpu);
    driver->threads = max64(driver->cl->threads, 1);
    driver->spill_factor = 1;
    driver->update_ns = CACHE_NS_PER_BYTE * (double)driver->model->plan->state.cell_bytes;
    blocks_start(&driver->blocks, driver->model,
                 (struct slab_maker){.make = map_memory,
                                     .release = unmap_memory,
                                     .context = cpu,
                                     .slab_bytes = max64(LEAST_SLAB_BYTES, memory / MOST_SLABS),
                                     .total_bytes = memory});
    const struct driver_source source = {
        .definitions = pool_format(pool,
                                   "#define GN_LANES %" PRId64 "\n#define GN_PITCH %" PRId64
                                   "\n#define GN_ROW_SHIFT %" PRId64 "\n",
                                   cpu->lanes, cpu->pitch, cpu->row_shift),
        .place = kernel_cpu_place,
        .helpers = pool_format(pool, "%s%s%s%s", kernel_cpu_planes, kernel_cpu_moves, kernel_cpu_edges,
                               kernel_cpu_rows),
        .stage = kernel_cpu_stage,
        .kernels = kernel_cpu};
    return program_build(&driver->program, driver->cl, driver->model, &source, pool, fault) &&
           opencl_kernel(driver->cl, driver->program.handle, "gn_pass", 1, 1, &cpu->kernel, fault) &&
           open_workspace(cpu, &cpu->whole, fault) && open_workspace(cpu, &cpu->paused, fault);
}

static void cpu_unload(struct driver *driver)
{
    struct cpu *cpu = (struct cpu *)driver;
    opencl_kernel_free(&cpu->kernel);
    close_workspace(cpu, &cpu->whole);
    close_workspace(cpu, &cpu->paused);
}

const struct driver_class cpu_driver = {.size = sizeof(struct cpu),
                                        .first_wrapped = 1,
                                        .load = cpu_load,
                                        .unload = cpu_unload,
                                        .transfer = cpu_transfer,
                                        .shape = cpu_shape,
                                        .run = cpu_run,
                                        .resume = cpu_resume};

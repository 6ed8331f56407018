/* The CPU driver's host side. Blocks and scratch memory are the process's own, and the kernel
 * (kernels/cpu.cl) reaches them by address, so nothing is copied and no buffer's size is capped. */
#include "compute/driver/cpu.h"

#include "base/units.h"

#include <errno.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE_BYTES (2 * MIB)
#define LEAST_SLAB_BYTES (64 * MIB)
#define USUAL_CACHE_BYTES (512 * KIB)
#define MOST_SHARED_BYTES (8 * MIB) /* a virtual machine does not see who else shares the cache */

enum {
    MOST_SLABS = 1024,
    /* PoCL may give one thread several work groups at once, so there are spare ones for the others. */
    GROUPS_PER_THREAD = 4,
    CELLS_PER_LEFTOVER = 16,
};

/* A guess, until a frame has been timed. */
static const double FIRST_NS_PER_BYTE = 0.05;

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
        memset(space->scratch + thread * launch->scratch_bytes, 0, (size_t)launch->lists_offset);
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
    return opencl_launch(driver->cl, &cpu->kernel, groups, arguments, fault) &&
           opencl_wait(driver->cl, fault);
}

static bool prepare(struct cpu *cpu, struct workspace *space, const struct pass *pass, const box_list *tiles,
                    struct fault *fault)
{
    struct driver *driver = &cpu->base;
    const struct model *model = driver->model;
    struct gn_pass *launch = space->pass;
    space->tiles.count = 0;
    vec_each (tile, tiles)
        vec_push(&space->tiles, model_turn_box(model, *tile));
    launch->next_tile = 0;
    launch->most_fronts = INT64_MAX;
    launch->threads = min64(driver->threads, (int64_t)tiles->count);
    launch->tile_count = (int64_t)tiles->count;
    launch->tiles = (uintptr_t)space->tiles.at;
    launch->progress = (uintptr_t)&driver->pace->progress;
    launch->first_stage = pass->first_stage;
    launch->stages = pass->stages;
    launch->steps = pass->steps;
    launch->step = pass->step;
    launch->numbers_row = program_row(&driver->program, pass->steps_in);
    launch->rows_per_step = program_row(&driver->program, 1);
    launch->border = model_turn_border(model, pass->border);
    launch->growth = model_turn_border(model, pass->growth);
    launch->has_margins = !pass->skin;
    launch->totals_offset = LINE_BYTES;
    launch->lists_offset = round_up(launch->totals_offset + cpu_plan_samples(cpu, pass, space), LINE_BYTES);
    int64_t lists_bytes =
        (int64_t)(pass->leg ? pass_reducer(model, pass)->reductions : model->job->monitor.values_count) *
        GN_LISTS_BYTES;
    cpu_plan_rings(cpu, pass, tiles, launch->lists_offset + lists_bytes, launch);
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
    if (!prepare(cpu, space, pass, tiles, fault) || !launch_threads(cpu, space, fault))
        return false;
    for (int64_t thread = 0; thread < space->pass->threads; thread++)
        findings_merge(findings, head_of(space, thread)->findings);
    cpu_gather_totals(cpu, pass, space);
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
    int axis = driver->model->axes[0];
    int64_t plane_cells = box_cells(tile) / (tile.high[axis] - tile.low[axis]);
    double front_updates = (double)(plane_cells * launch->front * pass->steps * launch->threads);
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

static void close_workspace(struct cpu *cpu, struct workspace *space)
{
    vec_free(&space->tiles);
    vec_free(&space->owned);
    vec_free(&space->taps);
    vec_free(&space->samples);
    if (space->pass_buffer)
        clReleaseMemObject(space->pass_buffer);
    if (space->pass)
        unmap_memory(cpu, space->pass, sizeof *space->pass);
    if (space->scratch)
        unmap_memory(cpu, space->scratch, space->scratch_bytes);
}

static void find_caches(struct cpu *cpu)
{
    int64_t own = sysconf(_SC_LEVEL2_CACHE_SIZE), given = cpu->base.cl->cache_bytes;
    cpu->cache_bytes = given ? given : own > 0 ? own : USUAL_CACHE_BYTES;
    cpu->shared_bytes =
        given ? 4 * given
              : clamp64(sysconf(_SC_LEVEL3_CACHE_SIZE) / cpu->base.cl->threads, 0, MOST_SHARED_BYTES);
}

static bool cpu_load(struct driver *driver, struct pool *pool, struct fault *fault)
{
    struct cpu *cpu = (struct cpu *)driver;
    int64_t memory = driver->cl->memory;
    find_caches(cpu);
    driver->threads = max64(driver->cl->threads, 1);
    driver->update_ns = FIRST_NS_PER_BYTE * (double)driver->model->plan->state.cell_bytes;
    blocks_start(&driver->blocks, driver->model,
                 (struct slab_maker){.make = map_memory,
                                     .release = unmap_memory,
                                     .context = cpu,
                                     .slab_bytes = max64(LEAST_SLAB_BYTES, memory / MOST_SLABS),
                                     .total_bytes = memory});
    const struct driver_source source = cpu_source(cpu, pool);
    return program_build(&driver->program, driver->cl, driver->model, &source, pool, fault) &&
           opencl_kernel(driver->cl, driver->program.handle, "gn_pass", 1, &cpu->kernel, fault) &&
           open_workspace(cpu, &cpu->whole, fault) && open_workspace(cpu, &cpu->paused, fault);
}

static void cpu_unload(struct driver *driver)
{
    struct cpu *cpu = (struct cpu *)driver;
    opencl_kernel_free(&cpu->kernel);
    close_workspace(cpu, &cpu->whole);
    close_workspace(cpu, &cpu->paused);
}

/* No cell may be computed twice there, so those after a row's last whole vector go one by one. */
static bool cpu_prefers_in_place(const struct driver *driver)
{
    int64_t row = driver->model->plan->layout.block_shape[driver->model->axes[2]];
    return row % ((const struct cpu *)driver)->geometry.lanes * CELLS_PER_LEFTOVER <= row;
}

const struct driver_class cpu_driver = {.size = sizeof(struct cpu),
                                        .observes = true,
                                        .has_wavefront = true,
                                        .load = cpu_load,
                                        .unload = cpu_unload,
                                        .prefers_in_place = cpu_prefers_in_place,
                                        .transfer = cpu_transfer,
                                        .shape = cpu_shape,
                                        .run = cpu_run,
                                        .resume = cpu_resume};

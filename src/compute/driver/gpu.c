/* The GPU driver: its program, its buffers, and the size of its launches. */
#include "compute/driver/gpu.h"

#include "base/units.h"
#include "compute/codegen/tables.h"
#include "kernel_texts.h"

#include <inttypes.h>

enum { MOST_GROUP_ITEMS = 256, LEAST_PARTIALS = 16, MOST_PARTIALS = 1024, LEAST_TILE_CELLS = 1 << 14 };
#define PARTIALS_BYTES (4 * MIB)
#define LONGEST_NARROW_AXIS ((int64_t)1 << 30) /* a coordinate with its border then fits in 32 bits */

/* A display freezes during a launch. Without one, this keeps the signs of life coming. */
static const double DISPLAY_LAUNCH_NS = 8e6, LONGEST_LAUNCH_NS = 100e6;
/* Guesses, on the slow side. A stage's cost is soon measured. */
static const double FIRST_UPDATE_NS = 10, MOVE_SHARE_OF_UPDATE = 0.5, LAUNCH_NS = 10e3;

/* Planes are cut first, as that costs the groups nothing. */
static bool gpu_shape(const struct driver *driver, const struct pass *pass, struct tile_shape *shape)
{
    const struct model *model = driver->model;
    double launch_ns = driver->cl->may_drive_display ? DISPLAY_LAUNCH_NS : LONGEST_LAUNCH_NS;
    double cell_ns = driver->update_ns * ((double)pass->steps + 2 * MOVE_SHARE_OF_UPDATE);
    int64_t *side = shape->side, cells = max64((int64_t)(launch_ns / cell_ns), LEAST_TILE_CELLS);
    *shape = (struct tile_shape){.move_ns = MOVE_SHARE_OF_UPDATE * driver->update_ns /
                                            (double)model->plan->state.cell_bytes,
                                 .launch_ns = LAUNCH_NS};
    memcpy(side, model->plan->layout.shape, sizeof shape->side);
    for (int turned = 0; turned < 3; turned++) {
        int axis = model->axes[turned];
        int64_t others = side[0] * side[1] * side[2] / side[axis];
        side[axis] = min64(side[axis], max64(cells / others, 1 + 8 * pass->depth[axis]));
    }
    return pass->steps == 1 || pass->steps == driver->exact_steps;
}

static bool writes_any_twice(const struct model *model)
{
    for (int64_t s = 0; s < model->init; s++)
        for (size_t f = 0; f < model->job->fields_count; f++)
            if (model->stages[s].writes[f] && !model->stages[s].finishes[f])
                return true;
    return false;
}

static const char *define(const struct gpu *gpu)
{
    const struct model *model = gpu->base.model;
    const int64_t *shape = model->plan->layout.shape;
    return pool_format(
        gpu->pool,
        "#define GN_GROUP %" PRId64 "\n#define GN_PARTIALS %" PRId64 "\n#define GN_HAS_SCRATCH %d\n"
        "#define GN_GROUP_KERNEL kernel __attribute__((reqd_work_group_size(GN_GROUP, 1, 1)))\n"
        "#define GN_COORDINATE %s\n",
        gpu->group, gpu->partials, gpu->needs_scratch,
        max64(shape[0], max64(shape[1], shape[2])) > LONGEST_NARROW_AXIS ? "long" : "int");
}

static bool make_kernels(struct gpu *gpu, struct fault *fault)
{
    const struct model *model = gpu->base.model;
    const struct opencl *cl = gpu->base.cl;
    cl_program program = gpu->base.program.handle;
    bool ok = opencl_kernel(cl, program, "gn_copy", gpu->group, &gpu->copy, fault) &&
              (!model->most_reductions ||
               opencl_kernel(cl, program, "gn_fold_totals", gpu->group, &gpu->fold, fault));
    for (int64_t s = 0; ok && s < model->control; s++)
        ok = !model->stages[s].exists || model->stages[s].is_once || model->stages[s].body != s ||
             (opencl_kernel(cl, program, pool_format(gpu->pool, "gn_sweep_%d", (int)s), gpu->group,
                            &gpu->sweeps[s], fault) &&
              gpu_warm_up(gpu, NULL, s, fault));
    return ok;
}

static bool gpu_load(struct driver *driver, struct pool *pool, struct fault *fault)
{
    struct gpu *gpu = (struct gpu *)driver;
    const struct opencl *cl = driver->cl;
    int64_t partial_bytes = (int64_t)(driver->model->most_reductions * GN_PARTIAL_WORDS * sizeof(uint32_t));
    driver->threads = driver->exact_steps = 1;
    driver->update_ns = FIRST_UPDATE_NS;
    gpu->pool = pool;
    for (gpu->group = MOST_GROUP_ITEMS; gpu->group > max64(cl->group_items, 1);)
        gpu->group /= 2;
    gpu->partials = clamp64(PARTIALS_BYTES / max64(partial_bytes, 1), LEAST_PARTIALS, MOST_PARTIALS) / 2 *
                    2; /* which aligns each `most` */
    gpu->needs_scratch = writes_any_twice(driver->model);
    gpu->definitions = define(gpu);
    gpu->sweeps = pool_alloc(pool, (size_t)driver->model->stage_count, sizeof *gpu->sweeps);
    gpu_start_blocks(gpu);
    gpu_find_fusions(gpu);
    const struct driver_source source = {.definitions =
                                             pool_format(pool, "%s#define GN_IS_FUSED 0\n", gpu->definitions),
                                         .terms = kernel_gpu_terms,
                                         .place = kernel_gpu_place,
                                         .helpers = "",
                                         .stage = kernel_gpu_stage,
                                         .kernels = kernel_gpu};
    if (tables_has_ranked_bins(driver->model->job) && !cl->has_wide_atomics)
        return fault_set(fault, FAULT_UNFIT,
                         "%s has no atomics of 64 bits, which an array of minima or maxima needs", cl->name);
    return program_build(&driver->program, cl, driver->model, &source, pool, fault) &&
           opencl_reserve(cl, &gpu->partial_totals, gpu->partials * partial_bytes, fault) &&
           opencl_reserve(cl, &gpu->alarms, (1 + GN_ALARMS) * sizeof(struct gn_alarm), fault) &&
           make_kernels(gpu, fault);
}

static void gpu_unload(struct driver *driver)
{
    struct gpu *gpu = (struct gpu *)driver;
    struct opencl_buffer *buffers[] = {&gpu->scratch,        &gpu->shell,   &gpu->alarms,
                                       &gpu->partial_totals, &gpu->staging, &gpu->copy_records};
    for (size_t n = 0; n < COUNT_OF(buffers); n++)
        opencl_release(buffers[n]);
    for (int64_t s = 0; s < driver->model->stage_count; s++)
        opencl_kernel_free(&gpu->sweeps[s]);
    opencl_kernel_free(&gpu->copy);
    opencl_kernel_free(&gpu->fold);
    gpu_free_fusions(gpu);
    gpu_free_patches(gpu);
    gpu_forget_batches(gpu);
    vec_free(&gpu->copies);
    vec_free(&gpu->deliveries);
}

const struct driver_class gpu_driver = {.size = sizeof(struct gpu),
                                        .load = gpu_load,
                                        .unload = gpu_unload,
                                        .retune = gpu_choose_fusion,
                                        .transfer = gpu_transfer,
                                        .shape = gpu_shape,
                                        .run = gpu_run,
                                        .finish = gpu_finish};

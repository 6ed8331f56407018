/* Which fusions fit on a GPU, which of them moves the fewest bytes, and their programs. */
#include "compute/driver/gpu.h"

#include "base/units.h"
#include "compute/driver/gpu_levels.h"
#include "compute/opencl/survey.h"
#include "kernel_texts.h"

#include <math.h>

enum { MOST_COLUMNS = 4, MOST_QUEUE_WORDS = 48, MOST_BODIES = 16 };
#define MOST_LOCAL_BYTES (48 * KIB) /* more would leave a compute unit with one group */
/* A smaller job ends before a second program is built. */
static const double UPDATES_WORTH_FUSING = 1e10;
/* Of the cells that a group computes. Below the first share, only a rehearsal can show that a fusion pays. */
static const double SURELY_USEFUL_SHARE = 0.6, LEAST_USEFUL_SHARE = 0.4;
static const double WORTHWHILE_RATIO = 0.9;

static double bytes_by_stages(const struct model *model)
{
    const struct footprint *footprint = model->footprint;
    double bytes = 0;
    for (size_t s = 0; s < (size_t)model->init; s++)
        for (size_t c = 0; c < footprint->components_count; c++)
            bytes += (double)footprint->components[c].bytes *
                     (footprint_reads(footprint, s, c).any +
                      model->stages[s].writes[footprint->components[c].field]);
    return bytes;
}

static double useful_share(const struct gpu *gpu, const struct levels *levels, int64_t columns)
{
    const int64_t *shape = gpu->base.model->plan->layout.shape, cells = gpu->group * columns;
    struct gn_tile field =
        model_turn_box(gpu->base.model, (struct box){.high = {shape[0], shape[1], shape[2]}});
    struct gn_window window;
    return columns && gpu_cut_parts(gpu, field, cells, levels->at->border, &window)
               ? (double)window.side[1] * window.side[2] / (double)cells
               : 0;
}

/* For each update, were no cache to hold the rims. */
static double bytes_fused(const struct footprint *footprint, int64_t steps, double useful)
{
    double bytes = 0;
    for (const struct component *component = footprint->components;
         component < footprint->components + footprint->components_count; component++)
        bytes += (double)component->bytes * (component->step.any / useful + component->is_written);
    return bytes / (double)steps;
}

static bool fits(const struct gpu *gpu, const struct levels *levels, int64_t columns)
{
    return levels->queue_words * columns <= MOST_QUEUE_WORDS &&
           (levels->count - 1) * columns <= MOST_BODIES &&
           max64(levels->ring_planes, 1) * columns * gpu->group * (int64_t)sizeof(uint32_t) <=
               min64(gpu->base.cl->local_bytes, MOST_LOCAL_BYTES);
}

void gpu_find_fusions(struct gpu *gpu)
{
    const struct model *model = gpu->base.model;
    double best_bytes = bytes_by_stages(model);
    gpu->best_fusion = -1;
    if (model->plan->legs.count ||
        (!gpu->base.cl->always_fuses &&
         (double)model->plan->cells * (double)model->job->steps < UPDATES_WORTH_FUSING))
        return;
    for (int64_t steps = 1; steps <= GPU_MOST_FUSED_STEPS && levels_fit(model, steps); steps++) {
        struct levels levels;
        struct fusion fusion = {.steps = steps, .columns = MOST_COLUMNS};
        gpu->aside =
            gpu->aside ? gpu->aside : survey_aside(gpu->base.cl, model->plan, model->axes[0], gpu->pool);
        levels_plan(&levels, model, gpu->aside, steps);
        while (fusion.columns && !fits(gpu, &levels, fusion.columns))
            fusion.columns /= 2;
        double useful = useful_share(gpu, &levels, fusion.columns);
        if (useful < LEAST_USEFUL_SHARE)
            return;
        double bytes = bytes_fused(model->footprint, steps, useful);
        if ((useful >= SURELY_USEFUL_SHARE && bytes < WORTHWHILE_RATIO * best_bytes) ||
            gpu->base.cl->always_fuses) {
            best_bytes = bytes;
            gpu->best_fusion = (int64_t)gpu->fusions.count;
        }
        vec_push(&gpu->fusions, fusion);
    }
}

static bool build(struct gpu *gpu, struct fusion *fusion, struct fault *fault)
{
    struct driver *driver = &gpu->base;
    struct levels levels;
    struct pool pool = {0};
    levels_plan(&levels, driver->model, gpu->aside, fusion->steps);
    char *description = levels_describe(&levels, fusion->columns);
    const struct driver_source source = {
        .definitions = pool_format(&pool, "%s%s", gpu->definitions, description),
        .terms = kernel_gpu_terms,
        .place = pool_format(&pool, "%s%s", kernel_gpu_place, kernel_gpu_fused_place),
        .helpers = "",
        .stage = kernel_gpu_fused_stage,
        .kernels = kernel_gpu_fused};
    pace_begin_compiling(driver->pace);
    fusion->program = program_build_another(&driver->program, &source, fault);
    bool ok = fusion->program &&
              opencl_kernel(driver->cl, fusion->program, "gn_fused", gpu->group, &fusion->kernel, fault) &&
              gpu_warm_up(gpu, fusion, 0, fault);
    pace_end_compiling(driver->pace);
    free(description);
    pool_free(&pool);
    return ok;
}

/* A device may lack the registers for a long one. It then takes the next shorter. */
void gpu_choose_fusion(struct driver *driver)
{
    struct gpu *gpu = (struct gpu *)driver;
    gpu->fusion = NULL;
    for (int64_t n = min64(gpu->best_fusion + driver->knobs.move, (int64_t)gpu->fusions.count - 1);
         n >= 0 && !gpu->fusion; n--) {
        struct fusion *fusion = &gpu->fusions.at[n];
        fusion->is_unfit = fusion->is_unfit || (!fusion->program && !build(gpu, fusion, &(struct fault){0}));
        gpu->fusion = fusion->is_unfit ? NULL : fusion;
    }
    driver->exact_steps = gpu->fusion ? gpu->fusion->steps : 1;
}

void gpu_free_fusions(struct gpu *gpu)
{
    vec_each (fusion, &gpu->fusions) {
        opencl_kernel_free(&fusion->kernel);
        if (fusion->program)
            clReleaseProgram(fusion->program);
    }
    vec_free(&gpu->fusions);
}

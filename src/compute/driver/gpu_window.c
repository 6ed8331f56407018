/* One launch of a stage, or of a fusion, over a box of a dense array. */
#include "compute/driver/gpu.h"

static bool launch(struct gpu *gpu, const struct fusion *fusion, cl_mem cells, const struct gn_window *window,
                   int64_t groups, double ns, struct fault *fault)
{
    const struct program *program = &gpu->base.program;
    const struct opencl_argument arguments[] = {OPENCL_ARGUMENT(cells),
                                                OPENCL_ARGUMENT(gpu->scratch.memory),
                                                OPENCL_ARGUMENT(program->rows.memory),
                                                OPENCL_ARGUMENT(program->tables.memory),
                                                OPENCL_ARGUMENT(gpu->alarms.memory),
                                                OPENCL_ARGUMENT(gpu->partial_totals.memory),
                                                OPENCL_ARGUMENT(*window),
                                                {NULL}};
    return gpu_launch(gpu,
                      fusion ? &fusion->kernel : &gpu->sweeps[gpu->base.model->stages[window->stage].body],
                      groups, ns, arguments, fault);
}

bool gpu_launch_window(struct gpu *gpu, const struct fusion *fusion, const struct dense *dense,
                       struct box box, struct gn_window *window, int64_t *groups, struct fault *fault)
{
    const struct model *model = gpu->base.model;
    struct gn_tile array = model_turn_box(model, dense->box);
    struct border rim = fusion ? pass_make(model, 0, model->init, fusion->steps).border : (struct border){0};
    for (int axis = 0; axis < 3; axis++) {
        int64_t length = model->plan->layout.shape[model->axes[axis]];
        window->origin[axis] = modulo(array.low[axis], length);
    }
    window->pitch[1] = (uint32_t)(array.high[2] - array.low[2]);
    window->pitch[0] = window->pitch[1] * (uint32_t)(array.high[1] - array.low[1]);
    window->room = (uint32_t)blocks_room(dense->box);
    window->serial = gpu->serial + 1;
    gpu->serial += (uint32_t)(fusion ? fusion->steps * model->init : 1);
    *groups = gpu_cut_parts(gpu, model_turn_box(model, box), gpu->group * (fusion ? fusion->columns : 1),
                            model_turn_border(model, rim), window);
    *groups = model->stages[window->stage].reductions ? min64(*groups, gpu->partials) : *groups;
    double steps = fusion ? (double)fusion->steps : 1 / (double)model->init;
    return launch(gpu, fusion, dense->buffer.memory, window, *groups,
                  (double)box_cells(box) * steps * gpu->base.update_ns, fault);
}

bool gpu_warm_up(struct gpu *gpu, const struct fusion *fusion, int64_t stage, struct fault *fault)
{
    struct gn_window window = {.stage = stage, .parts = {0, 1, 1}};
    return launch(gpu, fusion, gpu->alarms.memory, &window, 1, 0, fault) && gpu_drain(gpu, fault);
}

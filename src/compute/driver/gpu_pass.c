/* A pass on a GPU. Cells whose border lies within their own patch are computed where they are. The rest, the
 * shell, is gathered into a dense array of its own, and scattered back. */
#include "compute/driver/gpu.h"

#include "base/units.h"

#define LEAST_SHELL_BYTES (256 * KIB)
#define MOST_SHELL_BYTES (256 * MIB)

/* A pass as it runs on one dense array. */
struct run {
    struct gpu *gpu;
    const struct pass *pass;
    int64_t most_groups; /* of any launch that gives terms */
};

/* It may run on past a periodic edge, but has no cell twice. */
static struct box area_of(const struct gpu *gpu, struct box tile, struct border border)
{
    const int64_t *shape = gpu->base.model->plan->layout.shape;
    struct box area = tile_area(&gpu->base, tile, border);
    for (int axis = 0; axis < 3; axis++) {
        if (area.high[axis] - area.low[axis] >= shape[axis]) {
            area.low[axis] = 0;
            area.high[axis] = shape[axis];
        }
    }
    return area;
}

static void set_copy(const struct model *model, uint32_t *copies, size_t field, int64_t copy)
{
    copy ^= model->fields[field].is_swapped;
    int shift = 2 * (int)(field % GN_COPIES_PER_WORD);
    uint32_t *word = &copies[field / GN_COPIES_PER_WORD];
    *word = (*word & ~(3U << shift)) | (uint32_t)copy << shift;
}

static bool launch(struct run *run, const struct fusion *fusion, const struct dense *dense, struct box box,
                   struct gn_window *window, struct fault *fault)
{
    int64_t groups;
    bool ok = gpu_launch_window(run->gpu, fusion, dense, box, window, &groups, fault);
    if (run->gpu->base.model->stages[window->stage].reductions)
        run->most_groups = max64(run->most_groups, groups);
    return ok;
}

/* A stage's results go to the generation `to`, with their margin: whoever else writes there writes the same.
 * But those that a later stage will replace go to the scratch array. */
static bool launch_stages(struct run *run, const struct dense *dense, struct box tile, int64_t to,
                          struct gn_window *window, struct fault *fault)
{
    struct gpu *gpu = run->gpu;
    const struct model *model = gpu->base.model;
    const struct pass *pass = run->pass;
    bool is_step = pass->stages > 1, is_in_first[JOB_MAX_COMPONENTS] = {false};
    if (is_step && gpu->needs_scratch &&
        !opencl_queue_reserve(gpu->base.cl, &gpu->scratch, blocks_room(dense->box) * model->spare_cell_bytes,
                              fault))
        return false;
    for (; window->stage < pass->first_stage + pass->stages; window->stage++) {
        const struct model_stage *stage = &model->stages[window->stage];
        memcpy(window->to, window->from, sizeof window->to);
        for (size_t f = 0; f < model->job->fields_count; f++) {
            if (!stage->writes[f])
                continue;
            set_copy(model, window->to, f,
                     !is_step || stage->finishes[f] ? to : GN_IN_SCRATCH_COPY + is_in_first[f]);
            is_in_first[f] = !is_in_first[f];
        }
        if (!launch(run, NULL, dense, is_step ? area_of(gpu, tile, stage->margin) : tile, window, fault))
            return false;
        memcpy(window->from, window->to, sizeof window->from);
    }
    return true;
}

static bool run_in(struct run *run, const struct dense *dense, struct box tile, int64_t from, int64_t to,
                   struct fault *fault)
{
    const struct gpu *gpu = run->gpu;
    const struct pass *pass = run->pass;
    struct gn_window window = {.step = pass->step,
                               .stage = pass->first_stage,
                               .numbers_row = program_row(&gpu->base.program, pass->steps_in)};
    for (size_t f = 0; f < gpu->base.model->job->fields_count; f++) {
        set_copy(gpu->base.model, window.from, f, from);
        set_copy(gpu->base.model, window.to, f, to);
    }
    bool is_fused = gpu->fusion && !pass->skin && !pass->first_stage && pass->steps == gpu->fusion->steps;
    return is_fused ? launch(run, gpu->fusion, dense, tile, &window, fault)
                    : launch_stages(run, dense, tile, to, &window, fault);
}

/* Gathers what the pass needs of the tile and its border into the first generation, or scatters the tile from
 * the second. */
static bool move_shell(struct run *run, const struct dense *shell, struct box tile, bool into_blocks,
                       struct fault *fault)
{
    struct gpu *gpu = run->gpu;
    const struct model *model = gpu->base.model;
    const struct pass *pass = run->pass;
    box_list boxes = {0};
    for (size_t f = 0; f < model->job->fields_count; f++, boxes.count = 0) {
        struct reads moved =
            into_blocks ? (struct reads){.any = pass_versions(model, pass, f)} : pass_needs(model, pass, f);
        if (moved.any)
            layout_wrap(&model->plan->layout, area_of(gpu, tile, moved.border), &boxes);
        vec_each (box, &boxes) {
            struct portion portion = {.field = f,
                                      .components = model->job->fields[f].components,
                                      .generation = into_blocks,
                                      .cells = slice_of_box(*box)};
            struct copy_end end = gpu_end_in(gpu, shell, &portion);
            portion.generation = into_blocks ? pass_to(pass, f) : pass_from(pass, f);
            gpu_copy_held(gpu, &portion, end, into_blocks);
        }
    }
    vec_free(&boxes);
    return gpu_launch_copies(gpu, fault);
}

static bool run_shell(struct run *run, struct box tile, struct fault *fault)
{
    struct gpu *gpu = run->gpu;
    struct dense shell = {.box = area_of(gpu, tile, run->pass->border)};
    int longest = 0;
    for (int axis = 1; axis < 3; axis++)
        longest = tile.high[axis] - tile.low[axis] > tile.high[longest] - tile.low[longest] ? axis : longest;
    int64_t length = tile.high[longest] - tile.low[longest];
    if (length > max64(run->pass->depth[longest], 1) &&
        box_cells(shell.box) >
            gpu_most_cells(gpu, clamp64(gpu_spare_bytes(gpu), LEAST_SHELL_BYTES, MOST_SHELL_BYTES))) {
        struct box rest = tile;
        rest.low[longest] = tile.high[longest] -= length / 2;
        return run_shell(run, tile, fault) && run_shell(run, rest, fault);
    }
    if (!opencl_queue_reserve(gpu->base.cl, &gpu->shell,
                              blocks_room(shell.box) * gpu->base.model->block_cell_bytes, fault))
        return false;
    shell.buffer = gpu->shell;
    return move_shell(run, &shell, tile, false, fault) && run_in(run, &shell, tile, 0, 1, fault) &&
           move_shell(run, &shell, tile, true, fault);
}

/* The cells whose border lies within the patch, or beyond an edge of the field that is not periodic. */
static struct box core_of(const struct layout *layout, struct box patch, struct border border)
{
    for (int axis = 0; axis < 3; axis++) {
        bool is_first = patch.low[axis] == 0, is_last = patch.high[axis] == layout->shape[axis];
        bool may_end = !layout->periodic[axis] || (is_first && is_last);
        patch.low[axis] += is_first && may_end ? 0 : border.below[axis];
        patch.high[axis] -= is_last && may_end ? 0 : border.above[axis];
    }
    return patch;
}

static bool run_tile(struct run *run, struct box tile, struct fault *fault)
{
    const struct pass *pass = run->pass;
    box_list shell = {0};
    bool ok = true;
    vec_push(&shell, tile);
    vec_each (patch, &run->gpu->held) {
        struct box core =
            box_intersect(tile, core_of(&run->gpu->base.model->plan->layout, (*patch)->box, pass->border));
        if (pass->skin || box_is_empty(core))
            continue;
        ok = ok && run_in(run, *patch, core, pass->from_generation, pass->to_generation, fault);
        box_list_subtract(&shell, &(box_list){.at = &core, .count = 1});
    }
    box_list_fuse(&shell);
    vec_each (box, &shell)
        ok = ok && run_shell(run, *box, fault);
    vec_free(&shell);
    return ok;
}

static bool fold_totals(const struct run *run, struct fault *fault)
{
    struct gpu *gpu = run->gpu;
    const struct model_stage *stage = pass_reducer(gpu->base.model, run->pass);
    int64_t values = (int64_t)stage->reductions;
    struct delivery delivery = {
        .bytes = values * (int64_t)sizeof(struct gn_total), .totals = run->pass->totals, .stage = stage};
    cl_uint groups = (cl_uint)run->most_groups;
    const struct opencl_argument arguments[] = {OPENCL_ARGUMENT(gpu->partial_totals.memory),
                                                OPENCL_ARGUMENT(groups),
                                                OPENCL_ARGUMENT(gpu->staging.memory),
                                                OPENCL_ARGUMENT(delivery.offset),
                                                {NULL}};
    return gpu_stage(gpu, &delivery, fault) &&
           gpu_launch(gpu, &gpu->fold, values * GN_FOLDED_MEMBERS, 0, arguments, fault);
}

bool gpu_run(struct driver *driver, const struct pass *pass, const box_list *tiles,
             struct gn_findings *findings, struct fault *fault)
{
    (void)findings;
    struct run run = {.gpu = (struct gpu *)driver, .pass = pass};
    vec_each (tile, tiles)
        if (!run_tile(&run, *tile, fault))
            return false;
    return !pass->totals || fold_totals(&run, fault);
}

bool gpu_finish(struct driver *driver, struct gn_findings *findings, struct fault *fault)
{
    struct gpu *gpu = (struct gpu *)driver;
    struct gn_alarm head;
    gpu->serial = 0;
    if (!gpu_deliver(gpu, fault) ||
        !opencl_read_now(driver->cl, gpu->alarms.memory, &head, sizeof head, fault))
        return false;
    if (!head.serial)
        return true;
    struct gn_alarm *alarms = mem_zeroed((size_t)gpu->alarms.bytes, 1);
    bool ok = opencl_read_now(driver->cl, gpu->alarms.memory, alarms, gpu->alarms.bytes, fault) &&
              opencl_zero(driver->cl, gpu->alarms.memory, gpu->alarms.bytes, fault);
    for (struct gn_alarm *alarm = alarms + 1; alarm <= alarms + GN_ALARMS; alarm++) {
        alarm->first.bad = alarm->worst ? alarm->worst : alarm->first.bad;
        alarm->first.stage =
            alarm->first.stage == driver->model->monitor ? GN_BEFORE_STAGES : alarm->first.stage;
        findings_merge(findings, alarm->first);
    }
    free(alarms);
    return ok;
}

/* The shape of a GPU's work groups, and how many planes each takes. */
#include "compute/driver/gpu.h"

#include <math.h>

enum {
    LINE_CELLS = 16,     /* a row costs about so many more, as its ends lie within cache lines */
    GROUPS_PER_UNIT = 8, /* fewer leave a compute unit waiting for memory */
    PART_BYTES = 512,    /* that a work item moves, at least, to make up for finding its place */
    PLANES_PER_RIM = 16,
    LEAST_PLANES_PER_RIM = 4,
};

static int64_t depth_of(struct gn_border rim, int axis)
{
    return rim.below[axis] + rim.above[axis];
}

/* In cells fetched; infinite if the rim leaves nothing. */
static double cost_of_width(const struct model *model, const int64_t count[3], int64_t plane_cells,
                            struct gn_border rim, int64_t width)
{
    int64_t height = width ? plane_cells / width : 0;
    int64_t rows = height - depth_of(rim, 1), columns = width - depth_of(rim, 2);
    if (rows <= 0 || columns <= 0)
        return INFINITY;
    return (double)(divide_up(count[1], rows) * divide_up(count[2], columns)) *
           (double)((width + LINE_CELLS) * (height + model->reach[model->axes[1]]));
}

static int64_t turn(int64_t value, int knob)
{
    return knob < 0 ? value >> -knob : value << knob;
}

int64_t gpu_cut_parts(const struct gpu *gpu, struct gn_tile box, int64_t plane_cells, struct gn_border rim,
                      struct gn_window *window)
{
    const struct driver *driver = &gpu->base;
    const struct model *model = driver->model;
    int64_t count[3], width = 0;
    for (int axis = 0; axis < 3; axis++)
        count[axis] = box.high[axis] - box.low[axis];
    for (int64_t other = 1; other <= plane_cells; other *= 2)
        if (cost_of_width(model, count, plane_cells, rim, other) <
            cost_of_width(model, count, plane_cells, rim, width))
            width = other;
    if (!width)
        return 0;
    if (isfinite(cost_of_width(model, count, plane_cells, rim, turn(width, driver->knobs.tile))))
        width = turn(width, driver->knobs.tile);
    int64_t side[3] = {0, plane_cells / width - depth_of(rim, 1), width - depth_of(rim, 2)};
    int64_t across = divide_up(count[1], side[1]) * divide_up(count[2], side[2]);
    int64_t planes = max64(PART_BYTES / model->block_cell_bytes, PLANES_PER_RIM * depth_of(rim, 0));
    int64_t busy_planes = count[0] * across / (GROUPS_PER_UNIT * driver->cl->units);
    planes =
        turn(max64(min64(planes, busy_planes), LEAST_PLANES_PER_RIM * depth_of(rim, 0)), driver->knobs.piece);
    side[0] = divide_up(count[0], divide_up(count[0], max64(planes, 1)));
    window->row_shift = (uint32_t)__builtin_ctzll((uint64_t)width);
    for (int axis = 0; axis < 3; axis++) {
        window->low[axis] = box.low[axis];
        window->count[axis] = (uint32_t)count[axis];
        window->side[axis] = (uint32_t)side[axis];
        window->parts[axis] = (uint32_t)divide_up(count[axis], side[axis]);
    }
    return across * window->parts[0];
}

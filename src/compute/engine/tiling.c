#include "compute/engine/tiling.h"

#include <assert.h>
#include <math.h>

enum {
    TILES_PER_THREAD = 2, /* at least, so that a thread that is held up leaves work to the others */
    FEW_TILES_PER_THREAD = 8,
    ROW_UNIT = 32, /* cells; rows are cut at multiples of it, which keeps vectors aligned */
};

/* Less work than this is not worth waking another thread for. */
static const double LEAST_TILE_NS = 50e3;

/* Long passes delay pauses and moves, so a deeper one must bring the cost of a step down to this share. */
static const double WORTHWHILE_RATIO = 0.99;

static int64_t length_of(struct box box, int axis)
{
    return box.high[axis] - box.low[axis];
}

/* The outer axis on which one more cut adds the least border; -1 if neither can be cut. */
static int cheapest_cut(const int axes[3], const struct pass *pass, struct box box, const int64_t parts[3])
{
    int best = -1;
    double best_cost = INFINITY;
    for (int outer = 0; outer < 2; outer++) {
        int axis = axes[outer];
        double cost = ((double)pass->depth[axis] + 0.01) * (double)parts[axis] / (double)length_of(box, axis);
        if (parts[axis] < length_of(box, axis) && cost < best_cost) {
            best = axis;
            best_cost = cost;
        }
    }
    return best;
}

/* Into how many parts each axis of a box is cut: to fit the shape, and to make `wanted` tiles. */
static void count_parts(const struct driver *driver, const struct pass *pass, const struct tile_shape *shape,
                        struct box box, int64_t wanted, int64_t parts[3])
{
    for (int axis = 0; axis < 3; axis++)
        parts[axis] = divide_up(length_of(box, axis), shape->side[axis]);
    for (int axis; (axis = cheapest_cut(driver->model->axes, pass, box, parts)) >= 0; parts[axis]++) {
        int64_t count = parts[0] * parts[1] * parts[2];
        bool leaves_threads_idle = wanted > driver->threads && count % driver->threads &&
                                   count < FEW_TILES_PER_THREAD * driver->threads;
        if (count >= wanted && !leaves_threads_idle)
            break;
    }
}

/* The length of an axis's parts together, each with a border of these depths where it has a neighbour. */
static double bordered_length(const struct driver *driver, struct box box, int axis, int64_t parts,
                              double below, double above)
{
    const struct layout *layout = &driver->model->plan->layout;
    int64_t length = length_of(box, axis);
    double bordered = (double)length + (double)parts * (below + above);
    if (!layout->periodic[axis])
        return bordered - (box.low[axis] == 0) * below - (box.high[axis] == layout->shape[axis]) * above;
    bool wraps = driver_can_wrap(driver, axis) && parts == 1 && length == layout->shape[axis];
    return wraps ? (double)length : bordered;
}

/* The border shrinks evenly over the pass; this takes its mean depth for all of it. */
static double count_updates(const struct driver *driver, const struct pass *pass, struct box box,
                            const int64_t parts[3])
{
    double updates = (double)pass->steps;
    for (int axis = 0; axis < 3; axis++)
        updates *= bordered_length(driver, box, axis, parts[axis], (double)pass->computed.below[axis] / 2,
                                   (double)pass->computed.above[axis] / 2);
    return updates;
}

static void append_tiles(const int axes[3], struct box box, const struct tile_shape *shape,
                         const int64_t parts[3], box_list *tiles)
{
    const int last = axes[2];
    int64_t width = min64(divide_up(divide_up(length_of(box, last), parts[last]), ROW_UNIT) * ROW_UNIT,
                          shape->side[last]);
    struct box tile;
    for (int64_t n = 0; n < parts[axes[0]] * parts[axes[1]]; n++) {
        const int64_t at[2] = {n / parts[axes[1]], n % parts[axes[1]]};
        for (int outer = 0; outer < 2; outer++) {
            int axis = axes[outer];
            tile.low[axis] = box.low[axis] + length_of(box, axis) * at[outer] / parts[axis];
            tile.high[axis] = box.low[axis] + length_of(box, axis) * (at[outer] + 1) / parts[axis];
        }
        for (tile.low[last] = box.low[last]; tile.low[last] < box.high[last]; tile.low[last] += width) {
            tile.high[last] = min64(tile.low[last] + width, box.high[last]);
            vec_push(tiles, tile);
        }
    }
}

/* `tiles` may be NULL. */
static struct estimate cut_region(const struct driver *driver, const struct pass *pass,
                                  const struct tile_shape *shape, const box_list *region, box_list *tiles)
{
    const struct model *model = driver->model;
    double read_bytes = 0, written_bytes = 0;
    for (size_t f = 0; f < model->job->fields_count; f++) {
        read_bytes += pass_needs(model, pass, f).any ? (double)model->fields[f].bytes : 0;
        written_bytes += model->fields[f].is_written ? (double)model->fields[f].bytes : 0;
    }
    double cells = 0, steps = (double)pass->steps, count = 0;
    vec_each (box, region)
        cells += (double)box_cells(*box);
    double worthwhile = cells * steps * driver->update_ns / LEAST_TILE_NS;
    double wanted = driver->threads > 1 ? fmin(worthwhile, (double)(TILES_PER_THREAD * driver->threads)) : 1;
    struct estimate estimate = {.launch_ns = shape->launch_ns};
    vec_each (box, region) {
        int64_t parts[3];
        count_parts(driver, pass, shape, *box, llround(wanted * (double)box_cells(*box) / cells), parts);
        double computed = count_updates(driver, pass, *box, parts), loaded = 1;
        for (int axis = 0; axis < 3; axis++)
            loaded *= bordered_length(driver, *box, axis, parts[axis], (double)pass->border.below[axis],
                                      (double)pass->border.above[axis]);
        estimate.updates += computed;
        estimate.overhead_ns +=
            (loaded * read_bytes + (double)box_cells(*box) * written_bytes) * shape->move_ns;
        count += (double)(parts[0] * parts[1] * parts[2]);
        if (tiles)
            append_tiles(model->axes, *box, shape, parts, tiles);
    }
    estimate.threads = fmax(fmin(count, (double)driver->threads), 1);
    return estimate;
}

/* The time of each step in a pass of so many, or infinity if the driver has no shape for that. */
static double expect_step_ns(const struct driver *driver, int64_t steps, const box_list *region)
{
    struct pass pass = pass_make(driver->model, 0, driver->model->init, steps);
    struct tile_shape shape;
    if (!driver->class->shape(driver, &pass, &shape))
        return INFINITY;
    struct estimate cost = cut_region(driver, &pass, &shape, region, NULL);
    return ((cost.updates * driver->update_ns + cost.overhead_ns) / cost.threads + cost.launch_ns) /
           (double)steps;
}

static int larger_first(const void *a, const void *b)
{
    int64_t first = box_cells(*(const struct box *)a), second = box_cells(*(const struct box *)b);
    return (first < second) - (first > second);
}

struct estimate tiling_cut(const struct driver *driver, const struct pass *pass, const box_list *region,
                           box_list *tiles)
{
    struct tile_shape shape = {.side = {0}};
    driver->class->shape(driver, pass, &shape);
    assert(shape.side[driver->model->axes[2]] > 0); /* no pass is deeper than tiling_depths allows */
    struct estimate estimate = cut_region(driver, pass, &shape, region, tiles);
    if (tiles->count)
        qsort(tiles->at, tiles->count, sizeof *tiles->at, larger_first);
    return estimate;
}

void tiling_cut_owned(struct kept_tiles *kept, const struct driver *driver, const struct pass *pass)
{
    if (kept->steps == pass->steps)
        return;
    kept->steps = pass->steps;
    kept->tiles.count = 0;
    kept->estimate = tiling_cut(driver, pass, &driver->blocks.boxes, &kept->tiles);
}

static struct depths search_depths(const struct driver *driver, const box_list *region)
{
    struct depths depths = {.pass_steps = 1, .most_steps = 1};
    double least_ns = INFINITY;
    for (int64_t steps = 1; steps <= DRIVER_DEEPEST_PASS; steps += max64(steps / 5, 1)) {
        double step_ns = expect_step_ns(driver, steps, region);
        if (isinf(step_ns))
            break;
        depths.most_steps = steps;
        if (step_ns < WORTHWHILE_RATIO * least_ns) {
            least_ns = step_ns;
            depths.pass_steps = steps;
        }
    }
    return depths;
}

struct depths tiling_depths(const struct driver *driver)
{
    const struct plan *plan = driver->model->plan;
    struct box field = {.high = {plan->layout.shape[0], plan->layout.shape[1], plan->layout.shape[2]}};
    const box_list whole = {.at = &field, .count = 1, .room = 1},
                   *region = driver->blocks.boxes.count ? &driver->blocks.boxes : &whole;
    int64_t fixed = plan->legs.count ? 1 : driver->exact_steps;
    struct depths depths =
        fixed ? (struct depths){.pass_steps = fixed, .most_steps = fixed} : search_depths(driver, region);
    if (depths.pass_steps > 1) {
        double gain = expect_step_ns(driver, 1, region) / expect_step_ns(driver, depths.pass_steps, region);
        depths.pass_cost = fmax(gain - 1, 0) / (1 - 1 / (double)depths.pass_steps);
    }
    return depths;
}

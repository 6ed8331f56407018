#include "partition/outline.h"

#include <math.h>

/* A stretch of the curve has this much more surface than a cube, or a square column, of its size. */
#define RAGGEDNESS 1.2

/* The layer of cells beyond a face; empty at an edge of the field. */
static struct box beyond(const struct layout *layout, struct box box, int axis, bool is_above)
{
    int64_t size = layout->shape[axis], at = is_above ? box.high[axis] : box.low[axis] - 1;
    bool is_outside = at < 0 || at >= size;
    if (is_outside && (!layout->periodic[axis] || box.high[axis] - box.low[axis] == size))
        return (struct box){0};
    box.low[axis] = (at + size) % size;
    box.high[axis] = box.low[axis] + 1;
    return box;
}

struct outline outline_of_range(const struct layout *layout, struct range range)
{
    box_list boxes = {0};
    layout_boxes(layout, range, &boxes);
    struct outline outline = {.cells = (double)box_list_cells(&boxes)};
    vec_each (box, &boxes) {
        for (int side = 0; side < 6; side++) {
            int axis = side / 2;
            struct box layer = beyond(layout, *box, axis, side % 2);
            int64_t own = 0;
            vec_each (other, &boxes)
                own += box_cells(box_intersect(layer, *other));
            (side % 2 ? outline.above : outline.below)[axis] += (double)(box_cells(layer) - own);
            outline.seams[axis] += (double)own / 2;
        }
    }
    vec_free(&boxes);
    return outline;
}

/* Of a piece that is as near a cube as the axes that can be cut allow. */
static double edge_of(const struct layout *layout, double cells)
{
    for (double edge = 0;;) {
        double rest = cells, shortest = INFINITY;
        int open = 0;
        for (int axis = 0; axis < 3; axis++) {
            double length = (double)layout->shape[axis];
            bool is_cut = layout->grid[axis] > 1 && length > edge;
            rest /= is_cut ? 1 : length;
            shortest = is_cut ? fmin(shortest, length) : shortest;
            open += is_cut;
        }
        edge = open == 3 ? cbrt(rest) : open == 2 ? sqrt(rest) : open ? rest : INFINITY;
        if (edge <= shortest)
            return edge;
        edge = shortest;
    }
}

/* More than half of the field has the surface of the rest, which is then taken to lie at an edge. */
struct outline outline_of_share(const struct layout *layout, double cells)
{
    double all = (double)(layout->shape[0] * layout->shape[1] * layout->shape[2]);
    double piece = fmin(cells, all - cells), edge = piece > 0 ? edge_of(layout, piece) : INFINITY;
    struct outline outline = {.cells = cells};
    for (int axis = 0; axis < 3; axis++) {
        double side = fmax(edge, (double)layout->block_shape[axis]), length = (double)layout->shape[axis];
        if (side >= length)
            continue;
        double inside = 1 - side / length;
        double exposed = layout->periodic[axis] ? fmin(2 * inside, 1)
                         : cells > piece        ? fmin(inside, 0.5)
                                                : inside;
        outline.below[axis] = outline.above[axis] = RAGGEDNESS * exposed * piece / side;
    }
    return outline;
}

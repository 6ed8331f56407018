#include "field/layout.h"

#include <assert.h>

enum {
    WANTED_BLOCKS = 16384,    /* a machine 100 times slower than each of 99 others still gets one */
    LEAST_BLOCK_CELLS = 512,  /* below this, bookkeeping outweighs a block's work */
    LONGEST_WHOLE_ROW = 1024, /* rows are what gets vectorised, so they are cut last */
    ROW_DISCOUNT = 16,
};

/* A stretch of the curve: it fills `box` (counted in blocks), entering at one corner and leaving at the
 * next corner along `axis`. */
struct stretch {
    struct box box;
    int64_t first;
    bool from_high[3];
    int axis;
};

static int axis_to_halve(const int64_t side[3])
{
    int outer = side[0] >= side[1] ? 0 : 1;
    if (side[outer] == 1 || (side[2] > LONGEST_WHOLE_ROW && side[2] > ROW_DISCOUNT * side[outer]))
        return 2;
    return outer;
}

struct layout layout_make(const int64_t shape[3], const bool periodic[3], int64_t cell_bytes)
{
    struct layout layout = {.blocks = 1};
    int64_t *side = layout.block_shape;
    for (int axis = 0; axis < 3; axis++) {
        layout.shape[axis] = side[axis] = shape[axis];
        layout.periodic[axis] = periodic[axis];
    }
    int64_t most = max64(shape[0] * shape[1] * shape[2] / WANTED_BLOCKS, 2 * (int64_t)LEAST_BLOCK_CELLS);
    most = clamp64(LAYOUT_BLOCK_BYTES / cell_bytes, 1, most);
    while (side[0] * side[1] * side[2] > most) {
        /* Powers of two keep the blocks' rows aligned with each other. */
        int axis = axis_to_halve(side);
        side[axis] = (int64_t)1 << (63 - __builtin_clzll((uint64_t)side[axis] - 1));
    }
    for (int axis = 0; axis < 3; axis++) {
        layout.grid[axis] = divide_up(shape[axis], side[axis]);
        layout.blocks *= layout.grid[axis];
    }
    return layout;
}

static struct stretch whole_curve(const struct layout *layout)
{
    return (struct stretch){.box.high = {layout->grid[0], layout->grid[1], layout->grid[2]}};
}

static struct range span(const struct stretch *stretch)
{
    return (struct range){stretch->first, stretch->first + box_cells(stretch->box)};
}

static struct box cells_of(const struct layout *layout, struct box blocks)
{
    for (int axis = 0; axis < 3; axis++) {
        blocks.low[axis] *= layout->block_shape[axis];
        blocks.high[axis] = min64(blocks.high[axis] * layout->block_shape[axis], layout->shape[axis]);
    }
    return blocks;
}

/* In cells; 0 for an axis that cannot be cut. */
static int64_t extent(const struct layout *layout, const struct stretch *stretch, int axis)
{
    int64_t blocks = stretch->box.high[axis] - stretch->box.low[axis];
    return blocks > 1 ? blocks * layout->block_shape[axis] : 0;
}

/* Keeps the half at which the curve enters, or the other. */
static void halve(struct stretch *stretch, int axis, bool near)
{
    int64_t middle = (stretch->box.low[axis] + stretch->box.high[axis]) / 2;
    *(near == stretch->from_high[axis] ? &stretch->box.low[axis] : &stretch->box.high[axis]) = middle;
}

/* Cuts a stretch of several blocks into two in a row, or three that form a U. Returns how many. */
static int divide(const struct layout *layout, struct stretch whole, struct stretch parts[3])
{
    while (!extent(layout, &whole, whole.axis))
        whole.axis = (whole.axis + 1) % 3;
    int along = whole.axis, across = (along + 1) % 3, count = 2;
    if (extent(layout, &whole, (along + 2) % 3) > extent(layout, &whole, across))
        across = (along + 2) % 3;
    parts[0] = parts[1] = parts[2] = whole;
    halve(&parts[0], along, true);
    if (2 * extent(layout, &whole, along) > 3 * extent(layout, &whole, across)) {
        halve(&parts[1], along, false);
    } else {
        count = 3;
        halve(&parts[0], across, true);
        halve(&parts[1], across, false);
        halve(&parts[2], across, true);
        halve(&parts[2], along, false);
        parts[0].axis = parts[2].axis = across;
        parts[2].from_high[along] = !whole.from_high[along];
        parts[2].from_high[across] = !whole.from_high[across];
    }
    for (int i = 1; i < count; i++)
        parts[i].first = span(&parts[i - 1]).end;
    return count;
}

static struct stretch part_with_block(const struct layout *layout, struct stretch whole, int64_t block)
{
    struct stretch parts[3];
    int i = divide(layout, whole, parts) - 1;
    while (i > 0 && parts[i].first > block)
        i--;
    return parts[i];
}

struct box layout_block(const struct layout *layout, int64_t block)
{
    assert(block >= 0 && block < layout->blocks);
    struct stretch stretch = whole_curve(layout);
    while (box_cells(stretch.box) > 1)
        stretch = part_with_block(layout, stretch, block);
    return cells_of(layout, stretch.box);
}

int64_t layout_block_at(const struct layout *layout, const int64_t cell[3])
{
    struct box target;
    for (int axis = 0; axis < 3; axis++) {
        assert(cell[axis] >= 0 && cell[axis] < layout->shape[axis]);
        target.low[axis] = cell[axis] / layout->block_shape[axis];
        target.high[axis] = target.low[axis] + 1;
    }
    struct stretch stretch = whole_curve(layout), parts[3];
    while (box_cells(stretch.box) > 1) {
        int i = divide(layout, stretch, parts) - 1;
        while (i > 0 && box_is_empty(box_intersect(parts[i].box, target)))
            i--;
        stretch = parts[i];
    }
    return stretch.first;
}

static void collect_boxes(const struct layout *layout, struct stretch stretch, struct range range,
                          box_list *out)
{
    int64_t shared = range_length(range_intersect(span(&stretch), range));
    if (shared == box_cells(stretch.box)) {
        vec_push(out, cells_of(layout, stretch.box));
    } else if (shared) {
        struct stretch parts[3];
        for (int i = 0, count = divide(layout, stretch, parts); i < count; i++)
            collect_boxes(layout, parts[i], range, out);
    }
}

static void list_regions(const struct layout *layout, struct stretch stretch, int64_t most_cells,
                         box_list *out)
{
    struct stretch parts[3];
    if (box_cells(stretch.box) == 1 || box_cells(cells_of(layout, stretch.box)) <= most_cells)
        vec_push(out, cells_of(layout, stretch.box));
    else
        for (int i = 0, count = divide(layout, stretch, parts); i < count; i++)
            list_regions(layout, parts[i], most_cells, out);
}

void layout_regions(const struct layout *layout, int64_t most_cells, box_list *out)
{
    list_regions(layout, whole_curve(layout), most_cells, out);
}

static void list_blocks(const struct layout *layout, struct stretch stretch, struct range range,
                        struct box within, box_list *out)
{
    struct box cells = cells_of(layout, stretch.box);
    if (!range_length(range_intersect(span(&stretch), range)) || box_is_empty(box_intersect(cells, within)))
        return;
    struct stretch parts[3];
    if (box_cells(stretch.box) == 1)
        vec_push(out, cells);
    else
        for (int i = 0, count = divide(layout, stretch, parts); i < count; i++)
            list_blocks(layout, parts[i], range, within, out);
}

void layout_blocks(const struct layout *layout, struct range range, struct box within, box_list *out)
{
    list_blocks(layout, whole_curve(layout), range, within, out);
}

static void move_fused(box_list *boxes, box_list *out)
{
    box_list_fuse(boxes);
    vec_each (box, boxes)
        vec_push(out, *box);
    vec_free(boxes);
}

void layout_boxes(const struct layout *layout, struct range range, box_list *out)
{
    box_list boxes = {0};
    collect_boxes(layout, whole_curve(layout), range, &boxes);
    move_fused(&boxes, out);
}

static int64_t count_cells(const struct layout *layout, struct stretch stretch, struct range range)
{
    const int64_t *side = layout->block_shape, full = side[0] * side[1] * side[2];
    int64_t shared = range_length(range_intersect(span(&stretch), range)), blocks = box_cells(stretch.box);
    int64_t cells = shared ? box_cells(cells_of(layout, stretch.box)) : 0;
    if (!shared || shared == blocks)
        return cells;
    if (cells == blocks * full)
        return shared * full;
    struct stretch parts[3];
    cells = 0;
    for (int i = 0, count = divide(layout, stretch, parts); i < count; i++)
        cells += count_cells(layout, parts[i], range);
    return cells;
}

int64_t layout_cells(const struct layout *layout, struct range range)
{
    return count_cells(layout, whole_curve(layout), range);
}

int64_t layout_neat_cut(const struct layout *layout, int64_t wanted, int64_t slack)
{
    wanted = clamp64(wanted, 0, layout->blocks);
    for (struct stretch stretch = whole_curve(layout);; stretch = part_with_block(layout, stretch, wanted)) {
        struct range ends = span(&stretch);
        int64_t nearest = wanted - ends.begin <= ends.end - wanted ? ends.begin : ends.end;
        if (llabs(nearest - wanted) <= max64(slack, 0))
            return nearest;
    }
}

static void wrap_from_axis(const struct layout *layout, struct box box, int axis, box_list *out)
{
    if (axis == 3) {
        vec_push(out, box);
        return;
    }
    int64_t size = layout->shape[axis], length = min64(box.high[axis] - box.low[axis], size);
    if (layout->periodic[axis]) {
        box.low[axis] = length == size ? 0 : (box.low[axis] % size + size) % size;
        box.high[axis] = box.low[axis] + length;
    }
    struct box wrapped = box;
    wrapped.low[axis] = 0;
    wrapped.high[axis] -= size;
    box.low[axis] = max64(box.low[axis], 0);
    box.high[axis] = min64(box.high[axis], size);
    if (box.low[axis] < box.high[axis])
        wrap_from_axis(layout, box, axis + 1, out);
    if (layout->periodic[axis] && wrapped.high[axis] > 0)
        wrap_from_axis(layout, wrapped, axis + 1, out);
}

void layout_wrap(const struct layout *layout, struct box box, box_list *out)
{
    wrap_from_axis(layout, box, 0, out);
}

/* Boxes, which may overlap, of all cells in the range or its border. */
static box_list surroundings(const struct layout *layout, struct range range, struct border border)
{
    box_list own = {0}, around = {0};
    layout_boxes(layout, range, &own);
    vec_each (box, &own)
        layout_wrap(layout, box_grow(*box, border), &around);
    vec_free(&own);
    return around;
}

void layout_halo(const struct layout *layout, struct range giver, struct range taker, struct border border,
                 box_list *out)
{
    box_list given = {0}, halo = {0}, wanted = surroundings(layout, taker, border);
    layout_boxes(layout, giver, &given);
    vec_each (have, &given)
        vec_each (want, &wanted)
            box_list_add(&halo, box_intersect(*have, *want));
    move_fused(&halo, out);
    vec_free(&given);
    vec_free(&wanted);
}

static void collect_blocks(const struct layout *layout, struct stretch stretch, struct box blocks,
                           range_set *out)
{
    int64_t shared = box_cells(box_intersect(stretch.box, blocks));
    if (!shared || range_set_reach(out, stretch.first) >= span(&stretch).end)
        return;
    if (shared == box_cells(stretch.box)) {
        range_set_add(out, span(&stretch));
        return;
    }
    struct stretch parts[3];
    for (int i = 0, count = divide(layout, stretch, parts); i < count; i++)
        collect_blocks(layout, parts[i], blocks, out);
}

void layout_neighbours(const struct layout *layout, struct range range, struct border border, range_set *out)
{
    box_list around = surroundings(layout, range, border);
    range_set_add(out, range);
    vec_each (box, &around) {
        for (int axis = 0; axis < 3; axis++) {
            box->low[axis] /= layout->block_shape[axis];
            box->high[axis] = divide_up(box->high[axis], layout->block_shape[axis]);
        }
        collect_blocks(layout, whole_curve(layout), *box, out);
    }
    vec_free(&around);
}

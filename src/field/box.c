#include "field/box.h"

CODEC_DEFINE(box, BOX_FIELDS);
CODEC_DEFINE(slice, SLICE_FIELDS);

struct border border_even(const int64_t depth[3])
{
    return (struct border){.below = {depth[0], depth[1], depth[2]}, .above = {depth[0], depth[1], depth[2]}};
}

struct border border_add(struct border a, int64_t times, struct border b)
{
    for (int axis = 0; axis < 3; axis++) {
        a.below[axis] += times * b.below[axis];
        a.above[axis] += times * b.above[axis];
    }
    return a;
}

struct border border_hull(struct border a, struct border b)
{
    for (int axis = 0; axis < 3; axis++) {
        a.below[axis] = max64(a.below[axis], b.below[axis]);
        a.above[axis] = max64(a.above[axis], b.above[axis]);
    }
    return a;
}

struct border border_flip(struct border border)
{
    struct border flipped;
    memcpy(flipped.below, border.above, sizeof flipped.below);
    memcpy(flipped.above, border.below, sizeof flipped.above);
    return flipped;
}

bool border_is_empty(struct border border)
{
    return border_equal(border, (struct border){0});
}

bool border_equal(struct border a, struct border b)
{
    return !memcmp(&a, &b, sizeof a);
}

bool box_is_empty(struct box box)
{
    return box.low[0] >= box.high[0] || box.low[1] >= box.high[1] || box.low[2] >= box.high[2];
}

int64_t box_cells(struct box box)
{
    if (box_is_empty(box))
        return 0;
    return (box.high[0] - box.low[0]) * (box.high[1] - box.low[1]) * (box.high[2] - box.low[2]);
}

struct box box_intersect(struct box a, struct box b)
{
    for (int axis = 0; axis < 3; axis++) {
        a.low[axis] = max64(a.low[axis], b.low[axis]);
        a.high[axis] = min64(a.high[axis], b.high[axis]);
    }
    return a;
}

struct box box_hull(struct box a, struct box b)
{
    if (box_is_empty(a) || box_is_empty(b))
        return box_is_empty(b) ? a : b;
    for (int axis = 0; axis < 3; axis++) {
        a.low[axis] = min64(a.low[axis], b.low[axis]);
        a.high[axis] = max64(a.high[axis], b.high[axis]);
    }
    return a;
}

struct box box_grow(struct box box, struct border border)
{
    for (int axis = 0; axis < 3; axis++) {
        box.low[axis] -= border.below[axis];
        box.high[axis] += border.above[axis];
    }
    return box;
}

void box_subtract(struct box box, struct box hole, box_list *out)
{
    hole = box_intersect(box, hole);
    if (box_is_empty(hole)) {
        if (!box_is_empty(box))
            vec_push(out, box);
        return;
    }
    /* The last axis goes last, so that rows stay whole where they can. */
    for (int axis = 0; axis < 3; axis++) {
        struct box below = box, above = box;
        below.high[axis] = box.low[axis] = hole.low[axis];
        above.low[axis] = box.high[axis] = hole.high[axis];
        if (!box_is_empty(below))
            vec_push(out, below);
        if (!box_is_empty(above))
            vec_push(out, above);
    }
}

static void add_uncovered(box_list *list, size_t from, size_t known, struct box box)
{
    while (from < known && box_is_empty(box_intersect(box, list->at[from])))
        from++;
    if (from == known) {
        vec_push(list, box);
        return;
    }
    box_list rest = {0};
    box_subtract(box, list->at[from], &rest);
    vec_each (part, &rest)
        add_uncovered(list, from + 1, known, *part);
    vec_free(&rest);
}

void box_list_add(box_list *list, struct box box)
{
    if (!box_is_empty(box))
        add_uncovered(list, 0, list->count, box);
}

void box_list_subtract(box_list *list, const box_list *holes)
{
    vec_each (hole, holes) {
        for (size_t i = list->count; i-- > 0;) {
            struct box box = list->at[i];
            if (box_is_empty(box_intersect(box, *hole)))
                continue;
            list->at[i] = list->at[--list->count];
            box_subtract(box, *hole, list);
        }
    }
}

int64_t box_list_cells(const box_list *list)
{
    int64_t cells = 0;
    vec_each (box, list)
        cells += box_cells(*box);
    return cells;
}

static bool fuse(struct box *a, const struct box *b)
{
    int differing = -1;
    for (int axis = 0; axis < 3; axis++) {
        if (a->low[axis] == b->low[axis] && a->high[axis] == b->high[axis])
            continue;
        if (differing >= 0 || (a->high[axis] != b->low[axis] && b->high[axis] != a->low[axis]))
            return false;
        differing = axis;
    }
    if (differing >= 0) {
        a->low[differing] = min64(a->low[differing], b->low[differing]);
        a->high[differing] = max64(a->high[differing], b->high[differing]);
    }
    return true;
}

void box_list_fuse(box_list *list)
{
    for (size_t before = 0; before != list->count;) {
        before = list->count;
        for (size_t a = 0; a < list->count; a++)
            for (size_t b = list->count - 1; b > a; b--)
                if (fuse(&list->at[a], &list->at[b]))
                    vec_remove(list, b);
    }
}

struct slice slice_whole(const int64_t shape[3])
{
    return (struct slice){.stride = {1, 1, 1}, .count = {shape[0], shape[1], shape[2]}};
}

struct box slice_within(const struct slice *slice, struct box box)
{
    for (int axis = 0; axis < 3; axis++) {
        int64_t start = slice->start[axis], stride = slice->stride[axis];
        box.low[axis] = min64(divide_up(max64(box.low[axis] - start, 0), stride), slice->count[axis]);
        box.high[axis] = min64(divide_up(max64(box.high[axis] - start, 0), stride), slice->count[axis]);
    }
    return box;
}

struct box slice_bounds(const struct slice *cells)
{
    struct box box;
    for (int axis = 0; axis < 3; axis++) {
        box.low[axis] = cells->start[axis];
        box.high[axis] = cells->start[axis] + (cells->count[axis] - 1) * cells->stride[axis] + 1;
    }
    return box;
}

struct slice slice_of_box(struct box box)
{
    struct slice cells = {.stride = {1, 1, 1}};
    for (int axis = 0; axis < 3; axis++) {
        cells.start[axis] = box.low[axis];
        cells.count[axis] = box.high[axis] - box.low[axis];
    }
    return cells;
}

struct slice slice_part(const struct slice *slice, struct box box)
{
    struct slice part = slice_of_box(slice_within(slice, box));
    for (int axis = 0; axis < 3; axis++) {
        part.stride[axis] = slice->stride[axis];
        part.start[axis] = slice->start[axis] + part.start[axis] * part.stride[axis];
    }
    return part;
}

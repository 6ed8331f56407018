#include "compute/engine/interior.h"

/* Boxes, which may overlap, of the cells whose border is not all owned. */
static box_list find_exposed(const struct driver *driver, struct border border)
{
    const struct layout *layout = &driver->model->plan->layout;
    box_list foreign = {0}, exposed = {0};
    layout_boxes(layout, (struct range){0, driver->blocks.owned.begin}, &foreign);
    layout_boxes(layout, (struct range){driver->blocks.owned.end, layout->blocks}, &foreign);
    vec_each (box, &foreign)
        layout_wrap(layout, box_grow(*box, border_flip(border)), &exposed);
    vec_free(&foreign);
    return exposed;
}

static box_list owned_without(const struct driver *driver, box_list holes)
{
    box_list cells = {0};
    vec_each (box, &driver->blocks.boxes)
        vec_push(&cells, *box);
    box_list_subtract(&cells, &holes);
    box_list_fuse(&cells);
    vec_free(&holes);
    return cells;
}

box_list interior_within(const struct driver *driver, struct border border)
{
    return owned_without(driver, find_exposed(driver, border));
}

box_list interior_skin(const struct driver *driver, struct border border)
{
    return owned_without(driver, interior_within(driver, border));
}

static bool touches(struct box tile, const box_list *boxes)
{
    vec_each (box, boxes)
        if (!box_is_empty(box_intersect(tile, *box)))
            return true;
    return false;
}

/* Appends the tile's cells to one list or the other, and returns how many went to `inner`. */
static int64_t split_tile(struct box tile, const box_list *exposed, box_list *inner, box_list *outer)
{
    box_list inside = {0}, rest = {0};
    vec_push(&inside, tile);
    vec_push(&rest, tile);
    box_list_subtract(&inside, exposed);
    box_list_fuse(&inside);
    box_list_subtract(&rest, &inside);
    box_list_fuse(&rest);
    int64_t cells = box_list_cells(&inside);
    vec_each (box, &inside)
        vec_push(inner, *box);
    vec_each (box, &rest)
        vec_push(outer, *box);
    vec_free(&inside);
    vec_free(&rest);
    return cells;
}

bool interior_take(struct interior *interior, const struct driver *driver, const struct pass *pass,
                   double cells, box_list *tiles, box_list *inner)
{
    struct border read = footprint_depth(driver->model->footprint, pass->steps);
    interior->inset = border_add(interior->inset, 1, border_hull(read, border_flip(interior->last_read)));
    interior->last_read = read;
    box_list exposed = find_exposed(driver, interior->inset), touching = {0};
    vec_each (tile, tiles) {
        bool is_inner = !touches(*tile, &exposed);
        box_list *list = is_inner ? inner : &touching;
        vec_push(list, *tile);
        cells -= is_inner ? (double)box_cells(*tile) : 0;
    }
    tiles->count = 0;
    bool is_whole = true;
    vec_each (tile, &touching) {
        is_whole = cells > 0 || (int64_t)inner->count < driver->threads;
        if (is_whole)
            cells -= (double)split_tile(*tile, &exposed, inner, tiles);
        else
            vec_push(tiles, *tile);
    }
    vec_free(&touching);
    vec_free(&exposed);
    return is_whole;
}

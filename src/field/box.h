/* Boxes of cells, and strided selections from them. There are always three axes, the last contiguous;
 * a field with fewer has leading axes of length 1. */
#pragma once

#include "base/codec.h"

/* From low, up to but not including high. */
#define BOX_FIELDS(X) \
    X(1, TRIPLE, low) \
    X(2, TRIPLE, high)
CODEC_STRUCT(box, BOX_FIELDS);

typedef VEC(struct box) box_list;

/* How many cells lie around a box, on each side. */
struct border {
    int64_t below[3], above[3];
};

struct border border_even(const int64_t depth[3]);
/* a + times x b. */
struct border border_add(struct border a, int64_t times, struct border b);
/* The deeper of the two on each side. */
struct border border_hull(struct border a, struct border b);
/* Below and above change places. */
struct border border_flip(struct border border);
bool border_is_empty(struct border border);
bool border_equal(struct border a, struct border b);

bool box_is_empty(struct box box);
int64_t box_cells(struct box box);
struct box box_intersect(struct box a, struct box b);
/* The least box around both. */
struct box box_hull(struct box a, struct box b);
struct box box_grow(struct box box, struct border border);
/* Appends up to six disjoint boxes that make up `box` without `hole`. */
void box_subtract(struct box box, struct box hole, box_list *out);
/* Adds what the list does not cover yet, so that its boxes stay disjoint. */
void box_list_add(box_list *list, struct box box);
/* Takes the holes' cells out of the list. */
void box_list_subtract(box_list *list, const box_list *holes);
int64_t box_list_cells(const box_list *list);
/* Joins boxes that share a whole face, until none do. */
void box_list_fuse(box_list *list);

/* On each axis the cells start, start + stride, ..., `count` of them. Strides are positive. */
#define SLICE_FIELDS(X)  \
    X(1, TRIPLE, start)  \
    X(2, TRIPLE, stride) \
    X(3, TRIPLE, count)
CODEC_STRUCT(slice, SLICE_FIELDS);

struct slice slice_whole(const int64_t shape[3]);
/* The selected cells that lie in a box, as a box of positions in the selection. */
struct box slice_within(const struct slice *slice, struct box box);
/* The same cells, as a selection. */
struct slice slice_part(const struct slice *slice, struct box box);
/* The least box around a selection that is not empty. */
struct box slice_bounds(const struct slice *cells);
struct slice slice_of_box(struct box box);

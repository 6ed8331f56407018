/* Boxes, ranges and layouts, each against a count made cell by cell on small seeded shapes. */
#include "unit.h"

#include "base/random.h"
#include "field/layout.h"

enum { SIDE = 6 };

static const int64_t CUBE[3] = {SIDE, SIDE, SIDE};

static struct box whole(const int64_t shape[3])
{
    return (struct box){.high = {shape[0], shape[1], shape[2]}};
}

static int64_t flat_index(const int64_t shape[3], int64_t i, int64_t j, int64_t k)
{
    return (i * shape[1] + j) * shape[2] + k;
}

/* How many of the boxes, which must lie in the shape, hold each cell. */
static uint8_t *paint(const int64_t shape[3], const struct box *boxes, size_t count, struct pool *pool)
{
    uint8_t *coats = pool_alloc(pool, (size_t)box_cells(whole(shape)), 1);
    for (size_t n = 0; n < count; n++) {
        struct box box = boxes[n];
        ck_assert_int_eq(box_cells(box_intersect(box, whole(shape))), box_cells(box));
        for (int64_t i = box.low[0]; i < box.high[0]; i++)
            for (int64_t j = box.low[1]; j < box.high[1]; j++)
                for (int64_t k = box.low[2]; k < box.high[2]; k++)
                    coats[flat_index(shape, i, j, k)]++;
    }
    return coats;
}

/* Frees the list. */
static void expect_cover(const int64_t shape[3], box_list *boxes, const uint8_t *wanted, struct pool *pool)
{
    ck_assert(!memcmp(paint(shape, boxes->at, boxes->count, pool), wanted, (size_t)box_cells(whole(shape))));
    vec_free(boxes);
}

static struct range random_range(struct random *random, int64_t size)
{
    int64_t a = random_below(random, size + 1), b = random_below(random, size + 1);
    return (struct range){min64(a, b), max64(a, b)};
}

static struct box random_box(struct random *random)
{
    struct box box;
    for (int axis = 0; axis < 3; axis++) {
        struct range range = random_range(random, SIDE);
        box.low[axis] = range.begin;
        box.high[axis] = range.end;
    }
    return box;
}

TEST(subtracting_adding_and_fusing_keep_the_right_cells)
{
    struct random random = {1};
    struct pool pool = {0};
    for (int trial = 0; trial < 500; trial++) {
        struct box boxes[] = {random_box(&random), random_box(&random), random_box(&random),
                              random_box(&random)};
        uint8_t *rest = paint(CUBE, boxes, 1, &pool), *hole = paint(CUBE, boxes + 1, 1, &pool);
        uint8_t *any = paint(CUBE, boxes, COUNT_OF(boxes), &pool);
        for (int cell = 0; cell < SIDE * SIDE * SIDE; cell++) {
            rest[cell] = rest[cell] && !hole[cell];
            any[cell] = any[cell] > 0;
        }
        box_list list = {0};
        box_subtract(boxes[0], boxes[1], &list);
        expect_cover(CUBE, &list, rest, &pool);
        for (size_t i = 0; i < COUNT_OF(boxes); i++)
            box_list_add(&list, boxes[i]);
        box_list_fuse(&list);
        expect_cover(CUBE, &list, any, &pool);
    }
    pool_free(&pool);
}

TEST(a_slice_within_a_box_has_exactly_the_selected_cells)
{
    struct random random = {2};
    for (int trial = 0; trial < 300; trial++) {
        struct slice slice = slice_whole(CUBE);
        struct box box = random_box(&random);
        int axis = trial % 3;
        slice.start[axis] = random_below(&random, SIDE);
        slice.stride[axis] = 1 + random_below(&random, 3);
        slice.count[axis] = random_below(&random, SIDE);
        struct box within = slice_within(&slice, box);
        for (int64_t n = 0; n <= SIDE; n++)
            ck_assert(range_has((struct range){within.low[axis], within.high[axis]}, n) ==
                      (n < slice.count[axis] && range_has((struct range){box.low[axis], box.high[axis]},
                                                          slice.start[axis] + n * slice.stride[axis])));
    }
}

TEST(a_range_set_agrees_with_a_bitmap)
{
    enum { SIZE = 60 };
    struct random random = {3};
    bool model[SIZE + 1] = {0};
    range_set set = {0};
    for (int step = 0; step < 400; step++) {
        struct range range = random_range(&random, SIZE);
        range.end = min64(range.end, range.begin + 1 + step % 12);
        bool adding = random_below(&random, 2);
        (adding ? range_set_add : range_set_remove)(&set, range);
        memset(model + range.begin, adding, (size_t)range_length(range));
        for (int64_t at = SIZE, reach = SIZE; at >= 0; at--) {
            reach = model[at] ? reach : at;
            ck_assert_int_eq(range_set_reach(&set, at), reach);
        }
        for (size_t i = 0; i < set.count; i++)
            ck_assert(range_length(set.at[i]) && (!i || set.at[i - 1].end < set.at[i].begin));
    }
    vec_free(&set);
}

/* Cells so large that a block holds only a few give many blocks in a small field. */
static struct layout random_layout(struct random *random)
{
    int64_t shape[3];
    bool periodic[3];
    for (int axis = 0; axis < 3; axis++) {
        shape[axis] = random_below(random, 4) ? 1 + random_below(random, 14) : 1;
        periodic[axis] = random_below(random, 2);
    }
    return layout_make(shape, periodic, LAYOUT_BLOCK_BYTES / (1 + random_below(random, 24)));
}

static uint8_t *paint_blocks(const struct layout *layout, struct range range, struct pool *pool)
{
    struct box *boxes = pool_alloc(pool, (size_t)range_length(range), sizeof *boxes);
    for (int64_t block = range.begin; block < range.end; block++)
        boxes[block - range.begin] = layout_block(layout, block);
    return paint(layout->shape, boxes, (size_t)range_length(range), pool);
}

TEST_ROUNDS(blocks_tile_the_field_and_ranges_become_boxes, 40)
{
    struct random random = {(uint64_t)_i};
    struct pool pool = {0};
    struct layout layout = random_layout(&random);
    struct box field = whole(layout.shape);
    box_list boxes = {0};
    vec_push(&boxes, field);
    expect_cover(layout.shape, &boxes, paint_blocks(&layout, (struct range){0, layout.blocks}, &pool), &pool);
    struct range range = random_range(&random, layout.blocks);
    int64_t cells = 0;
    for (int64_t block = range.begin; block < range.end; block++) {
        struct box box = layout_block(&layout, block);
        ck_assert_int_eq(layout_block_at(&layout, box.low), block);
        cells += box_cells(box);
    }
    ck_assert_int_eq(layout_cells(&layout, range), cells);
    layout_boxes(&layout, range, &boxes);
    expect_cover(layout.shape, &boxes, paint_blocks(&layout, range, &pool), &pool);
    for (int64_t slack = 0; slack < 5; slack++) {
        int64_t cut = layout_neat_cut(&layout, range.end, slack);
        ck_assert(llabs(cut - range.end) <= slack && cut >= 0 && cut <= layout.blocks);
    }
    pool_free(&pool);
}

/* The cells within `depth` of a marked one along one axis. */
static uint8_t *spread(const struct layout *layout, const uint8_t *marked, int axis, int64_t depth,
                       struct pool *pool)
{
    int64_t cells = box_cells(whole(layout->shape)), size = layout->shape[axis];
    int64_t stride = flat_index(layout->shape, axis == 0, axis == 1, axis == 2);
    uint8_t *near = pool_alloc(pool, (size_t)cells, 1);
    for (int64_t cell = 0; cell < cells; cell++) {
        int64_t from = cell / stride % size;
        for (int64_t to = from - depth; marked[cell] && to <= from + depth; to++)
            if (layout->periodic[axis] || (to >= 0 && to < size))
                near[cell + ((to % size + size) % size - from) * stride] = 1;
    }
    return near;
}

TEST_ROUNDS(halos_and_neighbours_are_exactly_what_lies_within_the_depth, 120)
{
    struct random random = {(uint64_t)_i};
    struct pool pool = {0};
    struct layout layout = random_layout(&random);
    struct range taker = random_range(&random, layout.blocks), giver = random_range(&random, layout.blocks);
    int64_t depth[3], cells = box_cells(whole(layout.shape));
    uint8_t *near = paint_blocks(&layout, taker, &pool), *given = paint_blocks(&layout, giver, &pool);
    for (int axis = 0; axis < 3; axis++) {
        depth[axis] = random_below(&random, _i % 4 ? 3 : 20);
        near = spread(&layout, near, axis, depth[axis], &pool);
    }
    range_set neighbours = {0}, wanted = {0};
    for (int64_t cell = 0; cell < cells; cell++) {
        int64_t row = cell / layout.shape[2];
        int64_t block = layout_block_at(
            &layout, (int64_t[]){row / layout.shape[1], row % layout.shape[1], cell % layout.shape[2]});
        range_set_add(&wanted, (struct range){block, block + near[cell]});
        given[cell] &= near[cell];
    }
    box_list halo = {0};
    layout_halo(&layout, giver, taker, border_even(depth), &halo);
    expect_cover(layout.shape, &halo, given, &pool);
    layout_neighbours(&layout, taker, border_even(depth), &neighbours);
    ck_assert_uint_eq(neighbours.count, wanted.count);
    for (size_t i = 0; i < wanted.count; i++)
        ck_assert(range_equal(neighbours.at[i], wanted.at[i]));
    vec_free(&neighbours);
    vec_free(&wanted);
    pool_free(&pool);
}

TEST(the_largest_fields_keep_blocks_small_and_numbers_exact)
{
    const int64_t shapes[][3] = {
        {1, 1, INT32_MAX}, {INT32_MAX, 1, 1}, {1, 8191, INT32_MAX}, {26007, 26007, 26007}};
    const int64_t cell_bytes = 2048;
    struct random random = {4};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct layout layout = layout_make(shapes[i], (bool[3]){0}, cell_bytes);
        int64_t block = random_below(&random, layout.blocks);
        struct box box = layout_block(&layout, block);
        ck_assert_int_le(box_cells(box) * cell_bytes, LAYOUT_BLOCK_BYTES);
        ck_assert_int_eq(layout_block_at(&layout, box.low), block);
        ck_assert_int_eq(layout_cells(&layout, (struct range){0, block}) +
                             layout_cells(&layout, (struct range){block, layout.blocks}),
                         box_cells(whole(shapes[i])));
    }
}

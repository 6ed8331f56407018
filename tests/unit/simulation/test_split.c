#include "base/random.h"
#include "partition/split.h"
#include "unit.h"

static struct layout cube(int64_t side)
{
    return layout_make((int64_t[]){side, side, side}, (bool[3]){0}, sizeof(float));
}

static void add_part(part_list *parts, double weight, int64_t most_cells)
{
    vec_push(parts, (struct part){parts->count + 1, .level = 1, .weight = weight, .most_cells = most_cells});
}

static struct range range_of(const part_list *parts, size_t index)
{
    return (struct range){index ? parts->at[index - 1].end : 0, parts->at[index].end};
}

/* Cuts, checks that every block has one device with room for it, and puts the cut in force. */
static void cut(const struct layout *layout, part_list *parts)
{
    ck_assert_int_eq(split_shares(layout, parts, layout_all(layout)), 0);
    split_cut(layout, parts, layout_all(layout), 0.01);
    ck_assert_int_eq(vec_last(parts)->end, layout->blocks);
    for (size_t i = 0; i < parts->count; i++) {
        struct part *part = &parts->at[i];
        part->had = range_of(parts, i);
        part->had_cells = layout_cells(layout, part->had);
        ck_assert_int_le(part->had.begin, part->had.end);
        ck_assert_int_le(part->had_cells, part->weight > 0 ? part->most_cells : 0);
    }
}

/* The slowest device's time, over what a perfect cut would take. */
static double slowdown(const part_list *parts)
{
    double slowest = 0, cells = 0, weight = 0;
    vec_each (part, parts) {
        if (part->had_cells && (double)part->had_cells / part->weight > slowest)
            slowest = (double)part->had_cells / part->weight;
        cells += (double)part->had_cells;
        weight += part->weight;
    }
    return slowest / (cells / weight);
}

TEST_ROUNDS(any_tree_of_parts_is_cut_within_its_memory, 200)
{
    struct random random = {(uint64_t)_i};
    struct layout layout = cube(8 + random_below(&random, 120));
    int64_t cells = layout_cells(&layout, (struct range){0, layout.blocks}),
            count = 1 + random_below(&random, 30);
    part_list parts = {0};
    for (int64_t i = 0; i < count; i++) {
        double weight = random_below(&random, 5) ? 1 + 99 * random_unit(&random) : 0;
        add_part(&parts, weight, random_below(&random, 3 * cells / count));
        vec_last(&parts)->level = 1 + (size_t)random_below(&random, 3);
    }
    if (split_shares(&layout, &parts, layout_all(&layout)))
        add_part(&parts, 1, cells);
    cut(&layout, &parts);
    vec_free(&parts);
}

TEST(a_thousand_unequal_devices_finish_together)
{
    struct random random = {1};
    struct layout layout = cube(1024);
    part_list parts = {0};
    for (int i = 0; i < 1000; i++) {
        double root = 1 + 9 * random_unit(&random);
        add_part(&parts, root * root, INT64_MAX);
    }
    cut(&layout, &parts);
    ck_assert_double_lt(slowdown(&parts), 1.1);
    vec_free(&parts);
}

TEST(a_device_too_slow_for_half_a_block_gets_nothing)
{
    struct layout layout = cube(32);
    part_list parts = {0};
    add_part(&parts, 1, INT64_MAX);
    add_part(&parts, 1000, INT64_MAX);
    cut(&layout, &parts);
    ck_assert_int_eq(parts.at[0].had_cells, 0);
    vec_free(&parts);
}

TEST(a_full_device_leaves_the_rest_to_slower_ones_and_a_lack_is_counted)
{
    struct layout layout = cube(128);
    const int64_t cells = (int64_t)128 * 128 * 128;
    part_list parts = {0};
    add_part(&parts, 100, cells / 4);
    ck_assert_double_eq_tol((double)split_shares(&layout, &parts, layout_all(&layout)), 0.75 * (double)cells,
                            0.01 * (double)cells);
    add_part(&parts, 1, cells);
    cut(&layout, &parts);
    ck_assert_int_gt(parts.at[0].had_cells, cells / 5);
    vec_free(&parts);
}

TEST(a_cut_stays_for_a_small_change_and_follows_a_large_one)
{
    struct layout layout = cube(256);
    part_list parts = {0};
    for (int i = 0; i < 3; i++)
        add_part(&parts, 100, INT64_MAX);
    cut(&layout, &parts);
    struct range before = parts.at[1].had;
    parts.at[1].weight = 101;
    cut(&layout, &parts);
    ck_assert(range_equal(parts.at[1].had, before));
    parts.at[1].weight = 50;
    cut(&layout, &parts);
    ck_assert_double_lt(slowdown(&parts), 1.06);
    vec_free(&parts);
}

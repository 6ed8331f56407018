#include "base/random.h"
#include "partition/split.h"
#include "unit.h"

static struct layout cube(int64_t side)
{
    return layout_make((int64_t[]){side, side, side}, (bool[3]){0}, sizeof(float));
}

static void add_claim(claim_list *claims, double weight, int64_t most_cells)
{
    vec_push(claims,
             (struct claim){claims->count + 1, .level = 1, .weight = weight, .most_cells = most_cells});
}

static struct range range_of(const claim_list *claims, size_t index)
{
    return (struct range){index ? claims->at[index - 1].end : 0, claims->at[index].end};
}

/* Cuts, checks that every block has one owner with room for it, and puts the cut in force. */
static void cut(const struct layout *layout, claim_list *claims)
{
    ck_assert_int_eq(split_shares(layout, claims), 0);
    split_cut(layout, claims);
    ck_assert_int_eq(vec_last(claims)->end, layout->blocks);
    for (size_t i = 0; i < claims->count; i++) {
        struct claim *claim = &claims->at[i];
        claim->had = range_of(claims, i);
        claim->had_cells = layout_cells(layout, claim->had);
        ck_assert_int_le(claim->had.begin, claim->had.end);
        ck_assert_int_le(claim->had_cells, claim->weight > 0 ? claim->most_cells : 0);
    }
}

/* The slowest device's time, over what a perfect cut would take. */
static double slowdown(const claim_list *claims)
{
    double slowest = 0, cells = 0, weight = 0;
    vec_each (claim, claims) {
        if (claim->had_cells && (double)claim->had_cells / claim->weight > slowest)
            slowest = (double)claim->had_cells / claim->weight;
        cells += (double)claim->had_cells;
        weight += claim->weight;
    }
    return slowest / (cells / weight);
}

TEST_ROUNDS(any_tree_of_claims_is_cut_within_its_memory, 200)
{
    struct random random = {(uint64_t)_i};
    struct layout layout = cube(8 + random_below(&random, 120));
    int64_t cells = layout_cells(&layout, (struct range){0, layout.blocks}),
            count = 1 + random_below(&random, 30);
    claim_list claims = {0};
    for (int64_t i = 0; i < count; i++) {
        double weight = random_below(&random, 5) ? 1 + 99 * random_unit(&random) : 0;
        add_claim(&claims, weight, random_below(&random, 3 * cells / count));
        vec_last(&claims)->level = 1 + (size_t)random_below(&random, 3);
    }
    if (split_shares(&layout, &claims))
        add_claim(&claims, 1, cells);
    cut(&layout, &claims);
    vec_free(&claims);
}

TEST(a_thousand_unequal_devices_finish_together)
{
    struct random random = {1};
    struct layout layout = cube(1024);
    claim_list claims = {0};
    for (int i = 0; i < 1000; i++) {
        double root = 1 + 9 * random_unit(&random);
        add_claim(&claims, root * root, INT64_MAX);
    }
    cut(&layout, &claims);
    ck_assert_double_lt(slowdown(&claims), 1.1);
    vec_free(&claims);
}

TEST(a_device_too_slow_for_half_a_block_gets_nothing)
{
    struct layout layout = cube(32);
    claim_list claims = {0};
    add_claim(&claims, 1, INT64_MAX);
    add_claim(&claims, 1000, INT64_MAX);
    cut(&layout, &claims);
    ck_assert_int_eq(claims.at[0].had_cells, 0);
    vec_free(&claims);
}

TEST(a_full_device_leaves_the_rest_to_slower_ones_and_a_lack_is_counted)
{
    struct layout layout = cube(128);
    const int64_t cells = (int64_t)128 * 128 * 128;
    claim_list claims = {0};
    add_claim(&claims, 100, cells / 4);
    ck_assert_double_eq_tol((double)split_shares(&layout, &claims), 0.75 * (double)cells,
                            0.01 * (double)cells);
    add_claim(&claims, 1, cells);
    cut(&layout, &claims);
    ck_assert_int_gt(claims.at[0].had_cells, cells / 5);
    vec_free(&claims);
}

TEST(a_cut_stays_for_a_small_change_and_follows_a_large_one)
{
    struct layout layout = cube(256);
    claim_list claims = {0};
    for (int i = 0; i < 3; i++)
        add_claim(&claims, 100, INT64_MAX);
    cut(&layout, &claims);
    struct range before = claims.at[1].had;
    claims.at[1].weight = 101;
    cut(&layout, &claims);
    ck_assert(range_equal(claims.at[1].had, before));
    claims.at[1].weight = 50;
    cut(&layout, &claims);
    ck_assert_double_lt(slowdown(&claims), 1.06);
    vec_free(&claims);
}

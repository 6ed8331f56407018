#include "base/random.h"
#include "tree/builder.h"
#include "unit.h"

#include <stdio.h>

/* Publishes the draft and starts again from the result, as the root does. */
static struct chart *publish(struct draft *draft)
{
    struct buf *encoded = draft_encode(draft);
    struct chart *chart = chart_decode(encoded);
    buf_unref(encoded);
    ck_assert_ptr_nonnull(chart);
    draft_load(draft, chart);
    return chart;
}

static void add(struct draft *draft, uint64_t id, const char *zone, bool is_transient)
{
    draft_add(draft,
              &(struct node){id, .name = "pc", .address = "a:1", .zone = zone, .transient = is_transient});
}

static int64_t most_children(const struct chart *chart)
{
    int64_t most = 0;
    for (size_t i = 0; i < chart->count; i++) {
        int64_t children = 0;
        for (size_t child = i + 1; child < chart->end[i]; child = chart->end[child])
            children++;
        most = max64(most, children);
    }
    return most;
}

TEST(joins_fill_a_shallow_tree_under_distinct_names)
{
    struct draft draft = {.header = {.fanout = 3, .timeout_us = 1}};
    for (uint64_t id = 1; id <= 1 + 3 + 9; id++)
        add(&draft, id, "lab", false);
    struct chart *chart = publish(&draft);
    ck_assert_int_eq(most_children(chart), 3);
    for (size_t i = 0; i < chart->count; i++) {
        ck_assert_uint_le(chart->depth[i], 2);
        ck_assert_ptr_eq(chart_find_name(chart, chart->nodes[i].name), &chart->nodes[i]);
    }
    chart_free(chart);
    draft_free(&draft);
}

TEST(a_node_joins_its_own_zone_and_not_under_a_desktop)
{
    struct draft draft = {.header = {.fanout = 3, .timeout_us = 1}};
    add(&draft, 1, "lab", false);
    add(&draft, 2, "hall", true);
    add(&draft, 3, "attic", false);
    add(&draft, 4, "attic", false);
    add(&draft, 5, "hall", false);
    struct chart *chart = publish(&draft);
    ck_assert_uint_eq(chart_find(chart, 4)->parent, 3);
    ck_assert_uint_eq(chart_find(chart, 5)->parent, 1);
    chart_free(chart);
    draft_free(&draft);
}

TEST_ROUNDS(no_edit_reorders_the_nodes_that_stay_or_crowds_a_parent, 40)
{
    struct random random = {(uint64_t)_i};
    struct draft draft = {.header = {.fanout = 1 + _i % 4, .timeout_us = 1}};
    uint64_t next_id = 1;
    while (next_id <= 30)
        add(&draft, next_id++, "lab", false);
    struct chart *old = publish(&draft);
    for (int round = 0; round < 20; round++) {
        for (int64_t edits = 1 + random_below(&random, 4); edits > 0; edits--) {
            draft_remove(&draft, draft.nodes.at[random_below(&random, 1 + round)].node.id);
            add(&draft, next_id++, "lab", false);
        }
        struct chart *chart = publish(&draft);
        const struct node *previous = NULL;
        for (size_t i = 0; i < old->count; i++) {
            const struct node *node = chart_find(chart, old->nodes[i].id);
            ck_assert(!node || !previous || node > previous);
            previous = node ? node : previous;
        }
        ck_assert_uint_eq(chart->count, 30);
        ck_assert_int_le(most_children(chart), 2 * draft.header.fanout);
        ck_assert_int_eq(chart->graph->version, old->graph->version + 1);
        ck_assert_int_eq(chart->graph->census, old->graph->census + 1);
        chart_free(old);
        old = chart;
    }
    chart_free(old);
    draft_free(&draft);
}

TEST(strays_are_bounded_keep_the_oldest_and_the_newest_and_go_on_return)
{
    struct draft draft = {.header = {.fanout = 2, .timeout_us = 1}};
    char address[16];
    draft_add_stray(&draft, "a:1");
    for (int i = 0; i < 100; i++) {
        snprintf(address, sizeof address, "b:%d", i);
        draft_add_stray(&draft, address);
    }
    ck_assert_uint_lt(draft.strays.count, 100);
    ck_assert_str_eq(draft.strays.at[0], "a:1");
    ck_assert_str_eq(*vec_last(&draft.strays), "b:99");
    add(&draft, 1, "lab", false);
    ck_assert_str_eq(draft.strays.at[0], "b:0");
    draft_free(&draft);
}

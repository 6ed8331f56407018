#include "base/random.h"
#include "tree/builder.h"
#include "unit.h"

#include <stdio.h>

/* Publishes the builder and starts again from the result, as the root does. */
static struct graph *publish(struct builder *builder)
{
    struct buf *encoded = builder_encode(builder);
    struct graph *graph = graph_decode(encoded);
    buf_unref(encoded);
    ck_assert_ptr_nonnull(graph);
    builder_load(builder, graph);
    return graph;
}

static void add(struct builder *builder, uint64_t id, const char *zone, bool is_transient)
{
    builder_add(builder,
                &(struct node){id, .name = "pc", .address = "a:1", .zone = zone, .transient = is_transient});
}

static int64_t most_children(const struct graph *graph)
{
    int64_t most = 0;
    for (size_t i = 0; i < graph->count; i++) {
        int64_t children = 0;
        for (size_t child = i + 1; child < graph->end[i]; child = graph->end[child])
            children++;
        most = max64(most, children);
    }
    return most;
}

TEST(joins_fill_a_shallow_tree_under_distinct_names)
{
    struct builder builder = {.header = {.fanout = 3, .timeout_us = 1}};
    for (uint64_t id = 1; id <= 1 + 3 + 9; id++)
        add(&builder, id, "lab", false);
    struct graph *graph = publish(&builder);
    ck_assert_int_eq(most_children(graph), 3);
    for (size_t i = 0; i < graph->count; i++) {
        ck_assert_uint_le(graph->depth[i], 2);
        ck_assert_ptr_eq(graph_find_name(graph, graph->nodes[i].name), &graph->nodes[i]);
    }
    graph_free(graph);
    builder_free(&builder);
}

TEST(a_node_joins_its_own_zone_and_not_under_a_desktop)
{
    struct builder builder = {.header = {.fanout = 3, .timeout_us = 1}};
    add(&builder, 1, "lab", false);
    add(&builder, 2, "hall", true);
    add(&builder, 3, "attic", false);
    add(&builder, 4, "attic", false);
    add(&builder, 5, "hall", false);
    struct graph *graph = publish(&builder);
    ck_assert_uint_eq(graph_find(graph, 4)->parent, 3);
    ck_assert_uint_eq(graph_find(graph, 5)->parent, 1);
    graph_free(graph);
    builder_free(&builder);
}

TEST_ROUNDS(no_edit_reorders_the_nodes_that_stay_or_crowds_a_parent, 40)
{
    struct random random = {(uint64_t)_i};
    struct builder builder = {.header = {.fanout = 1 + _i % 4, .timeout_us = 1}};
    uint64_t next_id = 1;
    while (next_id <= 30)
        add(&builder, next_id++, "lab", false);
    struct graph *old = publish(&builder);
    for (int round = 0; round < 20; round++) {
        for (int64_t edits = 1 + random_below(&random, 4); edits > 0; edits--) {
            builder_remove(&builder, builder.nodes.at[random_below(&random, 1 + round)].node.id);
            add(&builder, next_id++, "lab", false);
        }
        struct graph *graph = publish(&builder);
        const struct node *previous = NULL;
        for (size_t i = 0; i < old->count; i++) {
            const struct node *node = graph_find(graph, old->nodes[i].id);
            ck_assert(!node || !previous || node > previous);
            previous = node ? node : previous;
        }
        ck_assert_uint_eq(graph->count, 30);
        ck_assert_int_le(most_children(graph), 2 * builder.header.fanout);
        ck_assert_int_eq(graph->record->version, old->record->version + 1);
        ck_assert_int_eq(graph->record->generation, old->record->generation + 1);
        graph_free(old);
        old = graph;
    }
    graph_free(old);
    builder_free(&builder);
}

TEST(lost_addresses_are_bounded_keep_the_oldest_and_the_newest_and_go_on_return)
{
    struct builder builder = {.header = {.fanout = 2, .timeout_us = 1}};
    char address[16];
    builder_add_lost_address(&builder, "a:1");
    for (int i = 0; i < 100; i++) {
        snprintf(address, sizeof address, "b:%d", i);
        builder_add_lost_address(&builder, address);
    }
    ck_assert_uint_lt(builder.lost_addresses.count, 100);
    ck_assert_str_eq(builder.lost_addresses.at[0], "a:1");
    ck_assert_str_eq(*vec_last(&builder.lost_addresses), "b:99");
    add(&builder, 1, "lab", false);
    ck_assert_str_eq(builder.lost_addresses.at[0], "b:0");
    builder_free(&builder);
}

/* graph_decode refuses a hidden root or parent. */
TEST_ROUNDS(a_hidden_node_stays_a_leaf_and_keeps_its_parent_while_that_stays, 40)
{
    struct random random = {(uint64_t)_i};
    struct builder builder = {.header = {.fanout = 1 + _i % 3, .timeout_us = 1}};
    add(&builder, 1, "lab", false);
    struct graph *old = publish(&builder);
    for (uint64_t id = 2; id < 200; id++) {
        builder_add(&builder, &(struct node){id, .name = "pc", .zone = "lab",
                                             .address = random_below(&random, 2) ? "a:1~1" : "a:1"});
        if (id > 30 && builder_has_successor(&builder))
            builder_remove(&builder, builder.nodes.at[random_below(&random, 12)].node.id);
        struct graph *graph = publish(&builder);
        for (const struct node *was = old->nodes; was < old->nodes + old->count; was++) {
            const struct node *node = graph_find(graph, was->id);
            if (node && relay_is_hidden(node->address) && graph_find(graph, was->parent))
                ck_assert_uint_eq(node->parent, was->parent);
        }
        graph_free(old);
        old = graph;
    }
    graph_free(old);
    builder_free(&builder);
}

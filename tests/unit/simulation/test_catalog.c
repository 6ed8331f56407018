#include "base/random.h"
#include "replica/catalog.h"
#include "unit.h"

enum { NODES = 5, BLOCKS = 24 };
static const struct array_key ARRAY = {7, 2, 100};
static const struct range SPAN = {0, BLOCKS};

static void hold(struct catalog *catalog, uint64_t node, struct range range)
{
    catalog_set(catalog, node, &(struct holding){ARRAY, &range, 1}, 0);
}

TEST_ROUNDS(copies_match_a_count_block_by_block, 50)
{
    struct random random = {(uint64_t)_i};
    struct catalog catalog = {0};
    struct range held[NODES] = {0};
    for (int change = 0; change < 30; change++) {
        int64_t node = random_below(&random, NODES), begin = max64(random_below(&random, BLOCKS) - 8, 0);
        held[node] = (struct range){begin, begin + random_below(&random, 2 * (int64_t)BLOCKS)};
        if (range_length(held[node]))
            hold(&catalog, (uint64_t)node + 1, held[node]);
        else
            catalog_drop_node(&catalog, (uint64_t)node + 1, 0);
        tier_list tiers = replicas_tiers(catalog_find(&catalog, ARRAY), SPAN, NULL);
        int64_t block = 0, fewest = NODES;
        vec_each (tier, &tiers) {
            ck_assert_int_eq(tier->blocks.begin, block);
            for (; block < tier->blocks.end; block++) {
                int64_t copies = 0;
                for (int other = 0; other < NODES; other++)
                    copies += range_has(held[other], block);
                ck_assert_int_eq(tier->copies, copies);
                fewest = min64(fewest, copies);
            }
        }
        ck_assert_int_eq(block, BLOCKS);
        ck_assert_int_eq(replicas_copies(catalog_find(&catalog, ARRAY), SPAN), fewest);
        vec_free(&tiers);
    }
    catalog_free(&catalog);
}

TEST(an_array_goes_with_its_last_holder)
{
    struct catalog catalog = {0};
    hold(&catalog, 1, SPAN);
    hold(&catalog, 2, SPAN);
    catalog_drop_node(&catalog, 1, 0);
    ck_assert_ptr_nonnull(replicas_holder(catalog_find(&catalog, ARRAY), 2));
    catalog_set(&catalog, 2, &(struct holding){ARRAY}, 0);
    ck_assert_ptr_null(catalog_find(&catalog, ARRAY));
    ck_assert_uint_eq(catalog.all.count, 0);
    catalog_free(&catalog);
}

TEST(a_leaving_holder_serves_but_does_not_count_and_a_stranger_does_not_serve)
{
    struct node nodes[] = {{1, .address = "a:1"}, {2, 1, .address = "b:1", .leaving = true}};
    struct buf *encoded =
        codec_encode(&graph_record_codec, &(struct graph_record){.fanout = 2, 1, nodes, COUNT_OF(nodes)});
    struct graph *graph = graph_decode(encoded);
    struct catalog catalog = {0};
    struct pool pool = {0};
    hold(&catalog, 2, SPAN);
    tier_list tiers = replicas_tiers(catalog_find(&catalog, ARRAY), SPAN, graph);
    ck_assert_int_eq(tiers.at[0].copies, 0);
    hold(&catalog, 3, SPAN);
    size_t count;
    const struct place *places =
        replicas_places(catalog_find(&catalog, ARRAY), (struct range){4, 9}, graph, &pool, &count);
    ck_assert_uint_eq(count, 1);
    ck_assert_str_eq(places->address, "b:1");
    ck_assert(range_equal(places->blocks, (struct range){4, 9}));
    vec_free(&tiers);
    pool_free(&pool);
    catalog_free(&catalog);
    graph_free(graph);
    buf_unref(encoded);
}

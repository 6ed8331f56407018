#include "replica/catalog.h"

static void stock_free(struct stock *stock)
{
    vec_each (holder, &stock->holders)
        vec_free(&holder->ranges);
    vec_free(&stock->holders);
    free(stock);
}

void catalog_free(struct catalog *catalog)
{
    vec_each (stock, &catalog->all)
        stock_free(*stock);
    vec_free(&catalog->all);
    map_free(&catalog->by_object);
}

struct stock *catalog_find(const struct catalog *catalog, struct object object)
{
    return map_get(&catalog->by_object, object_hash(object));
}

const struct holder *stock_holder(const struct stock *stock, uint64_t node)
{
    for (size_t i = 0; stock && i < stock->holders.count; i++)
        if (stock->holders.at[i].node == node)
            return &stock->holders.at[i];
    return NULL;
}

static void touch(struct catalog *catalog, struct stock *stock, int64_t now)
{
    stock->changed_at = now;
    stock->copies = -1;
    catalog->changes++;
}

static void drop_holder(struct catalog *catalog, struct stock *stock, uint64_t node, int64_t now)
{
    const struct holder *holder = stock_holder(stock, node);
    if (!holder)
        return;
    size_t index = (size_t)(holder - stock->holders.at);
    vec_free(&stock->holders.at[index].ranges);
    vec_remove(&stock->holders, index);
    touch(catalog, stock, now);
}

static void sweep(struct catalog *catalog)
{
    size_t kept = 0;
    for (size_t i = 0; i < catalog->all.count; i++) {
        struct stock *stock = catalog->all.at[i];
        if (stock->holders.count) {
            catalog->all.at[kept++] = stock;
        } else {
            map_remove(&catalog->by_object, object_hash(stock->object));
            stock_free(stock);
        }
    }
    catalog->all.count = kept;
}

void catalog_set(struct catalog *catalog, uint64_t node, const struct holding *holding, int64_t now)
{
    struct stock *stock = catalog_find(catalog, holding->object);
    if (!stock) {
        stock = mem_zeroed(1, sizeof *stock);
        stock->object = holding->object;
        map_put(&catalog->by_object, object_hash(stock->object), stock);
        vec_push(&catalog->all, stock);
    }
    drop_holder(catalog, stock, node, now);
    struct holder holder = {.node = node};
    for (size_t i = 0; i < holding->ranges_count; i++)
        if (holding->ranges[i].begin >= 0)
            range_set_add(&holder.ranges, holding->ranges[i]);
    if (holder.ranges.count) {
        vec_push(&stock->holders, holder);
        touch(catalog, stock, now);
    } else if (!stock->holders.count) {
        sweep(catalog);
    }
}

void catalog_drop_node(struct catalog *catalog, uint64_t node, int64_t now)
{
    vec_each (stock, &catalog->all)
        drop_holder(catalog, *stock, node, now);
    sweep(catalog);
}

struct edge {
    int64_t at, rise;
};

static int compare_edges(const void *a, const void *b)
{
    int64_t first = ((const struct edge *)a)->at, second = ((const struct edge *)b)->at;
    return (first > second) - (first < second);
}

tier_list stock_tiers(const struct stock *stock, struct range span, const struct chart *chart)
{
    VEC(struct edge) edges = {0};
    vec_push(&edges, (struct edge){.at = span.end, .rise = 0});
    for (size_t i = 0; stock && i < stock->holders.count; i++) {
        const struct holder *holder = &stock->holders.at[i];
        const struct node *node = chart_find(chart, holder->node);
        int64_t counts = !node || !node->leaving;
        vec_each (range, &holder->ranges) {
            struct range part = range_intersect(*range, span);
            if (range_length(part)) {
                vec_push(&edges, (struct edge){.at = part.begin, .rise = counts});
                vec_push(&edges, (struct edge){.at = part.end, .rise = -counts});
            }
        }
    }
    qsort(edges.at, edges.count, sizeof *edges.at, compare_edges);
    tier_list tiers = {0};
    int64_t at = span.begin, copies = 0;
    vec_each (edge, &edges) {
        if (edge->at > at)
            vec_push(&tiers, (struct tier){.blocks = {at, edge->at}, .copies = copies});
        at = max64(at, edge->at);
        copies += edge->rise;
    }
    vec_free(&edges);
    return tiers;
}

int64_t stock_copies(struct stock *stock, struct range span)
{
    if (!stock)
        return 0;
    if (stock->copies < 0) {
        tier_list tiers = stock_tiers(stock, span, NULL);
        stock->copies = INT64_MAX;
        vec_each (tier, &tiers)
            stock->copies = min64(stock->copies, tier->copies);
        vec_free(&tiers);
    }
    return stock->copies;
}

struct place *stock_places(const struct stock *stock, struct range span, const struct chart *chart,
                           struct pool *pool, size_t *count)
{
    VEC(struct place) places = {0};
    for (size_t i = 0; stock && i < stock->holders.count; i++) {
        const struct node *node = chart_find(chart, stock->holders.at[i].node);
        vec_each (range, &stock->holders.at[i].ranges)
            if (node && range_length(range_intersect(*range, span)))
                vec_push(&places, (struct place){.node = node->id,
                                                 .address = node->address,
                                                 .blocks = range_intersect(*range, span)});
    }
    struct place *copy = pool_copy(pool, places.at, places.count, sizeof *places.at);
    *count = places.count;
    vec_free(&places);
    return copy;
}

#include "replica/catalog.h"

static void replicas_free(struct replicas *replicas)
{
    vec_each (holder, &replicas->holders)
        vec_free(&holder->ranges);
    vec_free(&replicas->holders);
    free(replicas);
}

void catalog_free(struct catalog *catalog)
{
    vec_each (replicas, &catalog->all)
        replicas_free(*replicas);
    vec_free(&catalog->all);
    map_free(&catalog->by_array);
}

struct replicas *catalog_find(const struct catalog *catalog, struct array_key array)
{
    return map_get(&catalog->by_array, array_key_hash(array));
}

const struct holder *replicas_holder(const struct replicas *replicas, uint64_t node)
{
    for (size_t i = 0; replicas && i < replicas->holders.count; i++)
        if (replicas->holders.at[i].node == node)
            return &replicas->holders.at[i];
    return NULL;
}

static void touch(struct catalog *catalog, struct replicas *replicas, int64_t now)
{
    replicas->changed_at = now;
    replicas->copies = -1;
    catalog->changes++;
}

static void drop_holder(struct catalog *catalog, struct replicas *replicas, uint64_t node, int64_t now)
{
    const struct holder *holder = replicas_holder(replicas, node);
    if (!holder)
        return;
    size_t index = (size_t)(holder - replicas->holders.at);
    vec_free(&replicas->holders.at[index].ranges);
    vec_remove(&replicas->holders, index);
    touch(catalog, replicas, now);
}

static void sweep(struct catalog *catalog)
{
    size_t kept = 0;
    for (size_t i = 0; i < catalog->all.count; i++) {
        struct replicas *replicas = catalog->all.at[i];
        if (replicas->holders.count) {
            catalog->all.at[kept++] = replicas;
        } else {
            map_remove(&catalog->by_array, array_key_hash(replicas->array));
            replicas_free(replicas);
        }
    }
    catalog->all.count = kept;
}

void catalog_set(struct catalog *catalog, uint64_t node, const struct holding *holding, int64_t now)
{
    struct replicas *replicas = catalog_find(catalog, holding->array);
    if (!replicas) {
        replicas = mem_zeroed(1, sizeof *replicas);
        replicas->array = holding->array;
        map_put(&catalog->by_array, array_key_hash(replicas->array), replicas);
        vec_push(&catalog->all, replicas);
    }
    drop_holder(catalog, replicas, node, now);
    struct holder holder = {.node = node};
    for (size_t i = 0; i < holding->ranges_count; i++)
        if (holding->ranges[i].begin >= 0)
            range_set_add(&holder.ranges, holding->ranges[i]);
    if (holder.ranges.count) {
        vec_push(&replicas->holders, holder);
        touch(catalog, replicas, now);
    } else if (!replicas->holders.count) {
        sweep(catalog);
    }
}

void catalog_drop_node(struct catalog *catalog, uint64_t node, int64_t now)
{
    vec_each (replicas, &catalog->all)
        drop_holder(catalog, *replicas, node, now);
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

tier_list replicas_tiers(const struct replicas *replicas, struct range span, const struct graph *graph)
{
    VEC(struct edge) edges = {0};
    vec_push(&edges, (struct edge){.at = span.end, .rise = 0});
    for (size_t i = 0; replicas && i < replicas->holders.count; i++) {
        const struct holder *holder = &replicas->holders.at[i];
        const struct node *node = graph_find(graph, holder->node);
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

int64_t replicas_copies(struct replicas *replicas, struct range span)
{
    if (!replicas)
        return 0;
    if (replicas->copies < 0) {
        tier_list tiers = replicas_tiers(replicas, span, NULL);
        replicas->copies = INT64_MAX;
        vec_each (tier, &tiers)
            replicas->copies = min64(replicas->copies, tier->copies);
        vec_free(&tiers);
    }
    return replicas->copies;
}

struct place *replicas_places(const struct replicas *replicas, struct range span, const struct graph *graph,
                              struct pool *pool, size_t *count)
{
    VEC(struct place) places = {0};
    for (size_t i = 0; replicas && i < replicas->holders.count; i++) {
        const struct node *node = graph_find(graph, replicas->holders.at[i].node);
        vec_each (range, &replicas->holders.at[i].ranges)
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

/* Who holds which blocks of which stored array. The root's is made of the holders' own reports, so it
 * outlives no disk that it speaks of. Each node has one of its own disk too. */
#pragma once

#include "proto/client.h"
#include "tree/graph.h"

struct holder {
    uint64_t node;
    range_set ranges;
};

/* All copies of one array. It exists while it has a holder. */
struct replicas {
    struct array_key array;
    VEC(struct holder) holders;
    int64_t changed_at;
    int64_t copies; /* cached by replicas_copies; -1 if unknown */
};

struct catalog {
    VEC(struct replicas *) all;
    struct map by_array;
    int64_t changes;
};

struct tier {
    struct range blocks;
    int64_t copies;
};

typedef VEC(struct tier) tier_list;

void catalog_free(struct catalog *catalog);
/* Replaces what the node holds of that array. */
void catalog_set(struct catalog *catalog, uint64_t node, const struct holding *holding, int64_t now);
void catalog_drop_node(struct catalog *catalog, uint64_t node, int64_t now);
struct replicas *catalog_find(const struct catalog *catalog, struct array_key array);

/* The functions below take NULL for an array that nobody holds. */

/* Cuts a span into stretches that each have the same holders throughout. With a graph, leaving nodes do not
 * count. */
tier_list replicas_tiers(const struct replicas *replicas, struct range span, const struct graph *graph);
/* The fewest copies that any block has. The span must be the same in each call. */
int64_t replicas_copies(struct replicas *replicas, struct range span);
/* Where parts of the span can be had. The places live in the pool, and point into the graph. */
struct place *replicas_places(const struct replicas *replicas, struct range span, const struct graph *graph,
                              struct pool *pool, size_t *count);
const struct holder *replicas_holder(const struct replicas *replicas, uint64_t node);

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
struct stock {
    struct object object;
    VEC(struct holder) holders;
    int64_t changed_at;
    int64_t copies; /* cached by stock_copies; -1 if unknown */
};

struct catalog {
    VEC(struct stock *) all;
    struct map by_object;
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
struct stock *catalog_find(const struct catalog *catalog, struct object object);

/* The functions below take NULL for an array that nobody holds. */

/* Cuts a span into stretches that each have the same holders throughout. With a chart, leaving nodes do not
 * count. */
tier_list stock_tiers(const struct stock *stock, struct range span, const struct chart *chart);
/* The fewest copies that any block has. The span must be the same in each call. */
int64_t stock_copies(struct stock *stock, struct range span);
/* Where parts of the span can be had. The places live in the pool, and point into the chart. */
struct place *stock_places(const struct stock *stock, struct range span, const struct chart *chart,
                           struct pool *pool, size_t *count);
const struct holder *stock_holder(const struct stock *stock, uint64_t node);

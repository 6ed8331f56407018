/* The cached graph, checked and indexed. A chart never changes: a new graph makes a new one. */
#pragma once

#include "base/map.h"
#include "proto/record.h"

typedef VEC(uint64_t) id_list; /* of nodes */

static inline bool id_list_has(const id_list *list, uint64_t id)
{
    vec_each (item, list)
        if (*item == id)
            return true;
    return false;
}

struct chart {
    struct pool pool;
    struct buf *encoded;
    const struct graph *graph;
    const struct node *nodes; /* depth first; the root is the first */
    size_t count;
    uint64_t epoch;
    size_t *depth;
    size_t *end; /* where each node's subtree ends, which is where its next sibling begins */
    struct map by_id;
};

/* NULL unless the bytes are a graph that is one tree. Takes a reference of its own. */
struct chart *chart_decode(struct buf *encoded);
void chart_free(struct chart *chart);

/* NULL if there is no such node, or no chart. */
const struct node *chart_find(const struct chart *chart, uint64_t id);
const struct node *chart_find_name(const struct chart *chart, const char *name);
bool chart_has_address(const struct chart *chart, const char *address);
/* Whether any node serves that job. */
bool chart_serves(const struct chart *chart, uint64_t run);
/* Whether `a` replaces `b`: by term, then root, then version. */
bool chart_outranks(const struct chart *a, const struct chart *b);

static inline size_t chart_index(const struct chart *chart, const struct node *node)
{
    return (size_t)(node - chart->nodes);
}

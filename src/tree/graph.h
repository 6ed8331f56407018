/* The cached graph, checked and indexed. It never changes: each version is a new one. */
#pragma once

#include "base/map.h"
#include "proto/relay.h"

typedef VEC(uint64_t) id_list; /* of nodes */

static inline bool id_list_has(const id_list *list, uint64_t id)
{
    vec_each (item, list)
        if (*item == id)
            return true;
    return false;
}

struct graph {
    struct pool pool;
    struct buf *encoded;
    const struct graph_record *record;
    const struct node *nodes; /* depth first; the root is the first */
    size_t count;
    uint64_t epoch;
    size_t *depth;
    size_t *end; /* where each node's subtree ends, which is where its next sibling begins */
    struct map by_id;
};

/* NULL unless the bytes are a graph that is one tree, with hidden nodes only as leaves below the root. Takes
 * a reference of its own. */
struct graph *graph_decode(struct buf *encoded);
void graph_free(struct graph *graph);

/* NULL if there is no such node, or no graph. */
const struct node *graph_find(const struct graph *graph, uint64_t id);
const struct node *graph_find_name(const struct graph *graph, const char *name);
bool graph_has_address(const struct graph *graph, const char *address);
/* Where a client finds the node: at its address, or by a path through its parent if it is hidden. */
const char *graph_client_address(const struct graph *graph, const struct node *node, struct pool *pool);
/* Whether any node serves that job. */
bool graph_serves(const struct graph *graph, uint64_t job_key);
/* Whether `a` replaces `b`: by term, then root, then version. */
bool graph_outranks(const struct graph *a, const struct graph *b);

static inline bool graph_is_loopback(const char *address)
{
    return text_after(address, "127.") || text_after(address, "[::1]");
}

static inline size_t graph_index(const struct graph *graph, const struct node *node)
{
    return (size_t)(node - graph->nodes);
}

#include "tree/graph.h"

#include "proto/seat.h"

#include "base/random.h"

/* Closes the subtrees that end before each node, which must then find its parent still open. */
static bool index_nodes(struct graph *graph)
{
    size_t *open = pool_alloc(&graph->pool, graph->count, sizeof *open), depth = 0;
    for (size_t i = 0; i < graph->count; i++) {
        struct node *node = &graph->record->nodes[i];
        while (depth && graph->nodes[open[depth - 1]].id != node->parent)
            graph->end[open[--depth]] = i;
        if (!node->id || map_get(&graph->by_id, node->id) || (i ? !depth : node->parent != 0))
            return false;
        if (relay_is_hidden(graph->nodes[i ? open[depth - 1] : 0].address))
            return false;
        map_put(&graph->by_id, node->id, node);
        graph->depth[i] = depth;
        graph->end[i] = graph->count;
        open[depth++] = i;
    }
    return true;
}

struct graph *graph_decode(struct buf *encoded)
{
    struct graph *graph = mem_zeroed(1, sizeof *graph);
    const struct graph_record *record =
        codec_decode(&graph_record_codec, encoded->data, encoded->size, &graph->pool);
    if (!record || !record->nodes_count || record->nodes_count > GRID_MAX_NODES || record->fanout < 1 ||
        record->timeout_us < 1 || record->timeout_us > INT64_MAX / GRID_MAX_NODES)
        goto malformed;
    graph->encoded = buf_ref(encoded);
    graph->record = record;
    graph->nodes = record->nodes;
    graph->count = record->nodes_count;
    graph->epoch = hash_pair((uint64_t)record->term, record->nodes[0].id);
    graph->depth = pool_alloc(&graph->pool, graph->count, sizeof *graph->depth);
    graph->end = pool_alloc(&graph->pool, graph->count, sizeof *graph->end);
    if (index_nodes(graph))
        return graph;
malformed:
    graph_free(graph);
    return NULL;
}

void graph_free(struct graph *graph)
{
    if (!graph)
        return;
    buf_unref(graph->encoded);
    map_free(&graph->by_id);
    pool_free(&graph->pool);
    free(graph);
}

const struct node *graph_find(const struct graph *graph, uint64_t id)
{
    return graph ? map_get(&graph->by_id, id) : NULL;
}

const struct node *graph_find_name(const struct graph *graph, const char *name)
{
    for (size_t i = 0; i < graph->count; i++)
        if (!strcmp(graph->nodes[i].name, name))
            return &graph->nodes[i];
    return NULL;
}

bool graph_has_address(const struct graph *graph, const char *address)
{
    for (size_t i = 0; i < graph->count; i++)
        if (!strcmp(graph->nodes[i].address, address))
            return true;
    return false;
}

const char *graph_client_address(const struct graph *graph, const struct node *node, struct pool *pool)
{
    return relay_is_hidden(node->address)
               ? relay_path(graph_find(graph, node->parent)->address, node->id, pool)
               : node->address;
}

bool graph_serves(const struct graph *graph, uint64_t job_key)
{
    for (size_t i = 0; i < graph->count; i++)
        if (node_seat(&graph->nodes[i], job_key).job_key)
            return true;
    return false;
}

bool graph_outranks(const struct graph *a, const struct graph *b)
{
    if (a->record->term != b->record->term)
        return a->record->term > b->record->term;
    if (a->nodes[0].id != b->nodes[0].id)
        return a->nodes[0].id > b->nodes[0].id;
    return a->record->version > b->record->version;
}

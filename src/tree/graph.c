#include "tree/graph.h"

#include "base/random.h"

/* Closes the subtrees that end before each node, which must then find its parent still open. */
static bool index_nodes(struct chart *chart)
{
    size_t *open = pool_alloc(&chart->pool, chart->count, sizeof *open), depth = 0;
    for (size_t i = 0; i < chart->count; i++) {
        struct node *node = &chart->graph->nodes[i];
        while (depth && chart->nodes[open[depth - 1]].id != node->parent)
            chart->end[open[--depth]] = i;
        if (!node->id || map_get(&chart->by_id, node->id) || (i ? !depth : node->parent != 0))
            return false;
        map_put(&chart->by_id, node->id, node);
        chart->depth[i] = depth;
        chart->end[i] = chart->count;
        open[depth++] = i;
    }
    return true;
}

struct chart *chart_decode(struct buf *encoded)
{
    struct chart *chart = mem_zeroed(1, sizeof *chart);
    const struct graph *graph = codec_decode(&graph_codec, encoded->data, encoded->size, &chart->pool);
    if (!graph || !graph->nodes_count || graph->nodes_count > GRID_MAX_NODES || graph->fanout < 1 ||
        graph->timeout_us < 1 || graph->timeout_us > INT64_MAX / GRID_MAX_NODES)
        goto malformed;
    chart->encoded = buf_ref(encoded);
    chart->graph = graph;
    chart->nodes = graph->nodes;
    chart->count = graph->nodes_count;
    chart->epoch = hash_pair((uint64_t)graph->term, graph->nodes[0].id);
    chart->depth = pool_alloc(&chart->pool, chart->count, sizeof *chart->depth);
    chart->end = pool_alloc(&chart->pool, chart->count, sizeof *chart->end);
    if (index_nodes(chart))
        return chart;
malformed:
    chart_free(chart);
    return NULL;
}

void chart_free(struct chart *chart)
{
    if (!chart)
        return;
    buf_unref(chart->encoded);
    map_free(&chart->by_id);
    pool_free(&chart->pool);
    free(chart);
}

const struct node *chart_find(const struct chart *chart, uint64_t id)
{
    return chart ? map_get(&chart->by_id, id) : NULL;
}

const struct node *chart_find_name(const struct chart *chart, const char *name)
{
    for (size_t i = 0; i < chart->count; i++)
        if (!strcmp(chart->nodes[i].name, name))
            return &chart->nodes[i];
    return NULL;
}

bool chart_has_address(const struct chart *chart, const char *address)
{
    for (size_t i = 0; i < chart->count; i++)
        if (!strcmp(chart->nodes[i].address, address))
            return true;
    return false;
}

bool chart_serves(const struct chart *chart, uint64_t run)
{
    for (size_t i = 0; i < chart->count; i++)
        if (chart->nodes[i].run == run)
            return true;
    return false;
}

bool chart_outranks(const struct chart *a, const struct chart *b)
{
    if (a->graph->term != b->graph->term)
        return a->graph->term > b->graph->term;
    if (a->nodes[0].id != b->nodes[0].id)
        return a->nodes[0].id > b->nodes[0].id;
    return a->graph->version > b->graph->version;
}

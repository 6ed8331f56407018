/* A graph never changes, so all members that are sent the same graph share one. Otherwise 1,000 members
 * would spend most of a history decoding. This file takes the place of graph.c when gridsim is linked. */
#include "tree/graph.h"

static struct graph *decode_afresh(struct buf *encoded);
static void free_for_good(struct graph *graph);

#define graph_decode decode_afresh
#define graph_free free_for_good
#include "tree/graph.c" // NOLINT(bugprone-suspicious-include)
#undef graph_decode
#undef graph_free

struct shared_graph {
    struct graph *graph;
    int users;
};

/* By the address of the bytes, which the graph keeps alive. */
static struct map in_use;

struct graph *graph_decode(struct buf *encoded)
{
    struct shared_graph *shared = map_get(&in_use, (uintptr_t)encoded);
    if (!shared) {
        struct graph *graph = decode_afresh(encoded);
        if (!graph)
            return NULL;
        shared = mem_zeroed(1, sizeof *shared);
        shared->graph = graph;
        map_put(&in_use, (uintptr_t)encoded, shared);
    }
    shared->users++;
    return shared->graph;
}

void graph_free(struct graph *graph)
{
    struct shared_graph *shared = graph ? map_get(&in_use, (uintptr_t)graph->encoded) : NULL;
    if (!shared || --shared->users)
        return;
    free(map_remove(&in_use, (uintptr_t)graph->encoded));
    free_for_good(graph);
}

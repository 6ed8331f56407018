#include "tree/builder.h"

#include <assert.h>

enum {
    MOST_STRAYS = 32,
    /* What speaks against a parent, in one scale. */
    COST_OF_DEPTH = 2,
    COST_OF_OTHER_ZONE = 3,
    COST_OF_TRANSIENT = 8,
    COST_OF_FLEETING = 8,
    COST_OF_LEAVING = 1000,
    /* Adoption may give a parent this many times the fanout before orphans are passed down. */
    CROWDING = 2,
};

void draft_free(struct draft *draft)
{
    vec_free(&draft->nodes);
    vec_free(&draft->strays);
    pool_free(&draft->pool);
    *draft = (struct draft){0};
}

void draft_load(struct draft *draft, const struct chart *chart)
{
    draft_free(draft);
    const struct graph *graph = codec_clone(&graph_codec, chart->graph, &draft->pool);
    draft->header = (struct graph){.term = graph->term,
                                   .version = graph->version,
                                   .census = graph->census,
                                   .fanout = graph->fanout,
                                   .timeout_us = graph->timeout_us};
    for (size_t i = 0; i < graph->nodes_count; i++)
        vec_push(&draft->nodes, (struct draft_node){.node = graph->nodes[i], .depth = chart->depth[i]});
    for (size_t i = 0; i < graph->strays_count; i++)
        vec_push(&draft->strays, graph->strays[i]);
}

static size_t subtree_end(const struct draft *draft, size_t top)
{
    size_t end = top + 1;
    while (end < draft->nodes.count && draft->nodes.at[end].depth > draft->nodes.at[top].depth)
        end++;
    return end;
}

/* Sets the parents. A child that is one too many goes under the sibling before it. */
static void link_parents(struct draft *draft)
{
    struct ancestor {
        uint64_t id;
        int64_t children;
    } *path = mem_zeroed(draft->nodes.count + 1, sizeof *path);
    for (size_t i = 0; i < draft->nodes.count; i++) {
        struct draft_node *entry = &draft->nodes.at[i];
        assert(i ? entry->depth >= 1 && entry->depth <= entry[-1].depth + 1 : entry->depth == 0);
        while (entry->depth && path[entry->depth - 1].children >= CROWDING * draft->header.fanout)
            for (size_t end = subtree_end(draft, i); end > i; end--)
                draft->nodes.at[end - 1].depth++;
        entry->node.parent = entry->depth ? path[entry->depth - 1].id : 0;
        if (entry->depth)
            path[entry->depth - 1].children++;
        path[entry->depth] = (struct ancestor){.id = entry->node.id, .children = 0};
    }
    free(path);
}

struct buf *draft_encode(struct draft *draft)
{
    link_parents(draft);
    struct graph graph = draft->header;
    graph.version++;
    graph.census += draft->reports_lost;
    graph.nodes = pool_alloc(&draft->pool, draft->nodes.count, sizeof *graph.nodes);
    vec_each (entry, &draft->nodes)
        graph.nodes[graph.nodes_count++] = entry->node;
    graph.strays = draft->strays.at;
    graph.strays_count = draft->strays.count;
    return codec_encode(&graph_codec, &graph);
}

struct node *draft_find(struct draft *draft, uint64_t id)
{
    vec_each (entry, &draft->nodes)
        if (entry->node.id == id)
            return &entry->node;
    return NULL;
}

struct node *draft_find_address(struct draft *draft, const char *address)
{
    vec_each (entry, &draft->nodes)
        if (!strcmp(entry->node.address, address))
            return &entry->node;
    return NULL;
}

static bool name_is_taken(const struct draft *draft, const char *name)
{
    vec_each (entry, &draft->nodes)
        if (!strcmp(entry->node.name, name))
            return true;
    return false;
}

static bool has_room(const struct draft *draft, size_t parent)
{
    int64_t children = 0;
    for (size_t i = parent + 1, end = subtree_end(draft, parent); i < end; i++)
        children += draft->nodes.at[i].depth == draft->nodes.at[parent].depth + 1;
    return children < draft->header.fanout;
}

static size_t choose_parent(const struct draft *draft, const struct node *child)
{
    size_t best = 0, least = SIZE_MAX;
    for (size_t i = 0; i < draft->nodes.count; i++) {
        const struct draft_node *entry = &draft->nodes.at[i];
        size_t cost = entry->depth * COST_OF_DEPTH + (entry->node.leaving ? COST_OF_LEAVING : 0) +
                      (entry->node.transient ? COST_OF_TRANSIENT : 0) +
                      (entry->node.fleeting ? COST_OF_FLEETING : 0) +
                      (strcmp(entry->node.zone, child->zone) ? COST_OF_OTHER_ZONE : 0);
        if (cost < least && has_room(draft, i)) {
            least = cost;
            best = i;
        }
    }
    return best;
}

static void remove_stray(struct draft *draft, const char *address)
{
    for (size_t i = draft->strays.count; i-- > 0;)
        if (!strcmp(draft->strays.at[i], address))
            vec_remove(&draft->strays, i);
}

const struct node *draft_add(struct draft *draft, const struct node *node)
{
    assert(node->id && !draft_find(draft, node->id) && draft->nodes.count < GRID_MAX_NODES);
    struct draft_node leaf = {.node = *(struct node *)codec_clone(&node_codec, node, &draft->pool)};
    for (int suffix = 2; name_is_taken(draft, leaf.node.name); suffix++)
        leaf.node.name = pool_format(&draft->pool, "%s-%d", node->name, suffix);
    size_t at = 0;
    if (draft->nodes.count) {
        size_t parent = choose_parent(draft, node);
        leaf.depth = draft->nodes.at[parent].depth + 1;
        at = subtree_end(draft, parent);
    }
    vec_insert(&draft->nodes, at, leaf);
    remove_stray(draft, node->address);
    draft->changed = true;
    return &draft->nodes.at[at].node;
}

void draft_remove(struct draft *draft, uint64_t id)
{
    size_t at = 0;
    while (at < draft->nodes.count && draft->nodes.at[at].node.id != id)
        at++;
    if (at == draft->nodes.count)
        return;
    /* In the root's place only the heir's subtree rises; the root's other children become the heir's. */
    size_t top = at == 0 && draft->nodes.count > 1 ? 1 : at;
    for (size_t end = subtree_end(draft, top); end > at + 1; end--)
        draft->nodes.at[end - 1].depth--;
    vec_remove(&draft->nodes, at);
    draft->changed = draft->reports_lost = true;
}

void draft_add_stray(struct draft *draft, const char *address)
{
    const char *copy = pool_text(&draft->pool, address);
    remove_stray(draft, copy);
    /* The oldest half stays too: after a partition, those are the other side's root and its heirs. */
    if (draft->strays.count == MOST_STRAYS)
        vec_remove(&draft->strays, MOST_STRAYS / 2);
    vec_push(&draft->strays, copy);
}

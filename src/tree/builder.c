#include "tree/builder.h"

#include <assert.h>

enum {
    MOST_LOST_ADDRESSES = 32,
    MOST_DOWN = 128,
    /* What speaks against a parent, in one scale. */
    COST_OF_DEPTH = 2,
    COST_OF_OTHER_ZONE = 3,
    COST_OF_TRANSIENT = 8,
    COST_OF_LEAVES_SOON = 8,
    COST_OF_LEAVING = 1000,
    COST_OF_RELAYING = 1, /* for a hidden child: each such child that it has already */
    /* Adoption may give a parent this many times the fanout before orphans are passed down. */
    CROWDING = 2,
};

void builder_free(struct builder *builder)
{
    vec_free(&builder->nodes);
    vec_free(&builder->lost_addresses);
    vec_free(&builder->down);
    pool_free(&builder->pool);
    *builder = (struct builder){0};
}

void builder_load(struct builder *builder, const struct graph *graph)
{
    builder_free(builder);
    const struct graph_record *record = codec_clone(&graph_record_codec, graph->record, &builder->pool);
    builder->header = (struct graph_record){.term = record->term,
                                            .version = record->version,
                                            .generation = record->generation,
                                            .fanout = record->fanout,
                                            .timeout_us = record->timeout_us};
    for (size_t i = 0; i < record->nodes_count; i++)
        vec_push(&builder->nodes, (struct builder_node){.node = record->nodes[i], .depth = graph->depth[i]});
    for (size_t i = 0; i < record->lost_addresses_count; i++)
        vec_push(&builder->lost_addresses, record->lost_addresses[i]);
    for (size_t i = 0; i < record->down_count; i++)
        vec_push(&builder->down, record->down[i]);
}

static bool is_hidden(const struct builder_node *entry)
{
    return relay_is_hidden(entry->node.address);
}

static size_t subtree_end(const struct builder *builder, size_t top)
{
    size_t end = top + 1;
    while (end < builder->nodes.count && builder->nodes.at[end].depth > builder->nodes.at[top].depth)
        end++;
    return end;
}

/* Sets the parents. A child that is one too many goes under the sibling before it. */
static void link_parents(struct builder *builder)
{
    struct ancestor {
        uint64_t id;
        int64_t children;
        bool is_hidden;
    } *path = mem_zeroed(builder->nodes.count + 1, sizeof *path);
    for (size_t i = 0; i < builder->nodes.count; i++) {
        struct builder_node *entry = &builder->nodes.at[i];
        assert(i ? entry->depth >= 1 && entry->depth <= entry[-1].depth + 1 : entry->depth == 0);
        while (entry->depth && path[entry->depth - 1].children >= CROWDING * builder->header.fanout &&
               !is_hidden(entry) && !path[entry->depth].is_hidden)
            for (size_t end = subtree_end(builder, i); end > i; end--)
                builder->nodes.at[end - 1].depth++;
        entry->node.parent = entry->depth ? path[entry->depth - 1].id : 0;
        if (entry->depth && !is_hidden(entry))
            path[entry->depth - 1].children++;
        path[entry->depth] =
            (struct ancestor){.id = entry->node.id, .children = 0, .is_hidden = is_hidden(entry)};
    }
    free(path);
}

struct buf *builder_encode(struct builder *builder)
{
    link_parents(builder);
    struct graph_record record = builder->header;
    record.version++;
    record.generation += builder->reports_lost;
    record.nodes = pool_alloc(&builder->pool, builder->nodes.count, sizeof *record.nodes);
    vec_each (entry, &builder->nodes)
        record.nodes[record.nodes_count++] = entry->node;
    record.lost_addresses = builder->lost_addresses.at;
    record.lost_addresses_count = builder->lost_addresses.count;
    record.down = builder->down.at;
    record.down_count = builder->down.count;
    return codec_encode(&graph_record_codec, &record);
}

struct node *builder_find(struct builder *builder, uint64_t id)
{
    vec_each (entry, &builder->nodes)
        if (entry->node.id == id)
            return &entry->node;
    return NULL;
}

struct node *builder_find_address(struct builder *builder, const char *address)
{
    vec_each (entry, &builder->nodes)
        if (!strcmp(entry->node.address, address))
            return &entry->node;
    return NULL;
}

static bool name_is_taken(const struct builder *builder, const char *name)
{
    vec_each (entry, &builder->nodes)
        if (!strcmp(entry->node.name, name))
            return true;
    return false;
}

static size_t count_children(const struct builder *builder, size_t parent, bool hidden)
{
    size_t children = 0;
    for (size_t i = parent + 1, end = subtree_end(builder, parent); i < end; i++)
        children += builder->nodes.at[i].depth == builder->nodes.at[parent].depth + 1 &&
                    is_hidden(&builder->nodes.at[i]) == hidden;
    return children;
}

static size_t choose_parent(const struct builder *builder, const struct node *child)
{
    size_t best = 0, least = SIZE_MAX;
    for (size_t i = 0; i < builder->nodes.count; i++) {
        const struct builder_node *entry = &builder->nodes.at[i];
        size_t cost = entry->depth * COST_OF_DEPTH + (entry->node.leaving ? COST_OF_LEAVING : 0) +
                      (entry->node.transient ? COST_OF_TRANSIENT : 0) +
                      (entry->node.leaves_soon ? COST_OF_LEAVES_SOON : 0) +
                      (strcmp(entry->node.zone, child->zone) ? COST_OF_OTHER_ZONE : 0);
        if (cost >= least || is_hidden(entry))
            continue;
        bool hidden = relay_is_hidden(child->address);
        size_t alike = count_children(builder, i, hidden);
        cost += hidden ? alike * COST_OF_RELAYING : 0;
        if (hidden ? cost < least : (int64_t)alike < builder->header.fanout) {
            least = cost;
            best = i;
        }
    }
    return best;
}

static void remove_lost_address(struct builder *builder, const char *address)
{
    for (size_t i = builder->lost_addresses.count; i-- > 0;)
        if (!strcmp(builder->lost_addresses.at[i], address))
            vec_remove(&builder->lost_addresses, i);
}

bool builder_unlist_down(struct builder *builder, const char *name, const char *address)
{
    size_t count = builder->down.count;
    for (size_t i = count; i-- > 0;)
        if (!strcmp(builder->down.at[i].name, name) || !strcmp(builder->down.at[i].address, address))
            vec_remove(&builder->down, i);
    builder->changed |= builder->down.count < count;
    return builder->down.count < count;
}

void builder_list_down(struct builder *builder, const struct down_node *node)
{
    builder_unlist_down(builder, node->name, node->address);
    if (builder->down.count >= MOST_DOWN)
        vec_shift(&builder->down, 1);
    vec_push(&builder->down, *(struct down_node *)codec_clone(&down_node_codec, node, &builder->pool));
}

const struct node *builder_add(struct builder *builder, const struct node *node)
{
    assert(node->id && !builder_find(builder, node->id) && builder->nodes.count < GRID_MAX_NODES);
    struct builder_node leaf = {.node = *(struct node *)codec_clone(&node_codec, node, &builder->pool)};
    for (int suffix = 2; name_is_taken(builder, leaf.node.name); suffix++)
        leaf.node.name = pool_format(&builder->pool, "%s-%d", node->name, suffix);
    size_t at = 0;
    if (builder->nodes.count) {
        size_t parent = choose_parent(builder, node);
        leaf.depth = builder->nodes.at[parent].depth + 1;
        at = subtree_end(builder, parent);
    }
    vec_insert(&builder->nodes, at, leaf);
    remove_lost_address(builder, node->address);
    builder_unlist_down(builder, leaf.node.name, node->address);
    builder->changed = true;
    return &builder->nodes.at[at].node;
}

/* The count of nodes if there is none. */
static size_t find_successor(const struct builder *builder)
{
    size_t at = 1;
    while (at < builder->nodes.count && is_hidden(&builder->nodes.at[at]))
        at++;
    return at;
}

bool builder_has_successor(const struct builder *builder)
{
    return find_successor(builder) < builder->nodes.count;
}

/* The root's hidden children that it passes become its own. */
static void bring_successor_forward(struct builder *builder)
{
    assert(builder_has_successor(builder));
    size_t at = find_successor(builder);
    struct builder_node successor = builder->nodes.at[at];
    for (; at > 1; at--) {
        builder->nodes.at[at] = builder->nodes.at[at - 1];
        builder->nodes.at[at].depth++;
    }
    builder->nodes.at[1] = successor;
}

void builder_remove(struct builder *builder, uint64_t id)
{
    size_t at = 0;
    while (at < builder->nodes.count && builder->nodes.at[at].node.id != id)
        at++;
    if (at == builder->nodes.count)
        return;
    if (at == 0)
        bring_successor_forward(builder);
    /* In the root's place only the successor's subtree rises; the root's other children become the
     * successor's. */
    size_t top = at == 0 ? 1 : at;
    for (size_t end = subtree_end(builder, top); end > at + 1; end--)
        builder->nodes.at[end - 1].depth--;
    vec_remove(&builder->nodes, at);
    builder->changed = builder->reports_lost = true;
}

void builder_add_lost_address(struct builder *builder, const char *address)
{
    if (relay_is_hidden(address))
        return;
    const char *copy = pool_text(&builder->pool, address);
    remove_lost_address(builder, copy);
    /* The oldest half stays too: after a partition, those are the other side's root and its successors. */
    if (builder->lost_addresses.count == MOST_LOST_ADDRESSES)
        vec_remove(&builder->lost_addresses, MOST_LOST_ADDRESSES / 2);
    vec_push(&builder->lost_addresses, copy);
}

void builder_drop_lost(struct builder *builder, struct outbox *out, uint64_t id, const char *cause)
{
    const struct node *node = builder_find(builder, id);
    assert(id != builder->nodes.at[0].node.id);
    if (!node)
        return;
    outbox_log(out, "lost %s: %s", node->name, cause);
    vec_last(&out->actions)->is_node_loss = true;
    builder_list_down(builder, &(struct down_node){node->name, node->address, out->wall_ms, cause});
    builder_add_lost_address(builder, node->address);
    builder_remove(builder, id);
}

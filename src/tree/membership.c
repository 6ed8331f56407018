/* The root's part: it admits nodes, drops them or lets them go, and publishes each version of the graph. */
#include "tree/builder.h"
#include "tree/internal.h"

#include <assert.h>
#include <math.h>

#define PUBLISH_GAP_US (10 * MILLISECOND)
#define WEIGHTS_GAP_US (5 * SECOND)
#define WEIGHT_DRIFT 0.1 /* the share by which a weight must change to be published */

struct membership {
    struct builder builder;
    int64_t publish_at, weights_at, call_at;
    bool weights_drifted;
    size_t calls;
};

void membership_begin(struct tree *tree)
{
    assert(!tree->membership && tree->self == tree->graph->nodes);
    tree->membership = mem_zeroed(1, sizeof *tree->membership);
    builder_load(&tree->membership->builder, tree->graph);
    tree->suspicion = suspicion_create();
}

void membership_end(struct tree *tree)
{
    if (tree->membership)
        builder_free(&tree->membership->builder);
    free(tree->membership);
    suspicion_free(tree->suspicion);
    tree->membership = NULL;
    tree->suspicion = NULL;
}

static struct graph *graph_of(struct builder *builder)
{
    struct buf *encoded = builder_encode(builder);
    struct graph *graph = graph_decode(encoded);
    buf_unref(encoded);
    assert(graph); /* every edit leaves one tree */
    return graph;
}

void membership_found(struct tree *tree)
{
    assert(tree->phase == TREE_JOINING);
    const struct graph *last = tree->last_graph;
    struct builder builder = {
        .header = {.fanout = tree->options.fanout, .timeout_us = tree->options.timeout_us}};
    if (last && tree->options.seeds_count)
        builder.header =
            (struct graph_record){.fanout = last->record->fanout, .timeout_us = last->record->timeout_us};
    builder.header.term = last ? last->record->term + 1 : 1;
    for (size_t i = 0; last && i < last->count; i++)
        builder_add_lost_address(&builder, last->nodes[i].address);
    for (size_t i = 0; last && i < last->record->lost_addresses_count; i++)
        builder_add_lost_address(&builder, last->record->lost_addresses[i]);
    struct node self = tree->options.self;
    self.id = tree->id;
    builder_add(&builder, &self);
    outbox_log(tree->out, "%s is the root of a new tree, at %s", self.name, self.address);
    tree_adopt(tree, graph_of(&builder));
    builder_free(&builder);
}

void membership_succeed(struct tree *tree)
{
    assert(tree->phase == TREE_MEMBER && !tree_is_root(tree));
    struct builder builder = {0};
    builder_load(&builder, tree->graph);
    builder.header.term++;
    for (const struct node *node = tree->graph->nodes; node != tree->self; node++) {
        builder_add_lost_address(&builder, node->address);
        builder_remove(&builder, node->id);
    }
    outbox_log(tree->out, "%s is now the root, since %s is lost", tree->self->name,
               tree->graph->nodes[0].name);
    tree_adopt(tree, graph_of(&builder));
    builder_free(&builder);
}

bool membership_keeps(const struct tree *tree, uint64_t id)
{
    return builder_find(&tree->membership->builder, id) != NULL;
}

void membership_drop(struct tree *tree, uint64_t id, const char *cause)
{
    assert(tree_is_root(tree) && id != tree->id);
    struct builder *builder = &tree->membership->builder;
    const struct node *node = builder_find(builder, id);
    if (!node)
        return;
    outbox_log(tree->out, "lost %s: %s", node->name, cause);
    vec_last(&tree->out->actions)->is_node_loss = true;
    builder_add_lost_address(builder, node->address);
    builder_remove(builder, id);
}

/* A root that had to guess its address knows better once another machine has reached it. */
static void learn_own_address(struct tree *tree, const char *dialled)
{
    struct builder *builder = &tree->membership->builder;
    struct node *self = &builder->nodes.at[0].node;
    if (!tree->options.address_is_guess || builder->nodes.count > 1 || !*dialled ||
        reachability_is_loopback(dialled) || !strcmp(dialled, self->address))
        return;
    self->address = tree->options.self.address = pool_text(&tree->pool, dialled);
    tree->options.address_is_guess = false;
    builder->changed = true;
}

static void admit(struct tree *tree, const struct node *node)
{
    struct builder *builder = &tree->membership->builder;
    const struct node *former = builder_find_address(builder, node->address);
    if (former && former->id == tree->id)
        return;
    if (former)
        membership_drop(tree, former->id, "another process listens at its address");
    outbox_log(tree->out, "%s joins from %s", builder_add(builder, node)->name, node->address);
}

/* NULL if the node may join. */
static const char *why_kept_out(const struct tree *tree, const struct node *node, struct pool *pool)
{
    const struct node *cut_off = reachability_find_cut_off(tree, node);
    if (cut_off)
        return pool_format(
            pool,
            "%s at %s cannot dial it at %s; start it without a loopback address in --listen or --advertise",
            cut_off->name, cut_off->address, node->address);
    if (tree->membership->builder.nodes.count == GRID_MAX_NODES)
        return "it has 4,096 nodes, which is the limit";
    return suspicion_why_quarantined(tree, node->address);
}

static void answer_join(struct tree *tree, const struct join *join, uint64_t route, const char *quarantined)
{
    const struct node *node = &join->node;
    struct join_reply join_reply = {.dialled = join->dialled,
                                    .root_address = tree->options.self.address,
                                    .from_root = true,
                                    .quarantined = quarantined};
    outbox_reply(tree->out, route, tree_packet(tree, node->id, MSG_JOIN_REPLY, &join_reply));
    if (quarantined)
        return;
    join_reply.invites = true;
    join_reply.witness = reachability_choose_witness(tree, join);
    outbox_send(tree->out, node->address, tree_packet(tree, node->id, MSG_JOIN_REPLY, &join_reply));
}

void membership_on_join(struct tree *tree, const struct join *join, uint64_t route)
{
    const struct node *node = &join->node;
    if (!node->id || !*node->address || membership_keeps(tree, node->id))
        return;
    learn_own_address(tree, join->dialled);
    if (*join->unreached)
        outbox_log(tree->out, "%s at %s waits to join, as it cannot reach the member at %s", node->name,
                   node->address, join->unreached);
    struct pool pool = {0};
    const char *quarantined = why_kept_out(tree, node, &pool);
    if (join->invited && !quarantined)
        admit(tree, node);
    else
        answer_join(tree, join, route, quarantined);
    pool_free(&pool);
}

void membership_on_moved(struct tree *tree, uint64_t id, const struct listing *listing)
{
    struct builder *builder = &tree->membership->builder;
    struct node *node = builder_find(builder, id);
    /* Whoever had the address before soon moves too, or is lost. Until then the node repeats itself. */
    const struct node *former = builder_find_address(builder, listing->address);
    if (!node || !*listing->address || (former && former != node) || reachability_is_listed(node, listing))
        return;
    if (!former && id != tree->id)
        outbox_log(tree->out, "%s has moved from %s to %s", node->name, node->address, listing->address);
    node_relist(node, codec_clone(&listing_codec, listing, &builder->pool));
    builder->changed = true;
}

void tree_mark_leaving(struct tree *tree, uint64_t id)
{
    struct node *node = builder_find(&tree->membership->builder, id);
    if (node && !node->leaving) {
        node->leaving = tree->membership->builder.changed = true;
        outbox_wake(tree->out, tree->out->now);
    }
}

void tree_set_job(struct tree *tree, uint64_t id, uint64_t job_key)
{
    struct node *node = builder_find(&tree->membership->builder, id);
    if (node) {
        node->job_key = job_key;
        tree->membership->builder.changed = true;
        outbox_wake(tree->out, tree->out->now);
    }
}

void tree_set_leaves_soon(struct tree *tree, uint64_t id, bool is_leaves_soon)
{
    const struct node *published = graph_find(tree->graph, id);
    struct node *node = published && published->leaves_soon != is_leaves_soon
                            ? builder_find(&tree->membership->builder, id)
                            : NULL;
    if (node) {
        node->leaves_soon = is_leaves_soon;
        tree->membership->builder.changed = true;
    }
}

void tree_set_weight(struct tree *tree, uint64_t id, double weight)
{
    const struct node *published = graph_find(tree->graph, id);
    if (!published || fabs(published->weight - weight) <= WEIGHT_DRIFT * weight)
        return;
    struct node *node = builder_find(&tree->membership->builder, id);
    if (node)
        node->weight = weight;
    tree->membership->weights_drifted = true;
}

static void hand_over(struct tree *tree)
{
    struct builder *builder = &tree->membership->builder;
    if (builder->nodes.count == 1) {
        tree_exit(tree, EXIT_DONE, "");
        return;
    }
    builder->header.term++;
    builder_remove(builder, tree->id);
    struct packet record = {.header = {.type = MSG_GRAPH}, .body = builder_encode(builder)};
    tree->successor = builder->nodes.at[0].node.id;
    assert(graph_find(tree->graph, tree->successor));
    tree_forward(tree, tree->successor, &record);
    packet_unref(&record);
    membership_end(tree);
    tree->phase = TREE_HANDING_OVER;
    tree->handed_over_at = tree->out->now;
    tree->changed = true;
}

void tree_release(struct tree *tree, uint64_t id)
{
    struct builder *builder = &tree->membership->builder;
    const struct node *node = builder_find(builder, id);
    if (!node || (id == tree->id && builder->changed))
        return;
    outbox_wake(tree->out, tree->out->now);
    if (id == tree->id) {
        tree->is_released = true;
        hand_over(tree);
    } else {
        struct beat release = {.knows_you = true, .releases_you = true};
        outbox_send(tree->out, node->address, tree_packet(tree, id, MSG_BEAT, &release));
        outbox_log(tree->out, "%s has left", node->name);
        builder_remove(builder, id);
    }
}

static void publish(struct tree *tree)
{
    struct membership *membership = tree->membership;
    struct graph *graph = graph_of(&membership->builder);
    /* A leaver would learn from its next heartbeat that it may go. This spares it the wait. */
    for (size_t i = 0; i < tree->graph->count; i++) {
        const struct node *node = &tree->graph->nodes[i];
        struct beat farewell = {.version = graph->record->version, .size = (int64_t)graph->count};
        if (node->leaving && !graph_find(graph, node->id))
            outbox_send(tree->out, node->address, tree_packet(tree, node->id, MSG_BEAT, &farewell));
    }
    assert(graph->epoch == tree->graph->epoch);
    tree_adopt(tree, graph);
    builder_load(&membership->builder, graph);
    membership->weights_drifted = false;
    membership->publish_at = tree->out->now + tree_scaled(tree, PUBLISH_GAP_US);
    membership->weights_at = tree->out->now + tree_scaled(tree, WEIGHTS_GAP_US);
}

void membership_advance(struct tree *tree)
{
    struct membership *membership = tree->membership;
    if ((membership->builder.changed && outbox_due(tree->out, membership->publish_at)) ||
        (membership->weights_drifted && outbox_due(tree->out, membership->weights_at)))
        publish(tree);
    if (outbox_every(tree->out, &membership->call_at, tree_beat_period(tree)))
        merge_call_lost_addresses(tree, membership->calls++);
}

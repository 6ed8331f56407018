#include "tree/membership.h"

#include "tree/reachability.h"

#include <assert.h>
#include <math.h>

#define PUBLISH_GAP_US (10 * MILLISECOND)
#define WEIGHTS_GAP_US (5 * SECOND)
#define WEIGHT_DRIFT 0.1 /* the share by which a weight must change to be published */

struct membership {
    struct peers *peers;
    struct tree_options *options;
    struct pool *options_pool;
    struct builder builder;
    struct suspicion suspicion;
    int64_t publish_at, weights_at;
    bool weights_drifted;
};

struct membership *membership_create(struct detector *detector, struct tree_options *options,
                                     struct pool *options_pool)
{
    struct peers *peers = detector->peers;
    assert(peers_is_root(peers));
    struct membership *membership = mem_zeroed(1, sizeof *membership);
    *membership = (struct membership){
        .peers = peers,
        .options = options,
        .options_pool = options_pool,
        .suspicion = {.peers = peers, .detector = detector, .builder = &membership->builder}};
    builder_load(&membership->builder, peers->graph);
    return membership;
}

void membership_free(struct membership *membership)
{
    if (!membership)
        return;
    builder_free(&membership->builder);
    suspicion_free(&membership->suspicion);
    free(membership);
}

static struct graph *graph_of(struct builder *builder)
{
    struct buf *encoded = builder_encode(builder);
    struct graph *graph = graph_decode(encoded);
    buf_unref(encoded);
    assert(graph); /* every edit leaves one tree */
    return graph;
}

static void list_former_members(struct builder *builder, const struct graph *last, int64_t wall_ms)
{
    for (size_t i = 0; i < last->record->down_count; i++)
        builder_list_down(builder, &last->record->down[i]);
    for (const struct node *node = last->nodes; node < last->nodes + last->count; node++)
        if (!node->leaving)
            builder_list_down(builder, &(struct down_node){node->name, node->address, wall_ms,
                                                           "it was missing when the grid started again"});
}

struct graph *membership_first_graph(struct peers *peers, const struct tree_options *options)
{
    const struct graph *last = peers->last_graph;
    struct builder builder = {.header = {.fanout = options->fanout, .timeout_us = options->timeout_us}};
    if (last && options->seeds_count)
        builder.header =
            (struct graph_record){.fanout = last->record->fanout, .timeout_us = last->record->timeout_us};
    builder.header.term = last ? last->record->term + 1 : 1;
    for (size_t i = 0; last && i < last->count; i++)
        builder_add_lost_address(&builder, last->nodes[i].address);
    for (size_t i = 0; last && i < last->record->lost_addresses_count; i++)
        builder_add_lost_address(&builder, last->record->lost_addresses[i]);
    if (last)
        list_former_members(&builder, last, peers->out->wall_ms);
    struct node self = options->self;
    self.id = peers->id;
    builder_add(&builder, &self);
    outbox_log(peers->out, "%s is the root of a new tree, at %s", self.name, self.address);
    struct graph *graph = graph_of(&builder);
    builder_free(&builder);
    return graph;
}

struct graph *membership_takeover_graph(struct peers *peers)
{
    struct builder builder = {0};
    builder_load(&builder, peers->graph);
    builder.header.term++;
    for (const struct node *node = peers->graph->nodes; node != peers->self; node++) {
        if (relay_is_hidden(node->address))
            continue;
        builder_list_down(&builder,
                          &(struct down_node){node->name, node->address, peers->out->wall_ms,
                                              node->parent ? "it was lost together with the root"
                                                           : "it was the root, and stopped answering"});
        builder_add_lost_address(&builder, node->address);
        builder_remove(&builder, node->id);
    }
    outbox_log(peers->out, "%s is now the root, since %s is lost", peers->self->name,
               peers->graph->nodes[0].name);
    struct graph *graph = graph_of(&builder);
    builder_free(&builder);
    return graph;
}

void membership_drop(struct membership *membership, uint64_t id, const char *cause)
{
    builder_drop_lost(&membership->builder, membership->peers->out, id, cause);
}

void membership_on_accuse(struct membership *membership, uint64_t accuser, uint64_t accused)
{
    suspicion_on_accuse(&membership->suspicion, accuser, accused);
}

void membership_check_suspects(struct membership *membership)
{
    suspicion_check(&membership->suspicion);
}

bool membership_suspects(const struct membership *membership, uint64_t id)
{
    return suspicion_has(&membership->suspicion, id);
}

/* A root that had to guess its address knows better once another machine has reached it. */
static void learn_own_address(struct membership *membership, const char *dialled)
{
    struct builder *builder = &membership->builder;
    struct node *self = &builder->nodes.at[0].node;
    if (!membership->options->address_is_guess || builder->nodes.count > 1 || !*dialled ||
        graph_is_loopback(dialled) || relay_is_hidden(dialled) || !strcmp(dialled, self->address))
        return;
    self->address = membership->options->self.address = pool_text(membership->options_pool, dialled);
    membership->options->address_is_guess = false;
    builder->changed = true;
}

static void admit(struct membership *membership, const struct node *node)
{
    struct builder *builder = &membership->builder;
    const struct node *former = builder_find_address(builder, node->address);
    if (former && former->id == membership->peers->id)
        return;
    if (former)
        membership_drop(membership, former->id, "another process listens at its address");
    outbox_log(membership->peers->out, "%s joins from %s%s", builder_add(builder, node)->name,
               relay_plain_address(node->address).text,
               relay_is_hidden(node->address) ? ", where it cannot be dialled" : "");
}

/* NULL if the node may join. */
static const char *why_kept_out(const struct membership *membership, const struct node *node,
                                struct pool *pool)
{
    const struct node *cut_off = reachability_find_cut_off(membership->peers->graph, node);
    if (cut_off)
        return pool_format(
            pool,
            "%s at %s cannot dial it at %s; start it without a loopback address in --listen or --advertise",
            cut_off->name, cut_off->address, node->address);
    if (membership->builder.nodes.count == GRID_MAX_NODES)
        return "it has 4,096 nodes, which is the limit";
    return suspicion_why_quarantined(&membership->suspicion, node->address);
}

static void answer_join(struct membership *membership, const struct join *join, uint64_t route,
                        const char *quarantined)
{
    const struct node *node = &join->node;
    struct join_reply join_reply = {.dialled = join->dialled,
                                    .root_address = membership->options->self.address,
                                    .from_root = true,
                                    .quarantined = quarantined};
    bool is_hidden = relay_is_hidden(node->address);
    if (quarantined || !is_hidden)
        outbox_reply(membership->peers->out, route,
                     peers_packet(membership->peers, node->id, MSG_JOIN_REPLY, &join_reply));
    if (quarantined)
        return;
    join_reply.invites = true;
    join_reply.witness = reachability_choose_witness(membership->peers->graph, &membership->suspicion, join);
    struct packet invitation = peers_packet(membership->peers, node->id, MSG_JOIN_REPLY, &join_reply);
    if (is_hidden)
        outbox_reply(membership->peers->out, route, invitation);
    else
        outbox_send(membership->peers->out, node->address, invitation);
}

void membership_on_join(struct membership *membership, const struct join *join, uint64_t route)
{
    const struct node *node = &join->node;
    if (!node->id || !*node->address || builder_find(&membership->builder, node->id))
        return;
    learn_own_address(membership, join->dialled);
    if (*join->unreached)
        outbox_log(membership->peers->out, "%s at %s waits to join, as it cannot reach the member at %s",
                   node->name, node->address, join->unreached);
    struct pool pool = {0};
    const char *quarantined = why_kept_out(membership, node, &pool);
    if (join->invited && !quarantined)
        admit(membership, node);
    else
        answer_join(membership, join, route, quarantined);
    pool_free(&pool);
}

void membership_on_moved(struct membership *membership, uint64_t id, const struct listing *listing)
{
    struct builder *builder = &membership->builder;
    struct node *node = builder_find(builder, id);
    /* Whoever had the address before soon moves too, or is lost. Until then the node repeats itself. */
    const struct node *former = builder_find_address(builder, listing->address);
    if (!node || !*listing->address || (former && former != node) || reachability_is_listed(node, listing))
        return;
    /* It may have children by now, so a node is hidden only as it joins. */
    if (relay_is_hidden(listing->address) && !relay_is_hidden(node->address))
        return;
    if (relay_is_hidden(node->address) && !relay_is_hidden(listing->address))
        outbox_log(membership->peers->out, "%s can be dialled after all, at %s", node->name,
                   listing->address);
    else if (!former && id != membership->peers->id)
        outbox_log(membership->peers->out, "%s has moved from %s to %s", node->name, node->address,
                   listing->address);
    node_relist(node, codec_clone(&listing_codec, listing, &builder->pool));
    builder->changed = true;
}

void membership_mark_leaving(struct membership *membership, uint64_t id)
{
    struct node *node = builder_find(&membership->builder, id);
    if (node && !node->leaving) {
        node->leaving = membership->builder.changed = true;
        outbox_wake(membership->peers->out, membership->peers->out->now);
    }
}

bool membership_dismiss_down(struct membership *membership, const char *name)
{
    outbox_wake(membership->peers->out, membership->peers->out->now);
    return builder_unlist_down(&membership->builder, name, "");
}

void membership_set_seats(struct membership *membership, uint64_t id, const struct seat *seats, size_t count)
{
    struct node *node = builder_find(&membership->builder, id);
    if (node) {
        node->job_key = count && seats->is_whole ? seats->job_key : 0;
        node->seats_count = node->job_key ? 0 : count;
        node->seats = pool_copy(&membership->builder.pool, seats, node->seats_count, sizeof *seats);
        membership->builder.changed = true;
        outbox_wake(membership->peers->out, membership->peers->out->now);
    }
}

void membership_set_leaves_soon(struct membership *membership, uint64_t id, bool leaves_soon)
{
    const struct node *published = graph_find(membership->peers->graph, id);
    struct node *node =
        published && published->leaves_soon != leaves_soon ? builder_find(&membership->builder, id) : NULL;
    if (node) {
        node->leaves_soon = leaves_soon;
        membership->builder.changed = true;
    }
}

void membership_set_weight(struct membership *membership, uint64_t id, double weight)
{
    const struct node *published = graph_find(membership->peers->graph, id);
    if (!published || fabs(published->weight - weight) <= WEIGHT_DRIFT * weight)
        return;
    struct node *node = builder_find(&membership->builder, id);
    if (node)
        node->weight = weight;
    membership->weights_drifted = true;
}

/* A node that comes back without --join founds a tree of its own once the members that it knew have gone, or
 * its state folder has. Only a call from here then brings the two together. */
static void remove_leaver(struct builder *builder, const struct node *node)
{
    if (node->has_no_seeds)
        builder_add_lost_address(builder, node->address);
    builder_remove(builder, node->id);
}

void membership_release(struct membership *membership, uint64_t id)
{
    struct peers *peers = membership->peers;
    const struct node *node = builder_find(&membership->builder, id);
    assert(id != peers->id);
    if (!node)
        return;
    struct beat release = {.knows_you = true, .releases_you = true};
    outbox_wake(peers->out, peers->out->now);
    routes_send(&peers->links.routes, node->address, peers_packet(peers, id, MSG_BEAT, &release));
    outbox_log(peers->out, "%s has left", node->name);
    remove_leaver(&membership->builder, node);
}

bool membership_has_changes(const struct membership *membership)
{
    return membership->builder.changed;
}

uint64_t membership_hand_over(struct membership *membership)
{
    struct builder *builder = &membership->builder;
    if (!builder_has_successor(builder)) {
        if (builder->nodes.count > 1)
            outbox_log(membership->peers->out,
                       "the nodes that stay cannot be dialled, so they wait until this one is back");
        return 0;
    }
    builder->header.term++;
    remove_leaver(builder, &builder->nodes.at[0].node);
    struct packet packet = {.header = {.type = MSG_GRAPH}, .body = builder_encode(builder)};
    uint64_t successor = builder->nodes.at[0].node.id;
    assert(graph_find(membership->peers->graph, successor));
    peers_forward(membership->peers, successor, &packet);
    packet_unref(&packet);
    return successor;
}

struct graph *membership_next_graph(struct membership *membership)
{
    struct peers *peers = membership->peers;
    if (!(membership->builder.changed && outbox_due(peers->out, membership->publish_at)) &&
        !(membership->weights_drifted && outbox_due(peers->out, membership->weights_at)))
        return NULL;
    struct graph *graph = graph_of(&membership->builder);
    assert(graph->epoch == peers->graph->epoch);
    /* A leaver would learn from its next heartbeat that it may go. This spares it the wait. */
    for (size_t i = 0; i < peers->graph->count; i++) {
        const struct node *node = &peers->graph->nodes[i];
        struct beat farewell = {.version = graph->record->version, .size = (int64_t)graph->count};
        if (node->leaving && !graph_find(graph, node->id))
            routes_send(&peers->links.routes, node->address,
                        peers_packet(peers, node->id, MSG_BEAT, &farewell));
    }
    return graph;
}

void membership_on_published(struct membership *membership)
{
    struct peers *peers = membership->peers;
    builder_load(&membership->builder, peers->graph);
    membership->weights_drifted = false;
    membership->publish_at = peers->out->now + peers_scaled(peers, PUBLISH_GAP_US);
    membership->weights_at = peers->out->now + peers_scaled(peers, WEIGHTS_GAP_US);
}

#include "tree/tree.h"

#include "tree/reachability.h"

#include <assert.h>

enum { MOST_DEPARTED = 128 };

void tree_init(struct tree *tree, struct outbox *out, const struct tree_options *options)
{
    struct peers *peers = &tree->peers;
    *tree = (struct tree){
        .peers = {.out = out,
                  .own_timeout_us = options->timeout_us,
                  .links = {.out = out, .routes.out = out}},
        .options = *options,
        .detector = {.peers = peers},
        .neighbours = {.peers = peers, .detector = &tree->detector},
        .merge = {.peers = peers, .options = &tree->options, .has_work = &tree->has_work},
    };
    tree->options.self = *(struct node *)codec_clone(&node_codec, &options->self, &tree->pool);
    const char **seeds = pool_alloc(&tree->pool, options->seeds_count, sizeof *seeds);
    for (size_t i = 0; i < options->seeds_count; i++)
        seeds[i] = pool_text(&tree->pool, options->seeds[i]);
    tree->options.seeds = seeds;
    tree->options.self.has_no_seeds = !options->seeds_count;
}

static void set_phase(struct tree *tree, enum tree_phase phase)
{
    tree->phase = phase;
    tree->peers.is_member = phase == TREE_MEMBER;
}

static void set_membership(struct tree *tree, struct membership *membership)
{
    membership_free(tree->membership);
    tree->membership = tree->neighbours.membership = membership;
    tree->merge.call_at = 0;
    tree->merge.calls = 0;
    tree->merge.echoed_at = 0;
    vec_free(&tree->merge.callers);
}

static void give_up_place(struct tree *tree)
{
    links_clear(&tree->peers.links);
    pacer_clear(&tree->peers.pacer);
    detector_clear(&tree->detector);
    tree->neighbours.orphaned_at = 0;
    joining_free(tree->joining);
    set_membership(tree, NULL);
    if (tree->peers.graph) {
        graph_free(tree->peers.last_graph);
        tree->peers.last_graph = tree->peers.graph;
    }
    vec_each (packet, &tree->peers.to_self)
        packet_unref(packet);
    tree->peers.to_self.count = tree->peers.children.count = tree->new_neighbours.count = 0;
    tree->merge.told_other_version.count = 0;
    tree->joining = NULL;
    tree->peers.graph = NULL;
    tree->peers.self = NULL;
    tree->merge.founded = false;
    tree->changed = true;
}

void tree_free(struct tree *tree)
{
    give_up_place(tree);
    graph_free(tree->peers.last_graph);
    vec_each (name, &tree->peers.departed)
        free(*name);
    vec_free(&tree->peers.departed);
    vec_free(&tree->peers.to_self);
    vec_free(&tree->peers.children);
    vec_free(&tree->new_neighbours);
    vec_free(&tree->merge.told_other_version);
    pool_free(&tree->pool);
}

void tree_recall(struct tree *tree, struct buf *record)
{
    graph_free(tree->peers.last_graph);
    tree->peers.last_graph = graph_decode(record);
}

static void exit_with(struct tree *tree, enum exit_code code, const char *cause)
{
    give_up_place(tree);
    set_phase(tree, TREE_GONE);
    outbox_exit(tree->peers.out, code, cause);
}

void tree_abandon(struct tree *tree, const char *cause)
{
    exit_with(tree, EXIT_NO_GRID, cause);
}

static void start_over(struct tree *tree, const char *address)
{
    /* The address may lie in what is about to be freed. */
    char *first = address ? mem_text(address) : NULL;
    give_up_place(tree);
    set_phase(tree, TREE_JOINING);
    tree->was_dialled = false;
    tree->peers.id = tree->peers.links.self = outbox_new_id(tree->peers.out);
    tree->joining =
        joining_create(&tree->peers, &tree->options, tree->has_been_member, &tree->has_work, first);
    free(first);
}

void tree_start(struct tree *tree)
{
    assert(tree->phase == TREE_ASLEEP);
    start_over(tree, NULL);
}

/* Returns whether the members or their addresses differ. */
static bool note_departures(struct tree *tree, const struct graph *old, const struct graph *graph)
{
    bool differ = old->count != graph->count || old->record->down_count != graph->record->down_count;
    for (size_t i = 0; i < old->count; i++) {
        const struct node *node = graph_find(graph, old->nodes[i].id);
        differ |= !node || strcmp(node->address, old->nodes[i].address) != 0;
        if (node)
            continue;
        if (tree->peers.departed.count == MOST_DEPARTED) {
            free(tree->peers.departed.at[0]);
            vec_shift(&tree->peers.departed, 1);
        }
        vec_push(&tree->peers.departed, mem_text(old->nodes[i].name));
    }
    return differ;
}

static void find_neighbours(struct tree *tree, const struct graph *old)
{
    const struct graph *graph = tree->peers.graph;
    const struct node *before = old && old->epoch == graph->epoch ? graph_find(old, tree->peers.id) : NULL;
    if (tree->peers.self->parent && (!before || before->parent != tree->peers.self->parent)) {
        vec_push(&tree->new_neighbours, tree->peers.self->parent);
        outbox_log(tree->peers.out, "%s is %s under %s; the root is %s", tree->peers.self->name,
                   old ? "now" : "in the grid,", graph_find(graph, tree->peers.self->parent)->name,
                   graph->nodes[0].name);
    }
    tree->peers.children.count = 0;
    size_t index = graph_index(graph, tree->peers.self);
    for (size_t i = index + 1; i < graph->end[index]; i = graph->end[i]) {
        const struct node *known = before ? graph_find(old, graph->nodes[i].id) : NULL;
        vec_push(&tree->peers.children, graph->nodes[i].id);
        if (!known || known->parent != tree->peers.id)
            vec_push(&tree->new_neighbours, graph->nodes[i].id);
    }
}

static void adopt(struct tree *tree, struct graph *graph)
{
    struct graph *old = tree->peers.graph;
    assert(graph && (tree->phase == TREE_JOINING || tree->phase == TREE_MEMBER));
    tree->peers.graph = graph;
    tree->peers.self = graph_find(graph, tree->peers.id);
    assert(tree->peers.self);
    set_phase(tree, TREE_MEMBER);
    tree->changed = tree->has_been_member = true;
    tree->peers.leaving |= tree->peers.self->leaving;
    joining_free(tree->joining);
    tree->joining = NULL;
    if (!old || old->epoch != graph->epoch) {
        set_membership(tree, tree->peers.self->parent
                                 ? NULL
                                 : membership_create(&tree->detector, &tree->options, &tree->pool));
        tree->merge.founded = !old && peers_is_root(&tree->peers);
        tree->merge.founded_at = tree->peers.out->now;
    }
    links_follow(&tree->peers.links, graph);
    find_neighbours(tree, old);
    peers_send_down(&tree->peers, &(struct packet){.header = {.type = MSG_GRAPH}, .body = graph->encoded});
    if (!old || note_departures(tree, old, graph))
        outbox_note(tree->peers.out, "graph", graph->encoded);
    detector_poke(&tree->detector);
    graph_free(old);
}

/* A graph comes only from the parent that it names, so that no parent is behind its child's reports. */
static bool may_adopt(const struct tree *tree, const struct graph *graph, uint64_t sender)
{
    const struct node *self = graph_find(graph, tree->peers.id);
    if (!self || !tree->peers.graph)
        return self && self->parent == sender;
    /* A root that we never knew may be one that slept through its own removal. */
    if (!graph_outranks(graph, tree->peers.graph) || !graph_find(tree->peers.graph, graph->nodes[0].id))
        return false;
    bool changes_root = graph->nodes[0].id != tree->peers.graph->nodes[0].id;
    if (sender == tree->peers.id || (changes_root && graph->epoch == tree->peers.graph->epoch))
        return false;
    return sender == (self->parent ? self->parent : tree->peers.graph->nodes[0].id);
}

static void on_graph(struct tree *tree, const struct packet *packet)
{
    struct graph *graph = graph_decode(packet->body);
    if (!graph || !may_adopt(tree, graph, packet->header.from)) {
        graph_free(graph);
        return;
    }
    if (graph->nodes[0].id == tree->peers.id)
        outbox_log(tree->peers.out, "%s is now the root, since %s leaves", graph->nodes[0].name,
                   tree->peers.graph->nodes[0].name);
    adopt(tree, graph);
}

static void on_join(struct tree *tree, const struct join *join, uint64_t route)
{
    if (peers_is_root(&tree->peers)) {
        membership_on_join(tree->membership, join, route);
        return;
    }
    struct join_reply join_reply = {.dialled = join->dialled,
                                    .root_address =
                                        tree->peers.graph ? tree->peers.graph->nodes[0].address : ""};
    if (tree->joining)
        joining_describe(tree->joining, &join_reply);
    outbox_reply(tree->peers.out, route,
                 peers_packet(&tree->peers, join->node.id, MSG_JOIN_REPLY, &join_reply));
}

static void dissolve(struct tree *tree, const struct hello *winner)
{
    struct packet packet = packet_make(MSG_DISSOLVE, winner, NULL);
    peers_send_down(&tree->peers, &packet);
    packet_unref(&packet);
    outbox_log(tree->peers.out, "joining the rest of the grid, at %s", winner->address);
    start_over(tree, winner->address);
}

static void on_beat(struct tree *tree, const struct header *header, const struct beat *beat, uint64_t route)
{
    struct peers *peers = &tree->peers;
    tree->is_released |= beat->releases_you && peers->leaving;
    if (beat->knows_you || !detector_proves_dropped(&tree->detector, header, beat)) {
        detector_on_beat(&tree->detector, header, beat, route);
        return;
    }
    if (!peers->leaving)
        outbox_log(peers->out, "the grid has gone on without %s, which joins it again", peers->self->name);
    /* Or each of its successors would take over in turn, only to learn the same. */
    if (peers_is_root(peers))
        dissolve(tree, &(struct hello){.address = beat->root_address});
    else
        start_over(tree, beat->root_address);
}

/* An invitation that comes late still shows that this node need not be hidden. */
static void on_join_reply(struct tree *tree, const struct header *header, const struct join_reply *reply,
                          uint64_t route)
{
    tree->was_dialled |= reply->invites && route;
    if (!tree->joining)
        return;
    if (reply->invites && !route)
        routes_learn(&tree->peers.links.routes, header->from, reply->root_address);
    joining_on_reply(tree->joining, reply);
}

static void on_hello(struct tree *tree, const struct hello *hello, uint64_t route)
{
    merge_echo(&tree->merge, hello, route);
    if (merge_on_hello(&tree->merge, hello))
        dissolve(tree, hello);
}

static void exit_if_refused(struct tree *tree)
{
    if (!tree->joining || !joining_refusal(tree->joining))
        return;
    char *cause = mem_text(joining_refusal(tree->joining));
    exit_with(tree, EXIT_NO_GRID, cause);
    free(cause);
}

static void dispatch(struct tree *tree, const struct header *header, const void *body, uint64_t route)
{
    bool in_epoch = tree->peers.graph && header->epoch == tree->peers.graph->epoch;
    if (header->type == MSG_ACK)
        links_on_ack(&tree->peers.links, header, body);
    else if (header->type == MSG_ACK_WANTED)
        links_on_ack_wanted(&tree->peers.links, header, body, route);
    else if (tree->phase == TREE_HANDING_OVER)
        return;
    else if (header->type == MSG_JOIN)
        on_join(tree, body, route);
    else if (header->type == MSG_JOIN_REPLY)
        on_join_reply(tree, header, body, route);
    else if (header->type == MSG_GONE && tree->peers.graph)
        detector_on_gone(&tree->detector, ((const struct subject *)body)->id);
    else if (header->type == MSG_BEAT && tree->peers.graph)
        on_beat(tree, header, body, route);
    else if (header->type == MSG_ACCUSE && in_epoch && peers_is_root(&tree->peers))
        membership_on_accuse(tree->membership, header->from, ((const struct subject *)body)->id);
    else if (header->type == MSG_MOVED && peers_is_root(&tree->peers))
        membership_on_moved(tree->membership, header->from, body);
    else if (header->type == MSG_HELLO && tree->peers.graph)
        on_hello(tree, body, route);
    else if (header->type == MSG_DISSOLVE && in_epoch)
        dissolve(tree, body);
    exit_if_refused(tree);
}

bool tree_receive(struct tree *tree, const struct packet *packet, uint64_t route)
{
    const struct header *header = &packet->header;
    if (tree->phase == TREE_ASLEEP || tree->phase == TREE_GONE)
        return false;
    if (routes_receive(&tree->peers.links.routes, tree->peers.id, packet, route))
        return false;
    if (header->to && header->to != tree->peers.id) {
        outbox_reply(tree->peers.out, route,
                     peers_packet(&tree->peers, 0, MSG_GONE, &(struct subject){header->to}));
        return false;
    }
    /* A peer can hear of this node before its graph arrives. What is not acknowledged comes again. */
    if (header->number && !tree->peers.graph && header->type != MSG_GRAPH)
        return false;
    if (header->number && !links_accept(&tree->peers.links, packet, route))
        return false;
    if (header->type < MSG_ACK || header->type > MSG_MOVED)
        return tree->phase != TREE_HANDING_OVER;
    if (header->type == MSG_GRAPH) {
        if (packet->body && tree->phase != TREE_HANDING_OVER)
            on_graph(tree, packet);
        return false;
    }
    struct pool pool = {0};
    const void *body = packet_open(packet, &pool);
    if (body)
        dispatch(tree, header, body, route);
    pool_free(&pool);
    return false;
}

void tree_on_down(struct tree *tree, const char *address, const char *cause, bool rejected)
{
    if (tree->phase == TREE_JOINING)
        joining_on_down(tree->joining, address, cause, rejected);
    else if (tree->phase == TREE_MEMBER)
        detector_on_down(&tree->detector, address);
    else if (tree->phase == TREE_HANDING_OVER &&
             !strcmp(address, graph_find(tree->peers.graph, tree->successor)->address))
        exit_with(tree, EXIT_DONE, ""); /* a successor that leaves too can be gone before it acknowledges */
    exit_if_refused(tree);
}

void tree_on_other_version(struct tree *tree, const char *address, const char *cause)
{
    if (peers_is_root(&tree->peers) && !graph_has_address(tree->peers.graph, address) &&
        merge_on_other_version(&tree->merge, address, cause))
        start_over(tree, address);
    if (tree->phase == TREE_JOINING)
        joining_on_other_version(tree->joining, address, cause);
    else
        tree_on_down(tree, address, cause, true);
    exit_if_refused(tree);
}

void tree_move(struct tree *tree, const struct listing *listing)
{
    assert(*listing->address);
    struct node *self = &tree->options.self;
    if (strcmp(self->address, listing->address) != 0)
        outbox_log(tree->peers.out, "this node's address has changed from %s to %s", self->address,
                   listing->address);
    node_relist(self, codec_clone(&listing_codec, listing, &tree->pool));
    tree->announce_at = 0;
}

static void announce(struct tree *tree, struct listing listing)
{
    const struct node *root = &tree->peers.graph->nodes[0];
    if (reachability_is_listed(tree->peers.self, &listing) ||
        !outbox_every(tree->peers.out, &tree->announce_at, peers_beat_period(&tree->peers)))
        return;
    if (peers_is_root(&tree->peers))
        membership_on_moved(tree->membership, tree->peers.id, &listing);
    else
        outbox_send(tree->peers.out, root->address,
                    peers_packet(&tree->peers, root->id, MSG_MOVED, &listing));
}

static void announce_move(struct tree *tree)
{
    assert(tree->phase == TREE_MEMBER);
    struct pool pool = {0};
    struct node self = tree->options.self;
    if (relay_is_hidden(tree->peers.self->address) && !tree->was_dialled)
        reachability_hide(&self, &pool);
    announce(tree, node_listing(&self));
    pool_free(&pool);
}

/* All nodes before this one are lost. */
static void succeed(struct tree *tree)
{
    if (!relay_is_hidden(tree->peers.self->address)) {
        adopt(tree, membership_takeover_graph(&tree->peers));
        return;
    }
    outbox_log(tree->peers.out, "every member that can be dialled is lost; waiting for one to come back");
    start_over(tree, NULL);
}

void tree_leave(struct tree *tree)
{
    tree->peers.leaving = true;
}

void tree_hand_over(struct tree *tree)
{
    struct outbox *out = tree->peers.out;
    if (membership_has_changes(tree->membership))
        return;
    outbox_wake(out, out->now);
    tree->is_released = true;
    tree->successor = membership_hand_over(tree->membership);
    if (!tree->successor) {
        exit_with(tree, EXIT_DONE, "");
        return;
    }
    set_membership(tree, NULL);
    set_phase(tree, TREE_HANDING_OVER);
    tree->handed_over_at = out->now;
    tree->changed = true;
}

static void lead(struct tree *tree)
{
    struct graph *graph = membership_next_graph(tree->membership);
    if (graph) {
        adopt(tree, graph);
        membership_on_published(tree->membership);
    }
    merge_advance(&tree->merge);
}

void tree_advance(struct tree *tree)
{
    if (tree->phase == TREE_JOINING && tree->peers.leaving)
        exit_with(tree, EXIT_DONE, "");
    if (tree->phase == TREE_JOINING && joining_advance(tree->joining))
        adopt(tree, membership_first_graph(&tree->peers, &tree->options));
    if (tree->phase == TREE_MEMBER && neighbours_advance(&tree->neighbours))
        succeed(tree);
    if (tree->phase == TREE_MEMBER)
        announce_move(tree);
    if (peers_is_root(&tree->peers))
        lead(tree);
    if (tree->phase == TREE_HANDING_OVER &&
        (links_are_drained(&tree->peers.links, tree->successor) ||
         outbox_due(tree->peers.out, tree->handed_over_at + peers_timeout(&tree->peers))))
        exit_with(tree, EXIT_DONE, "");
}

static void assert_consistent(const struct tree *tree)
{
    bool has_place = tree->phase == TREE_MEMBER || tree->phase == TREE_HANDING_OVER;
    assert(has_place == (tree->peers.graph != NULL) && (has_place || !tree->detector.all.count));
    assert((tree->phase == TREE_JOINING) == (tree->joining != NULL));
    assert(tree->peers.links.graph == tree->peers.graph && tree->peers.links.self == tree->peers.id);
    assert(tree->peers.self == graph_find(tree->peers.graph, tree->peers.id));
    assert(peers_is_root(&tree->peers) == (tree->membership != NULL));
    assert(has_place || !tree->peers.children.count);
}

void tree_end_step(struct tree *tree)
{
    assert_consistent(tree);
    peers_advance(&tree->peers);
    links_advance(&tree->peers.links);
}

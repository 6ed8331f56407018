#include "tree/internal.h"

#include <assert.h>

enum { MOST_DEPARTED = 128, NODES_PER_SCALE = 50, FEWEST_BEATS = 4, MOST_BEATS = 10 /* in a timeout */ };
#define USUAL_BEAT_US SECOND

void tree_init(struct tree *tree, struct outbox *out, const struct tree_options *options)
{
    *tree = (struct tree){.out = out, .options = *options, .links.out = out};
    tree->options.self = *(struct node *)codec_clone(&node_codec, &options->self, &tree->pool);
    const char **seeds = pool_alloc(&tree->pool, options->seeds_count, sizeof *seeds);
    for (size_t i = 0; i < options->seeds_count; i++)
        seeds[i] = pool_text(&tree->pool, options->seeds[i]);
    tree->options.seeds = seeds;
}

static void give_up_place(struct tree *tree)
{
    links_clear(&tree->links);
    detector_free(tree->detector);
    joining_free(tree->joining);
    membership_end(tree);
    if (tree->graph) {
        graph_free(tree->last_graph);
        tree->last_graph = tree->graph;
    }
    vec_each (packet, &tree->to_self)
        packet_unref(packet);
    tree->to_self.count = tree->children.count = tree->new_neighbours.count = 0;
    tree->told_other_version.count = 0;
    tree->detector = NULL;
    tree->joining = NULL;
    tree->graph = NULL;
    tree->self = NULL;
    tree->founded = false;
    tree->changed = true;
}

void tree_free(struct tree *tree)
{
    give_up_place(tree);
    graph_free(tree->last_graph);
    vec_each (name, &tree->departed)
        free(*name);
    vec_free(&tree->departed);
    vec_free(&tree->to_self);
    vec_free(&tree->children);
    vec_free(&tree->new_neighbours);
    vec_free(&tree->told_other_version);
    pool_free(&tree->pool);
}

void tree_recall(struct tree *tree, struct buf *record)
{
    graph_free(tree->last_graph);
    tree->last_graph = graph_decode(record);
}

void tree_exit(struct tree *tree, enum exit_code code, const char *cause)
{
    give_up_place(tree);
    tree->phase = TREE_GONE;
    outbox_exit(tree->out, code, cause);
}

void tree_start_over(struct tree *tree, const char *address)
{
    /* The address may lie in what is about to be freed. */
    char *first = address ? mem_text(address) : NULL;
    give_up_place(tree);
    tree->phase = TREE_JOINING;
    tree->id = tree->links.self = outbox_new_id(tree->out);
    tree->joining = joining_create(tree, first);
    free(first);
}

void tree_start(struct tree *tree)
{
    assert(tree->phase == TREE_ASLEEP);
    tree_start_over(tree, NULL);
}

int64_t tree_timeout(const struct tree *tree)
{
    return tree->graph ? tree->graph->record->timeout_us : tree->options.timeout_us;
}

int64_t tree_beat_period(const struct tree *tree)
{
    int64_t timeout = tree_timeout(tree);
    return clamp64(USUAL_BEAT_US, timeout / MOST_BEATS, max64(timeout / FEWEST_BEATS, 1));
}

int64_t tree_scaled(const struct tree *tree, int64_t base_us)
{
    return base_us + base_us * (int64_t)(tree->graph ? tree->graph->count : 0) / NODES_PER_SCALE;
}

bool tree_has_departed(const struct tree *tree, const char *name)
{
    vec_each (departed, &tree->departed)
        if (!strcmp(*departed, name))
            return true;
    return false;
}

static void stamp(const struct tree *tree, struct packet *packet, uint64_t to)
{
    packet->header = (struct header){.type = packet->header.type,
                                     .from = tree->id,
                                     .to = to,
                                     .epoch = tree->graph ? tree->graph->epoch : 0,
                                     .lane = packet->bulk ? LANE_BULK : LANE_CONTROL};
}

struct packet tree_packet(const struct tree *tree, uint64_t to, enum message_type type, const void *body)
{
    struct packet packet = packet_make(type, body, NULL);
    stamp(tree, &packet, to);
    return packet;
}

void tree_forward(struct tree *tree, uint64_t to, const struct packet *packet)
{
    if (!tree->graph)
        return;
    struct packet copy = packet_ref(packet);
    stamp(tree, &copy, to);
    if (to == tree->id)
        vec_push(&tree->to_self, copy);
    else
        links_send(&tree->links, copy);
}

void tree_send(struct tree *tree, uint64_t to, enum message_type type, const void *body, struct buf *bulk)
{
    struct packet packet = packet_make(type, body, bulk);
    tree_forward(tree, to, &packet);
    packet_unref(&packet);
}

static void send_zeros(struct tree *tree, uint64_t to, size_t size)
{
    struct buf *zeros = buf_new(size);
    memset(zeros->data, 0, size);
    tree_send(tree, to, MSG_LINK_TEST, "", zeros);
    buf_unref(zeros);
}

void tree_test_link(struct tree *tree, uint64_t to)
{
    send_zeros(tree, to, 1);
    send_zeros(tree, to, LINK_TEST_BYTES);
}

void tree_send_around(struct tree *tree, const struct packet *packet, uint64_t except)
{
    if (tree->self && tree->self->parent && tree->self->parent != except)
        tree_forward(tree, tree->self->parent, packet);
    vec_each (child, &tree->children)
        if (*child != except)
            tree_forward(tree, *child, packet);
}

void tree_send_down(struct tree *tree, const struct packet *packet)
{
    vec_each (child, &tree->children)
        tree_forward(tree, *child, packet);
}

/* Returns whether the members or their addresses differ. */
static bool note_departures(struct tree *tree, const struct graph *old, const struct graph *graph)
{
    bool differ = old->count != graph->count;
    for (size_t i = 0; i < old->count; i++) {
        const struct node *node = graph_find(graph, old->nodes[i].id);
        differ |= !node || strcmp(node->address, old->nodes[i].address) != 0;
        if (node)
            continue;
        if (tree->departed.count == MOST_DEPARTED) {
            free(tree->departed.at[0]);
            vec_shift(&tree->departed, 1);
        }
        vec_push(&tree->departed, mem_text(old->nodes[i].name));
    }
    return differ;
}

static void find_neighbours(struct tree *tree, const struct graph *old)
{
    const struct graph *graph = tree->graph;
    const struct node *before = old && old->epoch == graph->epoch ? graph_find(old, tree->id) : NULL;
    if (tree->self->parent && (!before || before->parent != tree->self->parent)) {
        vec_push(&tree->new_neighbours, tree->self->parent);
        outbox_log(tree->out, "%s is %s under %s; the root is %s", tree->self->name,
                   old ? "now" : "in the grid,", graph_find(graph, tree->self->parent)->name,
                   graph->nodes[0].name);
    }
    tree->children.count = 0;
    size_t index = graph_index(graph, tree->self);
    for (size_t i = index + 1; i < graph->end[index]; i = graph->end[i]) {
        const struct node *known = before ? graph_find(old, graph->nodes[i].id) : NULL;
        vec_push(&tree->children, graph->nodes[i].id);
        if (!known || known->parent != tree->id)
            vec_push(&tree->new_neighbours, graph->nodes[i].id);
    }
}

void tree_adopt(struct tree *tree, struct graph *graph)
{
    struct graph *old = tree->graph;
    assert(graph && (tree->phase == TREE_JOINING || tree->phase == TREE_MEMBER));
    tree->graph = graph;
    tree->self = graph_find(graph, tree->id);
    assert(tree->self);
    tree->phase = TREE_MEMBER;
    tree->changed = tree->has_been_member = true;
    tree->leaving |= tree->self->leaving;
    joining_free(tree->joining);
    tree->joining = NULL;
    if (!tree->detector)
        tree->detector = detector_create();
    if (!old || old->epoch != graph->epoch) {
        membership_end(tree);
        if (!tree->self->parent)
            membership_begin(tree);
        tree->founded = !old && tree_is_root(tree);
        tree->founded_at = tree->out->now;
    }
    links_follow(&tree->links, graph);
    find_neighbours(tree, old);
    tree_send_down(tree, &(struct packet){.header = {.type = MSG_GRAPH}, .body = graph->encoded});
    if (!old || note_departures(tree, old, graph))
        outbox_note(tree->out, "graph", graph->encoded);
    detector_poke(tree);
    graph_free(old);
}

/* A graph comes only from the parent that it names, so that no parent is behind its child's reports. */
static bool may_adopt(const struct tree *tree, const struct graph *graph, uint64_t sender)
{
    const struct node *self = graph_find(graph, tree->id);
    if (!self || !tree->graph)
        return self && self->parent == sender;
    /* A root that we never knew may be one that slept through its own removal. */
    if (!graph_outranks(graph, tree->graph) || !graph_find(tree->graph, graph->nodes[0].id))
        return false;
    bool changes_root = graph->nodes[0].id != tree->graph->nodes[0].id;
    if (sender == tree->id || (changes_root && graph->epoch == tree->graph->epoch))
        return false;
    return sender == (self->parent ? self->parent : tree->graph->nodes[0].id);
}

static void on_graph(struct tree *tree, const struct packet *packet)
{
    struct graph *graph = graph_decode(packet->body);
    if (!graph || !may_adopt(tree, graph, packet->header.from)) {
        graph_free(graph);
        return;
    }
    if (graph->nodes[0].id == tree->id)
        outbox_log(tree->out, "%s is now the root, since %s leaves", graph->nodes[0].name,
                   tree->graph->nodes[0].name);
    tree_adopt(tree, graph);
}

static void on_join(struct tree *tree, const struct join *join, uint64_t route)
{
    if (tree_is_root(tree)) {
        membership_on_join(tree, join, route);
        return;
    }
    struct join_reply join_reply = {.dialled = join->dialled,
                                    .root_address = tree->graph ? tree->graph->nodes[0].address : ""};
    if (tree->joining)
        joining_describe(tree, &join_reply);
    outbox_reply(tree->out, route, tree_packet(tree, join->node.id, MSG_JOIN_REPLY, &join_reply));
}

static void dispatch(struct tree *tree, const struct header *header, const void *body, uint64_t route)
{
    bool in_epoch = tree->graph && header->epoch == tree->graph->epoch;
    if (header->type == MSG_ACK)
        links_on_ack(&tree->links, header, body);
    else if (header->type == MSG_PROBE)
        links_on_probe(&tree->links, header, body, route);
    else if (tree->phase == TREE_HANDING_OVER)
        return;
    else if (header->type == MSG_JOIN)
        on_join(tree, body, route);
    else if (header->type == MSG_JOIN_REPLY && tree->joining)
        joining_on_join_reply(tree, body);
    else if (header->type == MSG_GONE && tree->graph)
        detector_on_gone(tree, ((const struct subject *)body)->id);
    else if (header->type == MSG_BEAT && tree->graph)
        detector_on_beat(tree, header, body, route);
    else if (header->type == MSG_HELLO && tree->graph)
        merge_on_hello(tree, body);
    else if (header->type == MSG_ACCUSE && in_epoch && tree_is_root(tree))
        suspicion_on_accuse(tree, header->from, ((const struct subject *)body)->id);
    else if (header->type == MSG_MOVED && tree_is_root(tree))
        membership_on_moved(tree, header->from, body);
    else if (header->type == MSG_DISSOLVE && in_epoch)
        merge_dissolve(tree, body);
}

bool tree_receive(struct tree *tree, const struct packet *packet, uint64_t route)
{
    const struct header *header = &packet->header;
    if (tree->phase == TREE_ASLEEP || tree->phase == TREE_GONE)
        return false;
    if (header->to && header->to != tree->id) {
        outbox_reply(tree->out, route, tree_packet(tree, 0, MSG_GONE, &(struct subject){header->to}));
        return false;
    }
    /* A peer can hear of this node before its graph arrives. What is not acknowledged comes again. */
    if (header->number && !tree->graph && header->type != MSG_GRAPH)
        return false;
    if (header->number && !links_accept(&tree->links, packet, route))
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
        joining_on_down(tree, address, cause, rejected);
    else if (tree->phase == TREE_MEMBER)
        detector_on_down(tree, address);
    else if (tree->phase == TREE_HANDING_OVER &&
             !strcmp(address, graph_find(tree->graph, tree->successor)->address))
        tree_exit(tree, EXIT_DONE, ""); /* an successor that leaves too can be gone before it acknowledges */
}

void tree_on_other_version(struct tree *tree, const char *address, const char *cause)
{
    if (tree_is_root(tree) && !graph_has_address(tree->graph, address))
        merge_on_other_version(tree, address, cause);
    if (tree->phase == TREE_JOINING)
        joining_on_other_version(tree, address, cause);
    else
        tree_on_down(tree, address, cause, true);
}

void tree_advance(struct tree *tree)
{
    if (tree->phase == TREE_JOINING && tree->leaving)
        tree_exit(tree, EXIT_DONE, "");
    if (tree->phase == TREE_JOINING)
        joining_advance(tree);
    if (tree->phase == TREE_MEMBER)
        detector_advance(tree);
    if (tree->phase == TREE_MEMBER)
        reachability_announce(tree);
    if (tree_is_root(tree))
        membership_advance(tree);
    if (tree->phase == TREE_HANDING_OVER &&
        (links_are_drained(&tree->links, tree->successor) ||
         outbox_due(tree->out, tree->handed_over_at + tree_timeout(tree))))
        tree_exit(tree, EXIT_DONE, "");
}

static void assert_consistent(const struct tree *tree)
{
    bool has_place = tree->phase == TREE_MEMBER || tree->phase == TREE_HANDING_OVER;
    assert(has_place == (tree->graph != NULL) && has_place == (tree->detector != NULL));
    assert((tree->phase == TREE_JOINING) == (tree->joining != NULL));
    assert(tree->links.graph == tree->graph && tree->links.self == tree->id);
    assert(tree->self == graph_find(tree->graph, tree->id));
    assert(tree_is_root(tree) == (tree->phase == TREE_MEMBER && tree->self && !tree->self->parent));
    assert(tree_is_root(tree) == (tree->suspicion != NULL));
    assert(has_place || !tree->children.count);
}

void tree_end_step(struct tree *tree)
{
    assert_consistent(tree);
    links_advance(&tree->links);
}

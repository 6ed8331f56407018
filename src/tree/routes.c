#include "tree/routes.h"

/* A listener is not told when a connection ends. Idle ones are closed after five minutes, or by a NAT sooner.
 */
#define FRESH_US MINUTE
#define CALL_GAP_US (100 * MILLISECOND)
#define TRIAL_GAP_US MINUTE

enum { DOUBTS_PER_TIMEOUT = 3 }; /* fewer than the beats in one */

/* A connection that a hidden peer has dialled. */
struct inlet {
    uint64_t route;
    int64_t heard_at;
    VEC(struct packet) held; /* until the peer has called back */
    int64_t held_since;
};

struct way {
    uint64_t peer;
    char *address; /* NULL unless the peer has told it */
    struct inlet inlets[LANE_COUNT];
    int64_t heard_at; /* with no relay between */
    int64_t called_at, tried_at;
    bool was_member;
    bool can_dial, is_relayed; /* between two hidden nodes */
};

static struct way *way_to(struct routes *routes, uint64_t peer)
{
    struct way *way = map_get(&routes->by_peer, peer);
    if (way)
        return way;
    way = mem_zeroed(1, sizeof *way);
    way->peer = peer;
    map_put(&routes->by_peer, peer, way);
    vec_push(&routes->all, way);
    return way;
}

static void drop_held(struct inlet *inlet)
{
    vec_each (packet, &inlet->held)
        packet_unref(packet);
    vec_free(&inlet->held);
}

static void drop(struct routes *routes, size_t index)
{
    struct way *way = routes->all.at[index];
    for (int lane = 0; lane < LANE_COUNT; lane++)
        drop_held(&way->inlets[lane]);
    map_remove(&routes->by_peer, way->peer);
    vec_remove(&routes->all, index);
    free(way->address);
    free(way);
}

void routes_clear(struct routes *routes)
{
    while (routes->all.count)
        drop(routes, routes->all.count - 1);
    vec_free(&routes->all);
    map_free(&routes->by_peer);
    *routes = (struct routes){.out = routes->out};
}

static bool is_recent(const struct routes *routes, int64_t at, int64_t span_us)
{
    return at && routes->out->now - at < span_us;
}

static int64_t fresh_us(const struct routes *routes)
{
    return max64(FRESH_US, routes->graph->record->timeout_us);
}

static bool is_silent(const struct routes *routes, int64_t heard_at)
{
    return !is_recent(routes, heard_at, routes->graph->record->timeout_us / DOUBTS_PER_TIMEOUT);
}

static bool is_open(const struct routes *routes, const struct inlet *inlet)
{
    return inlet->route && is_recent(routes, inlet->heard_at, fresh_us(routes));
}

static bool is_hidden(const struct routes *routes)
{
    return routes->self && relay_is_hidden(routes->self->address);
}

void routes_follow(struct routes *routes, const struct graph *graph, uint64_t self)
{
    routes->graph = graph;
    routes->self = graph_find(graph, self);
    for (size_t i = routes->all.count; i-- > 0;) {
        struct way *way = routes->all.at[i];
        way->was_member |= graph_find(graph, way->peer) != NULL;
        if (!graph_find(graph, way->peer) && !is_recent(routes, way->heard_at, fresh_us(routes)))
            drop(routes, i);
    }
}

void routes_learn(struct routes *routes, uint64_t peer, const char *address)
{
    struct way *way = way_to(routes, peer);
    free(way->address);
    way->address = mem_text(address);
    way->heard_at = routes->out->now;
    way->was_member |= graph_find(routes->graph, peer) != NULL;
}

bool routes_lead_to_member(const struct routes *routes, const char *address)
{
    for (size_t i = 0; i < routes->graph->count; i++)
        if (!strcmp(relay_plain_address(routes->graph->nodes[i].address).text, address))
            return true;
    vec_each (way, &routes->all)
        if ((*way)->address && !strcmp((*way)->address, address) &&
            (!(*way)->was_member || graph_find(routes->graph, (*way)->peer)))
            return true;
    return false;
}

static struct packet make_knock(uint64_t from, uint64_t to, int64_t lane, struct knock body)
{
    struct packet packet = packet_make(MSG_KNOCK, &body, NULL);
    packet.header =
        (struct header){.type = MSG_KNOCK, .from = from, .to = to, .lane = lane, .dials_out = true};
    return packet;
}

static void knock_on_both_lanes(struct routes *routes, uint64_t from, uint64_t to, const char *address,
                                struct knock body)
{
    for (int lane = 0; lane < LANE_COUNT; lane++)
        outbox_send(routes->out, address, make_knock(from, to, lane, body));
}

/* A stream that asks for an ack may have lost its connections, and the ack needs the control lane. */
static void dial(struct routes *routes, uint64_t peer, const char *address, struct packet packet)
{
    if (packet.header.dials_out && packet.header.type == MSG_ACK_WANTED && packet.header.lane == LANE_BULK)
        outbox_send(routes->out, address,
                    make_knock(packet.header.from, peer, LANE_CONTROL, (struct knock){0}));
    outbox_send(routes->out, address, packet);
}

static void send_through(struct routes *routes, const struct node *relay, struct packet packet)
{
    packet.header.via = relay->id;
    dial(routes, relay->id, relay->address, packet);
}

/* A hidden node is in touch with its parent; and with the root while it joins, or has lost its parent. */
static void send_signal(struct routes *routes, const struct node *node, struct packet packet, bool doubts)
{
    const struct inlet *inlet = &way_to(routes, node->id)->inlets[LANE_CONTROL];
    const struct node *relay =
        node->parent == routes->self->id ? routes->graph->nodes : graph_find(routes->graph, node->parent);
    if (doubts && relay != routes->self && !packet.header.via)
        send_through(routes, relay, packet_ref(&packet));
    outbox_reply(routes->out, inlet->route, packet);
}

static void ask_to_call_back(struct routes *routes, const struct node *node, struct way *way)
{
    if (is_recent(routes, way->called_at, CALL_GAP_US))
        return;
    way->called_at = routes->out->now;
    struct packet packet = packet_make(MSG_CALL_BACK, &(struct call_back){routes->self->address}, NULL);
    packet.header.from = routes->self->id;
    packet.header.to = node->id;
    send_signal(routes, node, packet, true);
}

static void hold(struct routes *routes, struct inlet *inlet, struct packet packet)
{
    if (!is_recent(routes, inlet->held_since, routes->graph->record->timeout_us))
        drop_held(inlet);
    if (!inlet->held.count)
        inlet->held_since = routes->out->now;
    vec_push(&inlet->held, packet);
}

/* From a node that can be dialled, to a hidden one. */
static void send_back(struct routes *routes, const struct node *node, struct packet packet)
{
    struct way *way = way_to(routes, node->id);
    struct inlet *inlet = &way->inlets[packet.header.lane];
    if (packet.header.type == MSG_BEAT || packet.header.type == MSG_CALL_BACK) {
        /* Other than its parent, a node cannot know that the connection still stands. */
        send_signal(routes, node, packet,
                    node->parent != routes->self->id || is_silent(routes, way->heard_at));
        return;
    }
    if (!is_open(routes, inlet) || packet.header.type == MSG_ACK_WANTED)
        ask_to_call_back(routes, node, way);
    if (is_open(routes, inlet))
        outbox_reply(routes->out, inlet->route, packet);
    else
        hold(routes, inlet, packet);
}

/* Whether a call to the node's own address could reach it, and no other member. */
static bool is_worth_dialling(const struct routes *routes, const struct node *node, const char *address)
{
    return strcmp(address, relay_plain_address(routes->self->address).text) != 0 &&
           !graph_has_address(routes->graph, address) &&
           (!graph_is_loopback(address) || node->loopback == routes->self->loopback);
}

static void try_dialling(struct routes *routes, const struct node *node, struct way *way)
{
    struct plain_address plain = relay_plain_address(node->address);
    if (is_recent(routes, way->tried_at, TRIAL_GAP_US))
        return;
    way->tried_at = routes->out->now;
    if (is_worth_dialling(routes, node, plain.text))
        knock_on_both_lanes(routes, routes->self->id, node->id, plain.text,
                            (struct knock){.wants_answer = true});
}

static void give_up_direct_link(struct way *way)
{
    way->tried_at = way->can_dial ? 0 : way->tried_at;
    way->can_dial = false;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        way->inlets[lane].route = 0;
}

/* From one hidden node to another. */
static void send_across(struct routes *routes, const struct node *node, struct packet packet)
{
    struct way *way = way_to(routes, node->id);
    const struct inlet *inlet = &way->inlets[packet.header.lane];
    if (packet.header.type == MSG_ACK_WANTED && is_silent(routes, way->heard_at))
        give_up_direct_link(way);
    way->is_relayed = !way->can_dial && !is_open(routes, inlet);
    if (way->can_dial) {
        dial(routes, node->id, relay_plain_address(node->address).text, packet);
    } else if (!way->is_relayed) {
        outbox_reply(routes->out, inlet->route, packet);
    } else {
        try_dialling(routes, node, way);
        send_through(routes, graph_find(routes->graph, node->parent), packet);
    }
}

void routes_send(struct routes *routes, const char *address, struct packet packet)
{
    packet.header.dials_out = is_hidden(routes);
    if (!relay_is_hidden(address)) {
        dial(routes, packet.header.to, address, packet);
        return;
    }
    const struct node *node = graph_find(routes->graph, packet.header.to);
    if (!node || !relay_is_hidden(node->address))
        packet_unref(&packet);
    else if (is_hidden(routes))
        send_across(routes, node, packet);
    else
        send_back(routes, node, packet);
}

/* To and from a hidden node, one connection carries the field data of both ways. An ack must not wait behind
 * that, so it takes the control lane. */
void routes_reply(struct routes *routes, uint64_t route, struct packet packet)
{
    const struct way *way = map_get(&routes->by_peer, packet.header.to);
    const struct node *node = graph_find(routes->graph, packet.header.to);
    bool is_ack = packet.header.type == MSG_ACK;
    if (route) {
        bool overtakes = is_ack && way && node && is_open(routes, &way->inlets[LANE_CONTROL]);
        outbox_reply(routes->out, overtakes ? way->inlets[LANE_CONTROL].route : route, packet);
        return;
    }
    packet.header.lane = LANE_CONTROL;
    if (node && is_hidden(routes))
        routes_send(routes, node->address, packet);
    else if (is_ack && !node && way && way->address)
        outbox_send(routes->out, way->address, packet);
    else
        packet_unref(&packet);
}

static void note_inlet(struct routes *routes, const struct header *header, uint64_t route)
{
    struct way *way = way_to(routes, header->from);
    struct inlet *inlet = &way->inlets[header->lane];
    inlet->route = route;
    inlet->heard_at = way->heard_at = routes->out->now;
    vec_each (packet, &inlet->held)
        outbox_reply(routes->out, route, *packet);
    vec_free(&inlet->held);
}

/* For a packet that came back on a connection which this node has dialled. */
static void note_return(struct routes *routes, const struct header *header)
{
    struct way *way = map_get(&routes->by_peer, header->from);
    const struct node *node = graph_find(routes->graph, header->from);
    if (way && !header->via) {
        way->heard_at = routes->out->now;
    } else if (way && node && way->can_dial && !is_recent(routes, way->called_at, SECOND)) {
        /* The peer has lost track of the connections to it. */
        way->called_at = routes->out->now;
        knock_on_both_lanes(routes, header->to, node->id, relay_plain_address(node->address).text,
                            (struct knock){0});
    }
}

static void pass_on(struct routes *routes, const struct packet *packet)
{
    const struct node *node = graph_find(routes->graph, packet->header.to);
    if (node && relay_is_hidden(node->address) && !is_hidden(routes))
        send_back(routes, node, packet_ref(packet));
}

static void on_call_back(struct routes *routes, const struct header *header, const struct call_back *call)
{
    if (!*call->address)
        return;
    routes_learn(routes, header->from, call->address);
    knock_on_both_lanes(routes, header->to, header->from, call->address, (struct knock){0});
}

static void on_knock(struct routes *routes, const struct header *header, const struct knock *knock,
                     uint64_t route)
{
    struct way *way = map_get(&routes->by_peer, header->from);
    if (knock->wants_answer)
        outbox_reply(routes->out, route,
                     make_knock(header->to, header->from, header->lane, (struct knock){.is_answer = true}));
    if (knock->is_answer && way)
        way->can_dial = true;
    if (way && (knock->wants_answer || knock->is_answer))
        way->is_relayed = false;
}

bool routes_receive(struct routes *routes, uint64_t self, const struct packet *packet, uint64_t route)
{
    const struct header *header = &packet->header;
    bool is_passing = header->via == self && header->to != self;
    if (header->lane < 0 || header->lane >= LANE_COUNT)
        return true;
    if (header->to && header->to != self && !is_passing)
        return false;
    if (route && header->dials_out)
        note_inlet(routes, header, route);
    else if (!route)
        note_return(routes, header);
    if (is_passing)
        pass_on(routes, packet);
    if (is_passing || (header->type != MSG_CALL_BACK && header->type != MSG_KNOCK))
        return is_passing;
    struct pool pool = {0};
    const void *body = header->to ? packet_open(packet, &pool) : NULL;
    if (body && header->type == MSG_CALL_BACK)
        on_call_back(routes, header, body);
    else if (body)
        on_knock(routes, header, body, route);
    pool_free(&pool);
    return true;
}

bool routes_are_direct_in_zone(const struct routes *routes)
{
    bool any = false;
    vec_each (way, &routes->all) {
        const struct node *node = graph_find(routes->graph, (*way)->peer);
        if (!node || !relay_is_hidden(node->address) || strcmp(node->zone, routes->self->zone) != 0)
            continue;
        if ((*way)->is_relayed)
            return false;
        any = true;
    }
    return any && is_hidden(routes);
}

int64_t routes_count_sharers(const struct routes *routes, uint64_t peer)
{
    const struct way *way = map_get(&routes->by_peer, peer);
    const struct node *node = way && way->is_relayed ? graph_find(routes->graph, peer) : NULL;
    int64_t count = 0;
    for (size_t i = 0; node && i < routes->graph->count; i++)
        count += routes->graph->nodes[i].parent == node->parent &&
                 relay_is_hidden(routes->graph->nodes[i].address);
    return max64(count, 1);
}

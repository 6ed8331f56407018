#include "tree/peers.h"

enum { NODES_PER_SCALE = 50, FEWEST_BEATS = 4, MOST_BEATS = 10 /* in a timeout */ };
#define USUAL_BEAT_US SECOND

int64_t peers_timeout(const struct peers *peers)
{
    return peers->graph ? peers->graph->record->timeout_us : peers->own_timeout_us;
}

int64_t peers_beat_period(const struct peers *peers)
{
    int64_t timeout = peers_timeout(peers);
    return clamp64(USUAL_BEAT_US, timeout / MOST_BEATS, max64(timeout / FEWEST_BEATS, 1));
}

int64_t peers_scaled(const struct peers *peers, int64_t base_us)
{
    return base_us + base_us * (int64_t)(peers->graph ? peers->graph->count : 0) / NODES_PER_SCALE;
}

bool peers_has_departed(const struct peers *peers, const char *name)
{
    vec_each (departed, &peers->departed)
        if (!strcmp(*departed, name))
            return true;
    return false;
}

static void stamp(const struct peers *peers, struct packet *packet, uint64_t to)
{
    packet->header = (struct header){.type = packet->header.type,
                                     .from = peers->id,
                                     .to = to,
                                     .epoch = peers->graph ? peers->graph->epoch : 0,
                                     .lane = packet->bulk ? LANE_BULK : LANE_CONTROL};
}

struct packet peers_packet(const struct peers *peers, uint64_t to, enum message_type type, const void *body)
{
    struct packet packet = packet_make(type, body, NULL);
    stamp(peers, &packet, to);
    return packet;
}

static bool is_chunk(const struct packet *packet)
{
    return packet->bulk && (packet->header.type == MSG_PUT || packet->header.type == MSG_CHUNK);
}

static void send_now(struct peers *peers, struct packet packet)
{
    pacer_count(&peers->pacer, &packet, peers->out->now);
    links_send(&peers->links, packet);
}

void peers_advance(struct peers *peers)
{
    for (struct held_chunk chunk; pacer_release(&peers->pacer, peers->out, &chunk);) {
        if (chunk.peer) {
            send_now(peers, chunk.packet);
            continue;
        }
        pacer_count(&peers->pacer, &chunk.packet, peers->out->now);
        outbox_reply(peers->out, chunk.route, chunk.packet);
    }
}

void peers_forward(struct peers *peers, uint64_t to, const struct packet *packet)
{
    if (!peers->graph)
        return;
    struct packet copy = packet_ref(packet);
    stamp(peers, &copy, to);
    if (to == peers->id) {
        vec_push(&peers->to_self, copy);
    } else if (is_chunk(packet)) {
        pacer_hold(&peers->pacer, (struct held_chunk){.packet = copy, .peer = to});
        peers_advance(peers);
    } else {
        send_now(peers, copy);
    }
}

void peers_reply(struct peers *peers, uint64_t route, struct packet packet)
{
    if (is_chunk(&packet))
        pacer_hold(&peers->pacer, (struct held_chunk){.packet = packet, .route = route});
    else
        outbox_reply(peers->out, route, packet);
    peers_advance(peers);
}

void peers_send(struct peers *peers, uint64_t to, enum message_type type, const void *body, struct buf *bulk)
{
    struct packet packet = packet_make(type, body, bulk);
    peers_forward(peers, to, &packet);
    packet_unref(&packet);
}

static int64_t train_packet_bytes(const struct link_test *test)
{
    return test->is_long ? LONG_TRAIN_PACKET_BYTES : SHORT_TRAIN_PACKET_BYTES;
}

void peers_send_train(struct peers *peers, const struct link_test *order)
{
    struct buf *zeros = buf_new((size_t)train_packet_bytes(order));
    memset(zeros->data, 0, zeros->size);
    for (int64_t n = 0; n < TRAIN_PACKETS && order->peer != peers->id; n++)
        peers_send(peers, order->peer, MSG_LINK_TEST,
                   &(struct link_test){.tag = order->tag, .number = n, .is_long = order->is_long}, zeros);
    buf_unref(zeros);
}

void peers_on_train(struct peers *peers, uint64_t from, const struct link_test *test)
{
    struct link_test result = {
        .tag = test->tag,
        .peer = from,
        .number = test->number,
        .rate = links_on_test(&peers->links, from, test->number, train_packet_bytes(test))};
    if (result.rate <= 0)
        return;
    if (!test->is_long && result.rate >= LONG_TRAIN_LEAST_BYTES_A_SECOND) {
        if (test->number == TRAIN_PACKETS - 1)
            peers_send(peers, from, MSG_TEST_LINK,
                       &(struct link_test){.tag = test->tag, .peer = peers->id, .is_long = true}, NULL);
        return;
    }
    peers->pacer.bytes_per_second = links_quality(&peers->links).bytes_per_second;
    peers_send(peers, peers->graph->nodes[0].id, MSG_LINK_RESULT, &result, NULL);
}

void peers_send_around(struct peers *peers, const struct packet *packet, uint64_t except)
{
    if (peers->self && peers->self->parent && peers->self->parent != except)
        peers_forward(peers, peers->self->parent, packet);
    vec_each (child, &peers->children)
        if (*child != except)
            peers_forward(peers, *child, packet);
}

void peers_send_down(struct peers *peers, const struct packet *packet)
{
    vec_each (child, &peers->children)
        peers_forward(peers, *child, packet);
}

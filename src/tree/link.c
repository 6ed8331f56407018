#include "tree/link.h"

#include <assert.h>
#include <math.h>

enum {
    WINDOW_PACKETS = 256,
    WINDOW_BYTES = 16 << 20,
    ACKS_PER_WINDOW = 8, /* so that a busy sender never waits for one */
    STALL_TIMEOUTS = 3,  /* longer than the heartbeats take, so that a dead peer is not called unreachable */
};
#define ACK_DELAY_US (50 * MILLISECOND)
#define FIRST_PROBE_US (250 * MILLISECOND)
#define SLOWEST_PROBE_US (2 * SECOND)
/* A peer may be in the graph before we hear of it, but not for this long. */
#define STRANGER_US (5 * MINUTE)

struct outgoing {
    VEC(struct packet) queue; /* not yet acknowledged */
    int64_t oldest;           /* the number of the first */
    size_t sent;
    int64_t sent_bytes;
    int64_t progress_at, probe_at;
    int64_t backlog_bytes; /* the most that all streams together have had under way since its last progress */
};

struct incoming {
    int64_t next;
    int64_t gap_reported;
    int64_t owed_packets, owed_bytes, ack_at;
    uint64_t route;
};

struct link {
    uint64_t peer;
    char *address; /* NULL until the peer is in our graph */
    int64_t made_at;
    bool told_stalled;
    struct lag lag;
    int64_t round_trip_us; /* 0 until measured */
    struct train train;
    double rate; /* of its latest test */
    struct outgoing outgoing[LANE_COUNT];
    struct incoming incoming[LANE_COUNT];
};

static bool is_lane(int64_t lane)
{
    return lane >= 0 && lane < LANE_COUNT;
}

static void check_by(struct links *links, int64_t when)
{
    links->next_check = min64(links->next_check, when);
}

static struct link *link_to(struct links *links, uint64_t peer)
{
    struct link *link = map_get(&links->by_peer, peer);
    if (link)
        return link;
    const struct node *node = graph_find(links->graph, peer);
    link = mem_zeroed(1, sizeof *link);
    *link = (struct link){
        .peer = peer, .address = node ? mem_text(node->address) : NULL, .made_at = links->out->now};
    /* Numbers start at the time, so that a stream that is made again carries on past the old one. */
    for (int lane = 0; lane < LANE_COUNT; lane++)
        link->outgoing[lane].oldest = links->out->now + 1;
    map_put(&links->by_peer, peer, link);
    vec_push(&links->all, link);
    return link;
}

static void drop(struct links *links, size_t index)
{
    struct link *link = links->all.at[index];
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        vec_each (packet, &link->outgoing[lane].queue)
            packet_unref(packet);
        vec_free(&link->outgoing[lane].queue);
    }
    map_remove(&links->by_peer, link->peer);
    vec_remove(&links->all, index);
    free(link->address);
    free(link);
}

void links_clear(struct links *links)
{
    while (links->all.count)
        drop(links, links->all.count - 1);
    vec_free(&links->all);
    map_free(&links->by_peer);
    links->graph = NULL;
    routes_clear(&links->routes);
}

static void note_progress(struct links *links, struct outgoing *stream)
{
    stream->progress_at = links->out->now;
    stream->backlog_bytes = 0;
    stream->probe_at = links->out->now + FIRST_PROBE_US;
    check_by(links, stream->probe_at);
}

static void transmit(struct links *links, struct link *link, struct outgoing *stream)
{
    assert(stream->sent <= stream->queue.count && stream->sent <= WINDOW_PACKETS);
    assert(stream->sent ? stream->sent_bytes >= 0 && link->address : !stream->sent_bytes);
    while (link->address && stream->sent < stream->queue.count && stream->sent < WINDOW_PACKETS &&
           stream->sent_bytes < WINDOW_BYTES) {
        struct packet packet = packet_ref(&stream->queue.at[stream->sent]);
        packet.header.sent_at = links->out->now;
        packet.header.oldest = stream->oldest;
        packet.header.number = stream->oldest + (int64_t)stream->sent++;
        stream->sent_bytes += (int64_t)buf_size(packet.bulk);
        routes_send(&links->routes, link->address, packet);
    }
}

/* What went to a former address may be lost, so it is sent again. */
static void aim(struct links *links, struct link *link, const char *address)
{
    if (link->address)
        outbox_hang_up(links->out, link->address);
    free(link->address);
    link->address = mem_text(address);
    for (struct outgoing *stream = link->outgoing; stream < link->outgoing + LANE_COUNT; stream++) {
        stream->sent = 0;
        stream->sent_bytes = 0;
        note_progress(links, stream);
        transmit(links, link, stream);
    }
}

void links_follow(struct links *links, const struct graph *graph)
{
    links->graph = graph;
    routes_follow(&links->routes, graph, links->self);
    for (size_t i = links->all.count; i-- > 0;) {
        struct link *link = links->all.at[i];
        const struct node *node = graph_find(graph, link->peer);
        if (node && (!link->address || strcmp(link->address, node->address) != 0)) {
            aim(links, link, node->address);
        } else if (!node && (link->address || links->out->now - link->made_at > STRANGER_US)) {
            if (link->outgoing[LANE_BULK].sent && !graph_has_address(graph, link->address))
                outbox_hang_up(links->out, link->address);
            drop(links, i);
        }
    }
}

void links_send(struct links *links, struct packet packet)
{
    assert(links->graph && packet.header.to != links->self && is_lane(packet.header.lane));
    struct link *link = link_to(links, packet.header.to);
    struct outgoing *stream = &link->outgoing[packet.header.lane];
    if (!stream->queue.count)
        note_progress(links, stream);
    vec_push(&stream->queue, packet);
    transmit(links, link, stream);
}

static struct packet position_packet(const struct links *links, const struct link *link,
                                     enum message_type type, struct position position)
{
    struct packet packet = packet_make(type, &position, NULL);
    packet.header.from = links->self;
    packet.header.to = link->peer;
    packet.header.lane = position.lane;
    packet.header.sent_at = links->out->now;
    return packet;
}

static void acknowledge(struct links *links, struct link *link, int64_t lane, bool resend)
{
    struct incoming *stream = &link->incoming[lane];
    stream->owed_packets = stream->owed_bytes = 0;
    routes_reply(&links->routes, stream->route,
                 position_packet(links, link, MSG_ACK,
                                 (struct position){.lane = lane,
                                                   .next = stream->next,
                                                   .resend = resend,
                                                   .least_lag = lag_least(&link->lag)}));
}

static struct incoming *catch_up(struct link *link, const struct header *header, uint64_t route)
{
    struct incoming *stream = &link->incoming[header->lane];
    stream->route = route;
    stream->next = max64(stream->next, header->oldest);
    return stream;
}

double links_on_test(struct links *links, uint64_t peer, int64_t number, int64_t packet_bytes)
{
    struct link *link = link_to(links, peer);
    double rate = train_add(&link->train, number, packet_bytes, links->out->now);
    link->rate = rate > 0 ? rate : link->rate;
    return rate;
}

bool links_accept(struct links *links, const struct packet *packet, uint64_t route)
{
    const struct header *header = &packet->header;
    if (!is_lane(header->lane) || header->number == INT64_MAX)
        return false;
    struct link *link = link_to(links, header->from);
    struct incoming *stream = catch_up(link, header, route);
    lag_add(&link->lag, header->sent_at, links->out->now);
    if (header->number > stream->next && stream->gap_reported != stream->next) {
        stream->gap_reported = stream->next;
        acknowledge(links, link, header->lane, true);
    }
    if (header->number != stream->next)
        return false;
    stream->next++;
    stream->owed_bytes += (int64_t)buf_size(packet->bulk);
    if (!stream->owed_packets++) {
        stream->ack_at = links->out->now + ACK_DELAY_US;
        check_by(links, stream->ack_at);
    }
    if (stream->owed_packets >= WINDOW_PACKETS / ACKS_PER_WINDOW ||
        stream->owed_bytes >= WINDOW_BYTES / ACKS_PER_WINDOW)
        acknowledge(links, link, header->lane, false);
    return true;
}

/* A probe travels behind the data, so whatever has not come by now is lost. */
void links_on_ack_wanted(struct links *links, const struct header *header, const struct position *probe,
                         uint64_t route)
{
    if (!is_lane(header->lane))
        return;
    struct link *link = link_to(links, header->from);
    acknowledge(links, link, header->lane, catch_up(link, header, route)->next < probe->next);
}

void links_on_ack(struct links *links, const struct header *header, const struct position *ack)
{
    struct link *link = map_get(&links->by_peer, header->from);
    if (!link || !is_lane(ack->lane))
        return;
    lag_add(&link->lag, header->sent_at, links->out->now);
    link->round_trip_us =
        max64(lag_least(&link->lag) + clamp64(ack->least_lag, INT64_MIN / 4, INT64_MAX / 4), 1);
    struct outgoing *stream = &link->outgoing[ack->lane];
    if (ack->next < stream->oldest || ack->next - stream->oldest > (int64_t)stream->queue.count)
        return;
    size_t arrived = (size_t)(ack->next - stream->oldest);
    for (size_t i = 0; i < arrived; i++) {
        if (stream->sent) {
            stream->sent--;
            stream->sent_bytes -= (int64_t)buf_size(stream->queue.at[i].bulk);
        }
        packet_unref(&stream->queue.at[i]);
    }
    if (arrived) {
        vec_shift(&stream->queue, arrived);
        stream->oldest = ack->next;
        link->told_stalled = false;
        note_progress(links, stream);
    }
    if (ack->resend) {
        stream->sent = 0;
        stream->sent_bytes = 0;
    }
    transmit(links, link, stream);
}

/* A dead peer has left the graph by now, so this one is alive, and out of this node's reach. */
static void tell_if_stalled(struct links *links, struct link *link, const struct outgoing *stream)
{
    int64_t silence = links->out->now - stream->progress_at;
    if (link->told_stalled || silence < links->graph->record->timeout_us + SLOWEST_PROBE_US)
        return;
    link->told_stalled = true;
    const struct node *peer = graph_find(links->graph, link->peer);
    assert(peer);
    outbox_log(links->out, "waiting for %s at %s, which has acknowledged nothing for %s", peer->name,
               link->address, units_duration(silence).text);
}

static void probe_if_due(struct links *links, struct link *link, int lane, int64_t backlog_bytes)
{
    struct outgoing *stream = &link->outgoing[lane];
    int64_t now = links->out->now;
    if (!stream->sent)
        return;
    stream->backlog_bytes = max64(stream->backlog_bytes, backlog_bytes);
    if (stream->probe_at <= now) {
        struct position sent = {.lane = lane, .next = stream->oldest + (int64_t)stream->sent};
        struct packet packet = position_packet(links, link, MSG_ACK_WANTED, sent);
        packet.header.oldest = stream->oldest;
        routes_send(&links->routes, link->address, packet);
        tell_if_stalled(links, link, stream);
        stream->probe_at = now + clamp64((now - stream->progress_at) / 2, FIRST_PROBE_US, SLOWEST_PROBE_US);
    }
    check_by(links, stream->probe_at);
}

void links_advance(struct links *links)
{
    if (!outbox_due(links->out, links->next_check))
        return;
    links->next_check = NEVER;
    int64_t backlog_bytes = 0;
    vec_each (link, &links->all)
        backlog_bytes += (*link)->outgoing[LANE_BULK].sent_bytes;
    vec_each (link, &links->all) {
        for (int lane = 0; lane < LANE_COUNT; lane++) {
            const struct incoming *stream = &(*link)->incoming[lane];
            if (stream->owed_packets && stream->ack_at <= links->out->now)
                acknowledge(links, *link, lane, false);
            else if (stream->owed_packets)
                check_by(links, stream->ack_at);
            probe_if_due(links, *link, lane, backlog_bytes);
        }
    }
    outbox_wake(links->out, links->next_check);
}

static int64_t least_known(int64_t a, int64_t b)
{
    return a && b ? min64(a, b) : max64(a, b);
}

struct link_quality links_quality(const struct links *links)
{
    struct link_quality best = {.needs_no_relay = routes_are_direct_in_zone(&links->routes)};
    const struct node *self = graph_find(links->graph, links->self);
    vec_each (link, &links->all) {
        const struct node *peer = graph_find(links->graph, (*link)->peer);
        int64_t delay_us = ((*link)->round_trip_us + 1) / 2;
        best.bytes_per_second = fmax(best.bytes_per_second, (*link)->rate);
        best.delay_us = least_known(best.delay_us, delay_us);
        if (self && peer && strcmp(self->zone, peer->zone) != 0)
            best.uplink_delay_us = least_known(best.uplink_delay_us, delay_us);
    }
    return best;
}

bool links_are_drained(const struct links *links, uint64_t peer)
{
    const struct link *link = map_get(&links->by_peer, peer);
    return !link || (!link->outgoing[LANE_CONTROL].queue.count && !link->outgoing[LANE_BULK].queue.count);
}

/* A packet may have to wait on this node's own link for all that is under way to others. */
void links_list_stalled(const struct links *links, id_list *out)
{
    int64_t patience_us = STALL_TIMEOUTS * links->graph->record->timeout_us + SLOWEST_PROBE_US;
    double rate = links_quality(links).bytes_per_second;
    vec_each (link, &links->all) {
        int64_t since = links->out->now - patience_us * routes_count_sharers(&links->routes, (*link)->peer);
        bool stalled = false;
        for (int lane = 0; lane < LANE_COUNT; lane++) {
            const struct outgoing *stream = &(*link)->outgoing[lane];
            double queued_us = rate > 0 ? (double)stream->backlog_bytes / rate * SECOND : 0;
            stalled |= stream->sent && (double)stream->progress_at + queued_us < (double)since;
        }
        if (stalled)
            vec_push(out, (*link)->peer);
    }
}

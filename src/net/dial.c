/* The dialling side: a DEALER for each address and lane, and what its monitor's events say about the peer.
 *
 * A listener with another key cannot read our hello, and just hangs up; so does one that is killed during
 * the handshake. Only the first does so again and again, promptly, and still takes the next connection. */
#include "base/random.h"
#include "base/units.h"
#include "net/peer.h"
#include "net/search.h"
#include "os/clock.h"

#include <assert.h>

#define CONSULT_GAP SECOND
#define PROMPT_HANG_UP (2 * SECOND) /* a later one is a listener that was too busy, timing us out */

enum {
    HANG_UPS_TO_REJECT = 5,
    REDIAL_MS = 20,
    REDIAL_MAX_MS = 200,
    CONNECT_TIMEOUT_MS = 8000, /* then start afresh, as TCP's own retries grow minutes apart */
    IDLE_SWEEPS = 300,
    ABANDONED_SWEEPS = 2,
    OUTDATED_SWEEPS = 2, /* so that a call that has only just begun has a second to get through */
    ZAP_DENIED = 400,
    MONITORED_EVENTS = ZMQ_EVENT_CONNECTED | ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_CLOSED |
                       ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED |
                       ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                       ZMQ_EVENT_HANDSHAKE_FAILED_AUTH,
};

static void close_connection(struct net *net, struct connection *connection)
{
    /* First, or an I/O thread could block for ever on an event that has no reader. */
    if (connection->dealer.socket)
        zmq_socket_monitor(connection->dealer.socket, NULL, 0);
    source_close(net, &connection->dealer);
    source_close(net, &connection->monitor);
    wire_forget(&connection->reply);
    *connection = (struct connection){0};
}

struct peer *peer_find(const struct net *net, const char *address)
{
    return map_get(&net->peers_by_address, hash_text(address));
}

void peer_adopt(struct net *net, struct peer *peer)
{
    assert(!peer_find(net, peer->address.text));
    peer->scout = NULL;
    map_put(&net->peers_by_address, hash_text(peer->address.text), peer);
}

struct peer *peer_create(struct net *net, const char *address, const char *endpoint, struct scout *scout)
{
    struct peer *peer = mem_zeroed(1, sizeof *peer);
    *peer = (struct peer){.address = address_of(address),
                          .endpoint = address_of(endpoint),
                          .scout = scout,
                          .index = net->peers.count};
    vec_push(&net->peers, peer);
    if (!scout)
        peer_adopt(net, peer);
    return peer;
}

void peer_close(struct net *net, struct peer *peer)
{
    assert(peer->index < net->peers.count && net->peers.at[peer->index] == peer);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        close_connection(net, &peer->connections[lane]);
    if (!peer->scout)
        map_remove(&net->peers_by_address, hash_text(peer->address.text));
    struct peer *last = net->peers.at[--net->peers.count];
    net->peers.at[peer->index] = last;
    last->index = peer->index;
    free(peer);
}

/* Takes the packet over. */
static void deliver(struct net *net, const struct peer *peer, struct packet packet)
{
    if (!peer->scout && packet.header.type != MSG_DIRECTORY) {
        net_report(net,
                   (struct net_event){.kind = NET_PACKET, .packet = packet, .address = peer->address.text});
        return;
    }
    struct pool pool = {0};
    const struct directory *answer = packet.header.type == MSG_DIRECTORY ? packet_open(&packet, &pool) : NULL;
    if (answer && peer->scout)
        scout_on_answer(peer->scout, answer->address);
    else if (answer)
        directory_on_answer(net, peer, answer);
    pool_free(&pool);
    packet_unref(&packet);
}

/* Reads on to the end of a packet, so that a caller whose time is up still gets an answer that has come.
 * False if the messages ran out. `cause` is written only if the peer speaks another version. */
static bool take_reply(struct net *net, struct connection *connection, char cause[CAUSE_BYTES])
{
    void *socket = connection->dealer.socket;
    struct packet packet;
    uint32_t version;
    enum wire_verdict verdict = WIRE_INCOMPLETE;
    while (verdict == WIRE_INCOMPLETE) {
        zframe_t *frame = socket ? socket_receive(socket) : NULL;
        if (!frame)
            return false;
        connection->idle_sweeps = 0;
        verdict = wire_receive(&connection->reply, socket, frame, &packet, &version);
    }
    if (verdict == WIRE_PACKET)
        deliver(net, connection->peer, packet);
    else if (verdict == WIRE_OTHER_VERSION)
        wire_explain_version(version, cause, CAUSE_BYTES);
    return true;
}

/* Reports the peer's last words, then its end. Returns false, as `serve` does for a source that is gone. */
static bool lose(struct net *net, struct peer *peer, enum net_event_kind kind, const char *cause)
{
    char ignored[CAUSE_BYTES];
    for (int lane = 0; lane < LANE_COUNT; lane++)
        while (take_reply(net, &peer->connections[lane], ignored))
            continue;
    if (peer->scout)
        scout_on_loss(peer->scout, kind, cause);
    else
        net_report(net, (struct net_event){.kind = kind, .address = peer->address.text, .text = cause});
    peer_close(net, peer);
    return false;
}

static bool serve_dealer(struct net *net, void *owner)
{
    struct connection *connection = owner;
    char cause[CAUSE_BYTES];
    *cause = '\0';
    bool taken = take_reply(net, connection, cause);
    return *cause ? lose(net, connection->peer, NET_OTHER_VERSION, cause) : taken;
}

static bool reject_key(struct net *net, struct connection *connection)
{
    return lose(net, connection->peer, NET_REJECTED,
                "it refuses our key, or is not a grid node; copy the key file from a member of that grid");
}

static bool reject_stranger(struct net *net, struct connection *connection)
{
    return lose(net, connection->peer, NET_REJECTED, "what listens there is not a grid node; check the port");
}

static bool on_hang_up(struct net *net, struct connection *connection, uint32_t cause, int64_t lasted)
{
    if (cause == ECONNRESET) /* it never read our hello */
        return lose(net, connection->peer, NET_DOWN, "connection reset");
    connection->hang_ups = lasted < PROMPT_HANG_UP ? connection->hang_ups + 1 : 0;
    return connection->hang_ups < HANG_UPS_TO_REJECT || reject_key(net, connection);
}

static bool on_event(struct net *net, struct connection *connection, uint16_t event, uint32_t value)
{
    int64_t now = clock_now(), lasted = now - connection->changed_at;
    connection->changed_at = now;
    switch (event) {
    case ZMQ_EVENT_CONNECTED:
        connection->peer->has_connected = true;
        return true;
    case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
        connection->state = CONNECTION_OPEN;
        return true;
    case ZMQ_EVENT_CONNECT_RETRIED:
        connection->state = CONNECTION_DIALLING;
        return true;
    case ZMQ_EVENT_CLOSED: /* a connect failed; if it timed out, that is only silence */
        return lasted >= CONNECT_TIMEOUT_MS * MILLISECOND * 3 / 4 ||
               lose(net, connection->peer, NET_DOWN, "connection refused, or no route to it");
    case ZMQ_EVENT_DISCONNECTED:
        if (connection->state == CONNECTION_OPEN)
            return lose(net, connection->peer, NET_DOWN, "connection closed");
        connection->state = CONNECTION_HUNG_UP;
        connection->hung_up_sweeps = 0;
        return true;
    case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL:
        return connection->state == CONNECTION_OPEN || on_hang_up(net, connection, value, lasted);
    case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
        return value == ZAP_DENIED ? reject_key(net, connection)
                                   : lose(net, connection->peer, NET_DOWN, "handshake failed");
    case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL: /* also when TCP connects a closed local port to itself */
        return value == ZMQ_PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH
                   ? reject_stranger(net, connection)
                   : lose(net, connection->peer, NET_DOWN, "handshake failed");
    default:
        return true;
    }
}

static bool serve_monitor(struct net *net, void *owner)
{
    struct connection *connection = owner;
    zframe_t *frame = socket_receive(connection->monitor.socket);
    if (!frame)
        return false;
    uint16_t event;
    uint32_t value;
    memcpy(&event, zframe_data(frame), sizeof event);
    memcpy(&value, zframe_data(frame) + sizeof event, sizeof value);
    wire_skip(connection->monitor.socket, frame);
    return on_event(net, connection, event, value);
}

/* The monitor's queue has no limit, as a full one would stop the I/O thread for every net in the process. */
static bool open_monitor(struct net *net, struct connection *connection)
{
    static atomic_ulong serial;
    char endpoint[sizeof "inproc://monitor-18446744073709551615"];
    snprintf(endpoint, sizeof endpoint, "inproc://monitor-%lu", atomic_fetch_add(&serial, 1));
    connection->monitor =
        (struct source){.socket = socket_open(ZMQ_PAIR), .serve = serve_monitor, .owner = connection};
    return source_add(net, &connection->monitor) && socket_set(connection->monitor.socket, ZMQ_RCVHWM, 0) &&
           !zmq_socket_monitor(connection->dealer.socket, endpoint, MONITORED_EVENTS) &&
           !TEMP_FAILURE_RETRY(zmq_connect(connection->monitor.socket, endpoint));
}

static bool open_connection(struct net *net, struct peer *peer, enum lane lane)
{
    struct connection *connection = &peer->connections[lane];
    char endpoint[sizeof "tcp://" + sizeof peer->endpoint];
    snprintf(endpoint, sizeof endpoint, "tcp://%s", peer->endpoint.text);
    void *socket = socket_open_secure(lane == LANE_BULK ? ROLE_BULK : ROLE_CONTROL, &net->keys,
                                      *peer->endpoint.text == '[');
    *connection =
        (struct connection){.peer = peer,
                            .dealer = {.socket = socket, .serve = serve_dealer, .owner = connection},
                            .changed_at = clock_now()};
    return source_add(net, &connection->dealer) && socket_set(socket, ZMQ_RECONNECT_IVL, REDIAL_MS) &&
           socket_set(socket, ZMQ_RECONNECT_IVL_MAX, REDIAL_MAX_MS) &&
           socket_set(socket, ZMQ_CONNECT_TIMEOUT, CONNECT_TIMEOUT_MS) && open_monitor(net, connection) &&
           !TEMP_FAILURE_RETRY(zmq_connect(socket, endpoint));
}

void peer_send(struct net *net, struct peer *peer, enum lane lane, const struct packet *packet)
{
    struct connection *connection = &peer->connections[lane];
    if (!wire_fits(packet)) {
        lose(net, peer, NET_DOWN, "a packet for it is too large to send");
    } else if (!connection->dealer.socket && !open_connection(net, peer, lane)) {
        const char *cause =
            errno == EMFILE ? "too many open files here; raise `ulimit -n`" : zmq_strerror(errno);
        lose(net, peer, NET_DOWN, cause);
    } else {
        wire_send((struct wire_outlet){.socket = connection->dealer.socket}, packet, net->ticket);
        connection->idle_sweeps = 0;
        source_make_due(net, &connection->dealer);
    }
}

/* Gives the address a peer or a search, if it has neither. False for a name: libzmq would look it up on an
 * I/O thread, and stall the other connections there. */
static bool dial(struct net *net, const char *address)
{
    if (peer_find(net, address) || search_find(net, address))
        return true;
    if (!address_is_numeric(address))
        return false;
    const struct directory_entry *entry = directory_find(&net->directory, address);
    if (entry)
        search_begin(net, entry);
    else
        peer_create(net, address, address, NULL);
    return true;
}

void net_send(struct net *net, const char *address, enum lane lane, const struct packet *packet)
{
    assert(lane == LANE_CONTROL || lane == LANE_BULK);
    if (!dial(net, address))
        net_report(net, (struct net_event){
                            .kind = NET_DOWN, .address = address, .text = "it is not a numeric address"});
    else if (peer_find(net, address))
        peer_send(net, peer_find(net, address), lane, packet);
    else
        search_hold(search_find(net, address), lane, packet);
}

void net_consult(struct net *net, const char *address)
{
    if (!dial(net, address))
        return;
    struct peer *peer = peer_find(net, address);
    if (!peer) {
        search_consult(search_find(net, address));
    } else if (!peer->consulted_at || clock_now() >= peer->consulted_at + CONSULT_GAP) {
        struct packet who = directory_make_who(&net->directory, true);
        peer->consulted_at = clock_now();
        peer_send(net, peer, LANE_CONTROL, &who);
        packet_unref(&who);
    }
}

void net_hang_up(struct net *net, const char *address)
{
    struct peer *peer = peer_find(net, address);
    net_withdraw(net, address);
    if (peer)
        peer_close(net, peer);
    search_end(net, search_find(net, address));
}

void net_hang_up_all(struct net *net)
{
    while (net->searches.count)
        search_end(net, *vec_last(&net->searches));
    while (net->peers.count)
        peer_close(net, *vec_last(&net->peers));
}

/* Whether the directory has learnt that the peer calls in vain. The next packet then begins a search. */
static bool is_outdated(const struct net *net, struct peer *peer)
{
    if (!peer->outdated_sweeps || ++peer->outdated_sweeps <= OUTDATED_SWEEPS)
        return false;
    peer->outdated_sweeps = 0;
    return !peer->has_connected || !directory_lists(&net->directory, peer->address.text, peer->endpoint.text);
}

static void sweep_peer(struct net *net, struct peer *peer)
{
    bool in_use = false;
    for (struct connection *connection = peer->connections; connection < peer->connections + LANE_COUNT;
         connection++) {
        if (connection->state == CONNECTION_HUNG_UP && ++connection->hung_up_sweeps >= ABANDONED_SWEEPS) {
            reject_stranger(net, connection);
            return;
        }
        if (connection->dealer.socket && ++connection->idle_sweeps >= IDLE_SWEEPS)
            close_connection(net, connection);
        in_use |= connection->dealer.socket != NULL;
    }
    if (!in_use && peer->scout)
        lose(net, peer, NET_DOWN, "it has not answered for minutes");
    else if (!in_use || is_outdated(net, peer))
        peer_close(net, peer);
}

void dial_sweep(struct net *net)
{
    for (size_t i = net->peers.count; i-- > 0;)
        sweep_peer(net, net->peers.at[i]);
}

void dial_close_all(struct net *net)
{
    net_hang_up_all(net);
    vec_free(&net->peers);
    map_free(&net->peers_by_address);
    vec_free(&net->searches);
    map_free(&net->searches_by_address);
}

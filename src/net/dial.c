/* The dialling side: a DEALER for each address and lane, and what its monitor's events say about the peer.
 *
 * A listener with another key cannot read our hello, and just hangs up; so does one that is killed during
 * the handshake. Only the first does so again and again, promptly, and still takes the next connection. */
#include "base/random.h"
#include "base/units.h"
#include "net/internal.h"
#include "net/wire.h"
#include "os/clock.h"

#define PROMPT_HANG_UP (2 * SECOND) /* a later one is a listener that was too busy, timing us out */

enum {
    HANG_UPS_TO_REJECT = 5,
    REDIAL_MS = 20,
    REDIAL_MAX_MS = 200,
    CONNECT_TIMEOUT_MS = 8000, /* then start afresh, as TCP's own retries grow minutes apart */
    IDLE_SWEEPS = 300,
    ABANDONED_SWEEPS = 2,
    ZAP_DENIED = 400,
    MONITORED_EVENTS = ZMQ_EVENT_CONNECTED | ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_CLOSED |
                       ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED |
                       ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                       ZMQ_EVENT_HANDSHAKE_FAILED_AUTH,
};

enum connection_state {
    CONNECTION_DIALLING,
    CONNECTION_OPEN,
    CONNECTION_HUNG_UP, /* libzmq dials again at once, unless what it heard was not ZeroMQ */
};

struct connection {
    struct peer *peer;
    struct source dealer, monitor;
    struct wire_arrival reply;
    enum connection_state state;
    int64_t changed_at;
    int hang_ups;
    /* Counted in sweeps, not by the clock, so that a stall of our own does not count. */
    int idle_sweeps, hung_up_sweeps;
};

struct peer {
    struct address address;
    size_t index; /* in net.peers */
    struct connection connections[LANE_COUNT];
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

static void close_peer(struct net *net, struct peer *peer)
{
    for (int lane = 0; lane < LANE_COUNT; lane++)
        close_connection(net, &peer->connections[lane]);
    map_remove(&net->peers_by_address, hash_text(peer->address.text));
    struct peer *last = net->peers.at[--net->peers.count];
    net->peers.at[peer->index] = last;
    last->index = peer->index;
    free(peer);
}

/* Reads on to the end of a packet, so that a caller whose time is up still gets an answer that has come.
 * False if the messages ran out. `version` changes only if the peer's is not ours. */
static bool take_reply(struct net *net, struct connection *connection, uint32_t *version)
{
    void *socket = connection->dealer.socket;
    struct net_event event = {.kind = NET_PACKET};
    enum wire_verdict verdict = WIRE_INCOMPLETE;
    while (verdict == WIRE_INCOMPLETE) {
        zframe_t *frame = socket ? socket_receive(socket) : NULL;
        if (!frame)
            return false;
        connection->idle_sweeps = 0;
        verdict = wire_receive(&connection->reply, socket, frame, &event.packet, version);
    }
    event.address = connection->peer->address.text;
    if (verdict == WIRE_PACKET)
        net_report(net, event);
    return true;
}

/* Reports the peer's last words, then its end. Returns false, as `serve` does for a source that is gone. */
static bool lose(struct net *net, struct peer *peer, enum net_event_kind kind, const char *cause)
{
    uint32_t version;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        while (take_reply(net, &peer->connections[lane], &version))
            continue;
    net_report(net, (struct net_event){.kind = kind, .address = peer->address.text, .text = cause});
    close_peer(net, peer);
    return false;
}

static bool serve_dealer(struct net *net, void *owner)
{
    struct connection *connection = owner;
    uint32_t version = PROTOCOL_VERSION;
    bool taken = take_reply(net, connection, &version);
    if (version == PROTOCOL_VERSION)
        return taken;
    char cause[CAUSE_BYTES];
    wire_explain_version(version, cause, sizeof cause);
    return lose(net, connection->peer, NET_REJECTED, cause);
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
    char endpoint[sizeof "tcp://" + sizeof peer->address];
    snprintf(endpoint, sizeof endpoint, "tcp://%s", peer->address.text);
    void *socket = socket_open_secure(lane == LANE_BULK ? ROLE_BULK : ROLE_CONTROL, &net->keys,
                                      *peer->address.text == '[');
    *connection =
        (struct connection){.peer = peer,
                            .dealer = {.socket = socket, .serve = serve_dealer, .owner = connection},
                            .changed_at = clock_now()};
    return source_add(net, &connection->dealer) && socket_set(socket, ZMQ_RECONNECT_IVL, REDIAL_MS) &&
           socket_set(socket, ZMQ_RECONNECT_IVL_MAX, REDIAL_MAX_MS) &&
           socket_set(socket, ZMQ_CONNECT_TIMEOUT, CONNECT_TIMEOUT_MS) && open_monitor(net, connection) &&
           !TEMP_FAILURE_RETRY(zmq_connect(socket, endpoint));
}

/* NULL for a name: libzmq would look it up on an I/O thread, and stall the other connections there. */
static struct peer *find_or_add_peer(struct net *net, const char *address)
{
    struct peer *peer = map_get(&net->peers_by_address, hash_text(address));
    if (peer || !address_is_numeric(address))
        return peer;
    peer = mem_zeroed(1, sizeof *peer);
    peer->address = address_of(address);
    peer->index = net->peers.count;
    vec_push(&net->peers, peer);
    map_put(&net->peers_by_address, hash_text(address), peer);
    return peer;
}

void net_send(struct net *net, const char *address, enum lane lane, const struct packet *packet)
{
    struct peer *peer = find_or_add_peer(net, address);
    if (!peer) {
        net_report(net, (struct net_event){
                            .kind = NET_DOWN, .address = address, .text = "it is not a numeric address"});
        return;
    }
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

void net_hang_up(struct net *net, const char *address)
{
    struct peer *peer = map_get(&net->peers_by_address, hash_text(address));
    net_withdraw(net, address);
    if (peer)
        close_peer(net, peer);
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
    if (!in_use)
        close_peer(net, peer);
}

void dial_sweep(struct net *net)
{
    for (size_t i = net->peers.count; i-- > 0;)
        sweep_peer(net, net->peers.at[i]);
}

void dial_close_all(struct net *net)
{
    for (size_t i = net->peers.count; i-- > 0;)
        close_peer(net, net->peers.at[i]);
    vec_free(&net->peers);
    map_free(&net->peers_by_address);
}

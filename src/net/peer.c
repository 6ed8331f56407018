/* What a connection's monitor says tells a lost peer from one that rejects us.
 *
 * A listener with another key cannot read our hello, and just hangs up; so does one that is killed during
 * the handshake. Only the first does so again and again, promptly, and still takes the next connection. */
#include "net/peer.h"

#include "base/random.h"
#include "base/units.h"
#include "net/wire.h"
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

enum connection_state {
    CONNECTION_DIALLING,
    CONNECTION_OPEN,
    CONNECTION_HUNG_UP, /* libzmq dials again at once, unless what it heard was not ZeroMQ */
};

struct connection {
    struct peer *peer;
    struct source dealer, monitor;
    struct wire_partial reply;
    enum connection_state state;
    int64_t changed_at;
    int hang_ups;
    /* Counted in sweeps, not by the clock, so that a stall of our own does not count. */
    int idle_sweeps, hung_up_sweeps;
};

struct peer {
    struct peer_table *peers;
    struct address address;      /* by which the caller knows it */
    struct address endpoint;     /* what is dialled, which a search may have found */
    struct candidate *candidate; /* until it is adopted */
    size_t index;                /* in peers.all */
    bool has_connected;
    bool is_at_door;             /* it was refused, and shows its certificates */
    struct admission *admission; /* in `pool`, once the listener has answered about our key */
    struct pool pool;
    int64_t consulted_at;
    uint64_t revision;   /* of the directory, when this peer last looked at it */
    int outdated_sweeps; /* counts from 1 once the directory has changed its entry */
    struct connection connections[LANE_COUNT];
};

static void close_connection(struct peer_table *peers, struct connection *connection)
{
    /* First, or an I/O thread could block for ever on an event that has no reader. */
    if (connection->dealer.socket)
        zmq_socket_monitor(connection->dealer.socket, NULL, 0);
    poller_remove(peers->poller, &connection->dealer);
    poller_remove(peers->poller, &connection->monitor);
    wire_discard(&connection->reply);
    *connection = (struct connection){0};
}

struct peer *peer_find(const struct peer_table *peers, const char *address)
{
    return map_get(&peers->by_address, hash_text(address));
}

void peer_adopt(struct peer_table *peers, struct peer *peer)
{
    assert(!peer_find(peers, peer->address.text));
    peer->candidate = NULL;
    peer->revision = peers->directory->revision;
    map_put(&peers->by_address, hash_text(peer->address.text), peer);
}

static struct peer *add_peer(struct peer_table *peers, const char *address, struct address endpoint)
{
    struct peer *peer = mem_zeroed(1, sizeof *peer);
    *peer = (struct peer){
        .peers = peers, .address = address_of(address), .endpoint = endpoint, .index = peers->all.count};
    vec_push(&peers->all, peer);
    return peer;
}

void peer_create(struct peer_table *peers, const char *address)
{
    peer_adopt(peers, add_peer(peers, address, address_of(address)));
}

bool peer_has_connected(const struct peer *peer)
{
    return peer->has_connected;
}

void peer_close(struct peer_table *peers, struct peer *peer)
{
    assert(peer->index < peers->all.count && peers->all.at[peer->index] == peer);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        close_connection(peers, &peer->connections[lane]);
    if (!peer->candidate)
        map_remove(&peers->by_address, hash_text(peer->address.text));
    struct peer *last = peers->all.at[--peers->all.count];
    peers->all.at[peer->index] = last;
    last->index = peer->index;
    pool_free(&peer->pool);
    free(peer);
}

/* Takes the packet over. */
static void deliver(struct peer_table *peers, struct peer *peer, struct packet packet)
{
    if (packet.header.type == MSG_ADMISSION) {
        peer->admission = peer->admission ? peer->admission : packet_open(&packet, &peer->pool);
        packet_unref(&packet);
        return;
    }
    if (packet.header.type == MSG_KEYS || (!peer->candidate && packet.header.type != MSG_DIRECTORY)) {
        poller_push_event(
            peers->poller,
            (struct net_event){.kind = NET_PACKET, .packet = packet, .address = peer->address.text});
        return;
    }
    struct pool pool = {0};
    const struct directory *answer = packet.header.type == MSG_DIRECTORY ? packet_open(&packet, &pool) : NULL;
    if (answer && peer->candidate)
        peer->candidate->state =
            strcmp(answer->address, peer->address.text) ? CANDIDATE_MET_OTHER : CANDIDATE_FOUND;
    else if (answer)
        directory_on_answer(peers->directory, peer->address.text, peer->endpoint, answer);
    pool_free(&pool);
    packet_unref(&packet);
}

/* Reads on to the end of a packet, so that a caller whose time is up still gets an answer that has come.
 * False if the messages ran out. `cause` is written only if the peer speaks another version. */
static bool take_reply(struct peer_table *peers, struct connection *connection, char cause[CAUSE_BYTES])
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
        deliver(peers, connection->peer, packet);
    else if (verdict == WIRE_OTHER_VERSION)
        wire_explain_version(version, cause, CAUSE_BYTES);
    return true;
}

static void fail_candidate(struct candidate *candidate, enum net_event_kind kind, const char *cause)
{
    candidate->peer = NULL;
    candidate->state = CANDIDATE_FAILED;
    candidate->failure = kind;
    snprintf(candidate->cause, sizeof candidate->cause, "%s", cause);
}

/* Reports the peer's last replies, then its end. Returns false, as `serve` does for a source that is gone. */
static bool lose(struct peer_table *peers, struct peer *peer, enum net_event_kind kind, const char *cause)
{
    char ignored[CAUSE_BYTES];
    for (int lane = 0; lane < LANE_COUNT; lane++)
        while (take_reply(peers, &peer->connections[lane], ignored))
            continue;
    if (peer->candidate)
        fail_candidate(peer->candidate, kind, cause);
    else
        poller_push_event(peers->poller,
                          (struct net_event){.kind = kind, .address = peer->address.text, .text = cause});
    peer_close(peers, peer);
    return false;
}

static bool serve_dealer(void *context)
{
    struct connection *connection = context;
    struct peer_table *peers = connection->peer->peers;
    char cause[CAUSE_BYTES];
    *cause = '\0';
    bool taken = take_reply(peers, connection, cause);
    const struct admission *admission = connection->peer->admission;
    if (admission)
        return *admission->why_not ? lose(peers, connection->peer, NET_SHUT_OUT, admission->why_not)
                                   : lose(peers, connection->peer, NET_DOWN, "it has only now met our key");
    return *cause ? lose(peers, connection->peer, NET_OTHER_VERSION, cause) : taken;
}

static bool reject_key(struct peer_table *peers, struct connection *connection)
{
    return lose(peers, connection->peer, NET_REJECTED,
                "it refuses our key, or is not a grid node; copy the key file from a member of that grid");
}

static bool reject_stranger(struct peer_table *peers, struct connection *connection)
{
    return lose(peers, connection->peer, NET_REJECTED,
                "what listens there is not a grid node; check the port");
}

static void send_now(struct peer_table *peers, struct peer *peer, enum lane lane,
                     const struct packet *packet);

/* What was queued is lost, which the caller hears of with the listener's answer. */
static bool on_denial(struct peer_table *peers, struct connection *connection)
{
    struct peer *peer = connection->peer;
    if (peer->is_at_door || !peers->gate->introduction.body)
        return reject_key(peers, connection);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        close_connection(peers, &peer->connections[lane]);
    peer->is_at_door = true;
    send_now(peers, peer, LANE_CONTROL, &peers->gate->introduction);
    return false;
}

static bool on_hang_up(struct peer_table *peers, struct connection *connection, uint32_t cause,
                       int64_t lasted)
{
    if (cause == ECONNRESET) /* it never read our hello */
        return lose(peers, connection->peer, NET_DOWN, "connection reset");
    connection->hang_ups = lasted < PROMPT_HANG_UP ? connection->hang_ups + 1 : 0;
    return connection->hang_ups < HANG_UPS_TO_REJECT || reject_key(peers, connection);
}

static bool on_event(struct peer_table *peers, struct connection *connection, uint16_t event, uint32_t value)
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
               lose(peers, connection->peer, NET_DOWN, "connection refused, or no route to it");
    case ZMQ_EVENT_DISCONNECTED:
        if (connection->state == CONNECTION_OPEN)
            return lose(peers, connection->peer, NET_DOWN, "connection closed");
        connection->state = CONNECTION_HUNG_UP;
        connection->hung_up_sweeps = 0;
        return true;
    case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL:
        return connection->state == CONNECTION_OPEN || on_hang_up(peers, connection, value, lasted);
    case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
        return value == ZAP_DENIED ? on_denial(peers, connection)
                                   : lose(peers, connection->peer, NET_DOWN, "handshake failed");
    case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL: /* also when TCP connects a closed local port to itself */
        return value == ZMQ_PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH
                   ? reject_stranger(peers, connection)
                   : lose(peers, connection->peer, NET_DOWN, "handshake failed");
    default:
        return true;
    }
}

static bool serve_monitor(void *context)
{
    struct connection *connection = context;
    struct peer_table *peers = connection->peer->peers;
    zframe_t *frame = socket_receive(connection->monitor.socket);
    if (!frame)
        return false;
    uint16_t event;
    uint32_t value;
    memcpy(&event, zframe_data(frame), sizeof event);
    memcpy(&value, zframe_data(frame) + sizeof event, sizeof value);
    wire_skip(connection->monitor.socket, frame);
    return on_event(peers, connection, event, value);
}

/* The monitor's queue has no limit, as a full one would stop the I/O thread for every net in the process. */
static bool open_monitor(struct peer_table *peers, struct connection *connection)
{
    static atomic_ulong serial;
    char endpoint[sizeof "inproc://monitor-18446744073709551615"];
    snprintf(endpoint, sizeof endpoint, "inproc://monitor-%lu", atomic_fetch_add(&serial, 1));
    connection->monitor =
        (struct source){.socket = socket_open(ZMQ_PAIR), .serve = serve_monitor, .context = connection};
    return poller_add(peers->poller, &connection->monitor) &&
           socket_set(connection->monitor.socket, ZMQ_RCVHWM, 0) &&
           !zmq_socket_monitor(connection->dealer.socket, endpoint, MONITORED_EVENTS) &&
           !TEMP_FAILURE_RETRY(zmq_connect(connection->monitor.socket, endpoint));
}

static bool open_connection(struct peer_table *peers, struct peer *peer, enum lane lane)
{
    struct connection *connection = &peer->connections[lane];
    char endpoint[sizeof "tcp://" + sizeof peer->endpoint];
    snprintf(endpoint, sizeof endpoint, "tcp://%s", peer->endpoint.text);
    struct curve_keys keys = peer->is_at_door ? gate_door_keys(peers->gate) : peers->gate->keys;
    void *socket =
        socket_open_secure(lane == LANE_BULK ? ROLE_BULK : ROLE_CONTROL, &keys, *peer->endpoint.text == '[');
    *connection =
        (struct connection){.peer = peer,
                            .dealer = {.socket = socket, .serve = serve_dealer, .context = connection},
                            .changed_at = clock_now()};
    return poller_add(peers->poller, &connection->dealer) &&
           socket_set(socket, ZMQ_RECONNECT_IVL, REDIAL_MS) &&
           socket_set(socket, ZMQ_RECONNECT_IVL_MAX, REDIAL_MAX_MS) &&
           socket_set(socket, ZMQ_CONNECT_TIMEOUT, CONNECT_TIMEOUT_MS) && open_monitor(peers, connection) &&
           !TEMP_FAILURE_RETRY(zmq_connect(socket, endpoint));
}

static void send_now(struct peer_table *peers, struct peer *peer, enum lane lane, const struct packet *packet)
{
    struct connection *connection = &peer->connections[lane];
    if (!wire_fits(packet)) {
        lose(peers, peer, NET_DOWN, "a packet for it is too large to send");
    } else if (!connection->dealer.socket && !open_connection(peers, peer, lane)) {
        const char *cause =
            errno == EMFILE ? "too many open files here; raise `ulimit -n`" : zmq_strerror(errno);
        lose(peers, peer, NET_DOWN, cause);
    } else {
        wire_send((struct wire_target){.socket = connection->dealer.socket}, packet, peers->unsent);
        connection->idle_sweeps = 0;
        poller_make_due(peers->poller, &connection->dealer);
    }
}

void peer_send(struct peer_table *peers, struct peer *peer, enum lane lane, const struct packet *packet)
{
    if (!peer->is_at_door)
        send_now(peers, peer, lane, packet);
}

void peer_try(struct peer_table *peers, const char *address, struct candidate *candidate)
{
    assert(!candidate->peer);
    struct packet who = directory_make_who(peers->directory, false);
    candidate->state = CANDIDATE_CALLING;
    candidate->peer = add_peer(peers, address, candidate->endpoint);
    candidate->peer->candidate = candidate;
    peer_send(peers, candidate->peer, LANE_CONTROL, &who);
    packet_unref(&who);
}

void peer_consult(struct peer_table *peers, struct peer *peer)
{
    if (peer->consulted_at && clock_now() < peer->consulted_at + CONSULT_GAP)
        return;
    struct packet who = directory_make_who(peers->directory, true);
    peer->consulted_at = clock_now();
    peer_send(peers, peer, LANE_CONTROL, &who);
    packet_unref(&who);
}

/* Whether the directory has learnt that the peer calls in vain. The next packet then begins a search. */
static bool is_outdated(const struct peer_table *peers, struct peer *peer)
{
    if (!peer->candidate && !peer->outdated_sweeps &&
        directory_has_changed(peers->directory, peer->address.text, peer->revision))
        peer->outdated_sweeps = 1;
    peer->revision = peers->directory->revision;
    if (!peer->outdated_sweeps || ++peer->outdated_sweeps <= OUTDATED_SWEEPS)
        return false;
    peer->outdated_sweeps = 0;
    return !peer->has_connected ||
           !directory_lists(peers->directory, peer->address.text, peer->endpoint.text);
}

static void sweep_peer(struct peer_table *peers, struct peer *peer)
{
    bool in_use = false;
    for (struct connection *connection = peer->connections; connection < peer->connections + LANE_COUNT;
         connection++) {
        if (connection->state == CONNECTION_HUNG_UP && ++connection->hung_up_sweeps >= ABANDONED_SWEEPS) {
            reject_stranger(peers, connection);
            return;
        }
        if (connection->dealer.socket && ++connection->idle_sweeps >= IDLE_SWEEPS)
            close_connection(peers, connection);
        in_use |= connection->dealer.socket != NULL;
    }
    if (!in_use && peer->candidate)
        lose(peers, peer, NET_DOWN, "it has not answered for minutes");
    else if (!in_use || is_outdated(peers, peer))
        peer_close(peers, peer);
}

void peers_sweep(struct peer_table *peers)
{
    for (size_t i = peers->all.count; i-- > 0;)
        sweep_peer(peers, peers->all.at[i]);
}

void peers_close_all(struct peer_table *peers)
{
    while (peers->all.count)
        peer_close(peers, *vec_last(&peers->all));
}

void peers_free(struct peer_table *peers)
{
    peers_close_all(peers);
    vec_free(&peers->all);
    map_free(&peers->by_address);
}

/* The dialling side: a DEALER for each address and lane, and what its monitor's events say about the peer.
 *
 * A listener with another key cannot read our hello, and just hangs up; so does one that is killed during
 * the handshake. Only the first does so again and again, promptly, and still takes the next connection. */
#include "base/random.h"
#include "base/units.h"
#include "net/loop.h"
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

enum link_state {
    LINK_DIALLING,
    LINK_OPEN,
    LINK_HUNG_UP, /* libzmq dials again at once, unless what it heard was not ZeroMQ */
};

struct link {
    struct peer *peer;
    struct source dealer, monitor;
    enum link_state state;
    int64_t changed_at;
    int hang_ups;
    /* Counted in sweeps, not by the clock, so that a stall of our own does not count. */
    int idle_sweeps, hung_up_sweeps;
};

struct peer {
    struct address address;
    size_t index; /* in net.peers */
    struct link links[LANE_COUNT];
};

static void close_link(struct net *net, struct link *link)
{
    /* First, or an I/O thread could block for ever on an event that has no reader. */
    if (link->dealer.socket)
        zmq_socket_monitor(link->dealer.socket, NULL, 0);
    loop_close(net, &link->dealer);
    loop_close(net, &link->monitor);
    *link = (struct link){0};
}

static void close_peer(struct net *net, struct peer *peer)
{
    for (int lane = 0; lane < LANE_COUNT; lane++)
        close_link(net, &peer->links[lane]);
    map_remove(&net->peers_by_address, hash_text(peer->address.text));
    struct peer *last = net->peers.at[--net->peers.count];
    net->peers.at[peer->index] = last;
    last->index = peer->index;
    free(peer);
}

/* False if there was no message. `version` changes only if the peer's is not ours. */
static bool take_reply(struct net *net, struct link *link, uint32_t *version)
{
    zframe_t *first = link->dealer.socket ? socket_receive(link->dealer.socket) : NULL;
    if (!first)
        return false;
    struct net_event event = {.kind = NET_PACKET, .address = link->peer->address.text};
    if (wire_receive(link->dealer.socket, first, &event.packet, version) == WIRE_PACKET)
        loop_report(net, event);
    link->idle_sweeps = 0;
    return true;
}

/* Reports the peer's last words, then its end. Returns false, as `serve` does for a source that is gone. */
static bool lose(struct net *net, struct peer *peer, enum net_event_kind kind, const char *cause)
{
    uint32_t version;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        while (take_reply(net, &peer->links[lane], &version))
            continue;
    loop_report(net, (struct net_event){.kind = kind, .address = peer->address.text, .text = cause});
    close_peer(net, peer);
    return false;
}

static bool serve_dealer(struct net *net, void *owner)
{
    struct link *link = owner;
    uint32_t version = PROTOCOL_VERSION;
    bool taken = take_reply(net, link, &version);
    if (version == PROTOCOL_VERSION)
        return taken;
    char cause[CAUSE_BYTES];
    snprintf(cause, sizeof cause,
             "it speaks protocol version %u and this program version %d; install the same release on both",
             version, PROTOCOL_VERSION);
    return lose(net, link->peer, NET_REJECTED, cause);
}

static bool reject_key(struct net *net, struct link *link)
{
    return lose(net, link->peer, NET_REJECTED,
                "it refuses our key, or is not a grid node; copy the key file from a member of that grid");
}

static bool reject_stranger(struct net *net, struct link *link)
{
    return lose(net, link->peer, NET_REJECTED, "what listens there is not a grid node; check the port");
}

static bool on_hang_up(struct net *net, struct link *link, uint32_t cause, int64_t lasted)
{
    if (cause == ECONNRESET) /* it never read our hello */
        return lose(net, link->peer, NET_DOWN, "connection reset");
    link->hang_ups = lasted < PROMPT_HANG_UP ? link->hang_ups + 1 : 0;
    return link->hang_ups < HANG_UPS_TO_REJECT || reject_key(net, link);
}

static bool on_event(struct net *net, struct link *link, uint16_t event, uint32_t value)
{
    int64_t now = clock_now(), lasted = now - link->changed_at;
    link->changed_at = now;
    switch (event) {
    case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
        link->state = LINK_OPEN;
        return true;
    case ZMQ_EVENT_CONNECT_RETRIED:
        link->state = LINK_DIALLING;
        return true;
    case ZMQ_EVENT_CLOSED: /* a connect failed; if it timed out, that is only silence */
        return lasted >= CONNECT_TIMEOUT_MS * MILLISECOND * 3 / 4 ||
               lose(net, link->peer, NET_DOWN, "connection refused, or no route to it");
    case ZMQ_EVENT_DISCONNECTED:
        if (link->state == LINK_OPEN)
            return lose(net, link->peer, NET_DOWN, "connection closed");
        link->state = LINK_HUNG_UP;
        link->hung_up_sweeps = 0;
        return true;
    case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL:
        return link->state == LINK_OPEN || on_hang_up(net, link, value, lasted);
    case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
        return value == ZAP_DENIED ? reject_key(net, link)
                                   : lose(net, link->peer, NET_DOWN, "handshake failed");
    case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL: /* also when TCP connects a closed local port to itself */
        return value == ZMQ_PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH
                   ? reject_stranger(net, link)
                   : lose(net, link->peer, NET_DOWN, "handshake failed");
    default:
        return true;
    }
}

static bool serve_monitor(struct net *net, void *owner)
{
    struct link *link = owner;
    zframe_t *frame = socket_receive(link->monitor.socket);
    if (!frame)
        return false;
    uint16_t event;
    uint32_t value;
    memcpy(&event, zframe_data(frame), sizeof event);
    memcpy(&value, zframe_data(frame) + sizeof event, sizeof value);
    wire_skip(link->monitor.socket, frame);
    return on_event(net, link, event, value);
}

/* The monitor's queue has no limit, as a full one would stop the I/O thread for every net in the process. */
static bool open_monitor(struct net *net, struct link *link)
{
    static atomic_ulong serial;
    char endpoint[sizeof "inproc://monitor-18446744073709551615"];
    snprintf(endpoint, sizeof endpoint, "inproc://monitor-%lu", atomic_fetch_add(&serial, 1));
    link->monitor = (struct source){.socket = socket_open(ZMQ_PAIR), .serve = serve_monitor, .owner = link};
    return loop_add(net, &link->monitor) && socket_set(link->monitor.socket, ZMQ_RCVHWM, 0) &&
           !zmq_socket_monitor(link->dealer.socket, endpoint, MONITORED_EVENTS) &&
           !TEMP_FAILURE_RETRY(zmq_connect(link->monitor.socket, endpoint));
}

static bool open_link(struct net *net, struct peer *peer, enum lane lane)
{
    struct link *link = &peer->links[lane];
    char endpoint[sizeof "tcp://" + sizeof peer->address];
    snprintf(endpoint, sizeof endpoint, "tcp://%s", peer->address.text);
    void *socket = socket_open_secure(lane == LANE_BULK ? ROLE_BULK : ROLE_CONTROL, &net->keys,
                                      *peer->address.text == '[');
    *link = (struct link){.peer = peer,
                          .dealer = {.socket = socket, .serve = serve_dealer, .owner = link},
                          .changed_at = clock_now()};
    return loop_add(net, &link->dealer) && socket_set(socket, ZMQ_RECONNECT_IVL, REDIAL_MS) &&
           socket_set(socket, ZMQ_RECONNECT_IVL_MAX, REDIAL_MAX_MS) &&
           socket_set(socket, ZMQ_CONNECT_TIMEOUT, CONNECT_TIMEOUT_MS) && open_monitor(net, link) &&
           !TEMP_FAILURE_RETRY(zmq_connect(socket, endpoint));
}

/* NULL for a name: libzmq would look it up on an I/O thread, and stall the other connections there. */
static struct peer *find_or_add_peer(struct net *net, const char *address)
{
    struct peer *peer = map_get(&net->peers_by_address, hash_text(address));
    if (peer || !address_is_numeric(address))
        return peer;
    peer = mem_zeroed(1, sizeof *peer);
    snprintf(peer->address.text, sizeof peer->address.text, "%s", address);
    peer->index = net->peers.count;
    vec_push(&net->peers, peer);
    map_put(&net->peers_by_address, hash_text(address), peer);
    return peer;
}

void net_send(struct net *net, const char *address, enum lane lane, const struct packet *packet)
{
    struct peer *peer = find_or_add_peer(net, address);
    if (!peer) {
        loop_report(net, (struct net_event){
                             .kind = NET_DOWN, .address = address, .text = "it is not a numeric address"});
        return;
    }
    struct link *link = &peer->links[lane];
    if (!wire_fits(packet)) {
        lose(net, peer, NET_DOWN, "a packet for it is too large to send");
    } else if (!link->dealer.socket && !open_link(net, peer, lane)) {
        const char *cause =
            errno == EMFILE ? "too many open files here; raise `ulimit -n`" : zmq_strerror(errno);
        lose(net, peer, NET_DOWN, cause);
    } else {
        wire_send(link->dealer.socket, packet, net->ticket);
        link->idle_sweeps = 0;
        loop_make_due(net, &link->dealer);
    }
}

void net_hang_up(struct net *net, const char *address)
{
    struct peer *peer = map_get(&net->peers_by_address, hash_text(address));
    loop_withdraw(net, address);
    if (peer)
        close_peer(net, peer);
}

static void sweep_peer(struct net *net, struct peer *peer)
{
    bool in_use = false;
    for (struct link *link = peer->links; link < peer->links + LANE_COUNT; link++) {
        if (link->state == LINK_HUNG_UP && ++link->hung_up_sweeps >= ABANDONED_SWEEPS) {
            reject_stranger(net, link);
            return;
        }
        if (link->dealer.socket && ++link->idle_sweeps >= IDLE_SWEEPS)
            close_link(net, link);
        in_use |= link->dealer.socket != NULL;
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

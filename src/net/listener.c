#include "net/listener.h"

#include "base/units.h"
#include "net/wire.h"
#include "os/clock.h"

#define ZAP_ENDPOINT "inproc://zeromq.zap.01"
/* A process that was killed a moment ago keeps its port until the kernel has freed its memory. */
#define BIND_PATIENCE (300 * MILLISECOND)
#define BIND_RETRY_GAP (10 * MILLISECOND)
/* A node of another version may call every second, which must not flood the log. */
#define TURNED_AWAY_GAP MINUTE

/* Diallers choose no routing id, so libzmq makes one for each connection: a zero byte and a counter. A
 * restarted peer can then never collide with its own half-open connection. */
enum { ROUTING_ID_BYTES = 5 };
#define ROUTE_MARK ((uint64_t)1 << 32)

/* A ROUTER does not tell when a connection ends, so half a packet is dropped once no more of it comes. */
enum { STALLED_SWEEPS = 120 };

struct inbound {
    uint64_t route;
    struct wire_partial partial;
    int idle_sweeps;
};

static bool serve_zap(void *context)
{
    const struct listener *listener = context;
    return gate_serve_zap(listener->gate, listener->zap.socket);
}

/* 0 for an id that libzmq did not make. */
static uint64_t route_of(zframe_t *id)
{
    uint32_t counter;
    if (zframe_size(id) != ROUTING_ID_BYTES || zframe_data(id)[0])
        return 0;
    memcpy(&counter, zframe_data(id) + 1, sizeof counter);
    return ROUTE_MARK | counter;
}

/* The target points at `id`. */
static struct wire_target target_of(struct listener *listener, uint64_t route, uint8_t id[ROUTING_ID_BYTES])
{
    uint32_t counter = (uint32_t)route;
    id[0] = 0;
    memcpy(id + 1, &counter, sizeof counter);
    poller_make_due(listener->poller, &listener->router);
    return (struct wire_target){.socket = listener->router.socket,
                                .id = {.data = id, .size = ROUTING_ID_BYTES}};
}

void listener_reply(struct listener *listener, uint64_t route, const struct packet *packet)
{
    uint8_t id[ROUTING_ID_BYTES];
    if (route && listener->router.socket && wire_fits(packet))
        wire_send(target_of(listener, route, id), packet, listener->unsent);
}

static void turn_away(struct listener *listener, uint64_t route, struct address caller, uint32_t version)
{
    uint8_t id[ROUTING_ID_BYTES];
    wire_send_version(target_of(listener, route, id));
    if (clock_now() < listener->next_turned_away)
        return;
    listener->next_turned_away = clock_now() + TURNED_AWAY_GAP;
    char cause[CAUSE_BYTES];
    wire_explain_version(version, cause, sizeof cause);
    poller_push_event(listener->poller,
                      (struct net_event){.kind = NET_TURNED_AWAY, .address = caller.text, .text = cause});
}

/* Takes out what has come of a packet on this route, if anything. */
static struct wire_partial take_partial(struct listener *listener, uint64_t route)
{
    for (size_t i = 0; i < listener->inbound.count; i++) {
        if (listener->inbound.at[i].route != route)
            continue;
        struct wire_partial partial = listener->inbound.at[i].partial;
        vec_remove(&listener->inbound, i);
        return partial;
    }
    return (struct wire_partial){0};
}

static void deliver(struct listener *listener, struct net_event event, enum key_role role)
{
    if (event.packet.header.type != MSG_WHO || !role) {
        poller_push_event(listener->poller, event);
        return;
    }
    struct packet reply;
    if (directory_answer_who(listener->directory, &event.packet, key_role_runs_nodes(role), &reply)) {
        listener_reply(listener, event.route, &reply);
        packet_unref(&reply);
    }
    packet_unref(&event.packet);
}

static bool serve_router(void *context)
{
    struct listener *listener = context;
    void *socket = listener->router.socket;
    zframe_t *id = socket_receive(socket);
    if (!id)
        return false;
    struct net_event event = {.kind = NET_PACKET, .route = route_of(id)};
    zframe_t *first = zframe_more(id) ? socket_receive(socket) : NULL;
    zframe_destroy(&id);
    struct key_holder holder;
    if (!event.route || !first || !gate_identify(listener->gate, first, &holder)) {
        wire_skip(socket, first);
        return true;
    }
    event.key = holder.id;
    const char *host = zframe_meta(first, "Peer-Address");
    struct address caller = address_of(host ? host : "an unknown address");
    uint32_t version;
    struct wire_partial partial = take_partial(listener, event.route);
    enum wire_verdict verdict = wire_receive(&partial, socket, first, &event.packet, &version);
    if (verdict == WIRE_PACKET)
        deliver(listener, event, holder.role);
    else if (verdict == WIRE_INCOMPLETE && !holder.role)
        wire_discard(&partial);
    else if (verdict == WIRE_INCOMPLETE)
        vec_push(&listener->inbound, (struct inbound){.route = event.route, .partial = partial});
    else if (verdict == WIRE_OTHER_VERSION)
        turn_away(listener, event.route, caller, version);
    return true;
}

bool listener_is_open(const struct listener *listener)
{
    return listener->router.socket != NULL;
}

void listener_sweep(struct listener *listener)
{
    for (size_t i = listener->inbound.count; i-- > 0;) {
        if (++listener->inbound.at[i].idle_sweeps < STALLED_SWEEPS)
            continue;
        wire_discard(&listener->inbound.at[i].partial);
        vec_remove(&listener->inbound, i);
    }
}

void listener_close(struct listener *listener)
{
    poller_remove(listener->poller, &listener->router);
    poller_remove(listener->poller, &listener->zap);
    vec_each (inbound, &listener->inbound)
        wire_discard(&inbound->partial);
    vec_free(&listener->inbound);
}

static bool bind_patiently(void *socket, const char *endpoint)
{
    int64_t deadline = clock_now() + BIND_PATIENCE;
    while (TEMP_FAILURE_RETRY(zmq_bind(socket, endpoint))) {
        if (errno != EADDRINUSE || clock_now() >= deadline)
            return false;
        clock_pause(BIND_RETRY_GAP);
    }
    return true;
}

static bool open_source(struct listener *listener, struct source *source, void *socket, const char *endpoint,
                        bool (*serve)(void *))
{
    *source = (struct source){.socket = socket, .serve = serve, .context = listener};
    return poller_add(listener->poller, source) && bind_patiently(socket, endpoint);
}

/* With IPv6 on, libzmq's "*" takes both families, and IPv4 alone where the kernel has no other. */
static int open_router(struct listener *listener, const char *address)
{
    bool wildcard = address_is_wildcard(address);
    char endpoint[sizeof "tcp://" + sizeof(struct address)];
    if (wildcard)
        snprintf(endpoint, sizeof endpoint, "tcp://*:%d", address_port(address));
    else
        snprintf(endpoint, sizeof endpoint, "tcp://%s", address);
    void *socket = socket_open_secure(ROLE_LISTENER, &listener->gate->keys, wildcard || *address == '[');
    size_t size = sizeof endpoint;
    if (!open_source(listener, &listener->router, socket, endpoint, serve_router) ||
        zmq_getsockopt(socket, ZMQ_LAST_ENDPOINT, endpoint, &size))
        return 0;
    return address_port(endpoint + strlen("tcp://"));
}

static const char *bind_advice(int cause)
{
    if (cause == EADDRINUSE)
        return "the port is already in use; stop the program that has it, or choose another with --listen";
    if (cause == EADDRNOTAVAIL || cause == ENODEV)
        return "this machine has no such address; give one of its own to --listen, and the public one to "
               "--advertise";
    if (cause == EACCES)
        return "permission denied; choose a port above 1023 with --listen";
    return zmq_strerror(cause);
}

int listener_open(struct listener *listener, const char *address, struct error *error)
{
    struct address found[ADDRESS_MAX_ANSWERS];
    if (!address_resolve(address, DEFAULT_PORT, found, error)) {
        error->code = EXIT_BAD_INPUT;
        return 0;
    }
    if (listener->router.socket) {
        error_format(error, EXIT_BAD_INPUT, "cannot listen on %s as well as on another address", address);
        return 0;
    }
    bool guarded = listener->zap.socket ||
                   open_source(listener, &listener->zap, socket_open(ZMQ_REP), ZAP_ENDPOINT, serve_zap);
    int port = guarded ? open_router(listener, found[0].text) : 0;
    if (port)
        return port;
    error_format(error, EXIT_BAD_INPUT, "cannot listen on %s: %s", found[0].text,
                 guarded ? bind_advice(errno) : "another listener in this process checks the keys");
    poller_remove(listener->poller, &listener->router);
    if (!guarded)
        poller_remove(listener->poller, &listener->zap);
    return 0;
}

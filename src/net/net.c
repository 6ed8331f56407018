#include "net/net.h"

#include "base/units.h"
#include "net/state.h"
#include "os/clock.h"

#include <assert.h>

#define SWEEP_GAP SECOND
#define FLUSH_PATIENCE (500 * MILLISECOND) /* for packets to a peer that has stopped reading */

struct net *net_create(const struct key *key, struct error *error)
{
    struct poller poller;
    if (!socket_start(error))
        return NULL;
    if (!poller_open(&poller)) {
        error_format(error, EXIT_NO_GRID, "cannot wait for the network: %s", strerror(errno));
        return NULL;
    }
    struct net *net = mem_zeroed(1, sizeof *net);
    net->gate = gate_open(key);
    net->unsent = buf_new(0);
    net->poller = poller;
    net->listener = (struct listener){
        .poller = &net->poller, .directory = &net->directory, .gate = &net->gate, .unsent = net->unsent};
    net->peers = (struct peer_table){
        .poller = &net->poller, .directory = &net->directory, .gate = &net->gate, .unsent = net->unsent};
    net->searches = (struct searches){.peers = &net->peers};
    return net;
}

int net_listen(struct net *net, const char *address, struct error *error)
{
    return listener_open(&net->listener, address, error);
}

void net_admit(struct net *net, const struct keyring *ring)
{
    net->gate.ring = ring;
}

void net_reply(struct net *net, uint64_t route, const struct packet *packet)
{
    listener_reply(&net->listener, route, packet);
}

void net_publish(struct net *net, const struct node *self, const struct node *nodes, size_t count)
{
    directory_publish(&net->directory, self, nodes, count);
}

/* Gives the address a peer or a search, if it has neither. False for a name: libzmq would look it up on an
 * I/O thread, and stall the other connections there. */
static bool dial(struct net *net, const char *address)
{
    if (peer_find(&net->peers, address) || search_find(&net->searches, address))
        return true;
    if (!address_is_numeric(address))
        return false;
    const struct directory_entry *entry = directory_find(&net->directory, address);
    if (entry)
        search_begin(&net->searches, entry, !listener_is_open(&net->listener));
    else
        peer_create(&net->peers, address);
    return true;
}

void net_send(struct net *net, const char *address, enum lane lane, const struct packet *packet)
{
    assert(lane == LANE_CONTROL || lane == LANE_BULK);
    if (!dial(net, address))
        poller_push_event(
            &net->poller,
            (struct net_event){.kind = NET_DOWN, .address = address, .text = "it is not a numeric address"});
    else if (peer_find(&net->peers, address))
        peer_send(&net->peers, peer_find(&net->peers, address), lane, packet);
    else
        search_hold(search_find(&net->searches, address), lane, packet);
}

void net_consult(struct net *net, const char *address)
{
    if (!dial(net, address))
        return;
    struct peer *peer = peer_find(&net->peers, address);
    if (peer)
        peer_consult(&net->peers, peer);
    else
        search_consult(search_find(&net->searches, address));
}

void net_hang_up(struct net *net, const char *address)
{
    struct peer *peer = peer_find(&net->peers, address);
    poller_withdraw(&net->poller, address);
    if (peer)
        peer_close(&net->peers, peer);
    search_end(&net->searches, search_find(&net->searches, address));
}

void net_hang_up_all(struct net *net)
{
    searches_end_all(&net->searches);
    peers_close_all(&net->peers);
}

void net_watch(struct net *net, int fd, short events)
{
    poller_watch(&net->poller, fd, events);
}

bool net_next(struct net *net, int64_t timeout_us, struct net_event *event)
{
    int64_t now = clock_now(), deadline = now + clamp64(timeout_us, 0, NEVER - now);
    for (bool over = false; !poller_pop_event(&net->poller, event);) {
        if (over)
            return false;
        bool needs_sweeps = net->peers.all.count || net->listener.inbound.count;
        int64_t until = needs_sweeps ? min64(deadline, net->next_sweep) : deadline;
        until = min64(until, searches_advance(&net->searches));
        bool interrupted = !poller_run(&net->poller, poller_has_work(&net->poller) ? 0 : until - now);
        searches_advance(&net->searches);
        now = clock_now();
        if (now >= net->next_sweep) {
            peers_sweep(&net->peers);
            listener_sweep(&net->listener);
            net->next_sweep = now + SWEEP_GAP;
        }
        over = interrupted || now >= deadline;
    }
    return true;
}

/* ZMQ_LINGER would wait only as the context ends, and the context lasts as long as the process. */
static void flush(struct net *net)
{
    int64_t deadline = clock_now() + FLUSH_PATIENCE;
    for (bool pending = true; pending && clock_now() < deadline;) {
        /* A frame is given back just before it is written, so one more pause follows the last. */
        pending = atomic_load(&net->unsent->references) > 1;
        clock_pause(MILLISECOND);
        poller_run(&net->poller, 0);
        searches_advance(&net->searches);
        for (struct net_event event; poller_pop_event(&net->poller, &event);)
            packet_unref(&event.packet);
    }
}

void net_free(struct net *net)
{
    if (!net)
        return;
    flush(net);
    searches_free(&net->searches);
    peers_free(&net->peers);
    listener_close(&net->listener);
    poller_close(&net->poller);
    directory_free(&net->directory);
    buf_unref(net->unsent);
    gate_close(&net->gate);
    free(net);
}

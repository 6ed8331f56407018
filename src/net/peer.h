/* One address that a net has dialled, with its connections. dial.c owns these; search.c uses some as scouts.
 */
#pragma once

#include "net/internal.h"
#include "net/wire.h"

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
    struct address address;  /* by which the caller knows it */
    struct address endpoint; /* what is dialled, which a search may have found */
    struct scout *scout;     /* while it is one; the caller hears nothing of it then */
    size_t index;            /* in net.peers */
    bool has_connected;      /* some program has taken the call */
    int64_t consulted_at;
    int outdated_sweeps; /* counts from 1 once the directory has changed its entry */
    struct connection connections[LANE_COUNT];
};

/* NULL if the address is not dialled, or only by scouts. */
struct peer *peer_find(const struct net *net, const char *address);
/* It dials at its first packet. Unless it is a scout, it is the one that peer_find gives. */
struct peer *peer_create(struct net *net, const char *address, const char *endpoint, struct scout *scout);
/* Makes a scout the peer of its address. */
void peer_adopt(struct net *net, struct peer *peer);
/* May close the peer, and report that. */
void peer_send(struct net *net, struct peer *peer, enum lane lane, const struct packet *packet);
void peer_close(struct net *net, struct peer *peer);

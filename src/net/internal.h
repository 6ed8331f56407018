/* Inside a net: what the event loop (net.c), the listening side (listen.c) and the dialling side (dial.c,
 * directory.c, search.c) share. */
#pragma once

#include "base/map.h"
#include "net/address.h"
#include "net/directory.h"
#include "net/net.h"
#include "net/socket.h"

enum { CAUSE_BYTES = 256 };

/* A ZeroMQ socket that the loop reads. Its descriptor signals changes, not waiting messages, and any call on
 * the socket may swallow the signal: so a source stays due until a read finds nothing, and a send makes it
 * due. */
struct source {
    void *socket;
    int fd;
    bool due;
    /* Handles one message. False if there was none, or if the source no longer exists. */
    bool (*serve)(struct net *net, void *owner);
    void *owner;
};

struct queued_event {
    struct net_event event; /* its two texts are pointed at those below when it is handed out */
    struct address address;
    char cause[CAUSE_BYTES];
};

struct net {
    struct curve_keys keys;
    int epoll;
    struct map sources; /* by descriptor */
    VEC(int) due;       /* descriptors, as a source may be closed while it waits here */
    VEC(struct queued_event) reports;
    size_t reported; /* how many of them have been handed out */
    struct queued_event current;
    struct buf *ticket; /* has a further reference for each frame that has not left */

    struct source router, zap;
    VEC(struct inbound) inbound; /* packets that have come in part */
    int64_t next_turned_away;    /* when the next NET_TURNED_AWAY may be reported */

    VEC(struct peer *) peers;
    struct map peers_by_address;
    int64_t next_sweep;

    struct net_directory directory;
    VEC(struct search *) searches; /* an address has a search or a peer, never both */
    struct map searches_by_address;
};

/* The source must have its socket, `serve` and owner, and must not move until it is closed. */
bool source_add(struct net *net, struct source *source);
/* Closes the socket, if there is one. */
void source_close(struct net *net, struct source *source);
void source_make_due(struct net *net, struct source *source);
/* Queues an event, and takes over its packet. */
void net_report(struct net *net, struct net_event event);
/* Withdraws the queued losses of an address. */
void net_withdraw(struct net *net, const char *address);

/* Closes idle connections and gives up on dead handshakes. To be called about once a second. */
void dial_sweep(struct net *net);
void dial_close_all(struct net *net);
/* Drops packets whose rest never came. To be called as often as dial_sweep. */
void listen_sweep(struct net *net);
void listen_close(struct net *net);

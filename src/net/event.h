/* What a net tells its caller: a packet, the loss of a connection, or a watched descriptor. */
#pragma once

#include "proto/packet.h"

enum net_event_kind {
    NET_PACKET,
    NET_DOWN,     /* the connection to `address` closed or was refused; what was queued for it is dropped */
    NET_REJECTED, /* `address` refuses our key, or is no grid node */
    NET_SHUT_OUT, /* `address` is of our grid, and says that our key is revoked or has expired */
    NET_OTHER_VERSION, /* `address` has our key, but speaks another protocol version */
    NET_TURNED_AWAY,   /* a caller from the host `address` speaks another version; at most one a minute */
    NET_READY,         /* a watched descriptor is readable, writable or closed */
};

struct net_event {
    enum net_event_kind kind;
    struct packet packet; /* the caller's, to unref */
    uint64_t route;       /* for net_reply; 0 if the packet came back on a connection that we dialled */
    uint64_t key;         /* with a route: the id of the key that the caller has proved */
    const char *address;  /* that we dialled; else NULL. Like `text`, valid until the next net_next */
    const char *text;     /* the cause of a loss or a refusal, for the user */
    int fd;               /* of NET_READY */
};

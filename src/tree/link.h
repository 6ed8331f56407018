/* Reliable, ordered streams to peers, one for each lane, over connections that may break.
 * A stream never gives up while its peer is in the graph: the layers above send each message once. */
#pragma once

#include "proto/outbox.h"
#include "tree/graph.h"
#include "tree/link_meter.h"
#include "tree/routes.h"

struct links {
    struct outbox *out;
    uint64_t self;
    const struct graph *graph; /* NULL outside a tree */
    VEC(struct link *) all;
    struct map by_peer;
    int64_t next_check;
    struct routes routes;
};

/* Drops every stream. The struct may be used again. */
void links_clear(struct links *links);
/* Drops the streams of peers that have left the graph, and starts those that waited for an address. */
void links_follow(struct links *links, const struct graph *graph);

/* Takes the packet over. Its header names the peer and the lane. */
void links_send(struct links *links, struct packet packet);
/* Whether a numbered packet is the next of its stream, and so is to be acted on. */
bool links_accept(struct links *links, const struct packet *packet, uint64_t route);
void links_on_ack(struct links *links, const struct header *header, const struct position *ack);
void links_on_ack_wanted(struct links *links, const struct header *header, const struct position *probe,
                         uint64_t route);
void links_advance(struct links *links);

/* Times a packet of a link test, as train_add does. */
double links_on_test(struct links *links, uint64_t peer, int64_t number, int64_t packet_bytes);

/* Of this node's own link: the best seen with any peer, since a slow one may be at fault itself. Zero where
 * nothing is known. */
struct link_quality {
    double bytes_per_second;
    int64_t delay_us, uplink_delay_us; /* one way; the second is to another zone */
    bool needs_no_relay;               /* as in the node's report */
};

struct link_quality links_quality(const struct links *links);
/* Whether the peer has acknowledged everything. */
bool links_are_drained(const struct links *links, uint64_t peer);
/* Appends the peers that have acknowledged nothing for several timeouts. */
void links_list_stalled(const struct links *links, id_list *out);

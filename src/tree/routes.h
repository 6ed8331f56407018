/* The way of a packet to a member, where either end may be hidden (proto/relay.h). Like a connection, it
 * promises nothing: the streams of tree/link.h repeat what is lost.
 *
 * A member that can be dialled is. It reaches a hidden node over the connections that this one has dialled,
 * and has it call back if there are none. Two hidden nodes try to dial each other, and until that works each
 * sends through the other's parent. */
#pragma once

#include "proto/outbox.h"
#include "tree/graph.h"

/* Starts zeroed but for the outbox. It stays empty in a grid with no hidden node. */
struct routes {
    struct outbox *out;
    const struct node *self;   /* NULL outside a tree */
    const struct graph *graph; /* likewise */
    VEC(struct way *) all;
    struct map by_peer;
};

/* Forgets everything. The struct may be used again. */
void routes_clear(struct routes *routes);
void routes_follow(struct routes *routes, const struct graph *graph, uint64_t self);

/* As outbox_send and outbox_reply, for a packet whose header names both ends. */
void routes_send(struct routes *routes, const char *address, struct packet packet);
void routes_reply(struct routes *routes, uint64_t route, struct packet packet);
/* For each packet from a member. Returns true if it needs no more: it was about routes, or has been relayed.
 */
bool routes_receive(struct routes *routes, uint64_t self, const struct packet *packet, uint64_t route);
/* Where to acknowledge the packets of a member that no graph has named yet. */
void routes_learn(struct routes *routes, uint64_t peer, const char *address);
/* Within a tree: whether that is the address of a member, or of a newcomer that has asked for a call. */
bool routes_lead_to_member(const struct routes *routes, const char *address);

/* Whether this hidden node has met hidden ones of its zone, and has a direct link to each of those. */
bool routes_are_direct_in_zone(const struct routes *routes);
/* How many nodes' data may wait in line with a packet to this peer: all that its relay serves, or 1. */
int64_t routes_count_sharers(const struct routes *routes, uint64_t peer);

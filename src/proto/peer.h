/* Between members, about the tree itself: reliable streams, heartbeats, joining and merging. */
#pragma once

#include "proto/record.h"

// clang-format off
/* `ack`: all before `next` has arrived. `ack_wanted`: all before `next` was sent; it asks for an ack. */
#define POSITION_FIELDS(X) X(1, INT, lane) X(2, INT, next) X(3, BOOL, resend) X(4, INT, least_lag)
CODEC_STRUCT(position, POSITION_FIELDS);

/* `gone`: this node no longer listens here. `accuse`, to the root: the sender cannot hear this node. */
#define SUBJECT_FIELDS(X) X(1, ID, id)
CODEC_STRUCT(subject, SUBJECT_FIELDS);

/* A sign of life, with enough of the sender's graph for a node to learn that it was dropped. */
#define BEAT_FIELDS(X) \
    X(1, INT, version) \
    X(2, INT, size) \
    X(3, BOOL, knows_you) \
    X(4, BOOL, wants_answer) \
    X(5, TEXT, root_address) /* only if it does not know you */ \
    X(30, BOOL, releases_you) /* from the root, so that a leaver can tell its release from being given up */
CODEC_STRUCT(beat, BEAT_FIELDS);

#define JOIN_FIELDS(X) \
    X(1, ONE, node, node) \
    X(2, TEXT, dialled) \
    X(3, BOOL, invited) \
    X(4, TEXT, unreached) /* a witness that does not answer, for the root's log; said once */
CODEC_STRUCT(join, JOIN_FIELDS);

/* The answer to `join`. The root also sends one to the advertised address, which proves that it works. */
#define JOIN_REPLY_FIELDS(X) \
    X(1, TEXT, dialled) \
    X(2, TEXT, root_address) /* empty if the sender is in no tree */ \
    X(3, BOOL, from_root) \
    X(4, BOOL, invites) \
    X(5, TEXT, quarantined)      /* why the node must wait */ \
    X(6, TEXT, witness)      /* the address of a member that it must reach before it accepts; may be empty */ \
    X(7, TEXT, awaited)      /* from outside a tree: a node of another version that the sender waits for */ \
    X(8, INT, last_term)     /* and the graph that it had last, if it would found a tree itself */ \
    X(9, INT, last_version)
CODEC_STRUCT(join_reply, JOIN_REPLY_FIELDS);

/* From one root to another, which may be the rest of the same grid. `dissolve` passes it down. */
#define HELLO_FIELDS(X) \
    X(1, ID, root) \
    X(2, TEXT, address) \
    X(3, INT, standing) /* the higher one stays */ \
    X(4, INT, answers)  /* how many hellos came before this one */ \
    X(230, BOOL, is_echo) /* back on the caller's connection: its calls come, but it seems not to get ours */ \
    X(5, BOOL, forwarded)
CODEC_STRUCT(hello, HELLO_FIELDS);

/* Where one node is found, as in the graph. `moved`, to the root: the sender's has changed. */
#define LISTING_FIELDS(X) X(1, TEXT, address) X(2, TEXTS, interfaces)
CODEC_STRUCT(listing, LISTING_FIELDS);

/* These two stay within src/net. `who` asks a listener for its address in the graph. */
#define WHO_FIELDS(X) \
    X(1, ONE, caller, listing) /* empty for a client */ \
    X(2, BOOL, wants_listings) \
    X(3, ID, edition)          /* of the listings that the caller has */
CODEC_STRUCT(who, WHO_FIELDS);

#define DIRECTORY_FIELDS(X) \
    X(1, TEXT, address) \
    X(2, ID, edition)             /* a hash of the listings; 0 if they are left out */ \
    X(3, LIST, listings, listing) /* of the members that have several addresses */
CODEC_STRUCT(directory, DIRECTORY_FIELDS);
// clang-format on

/* Both share the texts. */
static inline struct listing node_listing(const struct node *node)
{
    return (struct listing){
        .address = node->address, .interfaces = node->interfaces, .interfaces_count = node->interfaces_count};
}

static inline void node_relist(struct node *node, const struct listing *listing)
{
    node->address = listing->address;
    node->interfaces = listing->interfaces;
    node->interfaces_count = listing->interfaces_count;
}

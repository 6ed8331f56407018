/* Between members, about the tree itself: reliable streams, heartbeats, joining and merging. */
#pragma once

#include "proto/record.h"

// clang-format off
/* `ack`: all before `next` has arrived. `probe`: all before `next` was sent; it asks for an ack. */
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

#define JOIN_FIELDS(X) X(1, ONE, node, node) X(2, TEXT, dialled) X(3, BOOL, invited)
CODEC_STRUCT(join, JOIN_FIELDS);

/* The answer to `join`. The root also sends one to the advertised address, which proves that it works. */
#define GUIDE_FIELDS(X) \
    X(1, TEXT, dialled) \
    X(2, TEXT, root_address) /* empty if the sender is in no tree */ \
    X(3, BOOL, from_root) \
    X(4, BOOL, invites) \
    X(5, TEXT, benched)      /* why the node must wait */
CODEC_STRUCT(guide, GUIDE_FIELDS);

/* From one root to another, which may be the rest of the same grid. `dissolve` passes it down. */
#define HELLO_FIELDS(X) \
    X(1, ID, root) \
    X(2, TEXT, address) \
    X(3, INT, standing) /* the higher one stays */ \
    X(4, INT, answers)  /* how many hellos came before this one */ \
    X(5, BOOL, forwarded)
CODEC_STRUCT(hello, HELLO_FIELDS);
// clang-format on

/* What a node and a hand say to each other over their socket: a setup, then orders, stops and outcomes. */
#pragma once

#include "proto/packet.h"

#define HAND_NAME "gridnode-hand"

enum { HAND_SOCKET = 3, HAND_SETUP = 0 /* the type of the first frame; the others are messages */ };

#define HAND_SETUP_FIELDS(X) \
    X(1, BYTES, key)         \
    X(2, TEXT, address)      \
    X(3, TEXT, folder)
CODEC_STRUCT(hand_setup, HAND_SETUP_FIELDS);

/* Only a packet's type and body travel. Both block, and fail once the other side has gone. */
bool hand_write(int socket, const struct packet *packet);
bool hand_read(int socket, struct packet *packet);

/* A packet as ZeroMQ messages: a head, then the body and the bulk in bounded pieces.
 *
 * The head holds "GRID", the protocol version in four big-endian bytes, and an envelope with the header, the
 * sizes of what follows, and the body itself if that is small. Those first eight bytes stay the same in every
 * version, so that any two can name each other. No piece begins with "GRID", so after a gap the receiver
 * finds the next head.
 *
 * Every message is one frame. libzmq 4.3.4 aborts if a connection breaks while its socket is being closed
 * with a message of several frames half sent. */
#pragma once

#include "net/socket.h"
#include "proto/packet.h"

/* A DEALER, or a ROUTER with the routing id of one of its connections. */
struct wire_target {
    void *socket;
    struct bytes id;
};

/* The packet that is coming in on one connection. It starts zeroed. */
struct wire_partial {
    struct packet packet;
    int64_t body_bytes, bulk_bytes, missing_bytes;
    bool is_compressed;
    VEC(zframe_t *) pieces;
};

enum wire_verdict { WIRE_PACKET, WIRE_INCOMPLETE, WIRE_OTHER_VERSION, WIRE_MALFORMED };

bool wire_fits(const struct packet *packet);
/* Lends the packet's bytes to libzmq, with a reference to `unsent` for as long as it has any of them. Stops
 * if the connection has closed or its queue is full. */
void wire_send(struct wire_target target, const struct packet *packet, struct buf *unsent);
/* The answer to a message of another version. */
void wire_send_version(struct wire_target target);

/* Names both versions, for the user. */
void wire_explain_version(uint32_t other, char *text, size_t size);

/* Takes the message that begins with `frame` off the socket, whatever the verdict, and takes over that frame.
 * `partial` holds something afterwards only with WIRE_INCOMPLETE. */
enum wire_verdict wire_receive(struct wire_partial *partial, void *socket, zframe_t *frame,
                               struct packet *packet, uint32_t *version);
/* Drops what has come of a packet. */
void wire_discard(struct wire_partial *partial);
/* Frees the frame, and drops the rest of its message. Accepts NULL. */
void wire_skip(void *socket, zframe_t *frame);

/* A packet as one ZeroMQ message. The first frame holds "GRID", the protocol version in four big-endian
 * bytes, and an envelope with the header and two sizes; the body and the bulk follow in bounded frames.
 * Those first eight bytes stay the same in every version, so that any two can name each other. */
#pragma once

#include "net/socket.h"
#include "proto/packet.h"

enum wire_verdict { WIRE_PACKET, WIRE_OTHER_VERSION, WIRE_MALFORMED };

bool wire_fits(const struct packet *packet);
/* Lends the packet's bytes to libzmq, with a reference to `ticket` for as long as it has any of them. */
bool wire_send(void *socket, const struct packet *packet, struct buf *ticket);
/* The answer to a message of another version. */
bool wire_send_version(void *socket);

/* Names both versions, for the user. */
void wire_explain_version(uint32_t other, char *text, size_t size);

/* Takes the message that begins with `first` off the socket, whatever the verdict, and frees that frame. */
enum wire_verdict wire_receive(void *socket, zframe_t *first, struct packet *packet, uint32_t *version);
/* Frees the frame, and drops the rest of its message. Accepts NULL. */
void wire_skip(void *socket, zframe_t *frame);

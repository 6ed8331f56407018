/* ZeroMQ sockets with the grid's options and keys, in the one context of the process. */
#pragma once

#include "net/key.h"

#include <czmq.h>

enum { SOCKET_FRAME_BYTES = 256 << 10 };

#define SOCKET_ZAP_DOMAIN "gridnode"

/* Each has an I/O thread of its own, so that encrypting field data holds up neither control packets on their
 * way out nor the decrypting of what comes in. */
enum socket_role { ROLE_CONTROL, ROLE_BULK, ROLE_LISTENER, ROLE_COUNT };

/* Any thread may call it, any number of times. */
bool socket_start(struct error *error);

/* These give NULL and set errno on failure. No call on the sockets ever blocks. */
void *socket_open(int type);
/* A ROUTER for the listener and a DEALER for the rest, ready to bind or connect. */
void *socket_open_secure(enum socket_role role, const struct curve_keys *keys, bool ipv6);
/* Drops what is queued. Accepts NULL. */
void socket_close(void *socket);

bool socket_set(void *socket, int option, int value);
/* The next frame, or NULL if there is none now. */
zframe_t *socket_receive(void *socket);
/* Sends a copy. */
bool socket_send(void *socket, const void *data, size_t size, bool more);

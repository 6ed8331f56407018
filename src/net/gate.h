/* Who may connect to a listener, and whose connection a message came by.
 *
 * ZAP tells the gate a caller's public key and nothing else, so it admits only keys whose certificates are in
 * the ring. A caller that is refused dials again with the door's key, which lets it show its certificates. */
#pragma once

#include "access/credentials.h"
#include "net/socket.h"
#include "proto/packet.h"

struct gate {
    struct curve_keys keys;
    const struct keyring *ring; /* NULL: only the first key gets in */
    struct packet introduction; /* of our own key; it has no body for the first key, which all nodes know */
};

struct gate gate_open(const struct key *key);
void gate_close(struct gate *gate);

/* Answers one request on ZAP's socket. False if there was none. */
bool gate_serve_zap(const struct gate *gate, void *socket);
/* False unless the frame came by a connection that the gate admitted. The role is none for the door, and for
 * a key that has ended since. */
bool gate_identify(const struct gate *gate, zframe_t *frame, struct key_holder *holder);

/* The keys to dial with, for an introduction. */
struct curve_keys gate_door_keys(const struct gate *gate);

/* Holds every packet that comes in against the member's keyring, and answers callers whose keys are new or
 * have ended. */
#pragma once

#include "node/member/keys.h"

/* Whether the rest of the member may see a packet that came by `route` from the holder's connection. If not,
 * it has been dealt with. */
bool admission_allows_call(struct keys *keys, const struct packet *packet, uint64_t route,
                           struct key_holder holder);
/* The same for what came back on the connection that this node dialled to `address`, which may be NULL. */
bool admission_allows_reply(struct keys *keys, const struct packet *packet, const char *address);

/* A client's `get` and `put` for a hidden node. The member that the client has dialled passes them on over
 * its stream to that node, with who asked, and the answers come back the same way. */
#pragma once

#include "tree/peers.h"

/* Starts zeroed but for the peers. */
struct forwarding {
    struct peers *peers;
    VEC(struct far_client) waiting; /* for this node's answer */
    uint64_t last_route;
};

/* A request as if its client had dialled this node. The caller unrefs the packet. */
struct forwarded {
    struct packet packet;
    uint64_t route;
    uint64_t key;
};

void forwarding_free(struct forwarding *forwarding);
/* For a client's packet that names another node. */
void forwarding_pass_on(struct forwarding *forwarding, const struct packet *packet, uint64_t route,
                        uint64_t key);
/* False if the packet is malformed. */
bool forwarding_on_request(struct forwarding *forwarding, const struct packet *packet,
                           struct forwarded *request);
void forwarding_on_answer(struct forwarding *forwarding, const struct packet *packet);
/* At the end of a step: takes the answers to forwarded requests out of the outbox, and gives them to the
 * streams. Returns whether there were any. */
bool forwarding_return_answers(struct forwarding *forwarding);

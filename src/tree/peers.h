/* What the layers above the tree need of it: who this node is, who else is there, and how to send to them.
 * Only src/tree changes these fields. */
#pragma once

#include "tree/link.h"
#include "tree/pacer.h"

struct peers {
    struct outbox *out;
    uint64_t id;
    struct graph *graph;     /* NULL outside a tree */
    const struct node *self; /* in the graph */
    id_list children;
    bool is_member; /* it has a place, and is not handing it over */
    bool leaving;
    int64_t own_timeout_us; /* counts outside a tree */

    struct graph *last_graph; /* from before this node last lost its place, or was started */
    VEC(char *) departed;     /* names of the nodes that went last */

    struct links links;
    struct pacer pacer;
    VEC(struct packet) to_self; /* for the member to take */
};

/* Reliably, to any member, this one included. It is dropped if either end leaves the tree. */
void peers_send(struct peers *peers, uint64_t to, enum message_type type, const void *body, struct buf *bulk);
/* The same for a packet that stays the caller's. */
void peers_forward(struct peers *peers, uint64_t to, const struct packet *packet);
void peers_send_down(struct peers *peers, const struct packet *packet);
/* Answers a client, and takes the packet over. A stored chunk waits its turn, as it does for a member. */
void peers_reply(struct peers *peers, uint64_t route, struct packet packet);
/* Sends the chunks whose turn has come. */
void peers_advance(struct peers *peers);
/* To the parent and the children, but for one. */
void peers_send_around(struct peers *peers, const struct packet *packet, uint64_t except);
/* The two ends of a link test: sending its train, and telling the root what a packet of it shows. */
void peers_send_train(struct peers *peers, const struct link_test *order);
void peers_on_train(struct peers *peers, uint64_t from, const struct link_test *test);
/* For outbox_send and outbox_reply, which promise nothing. */
struct packet peers_packet(const struct peers *peers, uint64_t to, enum message_type type, const void *body);

static inline bool peers_is_root(const struct peers *peers)
{
    return peers->is_member && !peers->self->parent;
}

bool peers_has_departed(const struct peers *peers, const char *name);

int64_t peers_timeout(const struct peers *peers);
int64_t peers_beat_period(const struct peers *peers);
/* A pause between things that cost more in a larger grid: `base_us` for a few nodes, twice that for 50. */
int64_t peers_scaled(const struct peers *peers, int64_t base_us);

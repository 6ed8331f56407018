/* Finds a node that may have to be dialled elsewhere than at its address in the graph. Each way that the
 * directory knows is a candidate, which is dialled and asked who listens there: many machines have the same
 * private address. The first to meet the right node becomes the peer. Packets wait until then. */
#pragma once

#include "net/peer.h"

struct search;

/* Starts zeroed but for the peers. An address has a search or a peer, never both. */
struct searches {
    struct peer_table *peers;
    VEC(struct search *) all;
    struct map by_address;
};

/* NULL if none is under way. */
struct search *search_find(const struct searches *searches, const char *address);
/* `is_client` says that this net does not listen. */
void search_begin(struct searches *searches, const struct directory_entry *entry, bool is_client);
/* Takes a reference of its own. */
void search_hold(struct search *search, enum lane lane, const struct packet *packet);
/* Has the peer consulted before it gets any packet. */
void search_consult(struct search *search);
/* Drops the packets, and reports nothing. Accepts NULL. */
void search_end(struct searches *searches, struct search *search);

/* Acts on the candidates' states, which may end searches. Returns when it must be called again. */
int64_t searches_advance(struct searches *searches);
void searches_end_all(struct searches *searches);
void searches_free(struct searches *searches);

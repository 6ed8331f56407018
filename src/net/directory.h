/* The other ways to a node than its address in the graph: its further interfaces, and the address at which
 * this net happened to meet it. Each listener gives out what its graph says, so that clients and joining
 * nodes know these before they need them. */
#pragma once

#include "base/map.h"
#include "net/address.h"
#include "net/net.h"

struct peer;

struct directory_entry {
    struct address address;
    struct address *interfaces;
    size_t interfaces_count;
    struct address met_at; /* empty unless it has answered a call to some other address, such as --grid */
    struct address proven; /* where the last search found it; empty once that has failed */
};

struct net_directory {
    VEC(struct directory_entry *) entries; /* oldest first */
    struct map by_address;
    uint64_t edition; /* of the listings that came last */

    struct pool pool; /* what a listener gives out */
    struct listing own;
    struct directory published;
};

void directory_free(struct net_directory *directory);
/* NULL unless another way to that address is known. */
struct directory_entry *directory_find(const struct net_directory *directory, const char *address);
/* Whether the endpoint is still one of the ways to that address. */
bool directory_lists(const struct net_directory *directory, const char *address, const char *endpoint);

/* The caller unrefs the packet. */
struct packet directory_make_who(const struct net_directory *directory, bool wants_listings);
void directory_on_who(struct net *net, const struct packet *packet, uint64_t route);
/* The answer of a peer that is no scout. */
void directory_on_answer(struct net *net, const struct peer *peer, const struct directory *answer);

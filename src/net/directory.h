/* The other ways to a node than its address in the graph: its further interfaces, and the address at which
 * this net happened to meet it. Each listener gives out what its graph says, so that clients and joining
 * nodes know these before they need them. */
#pragma once

#include "base/map.h"
#include "net/address.h"
#include "proto/packet.h"

struct directory_entry {
    struct address address;
    struct address *interfaces;
    size_t interfaces_count;
    struct address met_at; /* empty unless it has answered a call to some other address, such as --grid */
    struct address proven; /* where the last search found it; empty once that has failed */
    uint64_t revision;     /* the directory's, when the ways to it last changed */
};

struct net_directory {
    VEC(struct directory_entry *) entries; /* oldest first */
    struct map by_address;
    uint64_t edition;  /* of the listings that came last */
    uint64_t revision; /* counts the changes to entries */

    struct pool pool; /* what a listener gives out */
    struct listing own;
    struct directory published;
};

void directory_free(struct net_directory *directory);
/* NULL unless another way to that address is known. */
struct directory_entry *directory_find(const struct net_directory *directory, const char *address);
/* Whether the endpoint is still one of the ways to that address. */
bool directory_lists(const struct net_directory *directory, const char *address, const char *endpoint);

/* Whether the ways to that address have changed since the directory had that revision. */
bool directory_has_changed(const struct net_directory *directory, const char *address, uint64_t revision);

/* As net_publish. */
void directory_publish(struct net_directory *directory, const struct node *self, const struct node *nodes,
                       size_t count);
/* The caller unrefs the packet. */
struct packet directory_make_who(const struct net_directory *directory, bool wants_listings);
/* False if the question is malformed; else the caller sends and unrefs the reply. */
bool directory_answer_who(struct net_directory *directory, const struct packet *packet, bool is_from_node,
                          struct packet *reply);
/* Takes the answer of the node that was asked for as `address`, and dialled at `endpoint`. */
void directory_on_answer(struct net_directory *directory, const char *address, struct address endpoint,
                         const struct directory *answer);

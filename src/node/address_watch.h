/* Follows this machine's addresses while the node runs, and keeps the net's directory in step with the tree.
 */
#pragma once

#include "net/address.h"
#include "net/net.h"
#include "tree/tree.h"

/* Starts zeroed but for `bound`. */
struct address_watch {
    struct address bound;      /* where the node listens */
    struct address advertised; /* as of the last check */
    struct address home;       /* advertised whenever the machine has it; empty if it is not the machine's */
    struct interfaces present; /* the machine's addresses at the last check */
    struct interfaces used;    /* those that the connections were made with */
    int64_t check_at;
    uint64_t published; /* a hash of what the net was last told */
};

/* What a check has found. The texts live in the pool. */
struct address_change {
    const struct listing *listing; /* the node's, if it has changed; else NULL */
    const char *warning;           /* or NULL */
    bool breaks_connections;       /* they may come from an address that is gone */
};

/* `present` is what address_list_interfaces gives now, and `routed` is this machine's address on the route to
 * the grid, or empty. It does no I/O. */
struct address_change address_watch_decide(struct address_watch *watch, const struct node *self,
                                           const struct interfaces *present, struct address routed,
                                           struct pool *pool);
/* Asks the kernel for those two. To be called at `check_at`. */
struct address_change address_watch_check(struct address_watch *watch, const struct tree *tree,
                                          struct pool *pool);
/* After each step of the member, and before its actions. */
void address_watch_publish(struct address_watch *watch, const struct tree *tree, struct net *net);

/* Watches this node's parent and children, and accuses those that are lost. An orphan also looks for the
 * first living node in the graph. */
#pragma once

#include "tree/membership.h"

struct neighbours {
    struct peers *peers;
    struct detector *detector;
    struct membership *membership; /* NULL unless this node is the root */
    int64_t orphaned_at;           /* 0 while the parent is heard */
};

/* Returns true if every node before this one is lost, so that it must take over as the root; or, if it is
 * hidden, look for the grid again. */
bool neighbours_advance(struct neighbours *neighbours);

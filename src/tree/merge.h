/* Two trees of one grid. Each root calls the addresses that it has lost. When two roots hear each other,
 * the lesser tree dissolves, and its nodes join the other with their jobs and checkpoints. */
#pragma once

#include "proto/peer.h"
#include "tree/options.h"
#include "tree/peers.h"

struct merge {
    struct peers *peers;
    const struct tree_options *options;
    const bool *has_work;
    bool founded; /* this node is the root, and began the tree alone */
    int64_t founded_at;
    int64_t call_at;
    size_t calls;
    id_list told_other_version; /* hashes of the addresses that the log has named */
};

/* On the root: calls the next lost address, once a beat. */
void merge_advance(struct merge *merge);
/* Returns true if this tree must dissolve. */
bool merge_on_hello(struct merge *merge, const struct hello *hello);
/* A root's call was answered in another protocol version, so the two trees cannot merge. Returns true if this
 * node should give its tree up, and wait for that one. */
bool merge_on_other_version(struct merge *merge, const char *address, const char *cause);

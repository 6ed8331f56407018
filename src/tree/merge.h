/* Two trees of one grid. Each root calls the addresses that it has lost. When two roots hear each other,
 * the lesser tree dissolves, and its nodes join the other with their jobs and checkpoints. */
#pragma once

#include "proto/peer.h"
#include "tree/options.h"
#include "tree/peers.h"

struct unmerged {
    uint64_t root;
    int64_t since;
};

struct merge {
    struct peers *peers;
    const struct tree_options *options;
    const bool *has_work;
    bool founded; /* this node is the root, and began the tree alone */
    int64_t founded_at;
    int64_t call_at;
    size_t calls;
    id_list told_other_version;   /* hashes of the addresses that the log has named */
    VEC(struct unmerged) callers; /* other roots whose calls have led to no merge yet */
    int64_t echoed_at;            /* when this root was first told that it cannot be called back */
};

/* On the root: calls the next lost address, once a beat. */
void merge_advance(struct merge *merge);
/* Returns true if this tree must dissolve. */
bool merge_on_hello(struct merge *merge, const struct hello *hello);
/* For a call that came by that route. A root that cannot be dialled gets no answer, and so calls again and
 * again. It is then told on its own connection, and gives way. */
void merge_echo(struct merge *merge, const struct hello *hello, uint64_t route);
/* A root's call was answered in another protocol version, so the two trees cannot merge. Returns true if this
 * node should give its tree up, and wait for that one. */
bool merge_on_other_version(struct merge *merge, const char *address, const char *cause);

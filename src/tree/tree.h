/* One node's place in the tree: joining, heartbeats, adoption, succession and merging.
 *
 * Only the root changes the graph, and each version comes down from parent to child. A node that cannot
 * hear a neighbour accuses it; the root checks for itself, and splices the accused's children into its
 * place. A node that was dropped, or whose tree gives way to another, joins again under a new id. */
#pragma once

#include "tree/join.h"
#include "tree/merge.h"
#include "tree/neighbours.h"

enum tree_phase {
    TREE_ASLEEP, /* until tree_start */
    TREE_JOINING,
    TREE_MEMBER,
    TREE_HANDING_OVER,
    TREE_GONE,
};

struct tree {
    struct peers peers;
    struct pool pool;
    struct tree_options options;
    enum tree_phase phase;
    bool is_released; /* the root has let it go */
    bool has_work;    /* set by the caller: there is a job to carry on with */

    /* For the caller to act on, and clear. */
    bool changed;
    id_list new_neighbours;

    struct detector detector;
    struct neighbours neighbours;
    struct merge merge;
    struct joining *joining;       /* only outside a tree */
    struct membership *membership; /* only on the root */
    bool has_been_member;
    bool was_dialled;    /* by the root, since this node last began to join */
    int64_t announce_at; /* when the root is next told of a move that the graph lacks */
    uint64_t successor;
    int64_t handed_over_at;
};

/* The struct must not move afterwards. */
void tree_init(struct tree *tree, struct outbox *out, const struct tree_options *options);
void tree_free(struct tree *tree);
/* Before tree_start: the graph that the state folder kept. */
void tree_recall(struct tree *tree, struct buf *record);
void tree_start(struct tree *tree);

/* Returns true if the packet is for the layers above. */
bool tree_receive(struct tree *tree, const struct packet *packet, uint64_t route);
/* A connection closed or was refused. `rejected` means a wrong key. */
void tree_on_down(struct tree *tree, const char *address, const char *cause, bool rejected);
/* The node at that address has our key, but speaks another protocol version. */
void tree_on_other_version(struct tree *tree, const char *address, const char *cause);
/* This machine's addresses have changed. The node keeps its place, if the root hears of it in time. */
void tree_move(struct tree *tree, const struct listing *listing);
void tree_advance(struct tree *tree);
/* After all that a step sends. */
void tree_end_step(struct tree *tree);

/* Exits at once, as the grid will not have this node. */
void tree_abandon(struct tree *tree, const char *cause);
/* The node stays until the root lets it go. */
void tree_leave(struct tree *tree);
/* A leaving root passes the tree to its first child, and exits. It does nothing until the graph is published.
 */
void tree_hand_over(struct tree *tree);

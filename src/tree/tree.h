/* One node's place in the tree: joining, heartbeats, adoption, succession and merging.
 *
 * Only the root changes the graph, and each version comes down from parent to child. A node that cannot
 * hear a neighbour accuses it; the root checks for itself, and splices the accused's children into its
 * place. A node that was dropped, or whose tree gives way to another, joins again under a new id. */
#pragma once

#include "tree/link.h"

struct tree_options {
    struct node self; /* without id and parent */
    bool address_is_guess;
    const char *const *seeds; /* numeric addresses from --join */
    size_t seeds_count;
    int64_t fanout, timeout_us; /* these count only if this node founds the tree */
};

enum tree_phase {
    TREE_ASLEEP, /* until tree_start */
    TREE_JOINING,
    TREE_MEMBER,
    TREE_HANDING_OVER,
    TREE_GONE,
};

struct tree {
    struct outbox *out;
    struct pool pool;
    struct tree_options options;
    enum tree_phase phase;
    uint64_t id;
    struct graph *graph;     /* NULL unless a member */
    const struct node *self; /* in the graph */
    id_list children;
    VEC(char *) departed; /* names of the nodes that went last */
    bool founded;         /* this node is the root, and began the tree alone */
    int64_t founded_at;
    bool leaving;
    bool is_released; /* the root has let it go */
    bool has_work;    /* set by the caller: there is a job to carry on with */

    /* For the caller to act on, and clear. */
    bool changed;
    id_list new_neighbours;
    VEC(struct packet) to_self;

    struct links links;
    struct detector *detector;
    struct joining *joining;
    struct membership *membership; /* these two only on the root */
    struct suspicion *suspicion;
    struct graph *last_graph; /* the one before this life, for its addresses */
    bool has_been_member;
    int64_t announce_at;        /* when the root is next told of a move that the graph lacks */
    id_list told_other_version; /* hashes of the addresses that the log has named */
    uint64_t successor;
    int64_t handed_over_at;
};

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

/* Reliably, to any member, this one included. It is dropped if either end leaves the tree. */
void tree_send(struct tree *tree, uint64_t to, enum message_type type, const void *body, struct buf *bulk);
/* The same for a packet that stays the caller's. */
void tree_forward(struct tree *tree, uint64_t to, const struct packet *packet);
/* Lets the other node measure its link anew. */
void tree_test_link(struct tree *tree, uint64_t to);
void tree_send_down(struct tree *tree, const struct packet *packet);
/* To the parent and the children, but for one. */
void tree_send_around(struct tree *tree, const struct packet *packet, uint64_t except);

static inline bool tree_is_root(const struct tree *tree)
{
    return tree->membership != NULL;
}

int64_t tree_timeout(const struct tree *tree);
bool tree_has_departed(const struct tree *tree, const char *name);
/* A pause between things that cost more in a larger grid: `base_us` for a few nodes, twice that for 50. */
int64_t tree_scaled(const struct tree *tree, int64_t base_us);

/* The rest is for the root only. */
bool tree_suspects(const struct tree *tree, uint64_t id);
void tree_mark_leaving(struct tree *tree, uint64_t id);
void tree_set_job(struct tree *tree, uint64_t id, uint64_t job_key);
void tree_set_leaves_soon(struct tree *tree, uint64_t id, bool is_leaves_soon);
void tree_set_weight(struct tree *tree, uint64_t id, double weight);
/* Lets a leaving node go. The root itself passes the tree to its first child, and exits. */
void tree_release(struct tree *tree, uint64_t id);

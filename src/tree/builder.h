/* The root's working copy of the graph. No edit changes the order of the nodes that stay, so that blocks
 * need not move when the tree is mended. */
#pragma once

#include "tree/graph.h"

struct draft_node {
    struct node node; /* its parent follows from the depths */
    size_t depth;
};

struct draft {
    struct pool pool;
    struct graph header; /* without nodes and strays */
    VEC(struct draft_node) nodes;
    VEC(const char *) strays;
    bool changed;
    bool reports_lost;
};

/* Starts afresh from a chart. */
void draft_load(struct draft *draft, const struct chart *chart);
void draft_free(struct draft *draft);
/* The next version of the graph. */
struct buf *draft_encode(struct draft *draft);

/* Valid until the next edit. */
struct node *draft_find(struct draft *draft, uint64_t id);
struct node *draft_find_address(struct draft *draft, const char *address);
/* Adds a leaf, under a name that no other node has. */
const struct node *draft_add(struct draft *draft, const struct node *node);
/* Its children take its place. If it is the root, the next node becomes the root. */
void draft_remove(struct draft *draft, uint64_t id);
void draft_add_stray(struct draft *draft, const char *address);

/* The root's working copy of the graph. No edit changes the order of the nodes that stay, so that blocks
 * need not move when the tree is mended; only a new root passes the hidden nodes before it. Those are leaves,
 * do not count towards the fanout, and keep their parent for as long as it stays. */
#pragma once

#include "proto/outbox.h"
#include "tree/graph.h"

struct builder_node {
    struct node node; /* its parent follows from the depths */
    size_t depth;
};

struct builder {
    struct pool pool;
    struct graph_record header; /* without nodes and lost addresses */
    VEC(struct builder_node) nodes;
    VEC(const char *) lost_addresses;
    VEC(struct down_node) down;
    bool changed;
    bool reports_lost;
};

/* Starts afresh from a graph. */
void builder_load(struct builder *builder, const struct graph *graph);
void builder_free(struct builder *builder);
/* The next version of the graph. */
struct buf *builder_encode(struct builder *builder);

/* Valid until the next edit. */
struct node *builder_find(struct builder *builder, uint64_t id);
struct node *builder_find_address(struct builder *builder, const char *address);
/* Adds a leaf, under a name that no other node has. */
const struct node *builder_add(struct builder *builder, const struct node *node);
/* Its children take its place. If it is the root, the next node that is not hidden becomes the root, and
 * there must be one. */
void builder_remove(struct builder *builder, uint64_t id);
/* Whether any node could take the root's place. */
bool builder_has_successor(const struct builder *builder);
/* Leaves a hidden one out, as it cannot be called. */
void builder_add_lost_address(struct builder *builder, const char *address);
/* Lists a node as down, until one with its name or its address joins. The texts are copied. */
void builder_list_down(struct builder *builder, const struct down_node *node);
/* Returns whether one with that name or that address was listed. */
bool builder_unlist_down(struct builder *builder, const char *name, const char *address);
/* Removes a node that is lost, remembers its address, and logs the cause. Accepts one that is gone. */
void builder_drop_lost(struct builder *builder, struct outbox *out, uint64_t id, const char *cause);

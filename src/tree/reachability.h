/* Whether members can dial each other, judged from their addresses in the graph. */
#pragma once

#include "tree/suspicion.h"

/* Whether the node has that address and those interfaces. */
bool reachability_is_listed(const struct node *node, const struct listing *listing);
/* Lists the node as one that only dials out. */
void reachability_hide(struct node *node, struct pool *pool);
/* Whether that graph, which may be NULL, has the node with this address as a hidden one. */
bool reachability_was_hidden(const struct graph *graph, const char *address);
/* A member that certainly cannot dial the newcomer; or NULL. */
const struct node *reachability_find_cut_off(const struct graph *graph, const struct node *newcomer);
/* The address of a member that a newcomer may be unable to dial, though it reaches the root; or NULL. */
const char *reachability_choose_witness(const struct graph *graph, const struct suspicion *suspicion,
                                        const struct join *join);

/* Where the next copy of a node's data should go. */
#pragma once

#include "tree/graph.h"

/* The same choice for as long as the graph stays the same, so that copies are not scattered: a node that
 * stays, on another host, in another zone, on a server, as far as there are any. Nodes spread evenly over
 * equally good choices. NULL if `of` and `unwanted` are all there is. */
const struct node *buddy_choose(const struct graph *graph, const struct node *of, const id_list *unwanted);

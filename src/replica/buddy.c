#include "replica/buddy.h"

/* 0 for a node that is no choice at all. */
static int merit(const struct node *node, const struct node *of, const id_list *unwanted)
{
    if (node == of || id_list_has(unwanted, node->id))
        return 0;
    bool other_zone = strcmp(node->zone, of->zone) != 0;
    return 1 + 16 * !node->leaving + 8 * (node->host != of->host) + 4 * other_zone + 2 * !node->transient +
           !node->leaves_soon;
}

const struct node *buddy_choose(const struct graph *graph, const struct node *of, const id_list *unwanted)
{
    int best = 0;
    size_t equals = 0;
    for (size_t i = 0; i < graph->count; i++) {
        int value = merit(&graph->nodes[i], of, unwanted);
        equals = value > best ? 1 : equals + (value == best);
        best = value > best ? value : best;
    }
    size_t turn = best ? graph_index(graph, of) % equals : 0;
    for (size_t i = 0; best && i < graph->count; i++)
        if (merit(&graph->nodes[i], of, unwanted) == best && !turn--)
            return &graph->nodes[i];
    return NULL;
}

#include "tree/reachability.h"

bool reachability_is_listed(const struct node *node, const struct listing *listing)
{
    bool same =
        !strcmp(node->address, listing->address) && node->interfaces_count == listing->interfaces_count;
    for (size_t i = 0; same && i < node->interfaces_count; i++)
        same = !strcmp(node->interfaces[i], listing->interfaces[i]);
    return same;
}

void reachability_hide(struct node *node, struct pool *pool)
{
    node_relist(node, &(struct listing){.address = relay_hidden_address(node, pool)});
}

bool reachability_was_hidden(const struct graph *graph, const char *address)
{
    bool is_there = false;
    for (size_t i = 0; graph && i < graph->count; i++)
        is_there |= !strcmp(relay_plain_address(graph->nodes[i].address).text, address);
    return is_there && !graph_has_address(graph, address);
}

/* For a newcomer on the root's machine, which the root's own call does not test. Where members of several
 * machines advertise loopback, the user has linked them by tunnels. */
const struct node *reachability_find_cut_off(const struct graph *graph, const struct node *newcomer)
{
    if (!graph_is_loopback(newcomer->address) || newcomer->loopback != graph->nodes[0].loopback)
        return NULL;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->loopback != newcomer->loopback && !graph_is_loopback(node->address))
            return node;
    return NULL;
}

/* Lower for a member that fewer machines can dial. */
static size_t openness(const struct node *node)
{
    return node->interfaces_count ? 1 + node->interfaces_count : !graph_is_loopback(node->address);
}

const char *reachability_choose_witness(const struct graph *graph, const struct suspicion *suspicion,
                                        const struct join *join)
{
    const struct node *root = graph->nodes, *witness = NULL;
    for (const struct node *node = root + 1; node < root + graph->count; node++)
        if ((!witness || openness(node) <= openness(witness)) && !node->leaving &&
            !relay_is_hidden(node->address) && strcmp(node->address, join->node.address) != 0 &&
            !suspicion_has(suspicion, node->id))
            witness = node;
    bool may_be_on_other_network = root->interfaces_count > 1 || strcmp(join->dialled, root->address) != 0;
    return witness && (may_be_on_other_network || (!openness(witness) && openness(&join->node)))
               ? witness->address
               : NULL;
}

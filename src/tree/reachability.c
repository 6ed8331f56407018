/* Keeps each node's address in the graph one that the others can dial: when it changes, and when a newcomer
 * arrives from another network. */
#include "tree/internal.h"

#include <assert.h>

bool reachability_is_loopback(const char *address)
{
    return text_after(address, "127.") || text_after(address, "[::1]");
}

bool reachability_is_listed(const struct node *node, const struct listing *listing)
{
    bool same =
        !strcmp(node->address, listing->address) && node->interfaces_count == listing->interfaces_count;
    for (size_t i = 0; same && i < node->interfaces_count; i++)
        same = !strcmp(node->interfaces[i], listing->interfaces[i]);
    return same;
}

void tree_move(struct tree *tree, const struct listing *listing)
{
    assert(*listing->address);
    struct node *self = &tree->options.self;
    if (strcmp(self->address, listing->address) != 0)
        outbox_log(tree->out, "this node's address has changed from %s to %s", self->address,
                   listing->address);
    node_relist(self, codec_clone(&listing_codec, listing, &tree->pool));
    tree->announce_at = 0;
}

void reachability_announce(struct tree *tree)
{
    assert(tree->phase == TREE_MEMBER);
    struct listing listing = node_listing(&tree->options.self);
    const struct node *root = &tree->graph->nodes[0];
    if (reachability_is_listed(tree->self, &listing) ||
        !outbox_every(tree->out, &tree->announce_at, tree_beat_period(tree)))
        return;
    if (tree_is_root(tree))
        membership_on_moved(tree, tree->id, &listing);
    else
        outbox_send(tree->out, root->address, tree_packet(tree, root->id, MSG_MOVED, &listing));
}

/* For a newcomer on the root's machine, which the root's own call does not test. Where members of several
 * machines advertise loopback, the user has linked them by tunnels. */
const struct node *reachability_find_cut_off(const struct tree *tree, const struct node *newcomer)
{
    if (!reachability_is_loopback(newcomer->address) || newcomer->loopback != tree->self->loopback)
        return NULL;
    for (const struct node *node = tree->graph->nodes; node < tree->graph->nodes + tree->graph->count; node++)
        if (node->loopback != newcomer->loopback && !reachability_is_loopback(node->address))
            return node;
    return NULL;
}

/* Lower for a member that fewer machines can dial. */
static size_t openness(const struct node *node)
{
    return node->interfaces_count ? 1 + node->interfaces_count : !reachability_is_loopback(node->address);
}

const char *reachability_choose_witness(const struct tree *tree, const struct join *join)
{
    const struct node *root = tree->self, *witness = NULL;
    for (const struct node *node = root + 1; node < root + tree->graph->count; node++)
        if ((!witness || openness(node) <= openness(witness)) && !node->leaving &&
            strcmp(node->address, join->node.address) != 0 && !tree_suspects(tree, node->id))
            witness = node;
    bool may_be_on_other_network = root->interfaces_count > 1 || strcmp(join->dialled, root->address) != 0;
    return witness && (may_be_on_other_network || (!openness(witness) && openness(&join->node)))
               ? witness->address
               : NULL;
}

#include "tree/neighbours.h"

enum { MOST_DOUBLINGS = 16 }; /* of the nodes that an orphan watches; enough for any grid */

static void accuse(struct neighbours *neighbours, uint64_t id)
{
    const struct node *root = &neighbours->peers->graph->nodes[0];
    if (neighbours->membership)
        membership_on_accuse(neighbours->membership, neighbours->peers->id, id);
    else
        outbox_send(neighbours->peers->out, root->address,
                    peers_packet(neighbours->peers, root->id, MSG_ACCUSE, &(struct subject){id}));
}

/* Watches the nodes before this one, up to the first that answers. It tries twice as many with each beat,
 * so that a lost room is passed quickly, and one lost root does not set everyone calling everyone.
 * Hidden nodes are not in line for the root's place, so they come after all others. */
static bool all_before_are_lost(struct neighbours *neighbours)
{
    int64_t beats =
        (neighbours->peers->out->now - neighbours->orphaned_at) / peers_beat_period(neighbours->peers);
    size_t most = (size_t)1 << min64(beats, MOST_DOUBLINGS), undecided = 0;
    const struct graph *graph = neighbours->peers->graph;
    const struct node *self = neighbours->peers->self;
    const struct node *end = relay_is_hidden(self->address) ? graph->nodes + graph->count : self;
    for (const struct node *node = graph->nodes; node != end && undecided < most; node++) {
        if (relay_is_hidden(node->address))
            continue;
        const struct watch *watch = detector_watch(neighbours->detector, node, false);
        if (detector_is_lost(neighbours->detector, watch))
            continue;
        if (watch->has_answered)
            return false;
        undecided++;
    }
    return !undecided;
}

/* Returns true if this node must take over as the root. */
static bool watch_parent(struct neighbours *neighbours, bool accuses)
{
    const struct node *parent = graph_find(neighbours->peers->graph, neighbours->peers->self->parent);
    if (!parent ||
        !detector_is_lost(neighbours->detector, detector_watch(neighbours->detector, parent, false))) {
        neighbours->orphaned_at = 0;
        return false;
    }
    bool is_news = !neighbours->orphaned_at;
    if (is_news)
        neighbours->orphaned_at = neighbours->peers->out->now;
    if (accuses || is_news)
        accuse(neighbours, parent->id);
    return all_before_are_lost(neighbours);
}

static void watch_children(struct neighbours *neighbours, bool accuses)
{
    vec_each (child, &neighbours->peers->children) {
        const struct watch *watch =
            detector_watch(neighbours->detector, graph_find(neighbours->peers->graph, *child), false);
        if (!detector_is_lost(neighbours->detector, watch))
            continue;
        if (neighbours->membership)
            membership_drop(neighbours->membership, *child, detector_cause(watch));
        else if (accuses || neighbours->peers->out->now - watch->heard_at <
                                peers_timeout(neighbours->peers) + peers_beat_period(neighbours->peers))
            accuse(neighbours, *child);
    }
}

bool neighbours_advance(struct neighbours *neighbours)
{
    struct detector *detector = neighbours->detector;
    if (!detector_begin_round(detector))
        return false;
    bool accuses = detector->accuse_at <= neighbours->peers->out->now;
    if (accuses) {
        id_list stalled = {0};
        links_list_stalled(&neighbours->peers->links, &stalled);
        vec_each (id, &stalled)
            accuse(neighbours, *id);
        vec_free(&stalled);
        detector->accuse_at = detector_next_tick(detector);
    }
    watch_children(neighbours, accuses);
    if (neighbours->membership)
        membership_check_suspects(neighbours->membership);
    bool must_take_over = !neighbours->membership && watch_parent(neighbours, accuses);
    detector_end_round(detector);
    return must_take_over;
}

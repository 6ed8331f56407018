/* Who is alive: heartbeats between neighbours, and an orphan's search for the first living node. */
#include "tree/internal.h"

enum {
    REFUSALS_TO_BE_LOST = 2, /* one closed connection may be an accident, so we dial again */
    CLOSE_BEATS = 4,         /* times as many, for a node whose fate is being decided */
    MOST_DOUBLINGS = 16,     /* of the nodes that an orphan watches; enough for any grid */
};

struct detector {
    VEC(struct watch) all;
    int64_t look_at;
    int64_t accuse_at;
    int64_t orphaned_at; /* 0 while the parent is heard */
};

struct detector *detector_create(void)
{
    return mem_zeroed(1, sizeof(struct detector));
}

void detector_free(struct detector *detector)
{
    if (detector)
        vec_free(&detector->all);
    free(detector);
}

void detector_poke(struct tree *tree)
{
    tree->detector->look_at = tree->detector->accuse_at = 0;
    outbox_wake(tree->out, tree->out->now);
}

static struct watch *find(const struct tree *tree, uint64_t id)
{
    vec_each (watch, &tree->detector->all)
        if (watch->id == id)
            return watch;
    return NULL;
}

static struct packet make_beat(const struct tree *tree, uint64_t to, bool wants_answer)
{
    const struct graph *graph = tree->graph;
    bool known = graph_find(graph, to) != NULL;
    struct beat beat = {.version = graph->record->version,
                        .size = (int64_t)graph->count,
                        .knows_you = known,
                        .wants_answer = wants_answer,
                        .root_address = known ? NULL : graph->nodes[0].address};
    return tree_packet(tree, to, MSG_BEAT, &beat);
}

bool detector_is_lost(const struct tree *tree, const struct watch *watch)
{
    return watch->refusals >= REFUSALS_TO_BE_LOST || tree->out->now - watch->heard_at >= tree_timeout(tree);
}

bool detector_is_overdue(const struct tree *tree, uint64_t id)
{
    const struct watch *watch = find(tree, id);
    return watch && tree->out->now - watch->heard_at > tree_timeout(tree) / 2;
}

const char *detector_cause(const struct watch *watch)
{
    return watch->refusals >= REFUSALS_TO_BE_LOST ? "its connection closed" : "it fell silent";
}

const struct watch *detector_watch(struct tree *tree, const struct node *node, bool closely)
{
    struct detector *detector = tree->detector;
    int64_t now = tree->out->now, period = tree_beat_period(tree);
    struct watch *watch = find(tree, node->id);
    if (!watch) {
        vec_push(&detector->all, (struct watch){.id = node->id, .heard_at = now});
        watch = vec_last(&detector->all);
    }
    watch->wanted = true;
    int64_t silence = now - watch->heard_at;
    if (silence < tree_timeout(tree)) {
        detector->look_at = min64(detector->look_at, watch->heard_at + tree_timeout(tree));
    } else if (!watch->hung_up) {
        watch->hung_up = true; /* the connection may be half open, and a new one may work */
        outbox_hang_up(tree->out, node->address);
    }
    if (watch->beat_at <= now) {
        bool is_neighbour = node->id == tree->self->parent || node->parent == tree->id;
        bool asks = closely || !is_neighbour || watch->refusals || silence > period * 3 / 2;
        outbox_send(tree->out, node->address, make_beat(tree, node->id, asks));
        /* On a common tick, so that one wake-up serves all neighbours. */
        watch->beat_at = closely ? now + period / CLOSE_BEATS + 1 : (now / period + 1) * period;
    }
    detector->look_at = min64(detector->look_at, watch->beat_at);
    return watch;
}

static void accuse(struct tree *tree, uint64_t id)
{
    const struct node *root = &tree->graph->nodes[0];
    if (tree_is_root(tree))
        suspicion_on_accuse(tree, tree->id, id);
    else
        outbox_send(tree->out, root->address, tree_packet(tree, root->id, MSG_ACCUSE, &(struct subject){id}));
}

/* Watches the nodes before this one, up to the first that answers. It tries twice as many with each beat,
 * so that a lost room is passed quickly, and one lost root does not set everyone calling everyone. */
static bool all_before_are_lost(struct tree *tree)
{
    int64_t beats = (tree->out->now - tree->detector->orphaned_at) / tree_beat_period(tree);
    size_t window = (size_t)1 << min64(beats, MOST_DOUBLINGS), undecided = 0;
    for (const struct node *node = tree->graph->nodes; node != tree->self && undecided < window; node++) {
        const struct watch *watch = detector_watch(tree, node, false);
        if (detector_is_lost(tree, watch))
            continue;
        if (watch->has_answered)
            return false;
        undecided++;
    }
    return !undecided;
}

/* Returns true if this node must take over as the root. */
static bool watch_parent(struct tree *tree, bool accuses)
{
    const struct node *parent = graph_find(tree->graph, tree->self->parent);
    if (!parent || !detector_is_lost(tree, detector_watch(tree, parent, false))) {
        tree->detector->orphaned_at = 0;
        return false;
    }
    bool is_news = !tree->detector->orphaned_at;
    if (is_news)
        tree->detector->orphaned_at = tree->out->now;
    if (accuses || is_news)
        accuse(tree, parent->id);
    return all_before_are_lost(tree);
}

static void watch_children(struct tree *tree, bool accuses)
{
    vec_each (child, &tree->children) {
        const struct watch *watch = detector_watch(tree, graph_find(tree->graph, *child), false);
        if (!detector_is_lost(tree, watch))
            continue;
        if (tree_is_root(tree))
            membership_drop(tree, *child, detector_cause(watch));
        else if (accuses || tree->out->now - watch->heard_at < tree_timeout(tree) + tree_beat_period(tree))
            accuse(tree, *child);
    }
}

void detector_advance(struct tree *tree)
{
    struct detector *detector = tree->detector;
    int64_t now = tree->out->now, period = tree_beat_period(tree);
    if (!outbox_due(tree->out, detector->look_at))
        return;
    detector->look_at = (now / period + 1) * period;
    bool accuses = detector->accuse_at <= now;
    vec_each (watch, &detector->all)
        watch->wanted = false;
    if (accuses) {
        id_list stalled = {0};
        links_list_stalled(&tree->links, &stalled);
        vec_each (id, &stalled)
            accuse(tree, *id);
        vec_free(&stalled);
        detector->accuse_at = (now / period + 1) * period;
    }
    watch_children(tree, accuses);
    if (tree_is_root(tree))
        suspicion_try_accused(tree);
    else if (watch_parent(tree, accuses))
        membership_succeed(tree);
    for (size_t i = detector->all.count; i-- > 0;)
        if (!detector->all.at[i].wanted)
            vec_remove(&detector->all, i);
    outbox_wake(tree->out, detector->look_at);
}

void detector_on_gone(struct tree *tree, uint64_t id)
{
    struct watch *watch = find(tree, id);
    if (watch && watch->refusals < REFUSALS_TO_BE_LOST) {
        watch->refusals = REFUSALS_TO_BE_LOST;
        detector_poke(tree);
    }
}

void detector_on_down(struct tree *tree, const char *address)
{
    vec_each (watch, &tree->detector->all) {
        const struct node *node = graph_find(tree->graph, watch->id);
        if (!node || strcmp(node->address, address) != 0 || watch->refusals >= REFUSALS_TO_BE_LOST)
            continue;
        if (++watch->refusals < REFUSALS_TO_BE_LOST)
            watch->beat_at = 0;
        detector_poke(tree);
    }
}

/* Of a sender that does not know us. In another epoch, its tree is the grid if it took most of ours. */
static bool proves_us_dropped(const struct tree *tree, const struct header *header, const struct beat *beat)
{
    if (header->epoch == tree->graph->epoch)
        return beat->version > tree->graph->record->version;
    return graph_find(tree->graph, header->from) && beat->size > (int64_t)tree->graph->count / 2;
}

/* A node in another epoch counts as alive only for as long as a new graph may take to arrive. Two heirs
 * can each keep the other's nodes in a graph that those will never take. */
static void hear(struct tree *tree, struct watch *watch, bool is_foreign)
{
    int64_t now = tree->out->now, since = !is_foreign ? 0 : watch->estranged_at ? watch->estranged_at : now;
    if (!since || now - since < tree_timeout(tree))
        *watch = (struct watch){.id = watch->id,
                                .heard_at = now,
                                .has_answered = true,
                                .estranged_at = since,
                                .beat_at = watch->beat_at,
                                .wanted = true};
}

void detector_on_beat(struct tree *tree, const struct header *header, const struct beat *beat, uint64_t route)
{
    tree->is_released |= beat->releases_you && tree->leaving;
    if (!beat->knows_you && proves_us_dropped(tree, header, beat)) {
        if (!tree->leaving)
            outbox_log(tree->out, "the grid has gone on without %s, which joins it again", tree->self->name);
        /* Or each of its heirs would take over in turn, only to learn the same. */
        if (tree_is_root(tree))
            merge_dissolve(tree, &(struct hello){.address = beat->root_address});
        else
            tree_start_over(tree, beat->root_address);
        return;
    }
    if (beat->wants_answer || !graph_find(tree->graph, header->from))
        outbox_reply(tree->out, route, make_beat(tree, header->from, false));
    struct watch *watch = find(tree, header->from);
    bool is_foreign = header->epoch != tree->graph->epoch;
    if (!beat->knows_you && is_foreign)
        detector_on_gone(tree, header->from);
    else if (watch)
        hear(tree, watch, is_foreign);
}

/* Who is alive: heartbeats between neighbours, and an orphan's search for the first living node. */
#include "tree/internal.h"

enum {
    REFUSALS_TO_BE_LOST = 2, /* one closed connection may be an accident, so we dial again */
    CLOSE_BEATS = 4,         /* times as many, for a node whose fate is being decided */
    MOST_DOUBLINGS = 16,     /* of the nodes that an orphan watches; enough for any grid */
};

struct watches {
    VEC(struct watch) all;
    int64_t look_at;
    int64_t accuse_at;
    int64_t orphaned_at; /* 0 while the parent is heard */
};

struct watches *watches_create(void)
{
    return mem_zeroed(1, sizeof(struct watches));
}

void watches_free(struct watches *watches)
{
    if (watches)
        vec_free(&watches->all);
    free(watches);
}

void watches_poke(struct tree *tree)
{
    tree->watches->look_at = tree->watches->accuse_at = 0;
    outbox_wake(tree->out, tree->out->now);
}

static struct watch *find(const struct tree *tree, uint64_t id)
{
    vec_each (watch, &tree->watches->all)
        if (watch->id == id)
            return watch;
    return NULL;
}

static struct packet make_beat(const struct tree *tree, uint64_t to, bool wants_answer)
{
    const struct chart *chart = tree->chart;
    bool known = chart_find(chart, to) != NULL;
    struct beat beat = {.version = chart->graph->version,
                        .size = (int64_t)chart->count,
                        .knows_you = known,
                        .wants_answer = wants_answer,
                        .root_address = known ? NULL : chart->nodes[0].address};
    return tree_packet(tree, to, MSG_BEAT, &beat);
}

bool watch_is_lost(const struct tree *tree, const struct watch *watch)
{
    return watch->refusals >= REFUSALS_TO_BE_LOST || tree->out->now - watch->heard_at >= tree_timeout(tree);
}

bool watch_is_overdue(const struct tree *tree, uint64_t id)
{
    const struct watch *watch = find(tree, id);
    return watch && tree->out->now - watch->heard_at > tree_timeout(tree) / 2;
}

const char *watch_cause(const struct watch *watch)
{
    return watch->refusals >= REFUSALS_TO_BE_LOST ? "its connection closed" : "it fell silent";
}

const struct watch *watch_node(struct tree *tree, const struct node *node, bool closely)
{
    struct watches *watches = tree->watches;
    int64_t now = tree->out->now, period = tree_beat_period(tree);
    struct watch *watch = find(tree, node->id);
    if (!watch) {
        vec_push(&watches->all, (struct watch){.id = node->id, .heard_at = now});
        watch = vec_last(&watches->all);
    }
    watch->wanted = true;
    int64_t silence = now - watch->heard_at;
    if (silence < tree_timeout(tree)) {
        watches->look_at = min64(watches->look_at, watch->heard_at + tree_timeout(tree));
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
    watches->look_at = min64(watches->look_at, watch->beat_at);
    return watch;
}

static void accuse(struct tree *tree, uint64_t id)
{
    const struct node *root = &tree->chart->nodes[0];
    if (tree_is_root(tree))
        court_on_accuse(tree, tree->id, id);
    else
        outbox_send(tree->out, root->address, tree_packet(tree, root->id, MSG_ACCUSE, &(struct subject){id}));
}

/* Watches the nodes before this one, up to the first that answers. It tries twice as many with each beat,
 * so that a lost room is passed quickly, and one lost root does not set everyone calling everyone. */
static bool all_before_are_lost(struct tree *tree)
{
    int64_t beats = (tree->out->now - tree->watches->orphaned_at) / tree_beat_period(tree);
    size_t window = (size_t)1 << min64(beats, MOST_DOUBLINGS), undecided = 0;
    for (const struct node *node = tree->chart->nodes; node != tree->self && undecided < window; node++) {
        const struct watch *watch = watch_node(tree, node, false);
        if (watch_is_lost(tree, watch))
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
    const struct node *parent = chart_find(tree->chart, tree->self->parent);
    if (!parent || !watch_is_lost(tree, watch_node(tree, parent, false))) {
        tree->watches->orphaned_at = 0;
        return false;
    }
    bool is_news = !tree->watches->orphaned_at;
    if (is_news)
        tree->watches->orphaned_at = tree->out->now;
    if (accuses || is_news)
        accuse(tree, parent->id);
    return all_before_are_lost(tree);
}

static void watch_children(struct tree *tree, bool accuses)
{
    vec_each (child, &tree->children) {
        const struct watch *watch = watch_node(tree, chart_find(tree->chart, *child), false);
        if (!watch_is_lost(tree, watch))
            continue;
        if (tree_is_root(tree))
            govern_drop(tree, *child, watch_cause(watch));
        else if (accuses || tree->out->now - watch->heard_at < tree_timeout(tree) + tree_beat_period(tree))
            accuse(tree, *child);
    }
}

void watches_advance(struct tree *tree)
{
    struct watches *watches = tree->watches;
    int64_t now = tree->out->now, period = tree_beat_period(tree);
    if (!outbox_due(tree->out, watches->look_at))
        return;
    watches->look_at = (now / period + 1) * period;
    bool accuses = watches->accuse_at <= now;
    vec_each (watch, &watches->all)
        watch->wanted = false;
    if (accuses) {
        id_list stalled = {0};
        links_list_stalled(&tree->links, &stalled);
        vec_each (id, &stalled)
            accuse(tree, *id);
        vec_free(&stalled);
        watches->accuse_at = (now / period + 1) * period;
    }
    watch_children(tree, accuses);
    if (tree_is_root(tree))
        court_try_accused(tree);
    else if (watch_parent(tree, accuses))
        govern_succeed(tree);
    for (size_t i = watches->all.count; i-- > 0;)
        if (!watches->all.at[i].wanted)
            vec_remove(&watches->all, i);
    outbox_wake(tree->out, watches->look_at);
}

void watch_on_gone(struct tree *tree, uint64_t id)
{
    struct watch *watch = find(tree, id);
    if (watch && watch->refusals < REFUSALS_TO_BE_LOST) {
        watch->refusals = REFUSALS_TO_BE_LOST;
        watches_poke(tree);
    }
}

void watch_on_down(struct tree *tree, const char *address)
{
    vec_each (watch, &tree->watches->all) {
        const struct node *node = chart_find(tree->chart, watch->id);
        if (!node || strcmp(node->address, address) != 0 || watch->refusals >= REFUSALS_TO_BE_LOST)
            continue;
        if (++watch->refusals < REFUSALS_TO_BE_LOST)
            watch->beat_at = 0;
        watches_poke(tree);
    }
}

/* Of a sender that does not know us. In another epoch, its tree is the grid if it took most of ours. */
static bool proves_us_dropped(const struct tree *tree, const struct header *header, const struct beat *beat)
{
    if (header->epoch == tree->chart->epoch)
        return beat->version > tree->chart->graph->version;
    return chart_find(tree->chart, header->from) && beat->size > (int64_t)tree->chart->count / 2;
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

void watch_on_beat(struct tree *tree, const struct header *header, const struct beat *beat, uint64_t route)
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
    if (beat->wants_answer || !chart_find(tree->chart, header->from))
        outbox_reply(tree->out, route, make_beat(tree, header->from, false));
    struct watch *watch = find(tree, header->from);
    bool is_foreign = header->epoch != tree->chart->epoch;
    if (!beat->knows_you && is_foreign)
        watch_on_gone(tree, header->from);
    else if (watch)
        hear(tree, watch, is_foreign);
}

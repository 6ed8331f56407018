/* The root's part: it admits nodes, drops them or lets them go, and publishes each version of the graph. */
#include "tree/builder.h"
#include "tree/internal.h"

#include <assert.h>
#include <math.h>

#define PUBLISH_GAP_US (10 * MILLISECOND)
#define WEIGHTS_GAP_US (5 * SECOND)
#define WEIGHT_DRIFT 0.1 /* the share by which a weight must change to be published */

struct government {
    struct draft draft;
    int64_t publish_at, weights_at, call_at;
    bool weights_drifted;
    size_t calls;
};

void govern_begin(struct tree *tree)
{
    assert(!tree->government && tree->self == tree->chart->nodes);
    tree->government = mem_zeroed(1, sizeof *tree->government);
    draft_load(&tree->government->draft, tree->chart);
    tree->court = court_create();
}

void govern_end(struct tree *tree)
{
    if (tree->government)
        draft_free(&tree->government->draft);
    free(tree->government);
    court_free(tree->court);
    tree->government = NULL;
    tree->court = NULL;
}

static struct chart *chart_of(struct draft *draft)
{
    struct buf *encoded = draft_encode(draft);
    struct chart *chart = chart_decode(encoded);
    buf_unref(encoded);
    assert(chart); /* every edit leaves one tree */
    return chart;
}

void govern_found(struct tree *tree)
{
    assert(tree->phase == TREE_JOINING);
    const struct chart *last = tree->last_chart;
    struct draft draft = {.header = {.fanout = tree->options.fanout, .timeout_us = tree->options.timeout_us}};
    if (last && tree->options.seeds_count)
        draft.header = (struct graph){.fanout = last->graph->fanout, .timeout_us = last->graph->timeout_us};
    draft.header.term = last ? last->graph->term + 1 : 1;
    for (size_t i = 0; last && i < last->count; i++)
        draft_add_stray(&draft, last->nodes[i].address);
    for (size_t i = 0; last && i < last->graph->strays_count; i++)
        draft_add_stray(&draft, last->graph->strays[i]);
    struct node self = tree->options.self;
    self.id = tree->id;
    draft_add(&draft, &self);
    outbox_log(tree->out, "%s is the root of a new tree, at %s", self.name, self.address);
    tree_adopt(tree, chart_of(&draft));
    draft_free(&draft);
}

void govern_succeed(struct tree *tree)
{
    assert(tree->phase == TREE_MEMBER && !tree_is_root(tree));
    struct draft draft = {0};
    draft_load(&draft, tree->chart);
    draft.header.term++;
    for (const struct node *node = tree->chart->nodes; node != tree->self; node++) {
        draft_add_stray(&draft, node->address);
        draft_remove(&draft, node->id);
    }
    outbox_log(tree->out, "%s is now the root, since %s is lost", tree->self->name,
               tree->chart->nodes[0].name);
    tree_adopt(tree, chart_of(&draft));
    draft_free(&draft);
}

bool govern_keeps(const struct tree *tree, uint64_t id)
{
    return draft_find(&tree->government->draft, id) != NULL;
}

void govern_drop(struct tree *tree, uint64_t id, const char *cause)
{
    assert(tree_is_root(tree) && id != tree->id);
    struct draft *draft = &tree->government->draft;
    const struct node *node = draft_find(draft, id);
    if (!node)
        return;
    outbox_log(tree->out, "lost %s: %s", node->name, cause);
    draft_add_stray(draft, node->address);
    draft_remove(draft, id);
}

/* A root that had to guess its address knows better once another machine has reached it. */
static void learn_own_address(struct tree *tree, const char *dialled)
{
    struct draft *draft = &tree->government->draft;
    struct node *self = &draft->nodes.at[0].node;
    if (!tree->options.address_is_guess || draft->nodes.count > 1 || !*dialled ||
        reach_is_loopback(dialled) || !strcmp(dialled, self->address))
        return;
    self->address = tree->options.self.address = pool_text(&tree->pool, dialled);
    tree->options.address_is_guess = false;
    draft->changed = true;
}

static void admit(struct tree *tree, const struct node *node)
{
    struct draft *draft = &tree->government->draft;
    const struct node *former = draft_find_address(draft, node->address);
    if (former && former->id == tree->id)
        return;
    if (former)
        govern_drop(tree, former->id, "another process listens at its address");
    outbox_log(tree->out, "%s joins from %s", draft_add(draft, node)->name, node->address);
}

/* NULL if the node may join. */
static const char *why_kept_out(const struct tree *tree, const struct node *node, struct pool *pool)
{
    const struct node *cut_off = reach_find_cut_off(tree, node);
    if (cut_off)
        return pool_format(
            pool,
            "%s at %s cannot dial it at %s; start it without a loopback address in --listen or --advertise",
            cut_off->name, cut_off->address, node->address);
    if (tree->government->draft.nodes.count == GRID_MAX_NODES)
        return "it has 4,096 nodes, which is the limit";
    return court_why_benched(tree, node->address);
}

static void answer_join(struct tree *tree, const struct join *join, uint64_t route, const char *benched)
{
    const struct node *node = &join->node;
    struct guide guide = {.dialled = join->dialled,
                          .root_address = tree->options.self.address,
                          .from_root = true,
                          .benched = benched};
    outbox_reply(tree->out, route, tree_packet(tree, node->id, MSG_GUIDE, &guide));
    if (benched)
        return;
    guide.invites = true;
    guide.witness = reach_choose_witness(tree, join);
    outbox_send(tree->out, node->address, tree_packet(tree, node->id, MSG_GUIDE, &guide));
}

void govern_on_join(struct tree *tree, const struct join *join, uint64_t route)
{
    const struct node *node = &join->node;
    if (!node->id || !*node->address || govern_keeps(tree, node->id))
        return;
    learn_own_address(tree, join->dialled);
    if (*join->unreached)
        outbox_log(tree->out, "%s at %s waits to join, as it cannot reach the member at %s", node->name,
                   node->address, join->unreached);
    struct pool pool = {0};
    const char *benched = why_kept_out(tree, node, &pool);
    if (join->invited && !benched)
        admit(tree, node);
    else
        answer_join(tree, join, route, benched);
    pool_free(&pool);
}

void govern_on_moved(struct tree *tree, uint64_t id, const struct listing *listing)
{
    struct draft *draft = &tree->government->draft;
    struct node *node = draft_find(draft, id);
    /* Whoever had the address before soon moves too, or is lost. Until then the node repeats itself. */
    const struct node *former = draft_find_address(draft, listing->address);
    if (!node || !*listing->address || (former && former != node) || reach_is_listed(node, listing))
        return;
    if (!former && id != tree->id)
        outbox_log(tree->out, "%s has moved from %s to %s", node->name, node->address, listing->address);
    node_relist(node, codec_clone(&listing_codec, listing, &draft->pool));
    draft->changed = true;
}

void tree_mark_leaving(struct tree *tree, uint64_t id)
{
    struct node *node = draft_find(&tree->government->draft, id);
    if (node && !node->leaving) {
        node->leaving = tree->government->draft.changed = true;
        outbox_wake(tree->out, tree->out->now);
    }
}

void tree_set_run(struct tree *tree, uint64_t id, uint64_t run)
{
    struct node *node = draft_find(&tree->government->draft, id);
    if (node) {
        node->run = run;
        tree->government->draft.changed = true;
        outbox_wake(tree->out, tree->out->now);
    }
}

void tree_set_fleeting(struct tree *tree, uint64_t id, bool is_fleeting)
{
    const struct node *published = chart_find(tree->chart, id);
    struct node *node =
        published && published->fleeting != is_fleeting ? draft_find(&tree->government->draft, id) : NULL;
    if (node) {
        node->fleeting = is_fleeting;
        tree->government->draft.changed = true;
    }
}

void tree_set_weight(struct tree *tree, uint64_t id, double weight)
{
    const struct node *published = chart_find(tree->chart, id);
    if (!published || fabs(published->weight - weight) <= WEIGHT_DRIFT * weight)
        return;
    struct node *node = draft_find(&tree->government->draft, id);
    if (node)
        node->weight = weight;
    tree->government->weights_drifted = true;
}

static void hand_over(struct tree *tree)
{
    struct draft *draft = &tree->government->draft;
    if (draft->nodes.count == 1) {
        tree_exit(tree, EXIT_DONE, "");
        return;
    }
    draft->header.term++;
    draft_remove(draft, tree->id);
    struct packet graph = {.header = {.type = MSG_GRAPH}, .body = draft_encode(draft)};
    tree->heir = draft->nodes.at[0].node.id;
    assert(chart_find(tree->chart, tree->heir));
    tree_forward(tree, tree->heir, &graph);
    packet_unref(&graph);
    govern_end(tree);
    tree->phase = TREE_HANDING_OVER;
    tree->handed_over_at = tree->out->now;
    tree->changed = true;
}

void tree_release(struct tree *tree, uint64_t id)
{
    struct draft *draft = &tree->government->draft;
    const struct node *node = draft_find(draft, id);
    if (!node || (id == tree->id && draft->changed))
        return;
    outbox_wake(tree->out, tree->out->now);
    if (id == tree->id) {
        tree->is_released = true;
        hand_over(tree);
    } else {
        struct beat release = {.knows_you = true, .releases_you = true};
        outbox_send(tree->out, node->address, tree_packet(tree, id, MSG_BEAT, &release));
        outbox_log(tree->out, "%s has left", node->name);
        draft_remove(draft, id);
    }
}

static void publish(struct tree *tree)
{
    struct government *government = tree->government;
    struct chart *chart = chart_of(&government->draft);
    /* A leaver would learn from its next heartbeat that it may go. This spares it the wait. */
    for (size_t i = 0; i < tree->chart->count; i++) {
        const struct node *node = &tree->chart->nodes[i];
        struct beat farewell = {.version = chart->graph->version, .size = (int64_t)chart->count};
        if (node->leaving && !chart_find(chart, node->id))
            outbox_send(tree->out, node->address, tree_packet(tree, node->id, MSG_BEAT, &farewell));
    }
    assert(chart->epoch == tree->chart->epoch);
    tree_adopt(tree, chart);
    draft_load(&government->draft, chart);
    government->weights_drifted = false;
    government->publish_at = tree->out->now + tree_scaled(tree, PUBLISH_GAP_US);
    government->weights_at = tree->out->now + tree_scaled(tree, WEIGHTS_GAP_US);
}

void govern_advance(struct tree *tree)
{
    struct government *government = tree->government;
    if ((government->draft.changed && outbox_due(tree->out, government->publish_at)) ||
        (government->weights_drifted && outbox_due(tree->out, government->weights_at)))
        publish(tree);
    if (outbox_every(tree->out, &government->call_at, tree_beat_period(tree)))
        merge_call_strays(tree, government->calls++);
}

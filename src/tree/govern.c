/* The root's part: it admits nodes, judges accusations, and publishes each version of the graph. */
#include "tree/draft.h"
#include "tree/internal.h"

#include <math.h>

enum {
    ACCUSATION_BEATS = 3, /* an accuser repeats itself each beat, so one that stops has withdrawn */
    MOST_DOUBLINGS = 6,
};
#define PUBLISH_GAP_US (10 * MILLISECOND)
#define WEIGHTS_GAP_US (5 * SECOND)
#define WEIGHT_DRIFT 0.1
#define STRIKES_LAPSE_US DAY

struct trial {
    uint64_t accuser, accused;
    int64_t opened_at, repeated_at;
};

/* The record of an address that was one end of a broken link. */
struct bench {
    char *address, *why;
    int strikes;
    int64_t struck_at, until;
};

struct government {
    struct draft draft;
    VEC(struct trial) trials;
    VEC(struct bench) benches;
    int64_t publish_at, weights_at, call_at;
    bool weights_drifted;
    size_t calls;
};

struct government *government_create(const struct chart *chart)
{
    struct government *government = mem_zeroed(1, sizeof *government);
    draft_load(&government->draft, chart);
    return government;
}

void government_free(struct government *government)
{
    if (!government)
        return;
    vec_each (bench, &government->benches) {
        free(bench->address);
        free(bench->why);
    }
    vec_free(&government->benches);
    vec_free(&government->trials);
    draft_free(&government->draft);
    free(government);
}

static struct chart *chart_of(struct draft *draft)
{
    struct buf *encoded = draft_encode(draft);
    struct chart *chart = chart_decode(encoded);
    buf_unref(encoded);
    return chart;
}

void govern_found(struct tree *tree)
{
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

void govern_drop(struct tree *tree, uint64_t id, const char *cause)
{
    struct draft *draft = &tree->government->draft;
    const struct node *node = draft_find(draft, id);
    if (!node)
        return;
    outbox_log(tree->out, "lost %s: %s", node->name, cause);
    draft_add_stray(draft, node->address);
    draft_remove(draft, id);
}

static struct bench *find_bench(const struct government *government, const char *address)
{
    vec_each (bench, &government->benches)
        if (!strcmp(bench->address, address))
            return bench;
    return NULL;
}

/* A root that had to guess its address knows better once another machine has reached it. */
static void learn_own_address(struct tree *tree, const char *dialled)
{
    struct draft *draft = &tree->government->draft;
    struct node *self = &draft->nodes.at[0].node;
    bool is_loopback = strstr(dialled, "127.") == dialled || strstr(dialled, "[::1]") == dialled;
    if (!tree->options.address_is_guess || draft->nodes.count > 1 || !*dialled || is_loopback ||
        !strcmp(dialled, self->address))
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

void govern_on_join(struct tree *tree, const struct join *join, uint64_t route)
{
    struct government *government = tree->government;
    const struct node *node = &join->node;
    if (!node->id || !*node->address || draft_find(&government->draft, node->id))
        return;
    learn_own_address(tree, join->dialled);
    const struct bench *bench = find_bench(government, node->address);
    struct guide guide = {join->dialled, tree->options.self.address, .from_root = true};
    if (bench && bench->until > tree->out->now)
        guide.benched = bench->why;
    else if (government->draft.nodes.count == GRID_MAX_NODES)
        guide.benched = "it has 4,096 nodes, which is the limit";
    if (join->invited && !guide.benched) {
        admit(tree, node);
        return;
    }
    outbox_reply(tree->out, route, tree_packet(tree, node->id, MSG_GUIDE, &guide));
    guide.invites = true;
    if (!guide.benched)
        outbox_send(tree->out, node->address, tree_packet(tree, node->id, MSG_GUIDE, &guide));
}

void govern_on_accuse(struct tree *tree, uint64_t accuser, uint64_t accused)
{
    int64_t now = tree->out->now;
    if (!chart_find(tree->chart, accuser) || !chart_find(tree->chart, accused) || accuser == accused)
        return;
    vec_each (trial, &tree->government->trials) {
        if (trial->accuser == accuser && trial->accused == accused) {
            trial->repeated_at = now;
            return;
        }
    }
    vec_push(&tree->government->trials, (struct trial){accuser, accused, now, now});
    watches_poke(tree);
}

bool tree_suspects(const struct tree *tree, uint64_t id)
{
    vec_each (trial, &tree->government->trials)
        if (trial->accused == id)
            return true;
    return watch_is_overdue(tree, id);
}

static int strike(struct tree *tree, const struct node *node)
{
    struct government *government = tree->government;
    struct bench *bench = find_bench(government, node->address);
    if (!bench) {
        vec_push(&government->benches, (struct bench){mem_text(node->address)});
        bench = vec_last(&government->benches);
    }
    if (tree->out->now - bench->struck_at > STRIKES_LAPSE_US)
        bench->strikes = 0;
    bench->struck_at = tree->out->now;
    return ++bench->strikes;
}

/* Both ends of a broken link are alive. The one that has had more such trouble sits out for a while. */
static void bench_one(struct tree *tree, const struct node *accuser, const struct node *accused)
{
    int accuser_strikes = strike(tree, accuser), accused_strikes = strike(tree, accused);
    bool blames_accuser =
        accused == tree->self || (accuser != tree->self && accuser_strikes > accused_strikes);
    const struct node *loser = blames_accuser ? accuser : accused;
    struct bench *bench = find_bench(tree->government, loser->address);
    free(bench->why);
    bench->why = mem_format("%s at %s cannot reach %s at %s", accuser->name, accuser->address, accused->name,
                            accused->address);
    bench->until = tree->out->now + (tree_timeout(tree) << min64(bench->strikes + 1, MOST_DOUBLINGS));
    govern_drop(tree, loser->id, bench->why);
}

/* Returns true once the trial is over. */
static bool try_one(struct tree *tree, const struct trial *trial)
{
    struct draft *draft = &tree->government->draft;
    const struct node *accuser = chart_find(tree->chart, trial->accuser);
    const struct node *accused = chart_find(tree->chart, trial->accused);
    int64_t now = tree->out->now, period = tree_beat_period(tree);
    if (!accuser || !accused || !draft_find(draft, accuser->id) || !draft_find(draft, accused->id))
        return true;
    if (accused != tree->self) {
        const struct watch *watch = watch_node(tree, accused, true);
        bool answered = watch->has_answered && watch->heard_at >= trial->opened_at;
        if (watch_is_lost(tree, watch) || (!answered && now - trial->opened_at >= period)) {
            govern_drop(tree, accused->id, watch_cause(watch));
            return true;
        }
    }
    if (trial->repeated_at - trial->opened_at > tree_timeout(tree)) {
        bench_one(tree, accuser, accused);
        return true;
    }
    return now - trial->repeated_at > ACCUSATION_BEATS * period;
}

void govern_try_accused(struct tree *tree)
{
    struct government *government = tree->government;
    for (size_t i = government->trials.count; i-- > 0;)
        if (try_one(tree, &government->trials.at[i]))
            vec_remove(&government->trials, i);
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
    struct packet graph = {{MSG_GRAPH}, draft_encode(draft)};
    tree->heir = draft->nodes.at[0].node.id;
    tree_forward(tree, tree->heir, &graph);
    packet_unref(&graph);
    government_free(tree->government);
    tree->government = NULL;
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
        hand_over(tree);
    } else {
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
        struct beat farewell = {chart->graph->version, (int64_t)chart->count};
        if (node->leaving && !chart_find(chart, node->id))
            outbox_send(tree->out, node->address, tree_packet(tree, node->id, MSG_BEAT, &farewell));
    }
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

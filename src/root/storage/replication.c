#include "root/storage/replication.h"

#include "replica/buddy.h"
#include "root/state/stored.h"

enum {
    MOST_REPAIRS = 256,
    MOST_TARGETS_TRIED = 16,
    STABLE_CHUNKS = 64,     /* in one request, so that an urgent one never waits long behind it */
    STABLE_ROOM_FACTOR = 4, /* a stable node must have room for this many times its share */
};

/* An array that changed since then may still be being saved, or its latest copies being reported. */
#define QUIET_US (300 * MILLISECOND)
#define RETRY_US (2 * SECOND)

/* One request for a copy. */
struct repair {
    uint64_t tag, target;
    struct array_key array;
    int64_t asked_at;
    int64_t ended_at; /* 0 while it is under way */
};

void replication_free(struct replication *replication)
{
    vec_free(&replication->repairs);
    vec_free(&replication->needed);
    vec_free(&replication->last_holders);
}

void replication_follow_tree(struct replication *replication)
{
    const struct graph *graph = replication->grid->peers->graph;
    replication->has_leavers = false;
    for (size_t i = 0; i < graph->count; i++)
        replication->has_leavers |= graph->nodes[i].leaving;
    for (size_t i = replication->repairs.count; i-- > 0;)
        if (!graph_find(graph, replication->repairs.at[i].target))
            vec_remove(&replication->repairs, i);
}

void replication_on_copied(struct replication *replication, uint64_t tag)
{
    vec_each (repair, &replication->repairs)
        if (repair->tag == tag)
            repair->ended_at = replication->grid->out->now;
}

void replication_begin_round(struct replication *replication)
{
    const struct grid *grid = replication->grid;
    for (size_t i = replication->repairs.count; i-- > 0;) {
        const struct repair *repair = &replication->repairs.at[i];
        const struct replicas *replicas = catalog_find(&grid->catalog, repair->array);
        bool has_shown = replicas && replicas->changed_at >= repair->asked_at;
        if (repair->ended_at && (has_shown || grid->out->now - repair->ended_at > RETRY_US))
            vec_remove(&replication->repairs, i);
    }
    replication->needed.count = replication->last_holders.count = 0;
    replication->is_waiting = false;
}

/* What is missing may be on its way already. */
static bool must_wait(const struct replication *replication, const struct replicas *replicas)
{
    vec_each (repair, &replication->repairs)
        if (array_key_equal(repair->array, replicas->array))
            return true;
    return replication->grid->out->now - replicas->changed_at <
           peers_scaled(replication->grid->peers, QUIET_US);
}

static bool holds(const struct holder *holder, int64_t block)
{
    return range_set_reach(&holder->ranges, block) > block;
}

/* The buddy of a holder, among the nodes that stay, lack the blocks and have room. */
static const struct node *choose_target(const struct grid *grid, const struct replicas *replicas,
                                        struct range blocks, int64_t bytes)
{
    const struct graph *graph = grid->peers->graph;
    const struct node *holder = NULL, *target = NULL;
    id_list unwanted = {0};
    vec_each (other, &replicas->holders) {
        const struct node *node = graph_find(graph, other->node);
        if (!node || !holds(other, blocks.begin))
            continue;
        vec_push(&unwanted, node->id);
        holder = !holder || holder->leaving ? node : holder;
    }
    for (int tries = 0; holder && !target && tries < MOST_TARGETS_TRIED; tries++) {
        const struct node *node = buddy_choose(graph, holder, &unwanted);
        if (!node || node->leaving)
            break;
        const struct node_report *node_report = grid_node_report(grid, node->id);
        target = node_report && !node_report->is_full && !node_report->leaving && node_report->room > bytes
                     ? node
                     : NULL;
        vec_push(&unwanted, node->id);
    }
    vec_free(&unwanted);
    return target;
}

static void ask_for_copy(struct replication *replication, const struct replicas *replicas,
                         struct range blocks, uint64_t target)
{
    struct grid *grid = replication->grid;
    struct pool pool = {0};
    struct copy copy = {.tag = outbox_new_id(grid->out), .array = replicas->array, .blocks = blocks};
    copy.sources = replicas_places(replicas, blocks, grid->peers->graph, &pool, &copy.sources_count);
    peers_send(grid->peers, target, MSG_COPY, &copy, NULL);
    vec_push(&replication->repairs,
             (struct repair){
                 .tag = copy.tag, .target = target, .array = replicas->array, .asked_at = grid->out->now});
    pool_free(&pool);
}

static void hold_leavers(struct replication *replication, const struct replicas *replicas,
                         struct range blocks)
{
    vec_each (holder, &replicas->holders) {
        const struct node *node = graph_find(replication->grid->peers->graph, holder->node);
        if (node && node->leaving && holds(holder, blocks.begin) &&
            !id_list_has(&replication->needed, node->id))
            vec_push(&replication->needed, node->id);
    }
}

static void note_last_holders(struct replication *replication, const struct job_entry *entry,
                              const struct replicas *replicas, int64_t block)
{
    vec_each (holder, &replicas->holders) {
        const struct node *node = graph_find(replication->grid->peers->graph, holder->node);
        bool is_known = false;
        vec_each (known, &replication->last_holders)
            is_known |= known->node == holder->node;
        if (node && !is_known && holds(holder, block))
            vec_push(&replication->last_holders, (struct last_holder){.node = node->id,
                                                                      .name_hash = hash_text(node->name),
                                                                      .job_key = entry->record->job_key});
    }
}

static bool is_held(const struct replicas *replicas, int64_t block)
{
    vec_each (holder, &replicas->holders)
        if (holds(holder, block))
            return true;
    return false;
}

/* Tiers are cut wherever any holder's range ends, so one block speaks for its tier. */
void replication_replenish(struct replication *replication, const struct job_entry *entry,
                           struct replicas *replicas, int64_t wanted, bool is_needed)
{
    struct grid *grid = replication->grid;
    const struct plan *plan = entry->spec->plan;
    const struct series *series = plan_series(plan, replicas->array.series);
    struct range span = series ? spec_blocks(entry->spec) : (struct range){0, JOB_MAX_CELLS};
    if (series && !replication->has_leavers && replicas_copies(replicas, span) >= wanted)
        return;
    bool waits = must_wait(replication, replicas);
    tier_list tiers = replicas_tiers(replicas, span, grid->peers->graph);
    vec_each (tier, &tiers) {
        if (tier->copies >= wanted || !is_held(replicas, tier->blocks.begin))
            continue;
        int64_t bytes = series ? plan_chunk_bytes(plan, series, tier->blocks) : 0;
        const struct node *target =
            choose_target(grid, replicas, tier->blocks, min64(bytes, 2 * (int64_t)CHUNK_BYTES));
        if (!target && !tier->copies && is_needed)
            note_last_holders(replication, entry, replicas, tier->blocks.begin);
        if (!target)
            continue;
        hold_leavers(replication, replicas, tier->blocks);
        replication->is_waiting = true;
        if (!waits && replication->repairs.count < MOST_REPAIRS)
            ask_for_copy(replication, replicas, tier->blocks, target->id);
    }
    vec_free(&tiers);
}

static id_list list_stable_nodes(const struct grid *grid, int64_t array_bytes)
{
    const struct graph *graph = grid->peers->graph;
    int64_t stable = 0;
    for (size_t i = 0; i < graph->count; i++)
        stable += stored_is_stable_node(&graph->nodes[i]);
    id_list roomy = {0};
    for (size_t i = 0; stable && i < graph->count; i++) {
        const struct node_report *node_report = grid_node_report(grid, graph->nodes[i].id);
        if (stored_is_stable_node(&graph->nodes[i]) && node_report &&
            node_report->room / STABLE_ROOM_FACTOR > array_bytes / stable)
            vec_push(&roomy, node_report->node);
    }
    return roomy;
}

bool replication_spread_to_stable(struct replication *replication, const struct job_entry *entry,
                                  const struct replicas *replicas)
{
    struct grid *grid = replication->grid;
    if (must_wait(replication, replicas))
        return true;
    const struct plan *plan = entry->spec->plan;
    const struct series *series = plan_series(plan, replicas->array.series);
    range_set held = stored_on_stable_nodes(grid, replicas);
    id_list targets = list_stable_nodes(grid, plan->cells * series->cell_bytes);
    int64_t count = (int64_t)targets.count, share = count ? divide_up(plan->layout.blocks, count) : 0;
    for (int64_t i = 0; i < count && replication->repairs.count < MOST_REPAIRS / 2; i++) {
        struct range blocks = {range_set_reach(&held, i * share),
                               min64((i + 1) * share, plan->layout.blocks)};
        blocks.end = min64(blocks.end, blocks.begin + STABLE_CHUNKS * series->chunk_blocks);
        vec_each (range, &held)
            blocks.end = range->begin > blocks.begin ? min64(blocks.end, range->begin) : blocks.end;
        if (range_length(blocks))
            ask_for_copy(replication, replicas, blocks, targets.at[i]);
    }
    vec_free(&targets);
    vec_free(&held);
    return count > 0;
}

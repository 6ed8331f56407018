#include "run/root/keeper.h"

#include "run/buddy.h"
#include "run/root/stored.h"
#include "run/root/worth.h"

#include <inttypes.h>

enum { MOST_REPAIRS = 256, MOST_TARGETS_TRIED = 16, LOST_TIMEOUTS = 2 };
#define ROUND_GAP_US (20 * MILLISECOND)
#define WAITING_GAP_US (160 * MILLISECOND)
#define IDLE_GAP_US SECOND
/* An array that changed since then may still be being saved, or its latest copies being reported. */
#define QUIET_US (300 * MILLISECOND)
#define RETRY_US (2 * SECOND)
#define EVICTION_GAP_US (500 * MILLISECOND)

struct repair {
    uint64_t tag, target;
    struct object object;
    int64_t asked_at;
    int64_t ended_at; /* 0 while it is under way */
};

struct keeper {
    struct root *root;
    VEC(struct repair) repairs;
    id_list needed;
    bool knows_needs; /* `needed` is as new as the graph and the catalog */
    int64_t changes_seen;
    bool is_waiting, has_leavers;
    int64_t round_at, evict_at;
    uint64_t last_doomed; /* a hash, so that the same order is not repeated at once */
    int64_t doomed_at;
};

/* One look at the whole catalog. */
struct round {
    struct keeper *keeper;
    id_list cramped;
    enum worth evicts_up_to;
    enum worth cheapest; /* of what lies on cramped disks */
    const struct job_entry *oldest_fetched;
    VEC(struct object) doomed;
    bool is_waiting;
};

struct keeper *keeper_create(struct root *root)
{
    struct keeper *keeper = mem_zeroed(1, sizeof *keeper);
    keeper->root = root;
    return keeper;
}

void keeper_free(struct keeper *keeper)
{
    vec_free(&keeper->repairs);
    vec_free(&keeper->needed);
    free(keeper);
}

void keeper_follow_tree(struct keeper *keeper)
{
    const struct chart *chart = keeper->root->tree->chart;
    keeper->knows_needs = keeper->has_leavers = false;
    for (size_t i = 0; i < chart->count; i++)
        keeper->has_leavers |= chart->nodes[i].leaving;
    for (size_t i = keeper->repairs.count; i-- > 0;)
        if (!chart_find(chart, keeper->repairs.at[i].target))
            vec_remove(&keeper->repairs, i);
}

void keeper_on_copied(struct keeper *keeper, uint64_t tag)
{
    vec_each (repair, &keeper->repairs)
        if (repair->tag == tag)
            repair->ended_at = keeper->root->out->now;
}

bool keeper_needs(const struct keeper *keeper, uint64_t node)
{
    return !keeper->knows_needs || id_list_has(&keeper->needed, node);
}

static bool is_being_repaired(const struct keeper *keeper, struct object object)
{
    vec_each (repair, &keeper->repairs)
        if (object_equal(repair->object, object))
            return true;
    return false;
}

static bool holds(const struct holder *holder, int64_t block)
{
    return range_set_reach(&holder->ranges, block) > block;
}

/* The buddy of a holder, among the nodes that stay, lack the blocks and have room. */
static const struct node *choose_target(const struct root *root, const struct stock *stock,
                                        struct range blocks, int64_t bytes)
{
    const struct chart *chart = root->tree->chart;
    const struct node *holder = NULL, *target = NULL;
    id_list unwanted = {0};
    vec_each (other, &stock->holders) {
        const struct node *node = chart_find(chart, other->node);
        if (!node || !holds(other, blocks.begin))
            continue;
        vec_push(&unwanted, node->id);
        holder = !holder || holder->leaving ? node : holder;
    }
    for (int tries = 0; holder && !target && tries < MOST_TARGETS_TRIED; tries++) {
        const struct node *node = buddy_choose(chart, holder, &unwanted);
        if (!node || node->leaving)
            break;
        const struct vitals *vitals = root_vitals(root, node->id);
        target = vitals && !vitals->cramped && !vitals->leaving && vitals->room > bytes ? node : NULL;
        vec_push(&unwanted, node->id);
    }
    vec_free(&unwanted);
    return target;
}

static void ask_for_copy(struct keeper *keeper, const struct stock *stock, struct range blocks,
                         uint64_t target)
{
    struct root *root = keeper->root;
    struct pool pool = {0};
    struct copy copy = {outbox_new_id(root->out), stock->object, blocks};
    copy.sources = stock_places(stock, blocks, root->tree->chart, &pool, &copy.sources_count);
    tree_send(root->tree, target, MSG_COPY, &copy, NULL);
    vec_push(&keeper->repairs, (struct repair){copy.tag, target, stock->object, root->out->now});
    pool_free(&pool);
}

static void hold_leavers(struct keeper *keeper, const struct stock *stock, struct range blocks)
{
    vec_each (holder, &stock->holders) {
        const struct node *node = chart_find(keeper->root->tree->chart, holder->node);
        if (node && node->leaving && holds(holder, blocks.begin) && !id_list_has(&keeper->needed, node->id))
            vec_push(&keeper->needed, node->id);
    }
}

static bool is_held(const struct stock *stock, int64_t block)
{
    vec_each (holder, &stock->holders)
        if (holds(holder, block))
            return true;
    return false;
}

/* Tiers are cut wherever any holder's range ends, so one block speaks for its tier. */
static void replenish(struct round *round, const struct job_entry *entry, struct stock *stock, int64_t wanted)
{
    struct keeper *keeper = round->keeper;
    struct root *root = keeper->root;
    const struct plan *plan = entry->spec->plan;
    const struct series *series = plan_series(plan, stock->object.series);
    struct range span = series ? spec_blocks(entry->spec) : (struct range){0, JOB_MAX_STEPS + 1L};
    if (series && !keeper->has_leavers && stock_copies(stock, span) >= wanted)
        return;
    bool must_wait = root->out->now - stock->changed_at < tree_scaled(root->tree, QUIET_US) ||
                     is_being_repaired(keeper, stock->object);
    tier_list tiers = stock_tiers(stock, span, root->tree->chart);
    vec_each (tier, &tiers) {
        if (tier->copies >= wanted || !is_held(stock, tier->blocks.begin))
            continue;
        int64_t bytes = series ? plan_chunk_bytes(plan, series, tier->blocks) : 0;
        const struct node *target =
            choose_target(root, stock, tier->blocks, min64(bytes, 2 * (int64_t)CHUNK_BYTES));
        if (!target)
            continue;
        hold_leavers(keeper, stock, tier->blocks);
        round->is_waiting = true;
        if (!must_wait && keeper->repairs.count < MOST_REPAIRS)
            ask_for_copy(keeper, stock, tier->blocks, target->id);
    }
    vec_free(&tiers);
}

static bool crowds(const struct round *round, const struct stock *stock)
{
    vec_each (node, &round->cramped)
        if (stock_holder(stock, *node))
            return true;
    return false;
}

static void weigh_for_eviction(struct round *round, const struct appraisal *job, const struct stock *stock,
                               enum worth worth)
{
    if (!crowds(round, stock))
        return;
    round->cheapest = worth < round->cheapest ? worth : round->cheapest;
    if (worth == WORTH_FETCHED_JOB &&
        (!round->oldest_fetched || job->entry->record.submitted < round->oldest_fetched->record.submitted))
        round->oldest_fetched = job->entry;
}

static void tend(struct round *round, const struct appraisal *job, struct stock *stock)
{
    enum worth worth = appraise(job, stock);
    weigh_for_eviction(round, job, stock, worth);
    bool is_repaired =
        worth == WORTH_KEEPING || (worth == WORTH_FALLBACK && stock->object.series == SERIES_INPUT);
    if (worth == WORTH_NOTHING)
        vec_push(&round->doomed, stock->object);
    else if (job->entry && is_repaired && !(worth == WORTH_FALLBACK && round->cramped.count))
        replenish(round, job->entry, stock, job->copies_wanted);
    else if (job->entry && worth == WORTH_FETCHED_JOB)
        replenish(round, job->entry, stock, 1);
}

static void evict(struct round *round, const struct appraisal *job, struct stock *stock)
{
    if (round->cheapest == WORTH_FETCHED_JOB
            ? job->entry == round->oldest_fetched
            : appraise(job, stock) == round->cheapest && crowds(round, stock))
        vec_push(&round->doomed, stock->object);
}

static void visit_all(struct round *round,
                      void (*visit)(struct round *, const struct appraisal *, struct stock *))
{
    const struct root *root = round->keeper->root;
    struct pool pool = {0};
    struct map jobs = {0};
    vec_each (stock, &root->catalog.all) {
        uint64_t run = (*stock)->object.run;
        struct appraisal *job = map_get(&jobs, run);
        if (!job) {
            job = pool_alloc(&pool, 1, sizeof *job);
            *job = appraise_job(root, run);
            map_put(&jobs, run, job);
        }
        visit(round, job, *stock);
    }
    map_free(&jobs);
    pool_free(&pool);
}

static void make_room(struct round *round)
{
    struct keeper *keeper = round->keeper;
    struct root *root = keeper->root;
    if (round->cheapest == WORTH_NOTHING || round->cheapest > round->evicts_up_to ||
        root->out->now < keeper->evict_at)
        return;
    keeper->evict_at = root->out->now + tree_scaled(root->tree, EVICTION_GAP_US);
    visit_all(round, evict);
    if (round->cheapest != WORTH_FETCHED_JOB)
        return;
    struct job_entry *entry = jobs_find(root->jobs, round->oldest_fetched->record.run);
    outbox_log(root->out, "a disk is full, so job %" PRId64 " (%s) gives up its checkpoint", entry->record.id,
               entry->record.name);
    entry->record.checkpoint_step = -1;
    entry->record.fetched_to = entry->record.outputs_from = entry->record.rows_from = 0;
    jobs_publish(root->jobs, entry);
}

/* Results that are lost before they are fetched must be computed again. */
static void watch_results(struct root *root, struct job_entry *entry)
{
    if (entry->record.state != JOB_DONE || !entry->spec || entry->spec->flow)
        return;
    if (entry->record.fetched || stored_has_results(root, entry)) {
        entry->incomplete_since = 0;
    } else if (!entry->incomplete_since) {
        entry->incomplete_since = root->out->now;
    } else if (root->out->now - entry->incomplete_since > LOST_TIMEOUTS * tree_timeout(root->tree)) {
        entry->record.intent++;
        jobs_set_state(root->jobs, entry, JOB_QUEUED, "its results were lost before they were fetched");
        root_poke(root);
    }
}

static void begin_round(struct round *round)
{
    struct keeper *keeper = round->keeper;
    struct root *root = keeper->root;
    for (size_t i = 0; i < root->tree->chart->count; i++) {
        const struct vitals *vitals = root_vitals(root, root->tree->chart->nodes[i].id);
        if (vitals && (vitals->cramped || vitals->room < CHUNK_BYTES))
            vec_push(&round->cramped, vitals->node);
        if (vitals && *vitals->stuck)
            round->evicts_up_to = WORTH_FALLBACK;
        else if (vitals && vitals->cramped && round->evicts_up_to < WORTH_FETCHED_JOB)
            round->evicts_up_to = WORTH_FETCHED_JOB;
    }
    for (size_t i = keeper->repairs.count; i-- > 0;) {
        const struct repair *repair = &keeper->repairs.at[i];
        const struct stock *stock = catalog_find(&root->catalog, repair->object);
        bool has_shown = stock && stock->changed_at >= repair->asked_at;
        if (repair->ended_at && (has_shown || root->out->now - repair->ended_at > RETRY_US))
            vec_remove(&keeper->repairs, i);
    }
    keeper->needed.count = 0;
}

/* A round sorts every range of every array, so only a node that waits to leave makes it hurry. */
static int64_t next_round(const struct keeper *keeper)
{
    int64_t gap = keeper->knows_needs && !keeper->is_waiting ? IDLE_GAP_US : WAITING_GAP_US;
    if (!keeper->knows_needs && keeper->has_leavers)
        gap = ROUND_GAP_US;
    return keeper->round_at + tree_scaled(keeper->root->tree, gap);
}

void keeper_advance(struct keeper *keeper)
{
    struct root *root = keeper->root;
    keeper->knows_needs &= keeper->changes_seen == root->catalog.changes;
    if (!root_has_census(root) || !outbox_due(root->out, next_round(keeper)))
        return;
    struct round round = {keeper, .cheapest = WORTH_KEEPING};
    begin_round(&round);
    visit_all(&round, tend);
    make_room(&round);
    uint64_t doomed = hash_bytes(round.doomed.at, round.doomed.count * sizeof *round.doomed.at);
    if (round.doomed.count &&
        (doomed != keeper->last_doomed || root->out->now - keeper->doomed_at > RETRY_US)) {
        tree_send(root->tree, root->tree->id, MSG_DISCARD,
                  &(struct erase){round.doomed.at, round.doomed.count}, NULL);
        keeper->last_doomed = doomed;
        keeper->doomed_at = root->out->now;
    }
    vec_each (entry, &root->jobs->all)
        watch_results(root, *entry);
    keeper->knows_needs = true;
    keeper->is_waiting = round.is_waiting || round.evicts_up_to;
    keeper->changes_seen = root->catalog.changes;
    keeper->round_at = root->out->now;
    outbox_wake(root->out, next_round(keeper));
    vec_free(&round.cramped);
    vec_free(&round.doomed);
}

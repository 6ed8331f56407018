#include "run/root/keeper.h"

#include "run/root/copies.h"
#include "run/root/stored.h"
#include "run/root/worth.h"

#include <inttypes.h>

enum { LOST_TIMEOUTS = 2 };
#define ROUND_GAP_US (20 * MILLISECOND)
#define WAITING_GAP_US (160 * MILLISECOND)
#define IDLE_GAP_US SECOND
#define RETRY_US (2 * SECOND)
#define EVICTION_GAP_US (500 * MILLISECOND)
#define STEADY_GAP_US (10 * MINUTE) /* between two checkpoints that are copied to steady nodes */

struct keeper {
    struct root *root;
    struct copies copies;
    bool knows_needs; /* `copies.needed` is as new as the graph and the catalog */
    int64_t changes_seen;
    bool is_waiting;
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
};

struct keeper *keeper_create(struct root *root)
{
    struct keeper *keeper = mem_zeroed(1, sizeof *keeper);
    keeper->root = keeper->copies.root = root;
    return keeper;
}

void keeper_free(struct keeper *keeper)
{
    copies_free(&keeper->copies);
    free(keeper);
}

void keeper_follow_tree(struct keeper *keeper)
{
    keeper->knows_needs = false;
    copies_follow_tree(&keeper->copies);
}

void keeper_on_copied(struct keeper *keeper, uint64_t tag)
{
    copies_on_copied(&keeper->copies, tag);
}

bool keeper_needs(const struct keeper *keeper, uint64_t node)
{
    return !keeper->knows_needs || id_list_has(&keeper->copies.needed, node);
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

/* All copies of a block may be on desktops, which are often switched off together. So the input, and now and
 * then a checkpoint, gets one more copy on steady nodes. */
static void keep_steady_copy(struct round *round, const struct appraisal *job, struct stock *stock)
{
    struct root *root = round->keeper->root;
    struct job_entry *entry = jobs_find(root->jobs, stock->object.run);
    if (!job_state_is_active(entry->record.state) || !stock_copies(stock, spec_blocks(entry->spec)))
        return;
    if (stock->object.series == SERIES_INPUT) {
        copies_spread_to_steady(&round->keeper->copies, entry, stock);
        return;
    }
    int64_t step = stock->object.step;
    bool is_copying =
        entry->steadying_step > job->steady &&
        stock_copies(stored_checkpoint(root, entry, entry->steadying_step), spec_blocks(entry->spec));
    if (step == entry->record.checkpoint_step && step > job->steady && !is_copying &&
        root->out->now - entry->steadying_at >= STEADY_GAP_US) {
        entry->steadying_step = step;
        entry->steadying_at = root->out->now;
    }
    if (step == entry->steadying_step && step > job->steady &&
        !copies_spread_to_steady(&round->keeper->copies, entry, stock))
        entry->steadying_step = 0;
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
        copies_replenish(&round->keeper->copies, job->entry, stock, job->copies_wanted);
    else if (job->entry && worth == WORTH_FETCHED_JOB)
        copies_replenish(&round->keeper->copies, job->entry, stock, 1);
    bool is_start = stock->object.series == SERIES_INPUT || stock->object.series == SERIES_STATE;
    if (job->wants_steady_copy && is_start && worth != WORTH_NOTHING && !round->cramped.count)
        keep_steady_copy(round, job, stock);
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
    copies_begin_round(&keeper->copies);
}

/* A round sorts every range of every array, so only a node that waits to leave makes it hurry. */
static int64_t next_round(const struct keeper *keeper)
{
    int64_t gap = keeper->knows_needs && !keeper->is_waiting ? IDLE_GAP_US : WAITING_GAP_US;
    if (!keeper->knows_needs && keeper->copies.has_leavers)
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
    keeper->is_waiting = keeper->copies.is_waiting || round.evicts_up_to;
    keeper->changes_seen = root->catalog.changes;
    keeper->round_at = root->out->now;
    outbox_wake(root->out, next_round(keeper));
    vec_free(&round.cramped);
    vec_free(&round.doomed);
}

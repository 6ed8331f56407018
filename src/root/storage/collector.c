#include "root/storage/collector.h"

#include "jobtable/transitions.h"
#include "root/state/stored.h"
#include "root/storage/replication.h"
#include "root/storage/retention.h"

#include <inttypes.h>

enum { LOST_TIMEOUTS = 2, MOST_DESERTERS = 64 };
#define ROUND_GAP_US (20 * MILLISECOND)
#define WAITING_GAP_US (160 * MILLISECOND)
#define IDLE_GAP_US SECOND
#define RETRY_US (2 * SECOND)
#define EVICTION_GAP_US (500 * MILLISECOND)
#define STEADY_GAP_US (10 * MINUTE) /* between two checkpoints that are copied to steady nodes */

/* A node that went while it had the only copy of something. */
struct deserter {
    uint64_t name_hash, run;
};

struct keeper {
    struct root *root;
    struct copies copies;
    bool knows_needs; /* `copies.needed` is as new as the graph and the catalog */
    int64_t changes_seen;
    bool is_waiting;
    int64_t round_at, evict_at;
    uint64_t last_doomed; /* a hash, so that the same order is not repeated at once */
    int64_t doomed_at;
    VEC(struct deserter) deserters;
};

/* One look at the whole catalog. */
struct round {
    struct keeper *keeper;
    id_list cramped;
    enum worth evicts_up_to;
    enum worth cheapest; /* of what lies on cramped disks */
    const struct job_entry *oldest_fetched;
    VEC(struct object) doomed;
    id_list doomed_by; /* the jobs of those arrays' datasets */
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
    vec_free(&keeper->deserters);
    free(keeper);
}

void keeper_follow_tree(struct keeper *keeper)
{
    const struct chart *chart = keeper->root->tree->chart;
    for (size_t i = keeper->copies.last_holders.count; i-- > 0;) {
        struct last_holder holder = keeper->copies.last_holders.at[i];
        if (chart_find(chart, holder.node))
            continue;
        if (keeper->deserters.count == MOST_DESERTERS)
            vec_shift(&keeper->deserters, 1);
        vec_push(&keeper->deserters, (struct deserter){.name_hash = holder.name_hash, .run = holder.run});
        vec_remove(&keeper->copies.last_holders, i);
    }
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

const struct job_entry *keeper_last_copy_on(const struct keeper *keeper, uint64_t node)
{
    const struct root *root = keeper->root;
    vec_each (holder, &keeper->copies.last_holders)
        if (holder->node == node)
            return jobs_find(root->jobs, holder->run);
    /* The last node has the only copy of the job table too. */
    if (root->tree->chart->count == 1)
        vec_each (entry, &root->jobs->all)
            if (job_state_is_active((*entry)->record->state) || (*entry)->record->state == JOB_PAUSED)
                return *entry;
    return NULL;
}

const struct job_entry *keeper_last_copy_gone_with(const struct keeper *keeper, const char *name)
{
    vec_each (deserter, &keeper->deserters)
        if (deserter->name_hash == hash_text(name))
            return jobs_find(keeper->root->jobs, deserter->run);
    return NULL;
}

static void forget_returned_deserters(struct keeper *keeper)
{
    const struct chart *chart = keeper->root->tree->chart;
    for (size_t i = keeper->deserters.count; i-- > 0;) {
        bool is_back = false;
        for (size_t n = 0; n < chart->count; n++)
            is_back |= hash_text(chart->nodes[n].name) == keeper->deserters.at[i].name_hash;
        if (is_back)
            vec_remove(&keeper->deserters, i);
    }
}

static void doom(struct round *round, struct object object)
{
    job_list sharers = jobs_of_dataset(round->keeper->root->jobs, object.run);
    if (!round->doomed.count || vec_last(&round->doomed)->run != object.run)
        vec_each (entry, &sharers)
            vec_push(&round->doomed_by, (*entry)->record->run);
    vec_push(&round->doomed, object);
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
        (!round->oldest_fetched || job->entry->record->submitted < round->oldest_fetched->record->submitted))
        round->oldest_fetched = job->entry;
}

/* All copies of a block may be on desktops, which are often switched off together. So the input, and now and
 * then a checkpoint, gets one more copy on steady nodes. */
static void keep_steady_copy(struct round *round, const struct appraisal *job, struct stock *stock)
{
    struct root *root = round->keeper->root;
    struct job_entry *entry = job->entry;
    if (!job_state_is_active(entry->record->state) || !stock_copies(stock, spec_blocks(entry->spec)))
        return;
    if (stock->object.series == SERIES_INPUT) {
        copies_spread_to_steady(&round->keeper->copies, entry, stock);
        return;
    }
    int64_t step = stock->object.step;
    bool is_copying =
        entry->steadying_step > job->steady &&
        stock_copies(stored_checkpoint(root, entry, entry->steadying_step), spec_blocks(entry->spec));
    if (step == entry->record->checkpoint_step && step > job->steady && !is_copying &&
        root->out->now - entry->steadying_at >= STEADY_GAP_US) {
        entry->steadying_step = step;
        entry->steadying_at = root->out->now;
    }
    if (step == entry->steadying_step && step > job->steady &&
        !copies_spread_to_steady(&round->keeper->copies, entry, stock))
        entry->steadying_step = 0;
}

static void tend(struct round *round, const struct dataset_appraisal *dataset, struct stock *stock)
{
    struct verdict verdict = appraise(dataset, stock);
    const struct appraisal *job = verdict.job;
    enum worth worth = verdict.worth;
    struct copies *copies = &round->keeper->copies;
    bool is_input = stock->object.series == SERIES_INPUT;
    weigh_for_eviction(round, job, stock, worth);
    if (worth == WORTH_NOTHING)
        doom(round, stock->object);
    else if (job &&
             (worth == WORTH_KEEPING || (worth == WORTH_FALLBACK && is_input && !round->cramped.count)))
        copies_replenish(copies, job->entry, stock, job->copies_wanted, worth == WORTH_KEEPING);
    else if (job && worth == WORTH_FETCHED_JOB)
        copies_replenish(copies, job->entry, stock, 1, false);
    if (round->cramped.count || !(is_input || stock->object.series == SERIES_STATE))
        return;
    vec_each (sharer, dataset)
        if (sharer->wants_steady_copy && appraise_for_job(sharer, stock) != WORTH_NOTHING)
            keep_steady_copy(round, sharer, stock);
}

static void evict(struct round *round, const struct dataset_appraisal *dataset, struct stock *stock)
{
    enum worth worth = appraise(dataset, stock).worth;
    if (round->cheapest == WORTH_FETCHED_JOB
            ? stock->object.run == round->oldest_fetched->record->dataset && worth <= WORTH_FETCHED_JOB
            : worth == round->cheapest && crowds(round, stock))
        doom(round, stock->object);
}

static void visit_all(struct round *round,
                      void (*visit)(struct round *, const struct dataset_appraisal *, struct stock *))
{
    const struct root *root = round->keeper->root;
    struct pool pool = {0};
    struct map datasets = {0};
    vec_each (stock, &root->catalog.all) {
        uint64_t id = (*stock)->object.run;
        struct dataset_appraisal *dataset = map_get(&datasets, id);
        if (!dataset) {
            dataset = appraise_dataset(root, id, &pool);
            map_put(&datasets, id, dataset);
        }
        visit(round, dataset, *stock);
    }
    map_free(&datasets);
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
    job_list sharers = jobs_of_dataset(root->jobs, round->oldest_fetched->record->dataset);
    vec_each (entry, &sharers) {
        const struct record *record = (*entry)->record;
        if (!worth_is_spent(record))
            continue;
        outbox_log(root->out, "a disk is full, so job %" PRId64 " (%s) gives up its checkpoint", record->id,
                   record->name);
        jobs_evict(root->jobs, *entry);
    }
}

/* Results that are lost before they are fetched must be computed again. */
static void watch_results(struct root *root, struct job_entry *entry)
{
    if (entry->record->state != JOB_DONE || !entry->spec || entry->spec->flow)
        return;
    if (entry->record->fetched || stored_has_results(root, entry)) {
        entry->incomplete_since = 0;
    } else if (!entry->incomplete_since) {
        entry->incomplete_since = root->out->now;
    } else if (root->out->now - entry->incomplete_since > LOST_TIMEOUTS * tree_timeout(root->tree)) {
        jobs_redo(root->jobs, entry);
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
    forget_returned_deserters(keeper);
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
    struct round round = {.keeper = keeper, .cheapest = WORTH_KEEPING};
    begin_round(&round);
    visit_all(&round, tend);
    make_room(&round);
    uint64_t doomed = hash_bytes(round.doomed.at, round.doomed.count * sizeof *round.doomed.at);
    if (round.doomed.count &&
        (doomed != keeper->last_doomed || root->out->now - keeper->doomed_at > RETRY_US)) {
        struct erase erase = {.objects = round.doomed.at,
                              .objects_count = round.doomed.count,
                              .runs = round.doomed_by.at,
                              .runs_count = round.doomed_by.count};
        tree_send(root->tree, root->tree->id, MSG_DISCARD, &erase, NULL);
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
    vec_free(&round.doomed_by);
}

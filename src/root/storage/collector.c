#include "root/storage/collector.h"

#include "jobtable/transitions.h"
#include "root/state/stored.h"
#include "root/storage/replication.h"
#include "root/storage/retention.h"

#include <inttypes.h>

enum { LOST_TIMEOUTS = 2, MOST_LOST_HOLDERS = 64 };
#define ROUND_GAP_US (20 * MILLISECOND)
#define WAITING_GAP_US (160 * MILLISECOND)
#define IDLE_GAP_US SECOND
#define RETRY_US (2 * SECOND)
#define EVICTION_GAP_US (500 * MILLISECOND)
#define STABLE_GAP_US (10 * MINUTE) /* between two checkpoints that are copied to stable nodes */

/* A node that went while it had the only copy of something. */
struct lost_holder {
    uint64_t name_hash, job_key;
};

struct collector {
    struct grid *grid;
    struct replication replication;
    bool knows_needs; /* `replication.needed` is as new as the graph and the catalog */
    int64_t changes_seen;
    bool is_waiting;
    int64_t round_at, evict_at;
    uint64_t last_deletions; /* a hash, so that the same order is not repeated at once */
    int64_t deletions_at;
    VEC(struct lost_holder) lost_holders;
};

/* One look at the whole catalog. */
struct round {
    struct collector *collector;
    id_list full_nodes;
    enum retention evicts_up_to;
    enum retention cheapest; /* of what lies on full disks */
    const struct job_entry *oldest_fetched;
    VEC(struct array_key) deletions;
    id_list deleted_for; /* the jobs of those arrays' datasets */
};

struct collector *collector_create(struct grid *grid)
{
    struct collector *collector = mem_zeroed(1, sizeof *collector);
    collector->grid = collector->replication.grid = grid;
    return collector;
}

void collector_free(struct collector *collector)
{
    replication_free(&collector->replication);
    vec_free(&collector->lost_holders);
    free(collector);
}

void collector_follow_tree(struct collector *collector)
{
    const struct graph *graph = collector->grid->peers->graph;
    for (size_t i = collector->replication.last_holders.count; i-- > 0;) {
        struct last_holder holder = collector->replication.last_holders.at[i];
        if (graph_find(graph, holder.node))
            continue;
        if (collector->lost_holders.count == MOST_LOST_HOLDERS)
            vec_shift(&collector->lost_holders, 1);
        vec_push(&collector->lost_holders,
                 (struct lost_holder){.name_hash = holder.name_hash, .job_key = holder.job_key});
        vec_remove(&collector->replication.last_holders, i);
    }
    collector->knows_needs = false;
    replication_follow_tree(&collector->replication);
}

void collector_on_copied(struct collector *collector, uint64_t tag)
{
    replication_on_copied(&collector->replication, tag);
}

bool collector_needs(const struct collector *collector, uint64_t node)
{
    return !collector->knows_needs || id_list_has(&collector->replication.needed, node);
}

const struct job_entry *collector_last_copy_on(const struct collector *collector, uint64_t node)
{
    const struct grid *grid = collector->grid;
    vec_each (holder, &collector->replication.last_holders)
        if (holder->node == node)
            return jobs_find(grid->jobs, holder->job_key);
    /* The last node has the only copy of the job table too. */
    if (grid->peers->graph->count == 1)
        vec_each (entry, &grid->jobs->all)
            if (job_state_is_active((*entry)->record->state) || (*entry)->record->state == JOB_PAUSED)
                return *entry;
    return NULL;
}

const struct job_entry *collector_keeps_node_for(const struct collector *collector, uint64_t node)
{
    const struct node_report *report = grid_node_report(collector->grid, node);
    return report && !report->must_go ? collector_last_copy_on(collector, node) : NULL;
}

const struct job_entry *collector_last_copy_gone_with(const struct collector *collector, const char *name)
{
    vec_each (lost_holder, &collector->lost_holders)
        if (lost_holder->name_hash == hash_text(name))
            return jobs_find(collector->grid->jobs, lost_holder->job_key);
    return NULL;
}

static void forget_returned_lost_holders(struct collector *collector)
{
    const struct graph *graph = collector->grid->peers->graph;
    for (size_t i = collector->lost_holders.count; i-- > 0;) {
        bool is_back = false;
        for (size_t n = 0; n < graph->count; n++)
            is_back |= hash_text(graph->nodes[n].name) == collector->lost_holders.at[i].name_hash;
        if (is_back)
            vec_remove(&collector->lost_holders, i);
    }
}

static void discard(struct round *round, struct array_key array)
{
    job_list sharers = jobs_of_dataset(round->collector->grid->jobs, array.dataset);
    if (!round->deletions.count || vec_last(&round->deletions)->dataset != array.dataset)
        vec_each (entry, &sharers)
            vec_push(&round->deleted_for, (*entry)->record->job_key);
    vec_push(&round->deletions, array);
}

static bool crowds(const struct round *round, const struct replicas *replicas)
{
    vec_each (node, &round->full_nodes)
        if (replicas_holder(replicas, *node))
            return true;
    return false;
}

static void weigh_for_eviction(struct round *round, const struct assessment *job,
                               const struct replicas *replicas, enum retention retention)
{
    if (!crowds(round, replicas))
        return;
    round->cheapest = retention < round->cheapest ? retention : round->cheapest;
    if (retention == RETENTION_FETCHED_JOB &&
        (!round->oldest_fetched || job->entry->record->submitted < round->oldest_fetched->record->submitted))
        round->oldest_fetched = job->entry;
}

/* All copies of a block may be on desktops, which are often switched off together. So the input, and now and
 * then a checkpoint, gets one more copy on stable nodes. */
static void keep_stable_copy(struct round *round, const struct assessment *job, struct replicas *replicas)
{
    struct grid *grid = round->collector->grid;
    struct job_entry *entry = job->entry;
    if (!job_state_is_active(entry->record->state) || !replicas_copies(replicas, spec_blocks(entry->spec)))
        return;
    if (replicas->array.series == SERIES_INPUT) {
        replication_spread_to_stable(&round->collector->replication, entry, replicas);
        return;
    }
    int64_t step = replicas->array.step;
    bool is_copying =
        entry->stable_copy_step > job->stable &&
        replicas_copies(stored_checkpoint(grid, entry, entry->stable_copy_step), spec_blocks(entry->spec));
    if (step == entry->record->checkpoint_step && step > job->stable && !is_copying &&
        grid->out->now - entry->stable_copy_at >= STABLE_GAP_US) {
        entry->stable_copy_step = step;
        entry->stable_copy_at = grid->out->now;
    }
    if (step == entry->stable_copy_step && step > job->stable &&
        !replication_spread_to_stable(&round->collector->replication, entry, replicas))
        entry->stable_copy_step = 0;
}

static void tend(struct round *round, const struct dataset_assessment *dataset, struct replicas *replicas)
{
    struct verdict verdict = assess(dataset, replicas);
    const struct assessment *job = verdict.job;
    enum retention retention = verdict.retention;
    struct replication *replication = &round->collector->replication;
    bool is_input = replicas->array.series == SERIES_INPUT;
    weigh_for_eviction(round, job, replicas, retention);
    if (retention == RETENTION_NOTHING)
        discard(round, replicas->array);
    else if (job && (retention == RETENTION_KEEPING ||
                     (retention == RETENTION_FALLBACK && is_input && !round->full_nodes.count)))
        replication_replenish(replication, job->entry, replicas, job->copies_wanted,
                              retention == RETENTION_KEEPING);
    else if (job && retention == RETENTION_FETCHED_JOB)
        replication_replenish(replication, job->entry, replicas, 1, false);
    if (round->full_nodes.count || !(is_input || replicas->array.series == SERIES_STATE))
        return;
    vec_each (sharer, dataset)
        if (sharer->wants_stable_copy && assess_for_job(sharer, replicas) != RETENTION_NOTHING)
            keep_stable_copy(round, sharer, replicas);
}

static void evict(struct round *round, const struct dataset_assessment *dataset, struct replicas *replicas)
{
    enum retention retention = assess(dataset, replicas).retention;
    if (round->cheapest == RETENTION_FETCHED_JOB
            ? (replicas->array.dataset == round->oldest_fetched->record->dataset ||
               replicas->array.dataset == round->oldest_fetched->record->input_dataset) &&
                  retention <= RETENTION_FETCHED_JOB
            : retention == round->cheapest && crowds(round, replicas))
        discard(round, replicas->array);
}

static void visit_all(struct round *round,
                      void (*visit)(struct round *, const struct dataset_assessment *, struct replicas *))
{
    const struct grid *grid = round->collector->grid;
    struct pool pool = {0};
    struct map datasets = {0};
    vec_each (replicas, &grid->catalog.all) {
        uint64_t id = (*replicas)->array.dataset;
        struct dataset_assessment *dataset = map_get(&datasets, id);
        if (!dataset) {
            dataset = assess_dataset(grid, id, &pool);
            map_put(&datasets, id, dataset);
        }
        visit(round, dataset, *replicas);
    }
    map_free(&datasets);
    pool_free(&pool);
}

static void make_room(struct round *round)
{
    struct collector *collector = round->collector;
    struct grid *grid = collector->grid;
    if (round->cheapest == RETENTION_NOTHING || round->cheapest > round->evicts_up_to ||
        grid->out->now < collector->evict_at)
        return;
    collector->evict_at = grid->out->now + peers_scaled(grid->peers, EVICTION_GAP_US);
    visit_all(round, evict);
    if (round->cheapest != RETENTION_FETCHED_JOB)
        return;
    job_list sharers = jobs_of_dataset(grid->jobs, round->oldest_fetched->record->dataset);
    vec_each (entry, &sharers) {
        const struct job_record *record = (*entry)->record;
        if (!retention_is_spent(record))
            continue;
        outbox_log(grid->out, "a disk is full, so job %" PRId64 " (%s) gives up its checkpoint", record->id,
                   record->name);
        jobs_evict(grid->jobs, *entry);
    }
}

/* Results that are lost before they are fetched must be computed again. */
static void watch_results(struct grid *grid, struct job_entry *entry)
{
    if (entry->record->state != JOB_DONE || !entry->spec || entry->spec->flow)
        return;
    if (entry->record->fetched || stored_has_results(grid, entry)) {
        entry->incomplete_since = 0;
    } else if (!entry->incomplete_since) {
        entry->incomplete_since = grid->out->now;
    } else if (grid->out->now - entry->incomplete_since > LOST_TIMEOUTS * peers_timeout(grid->peers)) {
        jobs_redo(grid->jobs, entry);
        grid_poke(grid);
    }
}

static void begin_round(struct round *round)
{
    struct collector *collector = round->collector;
    struct grid *grid = collector->grid;
    for (size_t i = 0; i < grid->peers->graph->count; i++) {
        const struct node_report *node_report = grid_node_report(grid, grid->peers->graph->nodes[i].id);
        if (node_report && (node_report->is_full || node_report->room < CHUNK_BYTES))
            vec_push(&round->full_nodes, node_report->node);
        if (node_report && *node_report->stuck)
            round->evicts_up_to = RETENTION_FALLBACK;
        else if (node_report && node_report->is_full && round->evicts_up_to < RETENTION_FETCHED_JOB)
            round->evicts_up_to = RETENTION_FETCHED_JOB;
    }
    forget_returned_lost_holders(collector);
    replication_begin_round(&collector->replication);
}

/* A round sorts every range of every array, so only a node that waits to leave makes it hurry. */
static int64_t next_round(const struct collector *collector)
{
    int64_t gap = collector->knows_needs && !collector->is_waiting ? IDLE_GAP_US : WAITING_GAP_US;
    if (!collector->knows_needs && collector->replication.has_leavers)
        gap = ROUND_GAP_US;
    return collector->round_at + peers_scaled(collector->grid->peers, gap);
}

void collector_advance(struct collector *collector)
{
    struct grid *grid = collector->grid;
    collector->knows_needs &= collector->changes_seen == grid->catalog.changes;
    if (!grid_has_all_reports(grid) || !outbox_due(grid->out, next_round(collector)))
        return;
    struct round round = {.collector = collector, .cheapest = RETENTION_KEEPING};
    begin_round(&round);
    visit_all(&round, tend);
    make_room(&round);
    uint64_t deletions = hash_bytes(round.deletions.at, round.deletions.count * sizeof *round.deletions.at);
    if (round.deletions.count &&
        (deletions != collector->last_deletions || grid->out->now - collector->deletions_at > RETRY_US)) {
        struct erase erase = {.arrays = round.deletions.at,
                              .arrays_count = round.deletions.count,
                              .job_keys = round.deleted_for.at,
                              .job_keys_count = round.deleted_for.count};
        peers_send(grid->peers, grid->peers->id, MSG_DISCARD, &erase, NULL);
        collector->last_deletions = deletions;
        collector->deletions_at = grid->out->now;
    }
    vec_each (entry, &grid->jobs->all)
        watch_results(grid, *entry);
    collector->knows_needs = true;
    collector->is_waiting = collector->replication.is_waiting || round.evicts_up_to;
    collector->changes_seen = grid->catalog.changes;
    collector->round_at = grid->out->now;
    outbox_wake(grid->out, next_round(collector));
    vec_free(&round.full_nodes);
    vec_free(&round.deletions);
    vec_free(&round.deleted_for);
}

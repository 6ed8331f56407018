#include "jobtable/sync.h"

#include "jobtable/migrate.h"
#include "jobtable/tombstones.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#define PROGRESS_GAP_US (500 * MILLISECOND)

void jobs_free(struct jobs *jobs)
{
    jobs_recall_done(jobs);
    vec_each (entry, &jobs->all) {
        job_list *sharers = map_remove(&jobs->by_dataset, (*entry)->record->dataset);
        if (sharers)
            vec_free(sharers);
        free(sharers);
        spec_unref((*entry)->spec);
        pool_free(&row_of(*entry)->pool);
        free((*entry)->note);
        free(*entry);
    }
    vec_free(&jobs->all);
    map_free(&jobs->by_key);
    map_free(&jobs->by_dataset);
    accounting_free(&jobs->accounting);
    history_free(&jobs->history);
}

bool jobs_is_kept(const struct jobs *jobs, const struct job_entry *entry)
{
    return ((const struct job_row *)entry)->kept_intent >= entry->record->intent ||
           !jobs->peers->children.count;
}

static bool is_sane(const struct job_record *record)
{
    return record->job_key && record->dataset && record->state >= 0 && record->state < JOB_STATE_COUNT &&
           record->step >= 0 && record->step <= JOB_MAX_STEPS && record->reached >= 0 &&
           record->reached <= JOB_MAX_STEPS && record->checkpoint_step >= -1 &&
           record->checkpoint_step <= JOB_MAX_STEPS && record->fetched_to >= 0 &&
           record->fetched_to <= JOB_MAX_STEPS + 1L && record->time_used_us >= 0 &&
           record->time_used_us < NEVER / 2 && record->intent < NEVER / 2 && record->created < NEVER / 2 &&
           record->fresh_starts < NEVER / 2;
}

static bool is_newer(const struct job_record *a, const struct job_record *b)
{
    if (a->fresh_starts != b->fresh_starts)
        return a->fresh_starts > b->fresh_starts;
    if (a->intent != b->intent)
        return a->intent > b->intent;
    if (job_state_is_active(a->state) != job_state_is_active(b->state))
        return job_state_is_active(b->state);
    return a->revision > b->revision;
}

static void recall_record(struct jobs *jobs, struct buf *note)
{
    struct pool pool = {0};
    struct job_record *record = codec_decode(&job_record_codec, note->data, note->size, &pool);
    bool is_format_1 = record && !record->dataset;
    if (is_format_1)
        migrate_record(record);
    if (record && is_sane(record) && !jobs_find(jobs, record->job_key))
        row_add(jobs, record)->format_1 = is_format_1 ? buf_ref(note) : NULL;
    pool_free(&pool);
}

void jobs_recall(struct jobs *jobs, const char *name, struct buf *content)
{
    struct error error;
    if (text_after(name, "spec-")) {
        struct spec *spec = spec_decode(content, &error);
        if (spec)
            vec_push(&jobs->recalled, spec);
    } else if (!strcmp(name, "ledger")) {
        accounting_recall(&jobs->accounting, content);
    } else if (text_after(name, "history-")) {
        history_recall(&jobs->history, content);
    } else if (text_after(name, "job-")) {
        recall_record(jobs, content);
    }
}

void jobs_recall_done(struct jobs *jobs)
{
    struct map by_hash = {0};
    vec_each (spec, &jobs->recalled)
        map_put(&by_hash, (*spec)->hash, *spec);
    vec_each (entry, &jobs->all) {
        struct job_row *row = row_of(*entry);
        if (!row_is_complete(row))
            row->entry.spec = spec_ref(map_get(&by_hash, row->record.spec_hash));
        if (row->format_1)
            migrate_outputs(row);
        buf_unref(row->format_1);
        row->format_1 = NULL;
    }
    map_free(&by_hash);
    vec_each (spec, &jobs->recalled)
        spec_unref(*spec);
    vec_free(&jobs->recalled);
}

void jobs_greet(struct jobs *jobs, uint64_t neighbour)
{
    accounting_greet(&jobs->accounting, jobs->peers, neighbour);
    history_greet(&jobs->history, neighbour);
    vec_each (entry, &jobs->all) {
        struct job_row *row = row_of(*entry);
        row->spec_asked_of = 0;
        row->confirmed_intent = 0;
        if (row_is_complete(row))
            peers_send(jobs->peers, neighbour, MSG_RECORD, &row->record, NULL);
    }
}

static bool take_spec(struct jobs *jobs, struct job_row *row, struct buf *encoded)
{
    struct error error;
    struct spec *spec = encoded && !row_is_complete(row) ? spec_decode(encoded, &error) : NULL;
    bool fits = spec && spec->hash == row->record.spec_hash;
    if (fits)
        row_set_spec(jobs, row, spec);
    spec_unref(spec);
    return fits;
}

/* Two trees that were each sent one submission may have chosen different datasets for it. */
static void replace_record(struct jobs *jobs, struct job_row *row, const struct job_record *record)
{
    bool moves = record->dataset != row->record.dataset;
    if (record->spec_hash != row->record.spec_hash || record->state == JOB_FORGOTTEN)
        row_set_spec(jobs, row, NULL);
    if (moves)
        row_unlist_from_dataset(jobs, row);
    row_take_record(row, record);
    if (moves)
        row_list_in_dataset(jobs, row);
}

/* Returns whether ours has changed. How far a spec has got is true whichever copy is the newer. */
static bool merge_record(struct jobs *jobs, struct job_row *row, const struct job_record *theirs)
{
    bool is_same_run =
             theirs->spec_hash == row->record.spec_hash && theirs->fresh_starts == row->record.fresh_starts,
         is_replaced = is_newer(theirs, &row->record);
    int64_t reached = row->record.reached;
    if (is_replaced)
        replace_record(jobs, row, theirs);
    if (is_same_run)
        row->record.reached = max64(reached, theirs->reached);
    return is_replaced || row->record.reached > reached;
}

void jobs_on_record(struct jobs *jobs, uint64_t from, const struct job_record *record, struct buf *spec)
{
    struct peers *peers = jobs->peers;
    if (!is_sane(record))
        return;
    struct job_entry *known = jobs_find(jobs, record->job_key);
    struct job_record first = *record;
    if (!known)
        tombstones_apply(jobs, &first);
    struct job_row *row = known ? row_of(known) : row_add(jobs, &first);
    bool changed = !known || merge_record(jobs, row, record);
    bool completed = take_spec(jobs, row, spec);
    /* A spec that took long may bring an older record than ours, so its sender is told too. */
    bool tells_sender = is_newer(&row->record, record) || row->record.reached > record->reached;
    if (changed || completed)
        row_spread(jobs, row, tells_sender ? 0 : from);
    jobs->has_news |= changed || completed;
    row->kept_intent = max64(row->kept_intent, record->intent); /* only complete ones are sent */
    struct receipt receipt = {.job_key = record->job_key, .intent = row->record.intent};
    if (!row_is_complete(row) && record->spec_hash == row->record.spec_hash && row->spec_asked_of != from) {
        row->spec_asked_of = from;
        peers_send(peers, from, MSG_SPEC_WANTED, &receipt, NULL);
    } else if (row_is_complete(row) && from == peers->graph->nodes[0].id &&
               row->confirmed_intent != receipt.intent) {
        row->confirmed_intent = receipt.intent;
        peers_send(peers, from, MSG_RECORD_KEPT, &receipt, NULL);
    }
}

void jobs_offer_spec(struct jobs *jobs, struct job_entry *entry, struct buf *spec)
{
    if (!take_spec(jobs, row_of(entry), spec))
        return;
    row_spread(jobs, row_of(entry), 0);
    jobs->has_news = true;
}

void jobs_on_spec_wanted(struct jobs *jobs, uint64_t from, const struct receipt *receipt)
{
    const struct job_entry *entry = jobs_find(jobs, receipt->job_key);
    if (entry && entry->spec)
        peers_send(jobs->peers, from, MSG_RECORD, entry->record, entry->spec->encoded);
}

void jobs_on_kept(struct jobs *jobs, const struct receipt *receipt)
{
    struct job_entry *entry = jobs_find(jobs, receipt->job_key);
    if (entry)
        row_of(entry)->kept_intent = max64(row_of(entry)->kept_intent, receipt->intent);
}

void jobs_flush(struct jobs *jobs)
{
    history_publish(&jobs->history);
    vec_each (entry, &jobs->all)
        if (row_of(*entry)->is_unpublished)
            row_publish(jobs, row_of(*entry));
}

void jobs_advance(struct jobs *jobs)
{
    struct peers *peers = jobs->peers;
    history_advance(&jobs->history);
    tombstones_sweep(jobs);
    if (!peers_is_root(peers))
        return;
    vec_each (entry, &jobs->all) {
        struct job_row *row = row_of(*entry);
        if (row->is_unpublished &&
            outbox_due(peers->out, row->published_at + peers_scaled(peers, PROGRESS_GAP_US)))
            row_publish(jobs, row);
    }
}

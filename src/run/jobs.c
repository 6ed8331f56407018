#include "run/jobs.h"

#include <inttypes.h>
#include <stdio.h>

#define PROGRESS_GAP_US (500 * MILLISECOND)
#define STORE_GAP_US MINUTE

void jobs_free(struct jobs *jobs)
{
    jobs_recall_done(jobs);
    vec_each (entry, &jobs->all) {
        spec_unref((*entry)->spec);
        pool_free(&(*entry)->pool);
        free((*entry)->note);
        free(*entry);
    }
    vec_free(&jobs->all);
    map_free(&jobs->by_run);
    books_free(&jobs->books);
}

struct job_entry *jobs_find(const struct jobs *jobs, uint64_t run)
{
    return map_get(&jobs->by_run, run);
}

struct job_entry *jobs_find_id(const struct jobs *jobs, int64_t id)
{
    vec_each (entry, &jobs->all)
        if ((*entry)->record.id == id && (*entry)->record.state != JOB_FORGOTTEN)
            return *entry;
    return NULL;
}

bool jobs_any_active(const struct jobs *jobs)
{
    vec_each (entry, &jobs->all)
        if (job_state_is_active((*entry)->record.state))
            return true;
    return false;
}

static void take_record(struct job_entry *entry, const struct record *record)
{
    struct pool pool = {0};
    entry->record = *(struct record *)codec_clone(&record_codec, record, &pool);
    pool_free(&entry->pool);
    entry->pool = pool;
}

void jobs_own_record(struct job_entry *entry)
{
    take_record(entry, &entry->record);
}

struct job_entry *jobs_add(struct jobs *jobs, uint64_t run)
{
    struct job_entry *entry = mem_zeroed(1, sizeof *entry);
    take_record(entry, &(struct record){.run = run, .checkpoint_step = -1});
    vec_push(&jobs->all, entry);
    map_put(&jobs->by_run, run, entry);
    return entry;
}

static void write_note(struct jobs *jobs, const char *kind, const struct job_entry *entry,
                       struct buf *content)
{
    char name[32];
    snprintf(name, sizeof name, "%s-%016" PRIx64, kind, entry->record.run);
    outbox_note(jobs->tree->out, name, content);
}

void jobs_set_spec(struct jobs *jobs, struct job_entry *entry, struct spec *spec)
{
    struct spec *old = entry->spec;
    entry->spec = spec_ref(spec);
    entry->spec_asked_of = 0;
    jobs->has_new_spec = true;
    if ((old ? old->hash : 0) != (spec ? spec->hash : 0))
        write_note(jobs, "spec", entry, spec ? spec->encoded : NULL);
    spec_unref(old);
}

/* Mere progress is written only now and then. */
static void store(struct jobs *jobs, struct job_entry *entry)
{
    const struct record *record = &entry->record;
    const int64_t gist[] = {record->intent, record->state, record->checkpoint_step, record->fetched,
                            record->id};
    uint64_t hash = hash_bytes(gist, sizeof gist);
    if (hash == entry->stored_gist && jobs->tree->out->now - entry->stored_at < STORE_GAP_US)
        return;
    entry->stored_gist = hash;
    entry->stored_at = jobs->tree->out->now;
    struct buf *encoded = codec_encode(&record_codec, record);
    write_note(jobs, "job", entry, encoded);
    buf_unref(encoded);
}

static bool is_complete(const struct job_entry *entry)
{
    return entry->spec || entry->record.state == JOB_FORGOTTEN;
}

static void spread(struct jobs *jobs, struct job_entry *entry, uint64_t except)
{
    struct tree *tree = jobs->tree;
    if (!is_complete(entry))
        return;
    store(jobs, entry);
    struct packet packet = packet_make(MSG_RECORD, &entry->record, NULL);
    tree_send_around(tree, &packet, except);
    packet_unref(&packet);
}

void jobs_publish(struct jobs *jobs, struct job_entry *entry)
{
    entry->record.revision++;
    entry->unpublished = false;
    entry->published_at = jobs->tree->out->now;
    if (entry->record.state == JOB_FORGOTTEN)
        jobs_set_spec(jobs, entry, NULL);
    spread(jobs, entry, 0);
}

void jobs_set_state(struct jobs *jobs, struct job_entry *entry, enum job_state state, const char *reason)
{
    struct record *record = &entry->record;
    if (record->state == state && !strcmp(record->reason, reason))
        return;
    /* The cause of a failure is long, and is the client's to show. */
    bool with_reason = *reason && state != JOB_FAILED;
    outbox_log(jobs->tree->out, "job %" PRId64 " (%s) is %s at step %" PRId64 "%s%s", record->id,
               record->name, job_state_name(state), record->step, with_reason ? ": " : "",
               with_reason ? reason : "");
    vec_last(&jobs->tree->out->actions)->is_job_state = state != JOB_RECOVERING;
    record->state = state;
    record->reason = reason;
    jobs_own_record(entry);
    jobs_publish(jobs, entry);
}

void jobs_new_intent(struct jobs *jobs, struct job_entry *entry)
{
    entry->record.intent = max64(entry->record.intent + 1, jobs->tree->out->wall_ms);
}

static bool is_newer(const struct record *a, const struct record *b)
{
    if (a->intent != b->intent)
        return a->intent > b->intent;
    if (job_state_is_active(a->state) != job_state_is_active(b->state))
        return job_state_is_active(b->state);
    return a->revision > b->revision;
}

static bool is_sane(const struct record *record)
{
    return record->run && record->state >= 0 && record->state < JOB_STATE_COUNT && record->step >= 0 &&
           record->step <= JOB_MAX_STEPS && record->fetched_to >= 0 &&
           record->fetched_to <= JOB_MAX_STEPS + 1L && record->time_used_us >= 0 &&
           record->time_used_us < NEVER / 2 && record->outputs_from >= 0 &&
           record->outputs_from <= JOB_MAX_STEPS + 1L;
}

void jobs_recall(struct jobs *jobs, const char *name, struct buf *content)
{
    struct pool pool = {0};
    struct error error;
    if (!strncmp(name, "spec-", strlen("spec-"))) {
        struct spec *spec = spec_decode(content, &error);
        if (spec)
            vec_push(&jobs->recalled, spec);
    } else if (!strcmp(name, "ledger")) {
        books_recall(&jobs->books, content);
    } else if (!strncmp(name, "job-", strlen("job-"))) {
        const struct record *record = codec_decode(&record_codec, content->data, content->size, &pool);
        if (record && is_sane(record) && !jobs_find(jobs, record->run))
            take_record(jobs_add(jobs, record->run), record);
    }
    pool_free(&pool);
}

void jobs_recall_done(struct jobs *jobs)
{
    struct map by_hash = {0};
    vec_each (spec, &jobs->recalled)
        map_put(&by_hash, (*spec)->hash, *spec);
    vec_each (entry, &jobs->all)
        if (!is_complete(*entry))
            (*entry)->spec = spec_ref(map_get(&by_hash, (*entry)->record.spec_hash));
    map_free(&by_hash);
    vec_each (spec, &jobs->recalled)
        spec_unref(*spec);
    vec_free(&jobs->recalled);
}

void jobs_greet(struct jobs *jobs, uint64_t neighbour)
{
    books_greet(&jobs->books, jobs->tree, neighbour);
    vec_each (entry, &jobs->all) {
        (*entry)->spec_asked_of = 0;
        (*entry)->vouched_intent = 0;
        if (is_complete(*entry))
            tree_send(jobs->tree, neighbour, MSG_RECORD, &(*entry)->record, NULL);
    }
}

static bool take_spec(struct jobs *jobs, struct job_entry *entry, struct buf *encoded)
{
    struct error error;
    struct spec *spec = encoded && !is_complete(entry) ? spec_decode(encoded, &error) : NULL;
    bool fits = spec && spec->hash == entry->record.spec_hash;
    if (fits)
        jobs_set_spec(jobs, entry, spec);
    spec_unref(spec);
    return fits;
}

void jobs_on_record(struct jobs *jobs, uint64_t from, const struct record *record, struct buf *spec)
{
    struct tree *tree = jobs->tree;
    if (!is_sane(record))
        return;
    struct job_entry *entry = jobs_find(jobs, record->run);
    bool changed = !entry || is_newer(record, &entry->record);
    if (!entry)
        entry = jobs_add(jobs, record->run);
    if (changed && (record->spec_hash != entry->record.spec_hash || record->state == JOB_FORGOTTEN))
        jobs_set_spec(jobs, entry, NULL);
    if (changed)
        take_record(entry, record);
    bool completed = take_spec(jobs, entry, spec);
    /* A spec that took long may bring an older record than ours, so its sender is told too. */
    if (changed || completed)
        spread(jobs, entry, is_newer(&entry->record, record) ? 0 : from);
    jobs->has_news |= changed || completed;
    struct receipt receipt = {record->run, entry->record.intent};
    if (!is_complete(entry) && record->spec_hash == entry->record.spec_hash && entry->spec_asked_of != from) {
        entry->spec_asked_of = from;
        tree_send(tree, from, MSG_SPEC_WANTED, &receipt, NULL);
    } else if (is_complete(entry) && from == tree->chart->nodes[0].id &&
               entry->vouched_intent != receipt.intent) {
        entry->vouched_intent = receipt.intent;
        tree_send(tree, from, MSG_RECORD_KEPT, &receipt, NULL);
    }
}

void jobs_on_spec_wanted(struct jobs *jobs, uint64_t from, const struct receipt *receipt)
{
    const struct job_entry *entry = jobs_find(jobs, receipt->run);
    if (entry && entry->spec)
        tree_send(jobs->tree, from, MSG_RECORD, &entry->record, entry->spec->encoded);
}

void jobs_on_kept(struct jobs *jobs, const struct receipt *receipt)
{
    struct job_entry *entry = jobs_find(jobs, receipt->run);
    if (entry)
        entry->kept_intent = max64(entry->kept_intent, receipt->intent);
}

void jobs_advance(struct jobs *jobs)
{
    struct tree *tree = jobs->tree;
    if (!tree_is_root(tree))
        return;
    vec_each (entry, &jobs->all)
        if ((*entry)->unpublished &&
            outbox_due(tree->out, (*entry)->published_at + tree_scaled(tree, PROGRESS_GAP_US)))
            jobs_publish(jobs, *entry);
}

#include "jobtable/row.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#define STORE_GAP_US MINUTE

void row_take_record(struct job_row *row, const struct job_record *record)
{
    struct pool pool = {0};
    row->record = *(struct job_record *)codec_clone(&job_record_codec, record, &pool);
    pool_free(&row->pool);
    row->pool = pool;
}

void row_list_in_dataset(struct jobs *jobs, struct job_row *row)
{
    job_list *sharers = map_get(&jobs->by_dataset, row->record.dataset);
    if (!sharers) {
        sharers = mem_zeroed(1, sizeof *sharers);
        map_put(&jobs->by_dataset, row->record.dataset, sharers);
    }
    vec_push(sharers, &row->entry);
}

void row_unlist_from_dataset(struct jobs *jobs, const struct job_row *row)
{
    job_list *sharers = map_get(&jobs->by_dataset, row->record.dataset);
    assert(sharers);
    for (size_t i = sharers->count; i-- > 0;)
        if (sharers->at[i] == &row->entry)
            vec_remove(sharers, i);
    if (sharers->count)
        return;
    vec_free(sharers);
    free(map_remove(&jobs->by_dataset, row->record.dataset));
}

struct job_row *row_add(struct jobs *jobs, const struct job_record *record)
{
    assert(record->job_key && record->dataset && !jobs_find(jobs, record->job_key));
    struct job_row *row = mem_zeroed(1, sizeof *row);
    row->entry.record = &row->record;
    row_take_record(row, record);
    vec_push(&jobs->all, &row->entry);
    map_put(&jobs->by_key, record->job_key, &row->entry);
    row_list_in_dataset(jobs, row);
    return row;
}

static void write_note(struct jobs *jobs, const char *kind, const struct job_row *row, struct buf *content)
{
    char name[32];
    snprintf(name, sizeof name, "%s-%016" PRIx64, kind, row->record.job_key);
    outbox_note(jobs->peers->out, name, content);
}

void row_delete(struct jobs *jobs, struct job_row *row)
{
    assert(row->record.state == JOB_FORGOTTEN && !row->entry.spec);
    write_note(jobs, "job", row, NULL);
    row_unlist_from_dataset(jobs, row);
    map_remove(&jobs->by_key, row->record.job_key);
    pool_free(&row->pool);
    free(row->entry.note);
    free(row);
}

void row_set_spec(struct jobs *jobs, struct job_row *row, struct spec *spec)
{
    struct spec *old = row->entry.spec;
    row->entry.spec = spec_ref(spec);
    row->spec_asked_of = 0;
    jobs->has_new_spec = true;
    if ((old ? old->hash : 0) != (spec ? spec->hash : 0))
        write_note(jobs, "spec", row, spec ? spec->encoded : NULL);
    spec_unref(old);
}

/* Mere progress is written only now and then. */
static void store(struct jobs *jobs, struct job_row *row)
{
    const struct job_record *record = &row->record;
    const int64_t gist[] = {record->intent,      record->state,     record->checkpoint_step,
                            record->fetched,     record->is_proven, (int64_t)record->awaited_by,
                            record->fresh_starts};
    uint64_t hash = hash_bytes(gist, sizeof gist);
    if (hash == row->stored_gist && jobs->peers->out->now - row->stored_at < STORE_GAP_US)
        return;
    row->stored_gist = hash;
    row->stored_at = jobs->peers->out->now;
    struct buf *encoded = codec_encode(&job_record_codec, record);
    write_note(jobs, "job", row, encoded);
    buf_unref(encoded);
}

bool row_is_complete(const struct job_row *row)
{
    return row->entry.spec || row->record.state == JOB_FORGOTTEN;
}

void row_spread(struct jobs *jobs, struct job_row *row, uint64_t except)
{
    if (!row_is_complete(row))
        return;
    store(jobs, row);
    struct packet packet = packet_make(MSG_RECORD, &row->record, NULL);
    peers_send_around(jobs->peers, &packet, except);
    packet_unref(&packet);
}

void row_publish(struct jobs *jobs, struct job_row *row)
{
    assert(peers_is_root(jobs->peers));
    assert(!row->entry.spec || row->entry.spec->hash == row->record.spec_hash);
    row->record.revision++;
    row->is_unpublished = false;
    row->published_at = jobs->peers->out->now;
    row_spread(jobs, row, 0);
}

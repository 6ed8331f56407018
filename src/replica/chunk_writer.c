#include "replica/chunk_writer.h"

#include "job/plan.h"
#include "replica/buddy.h"

#include <assert.h>

enum {
    CHUNKS_IN_FLIGHT = 8, /* few, so that halos do not queue behind a checkpoint */
    MOST_TRIES = 16,
};
#define RETRY_US (500 * MILLISECOND)

struct saving {
    uint64_t tag, job_key;
    struct array_key array;
    struct range blocks;
    struct buf *data;
    int64_t copies, stored;
    id_list tried, waiting;
    char *refusal;
};

static void drop(struct chunk_writer *writer, size_t index)
{
    struct saving *chunk = &writer->chunks.at[index];
    writer->bytes -= (int64_t)buf_size(chunk->data);
    assert(writer->bytes >= 0 && (writer->chunks.count > 1 || !writer->bytes));
    buf_unref(chunk->data);
    vec_free(&chunk->tried);
    vec_free(&chunk->waiting);
    free(chunk->refusal);
    vec_remove(&writer->chunks, index);
    free(writer->stuck);
    writer->stuck = NULL;
    writer->has_news = true;
}

void chunk_writer_follow_tree(struct chunk_writer *writer)
{
    const struct graph *graph = writer->peers->graph;
    for (size_t i = writer->chunks.count; graph && i-- > 0;)
        if (!graph_serves(graph, writer->chunks.at[i].job_key))
            drop(writer, i);
    writer->has_news = true;
}

void chunk_writer_free(struct chunk_writer *writer)
{
    while (writer->chunks.count)
        drop(writer, writer->chunks.count - 1);
    vec_free(&writer->chunks);
}

void chunk_writer_add(struct chunk_writer *writer, uint64_t job_key, struct array_key array,
                      struct range blocks, struct buf *data, int64_t copies)
{
    assert(range_length(blocks) > 0);
    for (size_t i = writer->chunks.count; array.series == SERIES_STATE && i-- > 0;) {
        struct array_key other = writer->chunks.at[i].array;
        if (writer->chunks.at[i].job_key == job_key && other.series == SERIES_STATE &&
            other.step != array.step)
            drop(writer, i);
    }
    if (!writer->chunks.count)
        writer->busy_since = writer->peers->out->now;
    vec_push(&writer->chunks, (struct saving){.tag = outbox_new_id(writer->peers->out),
                                              .job_key = job_key,
                                              .array = array,
                                              .blocks = blocks,
                                              .data = buf_ref(data),
                                              .copies = max64(copies, 1)});
    writer->bytes += (int64_t)buf_size(data);
    writer->has_news = true;
}

int64_t chunk_writer_bytes_of(const struct chunk_writer *writer, uint64_t series)
{
    int64_t bytes = 0;
    vec_each (chunk, &writer->chunks)
        bytes += chunk->array.series == series ? (int64_t)buf_size(chunk->data) : 0;
    return bytes;
}

bool chunk_writer_on_stored(struct chunk_writer *writer, uint64_t from, const struct stored *stored)
{
    vec_each (chunk, &writer->chunks) {
        for (size_t i = 0; chunk->tag == stored->tag && i < chunk->waiting.count; i++) {
            if (chunk->waiting.at[i] != from)
                continue;
            vec_remove(&chunk->waiting, i);
            chunk->stored += stored->ok;
            if (!stored->ok && !chunk->refusal)
                chunk->refusal = mem_text(stored->why_not);
            return writer->has_news = true;
        }
    }
    return false;
}

static void send_copies(struct chunk_writer *writer, struct saving *chunk)
{
    struct peers *peers = writer->peers;
    for (size_t i = chunk->waiting.count; i-- > 0;)
        if (!graph_find(peers->graph, chunk->waiting.at[i]))
            vec_remove(&chunk->waiting, i);
    while (chunk->stored + (int64_t)chunk->waiting.count < chunk->copies &&
           (int64_t)chunk->tried.count < chunk->copies + MOST_TRIES) {
        const struct node *target = id_list_has(&chunk->tried, peers->id)
                                        ? buddy_choose(peers->graph, peers->self, &chunk->tried)
                                        : peers->self;
        if (!target)
            return;
        vec_push(&chunk->tried, target->id);
        vec_push(&chunk->waiting, target->id);
        peers_send(peers, target->id, MSG_PUT,
                   &(struct put){.tag = chunk->tag, .array = chunk->array, .blocks = chunk->blocks},
                   chunk->data);
    }
}

void chunk_writer_advance(struct chunk_writer *writer)
{
    struct outbox *out = writer->peers->out;
    if (!writer->peers->graph || !writer->chunks.count)
        return;
    /* Answers to an id that this node has given up will never come. */
    for (size_t i = 0; writer->self != writer->peers->id && i < writer->chunks.count; i++) {
        writer->chunks.at[i].stored = 0;
        writer->chunks.at[i].tried.count = writer->chunks.at[i].waiting.count = 0;
    }
    writer->self = writer->peers->id;
    bool retries = outbox_every(out, &writer->retry_at, RETRY_US);
    if (!retries && !writer->has_news)
        return;
    for (size_t i = 0; i < writer->chunks.count && i < CHUNKS_IN_FLIGHT;) {
        struct saving *chunk = &writer->chunks.at[i];
        if (retries && !chunk->waiting.count && !chunk->stored)
            chunk->tried.count = 0;
        send_copies(writer, chunk);
        if (!chunk->waiting.count && chunk->stored) {
            if (chunk->array.series != SERIES_STATE)
                outbox_wake(out, out->now); /* the root may be holding windows back for this */
            drop(writer, i);
            continue;
        }
        if (!chunk->waiting.count && !writer->stuck)
            writer->stuck = mem_text(chunk->refusal ? chunk->refusal : "no node answers");
        i++;
    }
    writer->has_news = false;
}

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
    uint64_t tag, run;
    struct object object;
    struct range blocks;
    struct buf *data;
    int64_t copies, stored;
    id_list tried, waiting;
    char *refusal;
};

static void drop(struct saver *saver, size_t index)
{
    struct saving *chunk = &saver->chunks.at[index];
    saver->bytes -= (int64_t)buf_size(chunk->data);
    assert(saver->bytes >= 0 && (saver->chunks.count > 1 || !saver->bytes));
    buf_unref(chunk->data);
    vec_free(&chunk->tried);
    vec_free(&chunk->waiting);
    free(chunk->refusal);
    vec_remove(&saver->chunks, index);
    free(saver->stuck);
    saver->stuck = NULL;
    saver->has_news = true;
}

void saver_follow_tree(struct saver *saver)
{
    const struct chart *chart = saver->tree->chart;
    for (size_t i = saver->chunks.count; chart && i-- > 0;)
        if (!chart_serves(chart, saver->chunks.at[i].run))
            drop(saver, i);
    saver->has_news = true;
}

void saver_free(struct saver *saver)
{
    while (saver->chunks.count)
        drop(saver, saver->chunks.count - 1);
    vec_free(&saver->chunks);
}

void saver_add(struct saver *saver, uint64_t run, struct object object, struct range blocks, struct buf *data,
               int64_t copies)
{
    assert(range_length(blocks) > 0);
    for (size_t i = saver->chunks.count; object.series == SERIES_STATE && i-- > 0;) {
        struct object other = saver->chunks.at[i].object;
        if (saver->chunks.at[i].run == run && other.series == SERIES_STATE && other.step != object.step)
            drop(saver, i);
    }
    if (!saver->chunks.count)
        saver->busy_since = saver->tree->out->now;
    vec_push(&saver->chunks, (struct saving){.tag = outbox_new_id(saver->tree->out),
                                             .run = run,
                                             .object = object,
                                             .blocks = blocks,
                                             .data = buf_ref(data),
                                             .copies = max64(copies, 1)});
    saver->bytes += (int64_t)buf_size(data);
    saver->has_news = true;
}

int64_t saver_bytes_of(const struct saver *saver, uint64_t series)
{
    int64_t bytes = 0;
    vec_each (chunk, &saver->chunks)
        bytes += chunk->object.series == series ? (int64_t)buf_size(chunk->data) : 0;
    return bytes;
}

bool saver_on_stored(struct saver *saver, uint64_t from, const struct stored *stored)
{
    vec_each (chunk, &saver->chunks) {
        for (size_t i = 0; chunk->tag == stored->tag && i < chunk->waiting.count; i++) {
            if (chunk->waiting.at[i] != from)
                continue;
            vec_remove(&chunk->waiting, i);
            chunk->stored += stored->ok;
            if (!stored->ok && !chunk->refusal)
                chunk->refusal = mem_text(stored->why_not);
            return saver->has_news = true;
        }
    }
    return false;
}

static void send_copies(struct saver *saver, struct saving *chunk)
{
    struct tree *tree = saver->tree;
    for (size_t i = chunk->waiting.count; i-- > 0;)
        if (!chart_find(tree->chart, chunk->waiting.at[i]))
            vec_remove(&chunk->waiting, i);
    while (chunk->stored + (int64_t)chunk->waiting.count < chunk->copies &&
           (int64_t)chunk->tried.count < chunk->copies + MOST_TRIES) {
        const struct node *target = id_list_has(&chunk->tried, tree->id)
                                        ? buddy_choose(tree->chart, tree->self, &chunk->tried)
                                        : tree->self;
        if (!target)
            return;
        vec_push(&chunk->tried, target->id);
        vec_push(&chunk->waiting, target->id);
        tree_send(tree, target->id, MSG_PUT,
                  &(struct put){.tag = chunk->tag, .object = chunk->object, .blocks = chunk->blocks},
                  chunk->data);
    }
}

void saver_advance(struct saver *saver)
{
    struct outbox *out = saver->tree->out;
    if (!saver->tree->chart || !saver->chunks.count)
        return;
    /* Answers to an id that this node has given up will never come. */
    for (size_t i = 0; saver->self != saver->tree->id && i < saver->chunks.count; i++) {
        saver->chunks.at[i].stored = 0;
        saver->chunks.at[i].tried.count = saver->chunks.at[i].waiting.count = 0;
    }
    saver->self = saver->tree->id;
    bool retries = outbox_every(out, &saver->retry_at, RETRY_US);
    if (!retries && !saver->has_news)
        return;
    for (size_t i = 0; i < saver->chunks.count && i < CHUNKS_IN_FLIGHT;) {
        struct saving *chunk = &saver->chunks.at[i];
        if (retries && !chunk->waiting.count && !chunk->stored)
            chunk->tried.count = 0;
        send_copies(saver, chunk);
        if (!chunk->waiting.count && chunk->stored) {
            if (chunk->object.series != SERIES_STATE)
                outbox_wake(out, out->now); /* the root may be holding legs back for this */
            drop(saver, i);
            continue;
        }
        if (!chunk->waiting.count && !saver->stuck)
            saver->stuck = mem_text(chunk->refusal ? chunk->refusal : "no node answers");
        i++;
    }
    saver->has_news = false;
}

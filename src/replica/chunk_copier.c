#include "replica/chunk_copier.h"

enum { PUTS_IN_FLIGHT = 4 };

struct copying {
    uint64_t from, tag;
    struct array_key array;
    struct chunk_reader *reader;
    int puts;
    bool is_over;
};

void chunk_copier_clear(struct chunk_copier *copier)
{
    vec_each (copying, &copier->queue)
        chunk_reader_free(copying->reader);
    vec_free(&copier->queue);
}

void chunk_copier_add(struct chunk_copier *copier, uint64_t from, const struct copy *copy)
{
    job_list sharers = jobs_of_dataset(copier->jobs, copy->array.dataset);
    const struct series *series = NULL;
    vec_each (entry, &sharers)
        if (!series && (*entry)->spec)
            series = plan_series((*entry)->spec->plan, copy->array.series);
    if (copy->blocks.begin < 0 || copy->blocks.end > JOB_MAX_CELLS)
        return;
    struct chunk_reader *reader =
        chunk_reader_start(copier->peers, copy->array, copy->blocks,
                           series ? series->chunk_blocks : JOB_MAX_CELLS, copy->sources, copy->sources_count);
    vec_push(&copier->queue,
             (struct copying){.from = from, .tag = copy->tag, .array = copy->array, .reader = reader});
}

void chunk_copier_on_chunk(struct chunk_copier *copier, const struct chunk *chunk, struct buf *data)
{
    if (copier->queue.count)
        chunk_reader_on_chunk(copier->queue.at[0].reader, chunk, data);
}

void chunk_copier_on_stored(struct chunk_copier *copier, const struct stored *stored)
{
    struct copying *copying = copier->queue.at;
    if (copier->queue.count && copying->tag == stored->tag) {
        copying->puts--;
        copying->is_over |= !stored->ok;
    }
}

static void store_pieces(struct peers *peers, struct copying *copying)
{
    while (!copying->is_over && copying->puts < PUTS_IN_FLIGHT) {
        struct chunk_piece piece;
        enum read_result news = chunk_reader_next(copying->reader, &piece);
        if (news != READ_PIECE) {
            copying->is_over = news != READ_WAITING;
            return;
        }
        peers_send(peers, peers->id, MSG_PUT,
                   &(struct put){.tag = copying->tag, .array = copying->array, .blocks = piece.chunk},
                   piece.data);
        buf_unref(piece.data);
        copying->puts++;
    }
}

void chunk_copier_advance(struct chunk_copier *copier)
{
    while (copier->queue.count) {
        struct copying *copying = copier->queue.at;
        store_pieces(copier->peers, copying);
        if (!copying->is_over || copying->puts)
            return;
        peers_send(copier->peers, copying->from, MSG_COPIED, &(struct tagged){copying->tag}, NULL);
        chunk_reader_free(copying->reader);
        vec_shift(&copier->queue, 1);
    }
}

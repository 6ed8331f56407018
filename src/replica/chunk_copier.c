#include "replica/chunk_copier.h"

enum { PUTS_IN_FLIGHT = 4 };

struct copying {
    uint64_t from, tag;
    struct object object;
    struct fetch *fetch;
    int puts;
    bool is_over;
};

void copier_clear(struct copier *copier)
{
    vec_each (copying, &copier->queue)
        fetch_free(copying->fetch);
    vec_free(&copier->queue);
}

void copier_add(struct copier *copier, uint64_t from, const struct copy *copy)
{
    job_list sharers = jobs_of_dataset(copier->jobs, copy->object.run);
    const struct series *series = NULL;
    vec_each (entry, &sharers)
        if (!series && (*entry)->spec)
            series = plan_series((*entry)->spec->plan, copy->object.series);
    if (copy->blocks.begin < 0 || copy->blocks.end > JOB_MAX_CELLS)
        return;
    struct fetch *fetch =
        fetch_start(copier->tree, copy->object, copy->blocks, series ? series->chunk_blocks : JOB_MAX_CELLS,
                    copy->sources, copy->sources_count);
    vec_push(&copier->queue,
             (struct copying){.from = from, .tag = copy->tag, .object = copy->object, .fetch = fetch});
}

void copier_on_chunk(struct copier *copier, const struct chunk *chunk, struct buf *data)
{
    if (copier->queue.count)
        fetch_on_chunk(copier->queue.at[0].fetch, chunk, data);
}

void copier_on_stored(struct copier *copier, const struct stored *stored)
{
    struct copying *copying = copier->queue.at;
    if (copier->queue.count && copying->tag == stored->tag) {
        copying->puts--;
        copying->is_over |= !stored->ok;
    }
}

static void store_pieces(struct tree *tree, struct copying *copying)
{
    while (!copying->is_over && copying->puts < PUTS_IN_FLIGHT) {
        struct fetched piece;
        enum fetch_news news = fetch_next(copying->fetch, &piece);
        if (news != FETCH_PIECE) {
            copying->is_over = news != FETCH_WAITING;
            return;
        }
        tree_send(tree, tree->id, MSG_PUT,
                  &(struct put){.tag = copying->tag, .object = copying->object, .blocks = piece.chunk},
                  piece.data);
        buf_unref(piece.data);
        copying->puts++;
    }
}

void copier_advance(struct copier *copier)
{
    while (copier->queue.count) {
        struct copying *copying = copier->queue.at;
        store_pieces(copier->tree, copying);
        if (!copying->is_over || copying->puts)
            return;
        tree_send(copier->tree, copying->from, MSG_COPIED, &(struct tagged){copying->tag}, NULL);
        fetch_free(copying->fetch);
        vec_shift(&copier->queue, 1);
    }
}

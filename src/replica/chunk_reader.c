#include "replica/chunk_reader.h"

#include "job/plan.h"

enum { STRANDS = 4 };

/* One stretch, fetched from its first block on. */
struct strand {
    struct range left;
    uint64_t tag, asked; /* `asked` is 0 unless an answer is due */
    id_list tried;
    bool has_piece;
    struct chunk_piece piece;
};

struct chunk_reader {
    struct peers *peers;
    struct array_key array;
    struct range unclaimed;
    int64_t chunk_blocks;
    VEC(struct place) sources; /* without addresses */
    struct strand strands[STRANDS];
};

struct chunk_reader *chunk_reader_start(struct peers *peers, struct array_key array, struct range blocks,
                                        int64_t chunk_blocks, const struct place *sources, size_t count)
{
    struct chunk_reader *reader = mem_zeroed(1, sizeof *reader);
    *reader = (struct chunk_reader){
        .peers = peers, .array = array, .unclaimed = blocks, .chunk_blocks = chunk_blocks};
    for (size_t i = 0; i < count; i++)
        if (range_length(range_intersect(sources[i].blocks, blocks)))
            vec_push(&reader->sources,
                     (struct place){.node = sources[i].node, .address = NULL, .blocks = sources[i].blocks});
    return reader;
}

void chunk_reader_free(struct chunk_reader *reader)
{
    if (!reader)
        return;
    for (struct strand *strand = reader->strands; strand < reader->strands + STRANDS; strand++) {
        vec_free(&strand->tried);
        if (strand->has_piece)
            buf_unref(strand->piece.data);
    }
    vec_free(&reader->sources);
    free(reader);
}

void chunk_reader_on_chunk(struct chunk_reader *reader, const struct chunk *chunk, struct buf *data)
{
    for (size_t i = 0; reader && i < STRANDS; i++) {
        struct strand *strand = &reader->strands[i];
        if (!strand->asked || strand->tag != chunk->tag)
            continue;
        strand->asked = 0;
        if (!range_has(chunk->blocks, strand->left.begin))
            return;
        strand->piece = (struct chunk_piece){.chunk = chunk->blocks,
                                             .blocks = range_intersect(chunk->blocks, strand->left),
                                             .data = buf_ref(data)};
        strand->has_piece = true;
        strand->left.begin = strand->piece.blocks.end;
        strand->tried.count = 0;
    }
}

/* This node's own disk first, then one on the same machine. */
static bool ask(struct chunk_reader *reader, struct strand *strand)
{
    struct peers *peers = reader->peers;
    int best = 0;
    strand->asked = 0;
    vec_each (source, &reader->sources) {
        if (!range_has(source->blocks, strand->left.begin) || id_list_has(&strand->tried, source->node))
            continue;
        const struct node *node = graph_find(peers->graph, source->node);
        int nearness = node ? 1 + (node->host == peers->self->host) + (node == peers->self) : 0;
        if (nearness > best) {
            best = nearness;
            strand->asked = source->node;
        }
    }
    if (!strand->asked)
        return false;
    vec_push(&strand->tried, strand->asked);
    strand->tag = outbox_new_id(peers->out);
    peers_send(peers, strand->asked, MSG_GET,
               &(struct get){.tag = strand->tag, .array = reader->array, .block = strand->left.begin}, NULL);
    return true;
}

enum read_result chunk_reader_next(struct chunk_reader *reader, struct chunk_piece *piece)
{
    bool waiting = false;
    for (struct strand *strand = reader->strands; strand < reader->strands + STRANDS; strand++) {
        if (strand->has_piece) {
            strand->has_piece = false;
            *piece = strand->piece;
            return READ_PIECE;
        }
        if (!range_length(strand->left) && range_length(reader->unclaimed)) {
            int64_t end =
                min64(reader->unclaimed.end, next_multiple(reader->unclaimed.begin, reader->chunk_blocks));
            strand->left = (struct range){reader->unclaimed.begin, end};
            reader->unclaimed.begin = end;
        }
        if (!range_length(strand->left))
            continue;
        if (!graph_find(reader->peers->graph, strand->asked) && !ask(reader, strand))
            return READ_FAILED;
        waiting = true;
    }
    return waiting ? READ_WAITING : READ_DONE;
}

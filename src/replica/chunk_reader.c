#include "replica/chunk_reader.h"

#include "job/plan.h"

enum { STREAMS = 4 };

/* One stretch, fetched from its first block on. */
struct stream {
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
    struct stream streams[STREAMS];
};

static void add_sources(struct chunk_reader *reader, struct range blocks, const struct place *sources,
                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (range_length(range_intersect(sources[i].blocks, blocks)))
            vec_push(&reader->sources,
                     (struct place){.node = sources[i].node, .address = NULL, .blocks = sources[i].blocks});
}

struct chunk_reader *chunk_reader_start(struct peers *peers, struct array_key array, struct range blocks,
                                        int64_t chunk_blocks, const struct place *sources, size_t count)
{
    struct chunk_reader *reader = mem_zeroed(1, sizeof *reader);
    *reader = (struct chunk_reader){
        .peers = peers, .array = array, .unclaimed = blocks, .chunk_blocks = chunk_blocks};
    add_sources(reader, blocks, sources, count);
    return reader;
}

void chunk_reader_retry(struct chunk_reader *reader, struct array_key array, const struct place *sources,
                        size_t count)
{
    reader->array = array;
    reader->sources.count = 0;
    add_sources(reader, (struct range){0, reader->unclaimed.end}, sources, count);
    for (struct stream *stream = reader->streams; stream < reader->streams + STREAMS; stream++)
        stream->tried.count = 0;
}

void chunk_reader_free(struct chunk_reader *reader)
{
    if (!reader)
        return;
    for (struct stream *stream = reader->streams; stream < reader->streams + STREAMS; stream++) {
        vec_free(&stream->tried);
        if (stream->has_piece)
            buf_unref(stream->piece.data);
    }
    vec_free(&reader->sources);
    free(reader);
}

void chunk_reader_on_chunk(struct chunk_reader *reader, const struct chunk *chunk, struct buf *data)
{
    for (size_t i = 0; reader && i < STREAMS; i++) {
        struct stream *stream = &reader->streams[i];
        if (!stream->asked || stream->tag != chunk->tag)
            continue;
        stream->asked = 0;
        if (!range_has(chunk->blocks, stream->left.begin))
            return;
        stream->piece = (struct chunk_piece){.chunk = chunk->blocks,
                                             .blocks = range_intersect(chunk->blocks, stream->left),
                                             .data = buf_ref(data)};
        stream->has_piece = true;
        stream->left.begin = stream->piece.blocks.end;
        stream->tried.count = 0;
    }
}

/* This node's own disk first, then one on the same machine. */
static bool ask(struct chunk_reader *reader, struct stream *stream)
{
    struct peers *peers = reader->peers;
    int best = 0;
    stream->asked = 0;
    vec_each (source, &reader->sources) {
        if (!range_has(source->blocks, stream->left.begin) || id_list_has(&stream->tried, source->node))
            continue;
        const struct node *node = graph_find(peers->graph, source->node);
        int nearness = node ? 1 + (node->host == peers->self->host) + (node == peers->self) : 0;
        if (nearness > best) {
            best = nearness;
            stream->asked = source->node;
        }
    }
    if (!stream->asked)
        return false;
    vec_push(&stream->tried, stream->asked);
    stream->tag = outbox_new_id(peers->out);
    peers_send(peers, stream->asked, MSG_GET,
               &(struct get){.tag = stream->tag, .array = reader->array, .block = stream->left.begin}, NULL);
    return true;
}

enum read_result chunk_reader_next(struct chunk_reader *reader, struct chunk_piece *piece)
{
    bool waiting = false;
    for (struct stream *stream = reader->streams; stream < reader->streams + STREAMS; stream++) {
        if (stream->has_piece) {
            stream->has_piece = false;
            *piece = stream->piece;
            return READ_PIECE;
        }
        if (!range_length(stream->left) && range_length(reader->unclaimed)) {
            int64_t end =
                min64(reader->unclaimed.end, next_multiple(reader->unclaimed.begin, reader->chunk_blocks));
            stream->left = (struct range){reader->unclaimed.begin, end};
            reader->unclaimed.begin = end;
        }
        if (!range_length(stream->left))
            continue;
        if (!graph_find(reader->peers->graph, stream->asked) && !ask(reader, stream))
            return READ_FAILED;
        waiting = true;
    }
    return waiting ? READ_WAITING : READ_DONE;
}

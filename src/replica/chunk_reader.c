#include "replica/chunk_reader.h"

#include "job/plan.h"

enum { STRANDS = 4 };

/* One stretch, fetched from its first block on. */
struct strand {
    struct range left;
    uint64_t tag, asked; /* `asked` is 0 unless an answer is due */
    id_list tried;
    bool has_piece;
    struct fetched piece;
};

struct fetch {
    struct tree *tree;
    struct object object;
    struct range unclaimed;
    int64_t chunk_blocks;
    VEC(struct place) sources; /* without addresses */
    struct strand strands[STRANDS];
};

struct fetch *fetch_start(struct tree *tree, struct object object, struct range blocks, int64_t chunk_blocks,
                          const struct place *sources, size_t count)
{
    struct fetch *fetch = mem_zeroed(1, sizeof *fetch);
    *fetch =
        (struct fetch){.tree = tree, .object = object, .unclaimed = blocks, .chunk_blocks = chunk_blocks};
    for (size_t i = 0; i < count; i++)
        if (range_length(range_intersect(sources[i].blocks, blocks)))
            vec_push(&fetch->sources,
                     (struct place){.node = sources[i].node, .address = NULL, .blocks = sources[i].blocks});
    return fetch;
}

void fetch_free(struct fetch *fetch)
{
    if (!fetch)
        return;
    for (struct strand *strand = fetch->strands; strand < fetch->strands + STRANDS; strand++) {
        vec_free(&strand->tried);
        if (strand->has_piece)
            buf_unref(strand->piece.data);
    }
    vec_free(&fetch->sources);
    free(fetch);
}

void fetch_on_chunk(struct fetch *fetch, const struct chunk *chunk, struct buf *data)
{
    for (size_t i = 0; fetch && i < STRANDS; i++) {
        struct strand *strand = &fetch->strands[i];
        if (!strand->asked || strand->tag != chunk->tag)
            continue;
        strand->asked = 0;
        if (!range_has(chunk->blocks, strand->left.begin))
            return;
        strand->piece = (struct fetched){.chunk = chunk->blocks,
                                         .blocks = range_intersect(chunk->blocks, strand->left),
                                         .data = buf_ref(data)};
        strand->has_piece = true;
        strand->left.begin = strand->piece.blocks.end;
        strand->tried.count = 0;
    }
}

/* This node's own disk first, then one on the same machine. */
static bool ask(struct fetch *fetch, struct strand *strand)
{
    struct tree *tree = fetch->tree;
    int best = 0;
    strand->asked = 0;
    vec_each (source, &fetch->sources) {
        if (!range_has(source->blocks, strand->left.begin) || id_list_has(&strand->tried, source->node))
            continue;
        const struct node *node = chart_find(tree->chart, source->node);
        int nearness = node ? 1 + (node->host == tree->self->host) + (node == tree->self) : 0;
        if (nearness > best) {
            best = nearness;
            strand->asked = source->node;
        }
    }
    if (!strand->asked)
        return false;
    vec_push(&strand->tried, strand->asked);
    strand->tag = outbox_new_id(tree->out);
    tree_send(tree, strand->asked, MSG_GET,
              &(struct get){.tag = strand->tag, .object = fetch->object, .block = strand->left.begin}, NULL);
    return true;
}

enum fetch_news fetch_next(struct fetch *fetch, struct fetched *piece)
{
    bool waiting = false;
    for (struct strand *strand = fetch->strands; strand < fetch->strands + STRANDS; strand++) {
        if (strand->has_piece) {
            strand->has_piece = false;
            *piece = strand->piece;
            return FETCH_PIECE;
        }
        if (!range_length(strand->left) && range_length(fetch->unclaimed)) {
            int64_t end =
                min64(fetch->unclaimed.end, next_multiple(fetch->unclaimed.begin, fetch->chunk_blocks));
            strand->left = (struct range){fetch->unclaimed.begin, end};
            fetch->unclaimed.begin = end;
        }
        if (!range_length(strand->left))
            continue;
        if (!chart_find(fetch->tree->chart, strand->asked) && !ask(fetch, strand))
            return FETCH_FAILED;
        waiting = true;
    }
    return waiting ? FETCH_WAITING : FETCH_DONE;
}

/* Gets a range of a stored array from its holders, a few chunks at a time, trying each copy in turn. */
#pragma once

#include "tree/tree.h"

struct fetched {
    struct range chunk;  /* what the data holds */
    struct range blocks; /* the part that was wanted */
    struct buf *data;    /* the caller's, to unref */
};

enum fetch_news { FETCH_WAITING, FETCH_PIECE, FETCH_DONE, FETCH_FAILED };

struct fetch;

/* No chunk crosses a multiple of `chunk_blocks`, so those stretches can be asked for side by side. */
struct fetch *fetch_start(struct tree *tree, struct object object, struct range blocks, int64_t chunk_blocks,
                          const struct place *sources, size_t count);
void fetch_free(struct fetch *fetch);
/* Accepts NULL, and ignores what it did not ask for. */
void fetch_on_chunk(struct fetch *fetch, const struct chunk *chunk, struct buf *data);
/* Asks for more only as pieces are taken. They come in any order. */
enum fetch_news fetch_next(struct fetch *fetch, struct fetched *piece);

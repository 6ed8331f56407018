/* Gets a range of a stored array from its holders, a few chunks at a time, trying each copy in turn. */
#pragma once

#include "tree/peers.h"

struct chunk_piece {
    struct range chunk;  /* what the data holds */
    struct range blocks; /* the part that was wanted */
    struct buf *data;    /* the caller's, to unref */
};

enum read_result { READ_WAITING, READ_PIECE, READ_DONE, READ_FAILED };

struct chunk_reader;

/* No chunk crosses a multiple of `chunk_blocks`, so those stretches can be asked for side by side. */
struct chunk_reader *chunk_reader_start(struct peers *peers, struct array_key array, struct range blocks,
                                        int64_t chunk_blocks, const struct place *sources, size_t count);
/* After READ_FAILED, goes on with other holders. No piece comes twice. */
void chunk_reader_retry(struct chunk_reader *reader, struct array_key array, const struct place *sources,
                        size_t count);
void chunk_reader_free(struct chunk_reader *reader);
/* Accepts NULL, and ignores what it did not ask for. */
void chunk_reader_on_chunk(struct chunk_reader *reader, const struct chunk *chunk, struct buf *data);
/* Asks for more only as pieces are taken. They come in any order. */
enum read_result chunk_reader_next(struct chunk_reader *reader, struct chunk_piece *piece);

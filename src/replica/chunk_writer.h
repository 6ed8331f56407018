/* Stores chunks in the background: on this node and its buddies, or on others when those are full.
 * A chunk is let go once it has its copies, or at least one and nowhere left to try. */
#pragma once

#include "tree/peers.h"

struct chunk_writer {
    struct peers *peers;
    uint64_t self;             /* the id under which the puts were sent */
    VEC(struct saving) chunks; /* oldest first */
    int64_t bytes;
    int64_t busy_since;
    int64_t retry_at;
    bool has_news;
    char *stuck; /* why no disk takes a chunk; else NULL */
};

void chunk_writer_free(struct chunk_writer *writer);
/* Takes a reference of its own. Chunks of an earlier checkpoint of that job are given up. */
void chunk_writer_add(struct chunk_writer *writer, uint64_t job_key, struct array_key array,
                      struct range blocks, struct buf *data, int64_t copies);
/* Of the chunks that it still holds. */
int64_t chunk_writer_bytes_of(const struct chunk_writer *writer, uint64_t series);
/* Gives up the chunks of jobs that no node serves any more. */
void chunk_writer_follow_tree(struct chunk_writer *writer);
/* Returns false if the answer is not for the chunk writer. */
bool chunk_writer_on_stored(struct chunk_writer *writer, uint64_t from, const struct stored *stored);
void chunk_writer_advance(struct chunk_writer *writer);

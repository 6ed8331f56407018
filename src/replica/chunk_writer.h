/* Stores chunks in the background: on this node and its buddies, or on others when those are full.
 * A chunk is let go once it has its copies, or at least one and nowhere left to try. */
#pragma once

#include "tree/tree.h"

struct saver {
    struct tree *tree;
    uint64_t self;             /* the id under which the puts were sent */
    VEC(struct saving) chunks; /* oldest first */
    int64_t bytes;
    int64_t busy_since;
    int64_t retry_at;
    bool has_news;
    char *stuck; /* why no disk takes a chunk; else NULL */
};

void saver_free(struct saver *saver);
/* Takes a reference of its own. Chunks of an earlier checkpoint of that run are given up. */
void saver_add(struct saver *saver, uint64_t run, struct object object, struct range blocks, struct buf *data,
               int64_t copies);
/* Of the chunks that it still holds. */
int64_t saver_bytes_of(const struct saver *saver, uint64_t series);
/* Gives up the chunks of jobs that no node serves any more. */
void saver_follow_tree(struct saver *saver);
/* Returns false if the answer is not for the saver. */
bool saver_on_stored(struct saver *saver, uint64_t from, const struct stored *stored);
void saver_advance(struct saver *saver);

/* Makes the further copies that the root asks this node to hold, one request after another. */
#pragma once

#include "jobtable/jobs.h"
#include "replica/chunk_reader.h"

struct chunk_copier {
    struct peers *peers;
    struct jobs *jobs;
    VEC(struct copying) queue;
};

void chunk_copier_clear(struct chunk_copier *copier);
void chunk_copier_add(struct chunk_copier *copier, uint64_t from, const struct copy *copy);
void chunk_copier_on_chunk(struct chunk_copier *copier, const struct chunk *chunk, struct buf *data);
void chunk_copier_on_stored(struct chunk_copier *copier, const struct stored *stored);
void chunk_copier_advance(struct chunk_copier *copier);

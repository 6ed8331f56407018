/* Makes the further copies that the root asks this node to hold, one request after another. */
#pragma once

#include "jobtable/jobs.h"
#include "replica/chunk_reader.h"

struct copier {
    struct tree *tree;
    struct jobs *jobs;
    VEC(struct copying) queue;
};

void copier_clear(struct copier *copier);
void copier_add(struct copier *copier, uint64_t from, const struct copy *copy);
void copier_on_chunk(struct copier *copier, const struct chunk *chunk, struct buf *data);
void copier_on_stored(struct copier *copier, const struct stored *stored);
void copier_advance(struct copier *copier);

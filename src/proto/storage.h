/* Between a node and its state folder. Peers and clients use `put`, `stored`, `get` and `chunk` too. */
#pragma once

#include "base/random.h"
#include "field/ranges.h"

// clang-format off
/* One array of a series. Its chunks are the same whoever computed them, for whichever job of the dataset, so
 * any may be mixed. */
#define ARRAY_KEY_FIELDS(X) X(1, ID, dataset) X(2, ID, series) X(3, INT, step)
CODEC_STRUCT(array_key, ARRAY_KEY_FIELDS);

/* Stores the bulk, which may be empty. Answered by `stored` once it is safe on disk. */
#define PUT_FIELDS(X) X(1, ID, tag) X(2, ONE, array, array_key) X(3, ONE, blocks, range)
CODEC_STRUCT(put, PUT_FIELDS);

#define STORED_FIELDS(X) X(1, ID, tag) X(2, BOOL, ok) X(3, TEXT, why_not)
CODEC_STRUCT(stored, STORED_FIELDS);

/* Asks for a sound chunk that holds this block; of several, the one that reaches farthest. */
#define GET_FIELDS(X) X(1, ID, tag) X(2, ONE, array, array_key) X(3, INT, block)
CODEC_STRUCT(get, GET_FIELDS);

/* The bulk holds `blocks`, which is empty if there is no such chunk. */
#define CHUNK_FIELDS(X) X(1, ID, tag) X(2, ONE, blocks, range)
CODEC_STRUCT(chunk, CHUNK_FIELDS);

/* Deletes arrays. An empty list only asks for an `inventory_update`. The root names the jobs that it found them of no use
 * to, and a member that knows of another job in their dataset keeps them. */
#define ERASE_FIELDS(X) X(1, LIST, arrays, array_key) X(2, IDS, job_keys)
CODEC_STRUCT(erase, ERASE_FIELDS);

/* All that one state folder has of an array; no ranges once it is gone. */
#define HOLDING_FIELDS(X) X(1, ONE, array, array_key) X(2, LIST, ranges, range)
CODEC_STRUCT(holding, HOLDING_FIELDS);

/* From the store, after each change and before the answer to what caused it. */
#define INVENTORY_UPDATE_FIELDS(X) \
    X(1, LIST, holdings, holding) /* those that changed */ \
    X(2, INT, room)               /* bytes that it may still store */ \
    X(3, TEXT, warning)           /* a damaged file that was found and deleted */ \
    X(4, BOOL, opening)           /* the first: it lists everything, and follows all stored notes */ \
    X(5, INT, used)
CODEC_STRUCT(inventory_update, INVENTORY_UPDATE_FIELDS);

/* A small named record, in the bulk, that replaces the one before; no bulk deletes it. It is outside the
 * --disk limit, and answered by `stored` if it has a tag. The store sends every sound note when it opens.
 * Names are made of a-z, 0-9 and '-'. */
#define NOTE_FIELDS(X) X(1, ID, tag) X(2, TEXT, name)
CODEC_STRUCT(note, NOTE_FIELDS);
// clang-format on

static inline bool array_key_equal(struct array_key a, struct array_key b)
{
    return a.dataset == b.dataset && a.series == b.series && a.step == b.step;
}

static inline uint64_t array_key_hash(struct array_key array)
{
    return hash_pair(hash_pair(array.dataset, array.series), (uint64_t)array.step);
}

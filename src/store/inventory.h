/* Which chunks a state folder has, what their files are called, and what has changed since the last inventory
 * update. It does no I/O, and starts zeroed. */
#pragma once

#include "base/map.h"
#include "proto/storage.h"

struct chunk_id {
    struct array_key array;
    struct range blocks;
};

struct stored_name {
    char text[96];
};

struct kept_chunk {
    struct range blocks;
    int64_t disk_bytes;
};

struct kept_array {
    struct array_key array;
    VEC(struct kept_chunk) chunks; /* by begin, then by end */
    size_t index;                  /* in inventory.arrays */
    bool changed;
    struct kept_array *same_hash;
};

struct inventory {
    VEC(struct kept_array *) arrays, changed;
    struct map by_hash;
    int64_t disk_bytes;
};

struct stored_name inventory_file_name(struct chunk_id id);
/* False for any name that inventory_file_name would not give. */
bool inventory_parse_name(const char *name, struct chunk_id *id);

/* Replaces a chunk with the same id. */
void inventory_add(struct inventory *inventory, struct chunk_id id, int64_t disk_bytes);
void inventory_remove(struct inventory *inventory, struct chunk_id id);
/* 0 if there is no such chunk. */
int64_t inventory_disk_bytes(const struct inventory *inventory, struct chunk_id id);
/* NULL or without chunks if there is none. */
struct kept_array *inventory_array(const struct inventory *inventory, struct array_key key);
/* Of the chunks that hold this block, the one that reaches farthest; empty if there is none. */
struct range inventory_find(const struct inventory *inventory, struct array_key key, int64_t block);

/* Fills in the holdings that changed since the last call. They live in the pool. */
void inventory_take_changes(struct inventory *inventory, struct pool *pool, struct inventory_update *update);
void inventory_free(struct inventory *inventory);

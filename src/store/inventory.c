#include "store/inventory.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#define CHUNK_PREFIX "chunk"

enum { NAME_NUMBERS = 5 };

struct stored_name inventory_file_name(struct chunk_id id)
{
    struct stored_name name;
    snprintf(name.text, sizeof name.text,
             CHUNK_PREFIX "-%016" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64, id.array.dataset,
             id.array.series, (uint64_t)id.array.step, (uint64_t)id.blocks.begin, (uint64_t)id.blocks.end);
    return name;
}

bool inventory_parse_name(const char *name, struct chunk_id *id)
{
    uint64_t numbers[NAME_NUMBERS];
    char *at = strchr(name, '-');
    for (int i = 0; i < NAME_NUMBERS; i++) {
        if (!at || *at != '-')
            return false;
        numbers[i] = strtoull(at + 1, &at, 16);
    }
    *id =
        (struct chunk_id){.array = {.dataset = numbers[0], .series = numbers[1], .step = (int64_t)numbers[2]},
                          .blocks = {(int64_t)numbers[3], (int64_t)numbers[4]}};
    return id->blocks.begin < id->blocks.end && !strcmp(name, inventory_file_name(*id).text);
}

struct kept_array *inventory_array(const struct inventory *inventory, struct array_key key)
{
    struct kept_array *array = map_get(&inventory->by_hash, array_key_hash(key));
    while (array && !array_key_equal(array->array, key))
        array = array->same_hash;
    return array;
}

static struct kept_array *add_array(struct inventory *inventory, struct array_key key)
{
    struct kept_array *array = mem_zeroed(1, sizeof *array);
    array->array = key;
    array->index = inventory->arrays.count;
    array->same_hash = map_get(&inventory->by_hash, array_key_hash(key));
    map_put(&inventory->by_hash, array_key_hash(key), array);
    vec_push(&inventory->arrays, array);
    return array;
}

static void remove_array(struct inventory *inventory, struct kept_array *array)
{
    assert(!array->chunks.count && !array->changed && inventory->arrays.at[array->index] == array);
    uint64_t hash = array_key_hash(array->array);
    struct kept_array *first = map_remove(&inventory->by_hash, hash), **link = &first;
    while (*link != array)
        link = &(*link)->same_hash;
    *link = array->same_hash;
    if (first)
        map_put(&inventory->by_hash, hash, first);
    struct kept_array *last = inventory->arrays.at[--inventory->arrays.count];
    inventory->arrays.at[array->index] = last;
    last->index = array->index;
    vec_free(&array->chunks);
    free(array);
}

static void mark_changed(struct inventory *inventory, struct kept_array *array)
{
    if (!array->changed)
        vec_push(&inventory->changed, array);
    array->changed = true;
}

/* Whether the array has this chunk, and where it is or would go. */
static bool locate(const struct kept_array *array, struct range blocks, size_t *index)
{
    size_t low = 0, high = array->chunks.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct range there = array->chunks.at[middle].blocks;
        if (there.begin < blocks.begin || (there.begin == blocks.begin && there.end < blocks.end))
            low = middle + 1;
        else
            high = middle;
    }
    *index = low;
    return low < array->chunks.count && range_equal(array->chunks.at[low].blocks, blocks);
}

void inventory_add(struct inventory *inventory, struct chunk_id id, int64_t disk_bytes)
{
    assert(id.blocks.begin < id.blocks.end && disk_bytes > 0);
    struct kept_array *array = inventory_array(inventory, id.array);
    if (!array)
        array = add_array(inventory, id.array);
    struct kept_chunk chunk = {.blocks = id.blocks, .disk_bytes = disk_bytes};
    size_t at;
    if (locate(array, id.blocks, &at)) {
        inventory->disk_bytes -= array->chunks.at[at].disk_bytes;
        array->chunks.at[at] = chunk;
    } else {
        vec_insert(&array->chunks, at, chunk);
    }
    inventory->disk_bytes += disk_bytes;
    mark_changed(inventory, array);
}

void inventory_remove(struct inventory *inventory, struct chunk_id id)
{
    struct kept_array *array = inventory_array(inventory, id.array);
    size_t at;
    if (!array || !locate(array, id.blocks, &at))
        return;
    inventory->disk_bytes -= array->chunks.at[at].disk_bytes;
    assert(inventory->disk_bytes >= 0);
    vec_remove(&array->chunks, at);
    mark_changed(inventory, array);
}

int64_t inventory_disk_bytes(const struct inventory *inventory, struct chunk_id id)
{
    const struct kept_array *array = inventory_array(inventory, id.array);
    size_t at;
    return array && locate(array, id.blocks, &at) ? array->chunks.at[at].disk_bytes : 0;
}

struct range inventory_find(const struct inventory *inventory, struct array_key key, int64_t block)
{
    const struct kept_array *array = inventory_array(inventory, key);
    struct range best = {0};
    for (size_t i = 0; array && i < array->chunks.count && array->chunks.at[i].blocks.begin <= block; i++) {
        struct range blocks = array->chunks.at[i].blocks;
        if (range_has(blocks, block) && (!range_has(best, block) || blocks.end >= best.end))
            best = blocks;
    }
    return best;
}

static struct holding summarise(const struct kept_array *array, struct pool *pool)
{
    range_set held = {0};
    vec_each (chunk, &array->chunks) {
        assert(chunk == array->chunks.at || chunk[-1].blocks.begin <= chunk->blocks.begin);
        range_set_add(&held, chunk->blocks);
    }
    struct holding holding = {.array = array->array,
                              .ranges = pool_copy(pool, held.at, held.count, sizeof *held.at),
                              .ranges_count = held.count};
    vec_free(&held);
    return holding;
}

void inventory_take_changes(struct inventory *inventory, struct pool *pool, struct inventory_update *update)
{
    update->holdings = pool_alloc(pool, inventory->changed.count, sizeof *update->holdings);
    update->holdings_count = 0;
    vec_each (array, &inventory->changed) {
        update->holdings[update->holdings_count++] = summarise(*array, pool);
        (*array)->changed = false;
        if (!(*array)->chunks.count)
            remove_array(inventory, *array);
    }
    inventory->changed.count = 0;
    assert(!inventory->arrays.count == !inventory->disk_bytes);
}

void inventory_free(struct inventory *inventory)
{
    vec_each (array, &inventory->arrays) {
        vec_free(&(*array)->chunks);
        free(*array);
    }
    vec_free(&inventory->arrays);
    vec_free(&inventory->changed);
    map_free(&inventory->by_hash);
    *inventory = (struct inventory){0};
}

#include "base/map.h"

#include "base/mem.h"
#include "base/random.h"

#include <assert.h>

struct map_slot {
    uint64_t key;
    void *value;
};

static size_t home(const struct map *map, uint64_t key)
{
    return hash_pair(key, 0) & (map->room - 1);
}

static struct map_slot *find(const struct map *map, uint64_t key)
{
    size_t at = home(map, key);
    while (map->slots[at].value && map->slots[at].key != key)
        at = (at + 1) & (map->room - 1);
    return &map->slots[at];
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? find(map, key)->value : NULL;
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->room = old.room ? 2 * old.room : 8;
    map->slots = mem_zeroed(map->room, sizeof *map->slots);
    for (size_t i = 0; i < old.room; i++)
        if (old.slots[i].value)
            *find(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void map_put(struct map *map, uint64_t key, void *value)
{
    assert(value);
    if (2 * map->count >= map->room)
        grow(map);
    struct map_slot *slot = find(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){.key = key, .value = value};
}

void *map_remove(struct map *map, uint64_t key)
{
    void *value = map_get(map, key);
    if (!value)
        return NULL;
    size_t mask = map->room - 1, hole = (size_t)(find(map, key) - map->slots);
    /* Pull back each later entry whose probe sequence passes through the hole. */
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        if (((at - home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
    return value;
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

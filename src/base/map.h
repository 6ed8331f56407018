/* A hash map from 64-bit keys to pointers that are not NULL. It starts zeroed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_slot *slots;
    size_t count, room;
};

void *map_get(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, void *value);
/* Returns what was there, or NULL. */
void *map_remove(struct map *map, uint64_t key);
/* Leaves the values to the caller. */
void map_free(struct map *map);

/* A binary heap in a vector, with the first item at index 0.
 * The functions are inlined into each caller, so that its order and its item's size are constants. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

typedef bool heap_order(const void *context, const void *a, const void *b); /* whether a goes before b */

__attribute__((always_inline)) static inline void heap_sift_up(char *items, size_t count, size_t size,
                                                               const void *added, heap_order *is_before,
                                                               const void *context)
{
    size_t at = count - 1;
    for (; at && is_before(context, added, items + (at - 1) / 2 * size); at = (at - 1) / 2)
        memcpy(items + at * size, items + (at - 1) / 2 * size, size);
    memcpy(items + at * size, added, size);
}

/* Fills the hole at index 0 with the item that lies just past the count. */
__attribute__((always_inline)) static inline void heap_sift_down(char *items, size_t count, size_t size,
                                                                 heap_order *is_before, const void *context)
{
    const char *last = items + count * size;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_before(context, items + (child + 1) * size, items + child * size);
        if (!is_before(context, items + child * size, last))
            break;
        memcpy(items + at * size, items + child * size, size);
    }
    memmove(items + at * size, last, size);
}

#define heap_push(v, item, is_before, context)                                                   \
    do {                                                                                         \
        __typeof__(*(v)->at) added_ = item;                                                      \
        vec_push(v, added_);                                                                     \
        heap_sift_up((char *)(v)->at, (v)->count, sizeof *(v)->at, &added_, is_before, context); \
    } while (0)

/* Removes the first item, and gives it. The heap must not be empty. */
#define heap_pop(v, is_before, context)                                                     \
    __extension__({                                                                         \
        __typeof__(*(v)->at) first_ = (v)->at[0];                                           \
        heap_sift_down((char *)(v)->at, --(v)->count, sizeof *(v)->at, is_before, context); \
        first_;                                                                             \
    })

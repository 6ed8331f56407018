/* Allocation: checked malloc, growable vectors, and pools that free many objects at once.
 * These abort when memory runs out. Field data, which can be too large, is allocated elsewhere. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t clamp64(int64_t x, int64_t low, int64_t high)
{
    return max64(low, min64(x, high));
}

/* For a >= 0 and b > 0. */
static inline int64_t divide_up(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

static inline int64_t next_multiple(int64_t after, int64_t every)
{
    return (after / every + 1) * every;
}

/* In [0, b), for b > 0. */
static inline int64_t modulo(int64_t a, int64_t b)
{
    return (a % b + b) % b;
}

__attribute__((returns_nonnull)) void *mem_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *mem_resize(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) char *mem_text(const char *text);
__attribute__((returns_nonnull)) char *mem_format(const char *format, ...) PRINTF_LIKE(1, 2);
__attribute__((returns_nonnull)) FILE *mem_stream(char **text, size_t *size);

/* What follows the prefix; NULL if the text does not start with it. */
static inline const char *text_after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* A vector starts zeroed. Pushing may move its items. */
#define VEC(type)             \
    struct {                  \
        __typeof__(type) *at; \
        size_t count, room;   \
    }

__attribute__((returns_nonnull)) void *vec_grown(void *at, size_t count, size_t *room, size_t size);
void vec_cut(void *at, size_t *count, size_t index, size_t removed, size_t size);

#define vec_push(v, ...)                                                       \
    do {                                                                       \
        __typeof__(*(v)->at) pushed_ = __VA_ARGS__;                            \
        (v)->at = vec_grown((v)->at, (v)->count, &(v)->room, sizeof *(v)->at); \
        (v)->at[(v)->count++] = pushed_;                                       \
    } while (0)
#define vec_insert(v, index, ...)                                                                     \
    do {                                                                                              \
        __typeof__(*(v)->at) inserted_ = __VA_ARGS__;                                                 \
        size_t index_ = index;                                                                        \
        vec_push(v, inserted_);                                                                       \
        memmove(&(v)->at[index_ + 1], &(v)->at[index_], ((v)->count - 1 - index_) * sizeof *(v)->at); \
        (v)->at[index_] = inserted_;                                                                  \
    } while (0)
/* Both keep the order of the rest. */
#define vec_remove(v, index) vec_cut((v)->at, &(v)->count, index, 1, sizeof *(v)->at)
#define vec_shift(v, removed) vec_cut((v)->at, &(v)->count, 0, removed, sizeof *(v)->at)
#define vec_last(v) (&(v)->at[(v)->count - 1])
#define vec_free(v) (free((v)->at), (v)->at = NULL, (v)->count = (v)->room = 0)
/* `item` points at each element in turn. The body must not push to the vector or remove from it. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared
#define vec_each(item, v) \
    for (__typeof__((v)->at[0]) *item = (v)->at; item && item < (v)->at + (v)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

/* A pool starts zeroed, and may be used again after pool_free. What it returns is zeroed. */
struct pool {
    struct pool_page *pages;
};

__attribute__((returns_nonnull)) void *pool_alloc(struct pool *pool, size_t count, size_t size);
__attribute__((returns_nonnull)) void *pool_copy(struct pool *pool, const void *items, size_t count,
                                                 size_t size);
__attribute__((returns_nonnull)) char *pool_text(struct pool *pool, const char *text);
__attribute__((returns_nonnull)) char *pool_format(struct pool *pool, const char *format, ...)
    PRINTF_LIKE(2, 3);
void pool_free(struct pool *pool);

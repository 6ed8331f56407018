#include "base/mem.h"

#include <assert.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

enum { FIRST_PAGE_BYTES = 512, LARGEST_PAGE_BYTES = 1 << 16 };

struct pool_page {
    struct pool_page *next;
    size_t used, size;
    alignas(max_align_t) unsigned char bytes[];
};

static void *checked(void *memory)
{
    if (!memory) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

static size_t product(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        checked(NULL);
    return bytes ? bytes : 1;
}

void *mem_zeroed(size_t count, size_t size)
{
    return checked(calloc(1, product(count, size)));
}

void *mem_resize(void *memory, size_t count, size_t size)
{
    return checked(realloc(memory, product(count, size)));
}

char *mem_text(const char *text)
{
    return checked(strdup(text));
}

FILE *mem_stream(char **text, size_t *size)
{
    return checked(open_memstream(text, size));
}

PRINTF_LIKE(1, 0) static char *formatted(const char *format, va_list args)
{
    char *text;
    return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *mem_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = formatted(format, args);
    va_end(args);
    return text;
}

void *vec_grown(void *at, size_t count, size_t *room, size_t size)
{
    if (count < *room)
        return at;
    *room = count ? 2 * count : 4;
    return mem_resize(at, *room, size);
}

void vec_cut(void *at, size_t *count, size_t index, size_t removed, size_t size)
{
    assert(index + removed <= *count);
    if (!removed)
        return;
    char *hole = (char *)at + index * size;
    *count -= removed;
    memmove(hole, hole + removed * size, (*count - index) * size);
}

void *pool_alloc(struct pool *pool, size_t count, size_t size)
{
    size_t unit = alignof(max_align_t), bytes = (product(count, size) + unit - 1) / unit * unit;
    struct pool_page *page = pool->pages;
    if (!page || page->size - page->used < bytes) {
        size_t room = page ? (size_t)min64(2 * (int64_t)page->size, LARGEST_PAGE_BYTES) : FIRST_PAGE_BYTES;
        room = room > bytes ? room : bytes;
        page = mem_zeroed(1, sizeof *page + room);
        page->size = room;
        page->next = pool->pages;
        pool->pages = page;
    }
    page->used += bytes;
    return page->bytes + page->used - bytes;
}

void *pool_copy(struct pool *pool, const void *items, size_t count, size_t size)
{
    void *copy = pool_alloc(pool, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *pool_text(struct pool *pool, const char *text)
{
    return pool_copy(pool, text, strlen(text) + 1, 1);
}

char *pool_format(struct pool *pool, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = formatted(format, args);
    va_end(args);
    char *copy = pool_text(pool, text);
    free(text);
    return copy;
}

void pool_free(struct pool *pool)
{
    while (pool->pages) {
        struct pool_page *page = pool->pages;
        pool->pages = page->next;
        free(page);
    }
}

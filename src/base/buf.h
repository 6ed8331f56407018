/* Reference-counted bytes that do not change once shared. Any thread may take or drop a reference.
 * The member passes field data along as these handles, and never looks inside. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct buf {
    atomic_int references;
    size_t size;
    uint8_t *data;
    void (*release)(struct buf *buf); /* frees the bytes and the handle; embed the struct to keep more */
};

/* The bytes are uninitialised. */
struct buf *buf_new(size_t size);
struct buf *buf_copy(const void *data, size_t size);
/* Both accept NULL. */
struct buf *buf_ref(struct buf *buf);
void buf_unref(struct buf *buf);

static inline size_t buf_size(const struct buf *buf)
{
    return buf ? buf->size : 0;
}

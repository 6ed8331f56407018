#include "base/buf.h"

#include "base/mem.h"

static void release_plain(struct buf *buf)
{
    free(buf);
}

struct buf *buf_new(size_t size)
{
    struct buf *buf = mem_resize(NULL, 1, sizeof *buf + size);
    atomic_init(&buf->references, 1);
    buf->size = size;
    buf->data = (uint8_t *)(buf + 1);
    buf->release = release_plain;
    return buf;
}

struct buf *buf_copy(const void *data, size_t size)
{
    struct buf *buf = buf_new(size);
    if (size)
        memcpy(buf->data, data, size);
    return buf;
}

struct buf *buf_ref(struct buf *buf)
{
    if (buf)
        atomic_fetch_add_explicit(&buf->references, 1, memory_order_relaxed);
    return buf;
}

void buf_unref(struct buf *buf)
{
    if (buf && atomic_fetch_sub_explicit(&buf->references, 1, memory_order_acq_rel) == 1)
        buf->release(buf);
}

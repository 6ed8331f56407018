#include "net/compression.h"

#include "base/mem.h"

#include <blosc.h>

enum {
    LEAST_BYTES = 32 << 10,
    MOST_BYTES = 16 << 20, /* which also bounds what a few bytes from a peer can grow into */
    SAMPLE_SPOTS = 4,
    SAMPLE_DIVISOR = 128,
    LEAST_SPOT_BYTES = 1 << 10,
    MOST_SPOT_BYTES = 4 << 10,
    BLOCK_BYTES = 64 << 10,
    LEVEL = 5,
};
/* Compressing and expanding take about 0.4 of the time that encrypting and sending the same bytes would. */
#define WORTHWHILE_RATIO 0.6
#define WORTHWHILE_RATIO_IF_TIGHT 0.85

/* Returns the size, or 0 if it does not fit. */
static size_t compress(const uint8_t *from, size_t size, size_t value_bytes, uint8_t *to, size_t room)
{
    int compressed = blosc_compress_ctx(LEVEL, BLOSC_SHUFFLE, value_bytes, size, from, to, room,
                                        BLOSC_LZ4_COMPNAME, BLOCK_BYTES, 1);
    return compressed > 0 ? (size_t)compressed : 0;
}

/* The size of value by which a sample compresses best; 0 if none brings it down to this ratio. */
static size_t choose_value_bytes(const struct buf *data, double ratio)
{
    uint8_t sample[SAMPLE_SPOTS * MOST_SPOT_BYTES], compressed[sizeof sample];
    size_t spot =
        (size_t)clamp64((int64_t)data->size / SAMPLE_DIVISOR, LEAST_SPOT_BYTES, MOST_SPOT_BYTES) / 8 * 8;
    for (size_t n = 0; n < SAMPLE_SPOTS; n++)
        memcpy(sample + n * spot,
               data->data + data->size / SAMPLE_SPOTS * n / 8 * 8 + data->size / SAMPLE_SPOTS / 16 * 8, spot);
    size_t best = 0, least = (size_t)(ratio * SAMPLE_SPOTS * (double)spot);
    for (size_t value_bytes = sizeof(float); value_bytes <= sizeof(double); value_bytes *= 2) {
        size_t size = compress(sample, SAMPLE_SPOTS * spot, value_bytes, compressed, sizeof compressed);
        best = size && size < least ? value_bytes : best;
        least = size && size < least ? size : least;
    }
    return best;
}

struct buf *compression_try(const struct buf *data, bool is_tight)
{
    size_t size = buf_size(data);
    size_t value_bytes =
        size >= LEAST_BYTES && size <= MOST_BYTES
            ? choose_value_bytes(data, is_tight ? WORTHWHILE_RATIO_IF_TIGHT : WORTHWHILE_RATIO)
            : 0;
    if (!value_bytes)
        return NULL;
    struct buf *room = buf_new(size);
    size_t compressed = compress(data->data, size, value_bytes, room->data, size);
    struct buf *kept = compressed ? buf_copy(room->data, compressed) : NULL;
    buf_unref(room);
    return kept;
}

struct buf *compression_undo(const struct buf *compressed)
{
    size_t size;
    if (!compressed || blosc_cbuffer_validate(compressed->data, compressed->size, &size) || !size ||
        size > MOST_BYTES)
        return NULL;
    struct buf *data = buf_new(size);
    if (blosc_decompress_ctx(compressed->data, data->data, size, 1) == (int)size)
        return data;
    buf_unref(data);
    return NULL;
}

#include "archive/frames.h"

#include <endian.h>

enum { LENGTH_BYTES = sizeof(uint32_t), PREFIX_BYTES = LENGTH_BYTES + sizeof(uint64_t) };

void frames_append(frame_buffer *buffer, struct bytes frames)
{
    if (!frames.size)
        return;
    if (buffer->room < buffer->count + frames.size) {
        buffer->room = buffer->count + buffer->count / 4 + frames.size;
        buffer->at = mem_resize(buffer->at, buffer->room, 1);
    }
    memcpy(buffer->at + buffer->count, frames.data, frames.size);
    buffer->count += frames.size;
}

void frames_add(frame_buffer *buffer, uint64_t job_key, const struct codec *codec, const void *record)
{
    struct buf *encoded = codec_encode(codec, record);
    uint32_t length = htole32((uint32_t)encoded->size);
    uint64_t key = htole64(job_key);
    frames_append(buffer, (struct bytes){(const uint8_t *)&length, sizeof length});
    frames_append(buffer, (struct bytes){(const uint8_t *)&key, sizeof key});
    frames_append(buffer, (struct bytes){encoded->data, encoded->size});
    buf_unref(encoded);
}

bool frames_next(struct bytes *rest, struct frame *frame)
{
    uint32_t length;
    uint64_t key;
    if (rest->size < PREFIX_BYTES)
        return false;
    memcpy(&length, rest->data, sizeof length);
    memcpy(&key, rest->data + LENGTH_BYTES, sizeof key);
    size_t size = le32toh(length);
    if (size > rest->size - PREFIX_BYTES)
        return false;
    *frame = (struct frame){.job_key = le64toh(key),
                            .record = {rest->data + PREFIX_BYTES, size},
                            .whole = {rest->data, PREFIX_BYTES + size}};
    *rest = (struct bytes){rest->data + frame->whole.size, rest->size - frame->whole.size};
    return true;
}

bool frames_are_whole(struct bytes frames)
{
    for (struct frame frame; frames.size;)
        if (!frames_next(&frames, &frame))
            return false;
    return true;
}

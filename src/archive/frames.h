/* Records one after another, each behind its length and its job's key, so that a reader can pass over those
 * of other jobs without decoding them. */
#pragma once

#include "base/codec.h"

/* Starts zeroed; end it with vec_free. */
typedef VEC(uint8_t) frame_buffer;

struct frame {
    uint64_t job_key;
    struct bytes record, whole;
};

void frames_add(frame_buffer *buffer, uint64_t job_key, const struct codec *codec, const void *record);
void frames_append(frame_buffer *buffer, struct bytes frames);
/* Takes the first frame off `rest`. False if no whole one is left. */
bool frames_next(struct bytes *rest, struct frame *frame);
bool frames_are_whole(struct bytes frames);

static inline struct bytes frames_of(const frame_buffer *buffer)
{
    return (struct bytes){buffer->at, buffer->count};
}

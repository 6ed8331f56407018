/* What the encoder and the decoder both know about list fields. */
#pragma once

#include "base/codec.h"

/* How every list lies in its record. It is copied in and out, as the pointer's real type varies. */
struct codec_list {
    char *items;
    size_t count;
};

static inline bool codec_is_list(enum codec_kind kind)
{
    return kind >= CODEC_INTS;
}

static inline enum codec_kind codec_item_kind(enum codec_kind list)
{
    static const enum codec_kind items[] = {CODEC_INT, CODEC_ID, CODEC_REAL, CODEC_TEXT, CODEC_ONE};
    return items[list - CODEC_INTS];
}

static inline size_t codec_item_size(const struct codec_field *field)
{
    if (field->kind == CODEC_LIST)
        return field->type->size;
    return field->kind == CODEC_TEXTS ? sizeof(char *) : sizeof(int64_t);
}

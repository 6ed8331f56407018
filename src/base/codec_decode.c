#include "base/codec_list.h"

#include <msgpack.h>

/* Decoded lists may take this many times the encoded size. Empty records are the worst honest case. */
enum { GROWTH_LIMIT = 128, GROWTH_ALLOWANCE = 1 << 16 };

struct decoder {
    struct pool *pool;
    size_t budget;
};

/* What follows each type byte from 0xc0 on: a length of so many bytes, that counts payload bytes
 * (0 items each), array items (1) or map entries (2); then a fixed number of bytes. */
static const struct {
    uint8_t length_bytes, items_each, fixed_bytes;
} TYPES[32] = {
    {0, 0, 0},  {0, 0, 0}, {0, 0, 0}, {0, 0, 0}, {1, 0, 0}, {2, 0, 0}, {4, 0, 0}, {1, 0, 1},
    {2, 0, 1},  {4, 0, 1}, {0, 0, 4}, {0, 0, 8}, {0, 0, 1}, {0, 0, 2}, {0, 0, 4}, {0, 0, 8},
    {0, 0, 1},  {0, 0, 2}, {0, 0, 4}, {0, 0, 8}, {0, 0, 2}, {0, 0, 3}, {0, 0, 5}, {0, 0, 9},
    {0, 0, 17}, {1, 0, 0}, {2, 0, 0}, {4, 0, 0}, {2, 1, 0}, {4, 1, 0}, {2, 2, 0}, {4, 2, 0},
};

/* msgpack-c allocates a container's declared count at once, so first see that the bytes can back it. */
static bool counts_are_honest(const uint8_t *data, size_t size)
{
    uint64_t owed = 1, at = 0;
    for (; owed && at + owed <= size; owed--) {
        unsigned type = data[at++];
        if (type >= 0x80 && type < 0xa0) {
            owed += (uint64_t)(type & 15) * (type < 0x90 ? 2 : 1);
        } else if (type >= 0xa0 && type < 0xc0) {
            at += type & 31;
        } else if (type >= 0xc0 && type < 0xe0) {
            uint64_t length = 0;
            for (unsigned i = 0; i < TYPES[type - 0xc0].length_bytes; i++, at++)
                length = length << 8 | (at < size ? data[at] : 0);
            owed += length * TYPES[type - 0xc0].items_each;
            at += TYPES[type - 0xc0].fixed_bytes + (TYPES[type - 0xc0].items_each ? 0 : length);
        }
    }
    return !owed && at == size;
}

static void clear_texts(const struct codec *codec, char *record)
{
    for (const struct codec_field *field = codec->fields(); field->key; field++) {
        if (field->kind == CODEC_TEXT)
            *(const char **)(record + field->offset) = "";
        else if (field->kind == CODEC_ONE)
            clear_texts(field->type, record + field->offset);
    }
}

static bool take_int(const msgpack_object *object, int64_t *value)
{
    *value = object->via.i64;
    return object->type == MSGPACK_OBJECT_NEGATIVE_INTEGER ||
           (object->type == MSGPACK_OBJECT_POSITIVE_INTEGER && object->via.u64 <= INT64_MAX);
}

static bool take_text(struct decoder *decoder, const msgpack_object *object, const char **text)
{
    if (object->type != MSGPACK_OBJECT_STR || memchr(object->via.str.ptr, 0, object->via.str.size))
        return false;
    size_t size = object->via.str.size;
    *text = memcpy(pool_alloc(decoder->pool, size + 1, 1), object->via.str.ptr, size);
    return true;
}

static bool take_record(struct decoder *decoder, const msgpack_object *object, const struct codec *codec,
                        char *record);

static bool take_value(struct decoder *decoder, const msgpack_object *object, enum codec_kind kind,
                       const struct codec *type, char *at)
{
    switch (kind) {
    case CODEC_INT:
        return take_int(object, (int64_t *)at);
    case CODEC_ID:
        *(uint64_t *)at = object->via.u64;
        return object->type == MSGPACK_OBJECT_POSITIVE_INTEGER;
    case CODEC_REAL:
        *(double *)at = object->via.f64;
        return object->type == MSGPACK_OBJECT_FLOAT64;
    case CODEC_BOOL:
        *(bool *)at = object->type == MSGPACK_OBJECT_BOOLEAN && object->via.boolean;
        return object->type == MSGPACK_OBJECT_BOOLEAN;
    case CODEC_TEXT:
        return take_text(decoder, object, (const char **)at);
    case CODEC_BYTES:
        if (object->type != MSGPACK_OBJECT_BIN)
            return false;
        *(struct bytes *)at = (struct bytes){
            pool_copy(decoder->pool, object->via.bin.ptr, object->via.bin.size, 1), object->via.bin.size};
        return true;
    case CODEC_TRIPLE:
        if (object->type != MSGPACK_OBJECT_ARRAY || object->via.array.size != 3)
            return false;
        for (int i = 0; i < 3; i++)
            if (!take_int(&object->via.array.ptr[i], (int64_t *)at + i))
                return false;
        return true;
    default:
        return take_record(decoder, object, type, at);
    }
}

static bool take_field(struct decoder *decoder, const msgpack_object *object, const struct codec_field *field,
                       char *at)
{
    if (!codec_is_list(field->kind))
        return take_value(decoder, object, field->kind, field->type, at);
    size_t size = codec_item_size(field);
    if (object->type != MSGPACK_OBJECT_ARRAY || object->via.array.size > decoder->budget / size)
        return false;
    struct codec_list list = {pool_alloc(decoder->pool, object->via.array.size, size),
                              object->via.array.size};
    decoder->budget -= list.count * size;
    memcpy(at, &list, sizeof list);
    for (size_t i = 0; i < list.count; i++)
        if (!take_value(decoder, &object->via.array.ptr[i], codec_item_kind(field->kind), field->type,
                        list.items + i * size))
            return false;
    return true;
}

static bool take_record(struct decoder *decoder, const msgpack_object *object, const struct codec *codec,
                        char *record)
{
    if (object->type != MSGPACK_OBJECT_MAP)
        return false;
    clear_texts(codec, record);
    for (size_t i = 0; i < object->via.map.size; i++) {
        const msgpack_object_kv *entry = &object->via.map.ptr[i];
        if (entry->key.type != MSGPACK_OBJECT_POSITIVE_INTEGER)
            return false;
        const struct codec_field *field = codec->fields();
        while (field->key && field->key != entry->key.via.u64)
            field++;
        if (field->key && !take_field(decoder, &entry->val, field, record + field->offset))
            return false;
    }
    return true;
}

void *codec_decode(const struct codec *codec, const void *data, size_t size, struct pool *pool)
{
    if (!counts_are_honest(data, size))
        return NULL;
    struct decoder decoder = {pool, GROWTH_LIMIT * size + GROWTH_ALLOWANCE};
    char *record = pool_alloc(pool, 1, codec->size);
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    size_t used = 0;
    bool ok = msgpack_unpack_next(&unpacked, data, size, &used) == MSGPACK_UNPACK_SUCCESS && used == size &&
              take_record(&decoder, &unpacked.data, codec, record);
    msgpack_unpacked_destroy(&unpacked);
    return ok ? record : NULL;
}

/* Encoding and copying. Decoding, which faces hostile bytes, is in codec_decode.c. */
#include "base/codec_list.h"
#include "base/random.h"

#include <msgpack.h>

/* Nearly all messages fit, and are then packed only once. */
enum { SMALL_RECORD_BYTES = 4096 };

static const struct codec_field *no_fields(void)
{
    static const struct codec_field end = {0};
    return &end;
}

const struct codec nothing_codec = {.name = "nothing", .size = 1, .fields = no_fields};

static bool is_zero(const char *at, size_t size)
{
    static const char zeros[3 * sizeof(int64_t)];
    return !memcmp(at, zeros, size);
}

static bool is_empty(const struct codec_field *field, const char *at)
{
    switch (field->kind) {
    case CODEC_INT:
    case CODEC_ID:
    case CODEC_REAL: /* by its bits, so that -0.0 travels */
        return is_zero(at, sizeof(int64_t));
    case CODEC_BOOL:
        return !*(const bool *)at;
    case CODEC_TEXT:
        return !*(const char *const *)at || !**(const char *const *)at;
    case CODEC_TRIPLE:
        return is_zero(at, 3 * sizeof(int64_t));
    case CODEC_ONE:
        for (const struct codec_field *inner = field->type->fields(); inner->key; inner++)
            if (!is_empty(inner, at + inner->offset))
                return false;
        return true;
    default: /* bytes and lists: a pointer, then a count */
        return is_zero(at + sizeof(char *), sizeof(size_t));
    }
}

static void pack_record(msgpack_packer *packer, const struct codec *codec, const char *record);

static void pack_value(msgpack_packer *packer, enum codec_kind kind, const struct codec *type, const char *at)
{
    if (kind == CODEC_INT) {
        msgpack_pack_int64(packer, *(const int64_t *)at);
    } else if (kind == CODEC_ID) {
        msgpack_pack_uint64(packer, *(const uint64_t *)at);
    } else if (kind == CODEC_REAL) {
        msgpack_pack_double(packer, *(const double *)at);
    } else if (kind == CODEC_BOOL) {
        msgpack_pack_true(packer);
    } else if (kind == CODEC_TEXT) {
        const char *text = *(const char *const *)at ? *(const char *const *)at : "";
        msgpack_pack_str_with_body(packer, text, strlen(text));
    } else if (kind == CODEC_BYTES) {
        const struct bytes *bytes = (const struct bytes *)at;
        msgpack_pack_bin_with_body(packer, bytes->data, bytes->size);
    } else if (kind == CODEC_TRIPLE) {
        msgpack_pack_array(packer, 3);
        for (int i = 0; i < 3; i++)
            msgpack_pack_int64(packer, ((const int64_t *)at)[i]);
    } else {
        pack_record(packer, type, at);
    }
}

static void pack_record(msgpack_packer *packer, const struct codec *codec, const char *record)
{
    const struct codec_field *fields = codec->fields();
    size_t present = 0;
    for (const struct codec_field *field = fields; field->key; field++)
        present += !is_empty(field, record + field->offset);
    msgpack_pack_map(packer, present);
    for (const struct codec_field *field = fields; field->key; field++) {
        const char *at = record + field->offset;
        if (is_empty(field, at))
            continue;
        msgpack_pack_unsigned_int(packer, field->key);
        if (!codec_is_list(field->kind)) {
            pack_value(packer, field->kind, field->type, at);
            continue;
        }
        struct codec_list list;
        memcpy(&list, at, sizeof list);
        msgpack_pack_array(packer, list.count);
        for (size_t i = 0; i < list.count; i++)
            pack_value(packer, codec_item_kind(field->kind), field->type,
                       list.items + i * codec_item_size(field));
    }
}

struct sink {
    uint8_t *data;
    size_t room;
    size_t size; /* goes on counting past the room */
};

static int sink_write(void *context, const char *bytes, size_t size)
{
    struct sink *sink = context;
    if (size && sink->size + size <= sink->room)
        memcpy(sink->data + sink->size, bytes, size);
    sink->size += size;
    return 0;
}

struct buf *codec_encode(const struct codec *codec, const void *record)
{
    uint8_t small[SMALL_RECORD_BYTES];
    struct sink sink = {.data = small, .room = sizeof small};
    msgpack_packer packer;
    msgpack_packer_init(&packer, &sink, sink_write);
    pack_record(&packer, codec, record);
    if (sink.size <= sink.room)
        return buf_copy(small, sink.size);
    struct buf *buf = buf_new(sink.size);
    sink = (struct sink){.data = buf->data, .room = buf->size};
    pack_record(&packer, codec, record);
    return buf;
}

uint64_t codec_hash(const struct codec *codec, const void *record)
{
    struct buf *buf = codec_encode(codec, record);
    uint64_t hash = hash_bytes(buf->data, buf->size);
    buf_unref(buf);
    return hash;
}

/* Replaces what a shallow copy points at with copies in the pool. */
static void deepen(enum codec_kind kind, const struct codec *type, char *at, struct pool *pool)
{
    if (kind == CODEC_TEXT) {
        const char **text = (const char **)at;
        *text = *text && **text ? pool_text(pool, *text) : "";
    } else if (kind == CODEC_BYTES) {
        struct bytes *bytes = (struct bytes *)at;
        bytes->data = bytes->size ? pool_copy(pool, bytes->data, bytes->size, 1) : NULL;
    }
    if (kind != CODEC_ONE)
        return;
    for (const struct codec_field *field = type->fields(); field->key; field++) {
        if (!codec_is_list(field->kind)) {
            deepen(field->kind, field->type, at + field->offset, pool);
            continue;
        }
        struct codec_list list;
        size_t size = codec_item_size(field);
        memcpy(&list, at + field->offset, sizeof list);
        list.items = list.count ? pool_copy(pool, list.items, list.count, size) : NULL;
        memcpy(at + field->offset, &list, sizeof list);
        for (size_t i = 0; i < list.count; i++)
            deepen(codec_item_kind(field->kind), field->type, list.items + i * size, pool);
    }
}

void *codec_clone(const struct codec *codec, const void *record, struct pool *pool)
{
    void *copy = pool_copy(pool, record, 1, codec->size);
    deepen(CODEC_ONE, codec, copy, pool);
    return copy;
}

/* Reads msgpack straight into the record. msgpack-c would first build a tree of 24 bytes for each number,
 * which for a job's probe points is more than a small node has. */
#include "base/codec_list.h"

/* Decoded lists may take this many times the encoded size. Empty records are the worst honest case. */
enum { GROWTH_LIMIT = 128, GROWTH_ALLOWANCE = 1 << 16, MOST_DEPTH = 32 };

enum item_kind {
    ITEM_INVALID,
    ITEM_OTHER, /* valid, but of no use to any field */
    ITEM_UNSIGNED,
    ITEM_SIGNED,
    ITEM_REAL,
    ITEM_BOOL,
    ITEM_TEXT,
    ITEM_BYTES,
    ITEM_EXTENSION,
    ITEM_ARRAY,
    ITEM_MAP,
};

struct item {
    enum item_kind kind;
    uint64_t number; /* its bits, or its count of bytes, items or entries */
    const uint8_t *payload;
};

struct decoder {
    const uint8_t *at, *end;
    struct pool *pool;
    size_t budget;
    int depth; /* of records */
};

enum { FIRST_LONG_TYPE = 0xc0, TYPE_TRUE = 0xc3, FIRST_NEGATIVE_TYPE = 0xe0 };

/* What follows each type byte from FIRST_LONG_TYPE on: a number of so many bytes, then so many fixed ones. */
static const struct {
    uint8_t kind, number_bytes, fixed_bytes;
} LONG_TYPES[FIRST_NEGATIVE_TYPE - FIRST_LONG_TYPE] = {
    {ITEM_OTHER, 0, 0},     {ITEM_INVALID, 0, 0},   {ITEM_BOOL, 0, 0},     {ITEM_BOOL, 0, 0},
    {ITEM_BYTES, 1, 0},     {ITEM_BYTES, 2, 0},     {ITEM_BYTES, 4, 0},    {ITEM_EXTENSION, 1, 1},
    {ITEM_EXTENSION, 2, 1}, {ITEM_EXTENSION, 4, 1}, {ITEM_OTHER, 0, 4},    {ITEM_REAL, 8, 0},
    {ITEM_UNSIGNED, 1, 0},  {ITEM_UNSIGNED, 2, 0},  {ITEM_UNSIGNED, 4, 0}, {ITEM_UNSIGNED, 8, 0},
    {ITEM_SIGNED, 1, 0},    {ITEM_SIGNED, 2, 0},    {ITEM_SIGNED, 4, 0},   {ITEM_SIGNED, 8, 0},
    {ITEM_OTHER, 0, 2},     {ITEM_OTHER, 0, 3},     {ITEM_OTHER, 0, 5},    {ITEM_OTHER, 0, 9},
    {ITEM_OTHER, 0, 17},    {ITEM_TEXT, 1, 0},      {ITEM_TEXT, 2, 0},     {ITEM_TEXT, 4, 0},
    {ITEM_ARRAY, 2, 0},     {ITEM_ARRAY, 4, 0},     {ITEM_MAP, 2, 0},      {ITEM_MAP, 4, 0},
};

static size_t bytes_left(const struct decoder *decoder)
{
    return (size_t)(decoder->end - decoder->at);
}

static struct item long_head(struct decoder *decoder, unsigned type)
{
    struct item item = {.kind = LONG_TYPES[type - FIRST_LONG_TYPE].kind, .number = type == TYPE_TRUE};
    size_t width = LONG_TYPES[type - FIRST_LONG_TYPE].number_bytes;
    size_t head_bytes = width + LONG_TYPES[type - FIRST_LONG_TYPE].fixed_bytes;
    if (head_bytes > bytes_left(decoder))
        return (struct item){.kind = ITEM_INVALID};
    if (item.kind == ITEM_SIGNED && *decoder->at > INT8_MAX)
        item.number = UINT64_MAX; /* extends the sign */
    else if (item.kind == ITEM_SIGNED)
        item.kind = ITEM_UNSIGNED;
    for (size_t i = 0; i < width; i++)
        item.number = item.number << 8 | decoder->at[i];
    decoder->at += head_bytes;
    return item;
}

static struct item next_head(struct decoder *decoder)
{
    if (!bytes_left(decoder))
        return (struct item){.kind = ITEM_INVALID};
    unsigned type = *decoder->at++;
    if (type < 0x80)
        return (struct item){.kind = ITEM_UNSIGNED, .number = type};
    if (type < 0xa0)
        return (struct item){.kind = type < 0x90 ? ITEM_MAP : ITEM_ARRAY, .number = type & 15};
    if (type < FIRST_LONG_TYPE)
        return (struct item){.kind = ITEM_TEXT, .number = type & 31};
    return type < FIRST_NEGATIVE_TYPE ? long_head(decoder, type)
                                      : (struct item){.kind = ITEM_SIGNED, .number = UINT64_MAX << 8 | type};
}

/* How many items follow as its content. */
static uint64_t items_within(struct item item)
{
    return item.kind == ITEM_MAP ? 2 * item.number : item.kind == ITEM_ARRAY ? item.number : 0;
}

/* Passes over a payload, but stops before a container's content. No count exceeds the bytes that are left. */
static struct item next_item(struct decoder *decoder)
{
    struct item item = next_head(decoder);
    bool has_payload = item.kind == ITEM_TEXT || item.kind == ITEM_BYTES || item.kind == ITEM_EXTENSION;
    if ((has_payload ? item.number : items_within(item)) > bytes_left(decoder))
        return (struct item){.kind = ITEM_INVALID};
    item.payload = decoder->at;
    decoder->at += has_payload ? item.number : 0;
    return item;
}

static bool skip_value(struct decoder *decoder, int depth)
{
    struct item item = next_item(decoder);
    if (item.kind == ITEM_INVALID || depth > MOST_DEPTH)
        return false;
    for (uint64_t i = 0; i < items_within(item); i++)
        if (!skip_value(decoder, depth + 1))
            return false;
    return true;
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

static bool take_int(struct item item, int64_t *value)
{
    *value = (int64_t)item.number;
    return item.kind == ITEM_SIGNED || (item.kind == ITEM_UNSIGNED && item.number <= INT64_MAX);
}

static bool take_text(struct decoder *decoder, struct item item, const char **text)
{
    if (item.kind != ITEM_TEXT || memchr(item.payload, 0, item.number))
        return false;
    *text = memcpy(pool_alloc(decoder->pool, item.number + 1, 1), item.payload, item.number);
    return true;
}

static bool take_record(struct decoder *decoder, struct item map, const struct codec *codec, char *record);

static bool take_value(struct decoder *decoder, enum codec_kind kind, const struct codec *type, char *at)
{
    struct item item = next_item(decoder);
    switch (kind) {
    case CODEC_INT:
        return take_int(item, (int64_t *)at);
    case CODEC_ID:
        *(uint64_t *)at = item.number;
        return item.kind == ITEM_UNSIGNED;
    case CODEC_REAL:
        memcpy(at, &item.number, sizeof(double));
        return item.kind == ITEM_REAL;
    case CODEC_BOOL:
        *(bool *)at = item.number != 0;
        return item.kind == ITEM_BOOL;
    case CODEC_TEXT:
        return take_text(decoder, item, (const char **)at);
    case CODEC_BYTES:
        if (item.kind != ITEM_BYTES)
            return false;
        *(struct bytes *)at = (struct bytes){.data = pool_copy(decoder->pool, item.payload, item.number, 1),
                                             .size = item.number};
        return true;
    case CODEC_TRIPLE:
        if (item.kind != ITEM_ARRAY || item.number != 3)
            return false;
        for (int i = 0; i < 3; i++)
            if (!take_int(next_item(decoder), (int64_t *)at + i))
                return false;
        return true;
    default:
        return take_record(decoder, item, type, at);
    }
}

static bool take_field(struct decoder *decoder, const struct codec_field *field, char *at)
{
    if (!codec_is_list(field->kind))
        return take_value(decoder, field->kind, field->type, at);
    struct item array = next_item(decoder);
    size_t size = codec_item_size(field);
    if (array.kind != ITEM_ARRAY || array.number > decoder->budget / size)
        return false;
    struct codec_list list = {.items = pool_alloc(decoder->pool, array.number, size), .count = array.number};
    decoder->budget -= list.count * size;
    memcpy(at, &list, sizeof list);
    for (size_t i = 0; i < list.count; i++)
        if (!take_value(decoder, codec_item_kind(field->kind), field->type, list.items + i * size))
            return false;
    return true;
}

static bool take_record(struct decoder *decoder, struct item map, const struct codec *codec, char *record)
{
    if (map.kind != ITEM_MAP || ++decoder->depth > MOST_DEPTH)
        return false;
    clear_texts(codec, record);
    for (uint64_t i = 0; i < map.number; i++) {
        struct item key = next_item(decoder);
        if (key.kind != ITEM_UNSIGNED)
            return false;
        const struct codec_field *field = codec->fields();
        while (field->key && field->key != key.number)
            field++;
        if (!(field->key ? take_field(decoder, field, record + field->offset) : skip_value(decoder, 0)))
            return false;
    }
    decoder->depth--;
    return true;
}

void *codec_decode(const struct codec *codec, const void *data, size_t size, struct pool *pool)
{
    if (!size)
        return NULL;
    const uint8_t *bytes = data;
    struct decoder decoder = {
        .at = bytes, .end = bytes + size, .pool = pool, .budget = GROWTH_LIMIT * size + GROWTH_ALLOWANCE};
    char *record = pool_alloc(pool, 1, codec->size);
    return take_record(&decoder, next_item(&decoder), codec, record) && !bytes_left(&decoder) ? record : NULL;
}

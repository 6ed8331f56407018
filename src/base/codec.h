/* One msgpack codec for messages, worker commands and disk records.
 *
 * A record is declared once, as a list of X(key, KIND, name[, type]), which yields its struct and its
 * descriptor. It travels as a map with integer keys. Zero and empty values are left out and unknown keys
 * are skipped, so fields can be added; a key is never renumbered or given another meaning. */
#pragma once

#include "base/buf.h"
#include "base/mem.h"

#include <stdbool.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

enum codec_kind {
    CODEC_INT,
    CODEC_ID,
    CODEC_REAL,
    CODEC_BOOL,
    CODEC_TEXT,
    CODEC_BYTES,
    CODEC_TRIPLE,
    CODEC_ONE,
    CODEC_INTS,
    CODEC_IDS,
    CODEC_REALS,
    CODEC_TEXTS,
    CODEC_LIST,
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names being declared
// clang-format off
#define CODEC_MEMBER_INT(name, ...)    int64_t name;
#define CODEC_MEMBER_ID(name, ...)     uint64_t name;
#define CODEC_MEMBER_REAL(name, ...)   double name;
#define CODEC_MEMBER_BOOL(name, ...)   bool name;
#define CODEC_MEMBER_TEXT(name, ...)   const char *name; /* NULL encodes as ""; never NULL once decoded */
#define CODEC_MEMBER_BYTES(name, ...)  struct bytes name;
#define CODEC_MEMBER_TRIPLE(name, ...) int64_t name[3];
#define CODEC_MEMBER_ONE(name, type, ...)  struct type name;
#define CODEC_MEMBER_INTS(name, ...)   int64_t *name; size_t name##_count;
#define CODEC_MEMBER_IDS(name, ...)    uint64_t *name; size_t name##_count;
#define CODEC_MEMBER_REALS(name, ...)  double *name; size_t name##_count;
#define CODEC_MEMBER_TEXTS(name, ...)  const char **name; size_t name##_count;
#define CODEC_MEMBER_LIST(name, type, ...) struct type *name; size_t name##_count;
#define CODEC_MEMBER(key, kind, ...)   CODEC_MEMBER_##kind(__VA_ARGS__, nothing)

#define CODEC_ENTRY_(key, kind, name, type, ...) {key, kind, offsetof(codec_record, name), &type##_codec},
#define CODEC_ENTRY(key, kind, ...) CODEC_ENTRY_(key, CODEC_##kind, __VA_ARGS__, nothing, nothing)

/* In a header: declares `struct name` and its descriptor, `name_codec`. */
#define CODEC_STRUCT(name, FIELDS) \
    struct name { FIELDS(CODEC_MEMBER) }; \
    extern const struct codec name##_codec

/* In one source file: defines that descriptor. */
#define CODEC_DEFINE(name, FIELDS) \
    static const struct codec_field *name##_fields(void) \
    { \
        typedef struct name codec_record; \
        static const struct codec_field fields[] = {FIELDS(CODEC_ENTRY){0}}; \
        return fields; \
    } \
    const struct codec name##_codec = {#name, sizeof(struct name), name##_fields}
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

struct codec_field {
    unsigned key; /* from 1; 0 ends the list */
    enum codec_kind kind;
    size_t offset;
    const struct codec *type; /* of ONE and LIST */
};

struct codec {
    const char *name;
    size_t size;
    const struct codec_field *(*fields)(void);
};

/* A record with no fields. */
extern const struct codec nothing_codec;

/* Equal records give equal bytes. */
struct buf *codec_encode(const struct codec *codec, const void *record);
/* Returns NULL unless the bytes are exactly one well-formed record. The result lives in the pool and does
 * not point into `data`. Only the form is checked: the values are the caller's to validate. */
void *codec_decode(const struct codec *codec, const void *data, size_t size, struct pool *pool);
/* A deep copy, in the pool. */
__attribute__((returns_nonnull)) void *codec_clone(const struct codec *codec, const void *record,
                                                   struct pool *pool);
uint64_t codec_hash(const struct codec *codec, const void *record);

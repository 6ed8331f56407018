#include "unit.h"

#include "base/codec.h"
#include "base/random.h"

#include <math.h>

// clang-format off
#define LEAF_FIELDS(X) X(1, INT, number) X(2, TEXT, text)
CODEC_STRUCT(leaf, LEAF_FIELDS);
CODEC_DEFINE(leaf, LEAF_FIELDS);

#define EVERY_FIELDS(X) \
    X(1, INT, number) X(2, TEXT, text) X(3, ID, id) X(4, REAL, real) X(5, BOOL, flag) X(6, BYTES, bytes) \
    X(7, TRIPLE, triple) X(8, ONE, one, leaf) X(9, INTS, numbers) X(10, IDS, ids) X(11, REALS, reals) \
    X(12, TEXTS, texts) X(13, LIST, leaves, leaf)
CODEC_STRUCT(every, EVERY_FIELDS);
CODEC_DEFINE(every, EVERY_FIELDS);

#define WIDE_FIELDS(X) X(1, ONE, a, every) X(2, ONE, b, every)
CODEC_STRUCT(wide, WIDE_FIELDS);
CODEC_DEFINE(wide, WIDE_FIELDS);

#define WIDES_FIELDS(X) X(1, LIST, items, wide)
CODEC_STRUCT(wides, WIDES_FIELDS);
CODEC_DEFINE(wides, WIDES_FIELDS);

static const struct every FULL = {
    .number = INT64_MIN, .text = "héllo", .id = UINT64_MAX, .real = -0.0, .flag = true,
    .bytes = {(const uint8_t *)"a\0b", 3}, .triple = {0, -1, INT64_MAX}, .one = {7, "inner"},
    .numbers = (int64_t[]){0, -300, 70000}, .numbers_count = 3, .ids = (uint64_t[]){1}, .ids_count = 1,
    .reals = (double[]){INFINITY, 0.1}, .reals_count = 2, .texts = (const char *[]){"", "x"}, .texts_count = 2,
    .leaves = (struct leaf[]){{0}, {1, "one"}}, .leaves_count = 2,
};
// clang-format on

static struct pool pool;

static void expect_full(const struct every *got)
{
    ck_assert(got && got->number == INT64_MIN && !strcmp(got->text, "héllo") && got->id == UINT64_MAX);
    ck_assert(got->real == 0 && signbit(got->real) && got->flag && got->triple[2] == INT64_MAX);
    ck_assert(got->bytes.size == 3 && !memcmp(got->bytes.data, "a\0b", 3) && !strcmp(got->one.text, "inner"));
    ck_assert(got->numbers_count == 3 && got->numbers[1] == -300 && got->ids[0] == 1 && got->reals[1] == 0.1);
    ck_assert(got->texts_count == 2 && !strcmp(got->texts[1], "x"));
    ck_assert(got->leaves_count == 2 && !*got->leaves[0].text && !strcmp(got->leaves[1].text, "one"));
    ck_assert_uint_eq(codec_hash(&every_codec, got), codec_hash(&every_codec, &FULL));
}

/* From memory of exactly that size, so that a sanitizer sees any read past it. */
static void *decode(const struct codec *codec, const void *data, size_t size)
{
    struct buf *exact = buf_copy(data, size);
    void *record = codec_decode(codec, exact->data, size, &pool);
    memset(exact->data, 0xee, size);
    buf_unref(exact);
    return record;
}

TEST(every_kind_survives_encoding_and_cloning)
{
    struct buf *encoded = codec_encode(&every_codec, &FULL);
    expect_full(decode(&every_codec, encoded->data, encoded->size));
    const struct every *clone = codec_clone(&every_codec, &FULL, &pool);
    expect_full(clone);
    ck_assert(clone->leaves != FULL.leaves && clone->leaves[1].text != FULL.leaves[1].text);
    buf_unref(encoded);
}

TEST(an_empty_record_is_one_byte_and_has_no_null_text)
{
    struct buf *encoded = codec_encode(&every_codec, &(struct every){.text = ""});
    ck_assert_uint_eq(encoded->size, 1);
    const struct every *got = decode(&every_codec, encoded->data, 1);
    ck_assert(got && !*got->text && !*got->one.text);
    buf_unref(encoded);
}

TEST(an_older_reader_skips_newer_fields)
{
    struct buf *encoded = codec_encode(&every_codec, &FULL);
    const struct leaf *got = decode(&leaf_codec, encoded->data, encoded->size);
    ck_assert(got && got->number == FULL.number && !strcmp(got->text, FULL.text));
    buf_unref(encoded);
}

#define RAW(text)                                 \
    {                                             \
        (const uint8_t *)(text), sizeof(text) - 1 \
    }

TEST(malformed_records_are_refused)
{
    const struct bytes cases[] = {
        RAW("\x90"),                           /* no map */
        RAW("\x80\x00"),                       /* a byte too many */
        RAW("\x81\xa1k\x01"),                  /* a text as key */
        RAW("\x81\x01\xa1x"),                  /* a text as INT */
        RAW("\x81\x01\xcf\x80\0\0\0\0\0\0\0"), /* an INT above INT64_MAX */
        RAW("\x81\x03\xff"),                   /* a negative ID */
        RAW("\x81\x02\xa2x\0"),                /* a NUL in a text */
        RAW("\x81\x07\x92\x01\x02"),           /* a short triple */
        RAW("\x81\x09\x91\xc0"),               /* nil in a list */
        RAW("\x81\x01\xc1"),                   /* the byte that msgpack never uses */
        RAW("\x81\x09\xdd\xff\xff\xff\xff"),   /* counts that nothing backs */
        RAW("\xdf\xff\xff\xff\xff"),
        RAW("\x81\x02\xdb\xff\xff\xff\xff"),
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(!decode(&every_codec, cases[i].data, cases[i].size), "case %zu", i);
}

TEST(numbers_are_read_at_every_width_and_unknown_types_are_skipped)
{
    const int64_t numbers[] = {127, 128, 65536, INT64_C(1) << 32, -1,
                               -32, -33, -129,  -32769,           INT32_MIN - 1LL};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct buf *encoded = codec_encode(&leaf_codec, &(struct leaf){numbers[i]});
        const struct leaf *got = decode(&leaf_codec, encoded->data, encoded->size);
        ck_assert(got && got->number == numbers[i]);
        buf_unref(encoded);
    }
    /* Under an unknown key: nil, a float and two extensions. Then 5 as a signed number. */
    const struct bytes foreign = RAW("\x82\x63\x94\xc0\xca\0\0\0\0\xd4\1\1\xc7\2\1xy\x01\xd1\0\5");
    const struct leaf *got = decode(&leaf_codec, foreign.data, foreign.size);
    ck_assert(got && got->number == 5);
}

TEST(every_truncation_is_refused)
{
    struct buf *encoded = codec_encode(&every_codec, &FULL);
    for (size_t size = 0; size < encoded->size; size++)
        ck_assert(!decode(&every_codec, encoded->data, size));
    buf_unref(encoded);
}

TEST(deep_nesting_and_vast_growth_are_refused)
{
    enum { COUNT = 0xffff };
    static uint8_t nested[COUNT] = {0x81, 0x63}, swelling[5 + COUNT] = {0x81, 0x01, 0xdc, 0xff, 0xff};
    memset(nested + 2, 0x91, COUNT - 3);
    ck_assert(!decode(&every_codec, nested, sizeof nested));
    memset(swelling + 5, 0x80, COUNT);
    ck_assert(!decode(&wides_codec, swelling, sizeof swelling));
}

TEST_ROUNDS(whatever_mutant_is_accepted_encodes_stably, 4)
{
    struct random random = {(uint64_t)_i};
    int accepted = 0;
    for (int trial = 0; trial < 3000; trial++) {
        struct buf *mutant = codec_encode(&every_codec, &FULL);
        for (int64_t changes = 1 + random_below(&random, 3); changes--;)
            mutant->data[random_below(&random, (int64_t)mutant->size)] = (uint8_t)random_next(&random);
        const struct every *got = decode(&every_codec, mutant->data, mutant->size);
        if (got) {
            struct buf *again = codec_encode(&every_codec, got);
            const struct every *second = decode(&every_codec, again->data, again->size);
            ck_assert(second && codec_hash(&every_codec, second) == codec_hash(&every_codec, got));
            buf_unref(again);
            accepted++;
        }
        buf_unref(mutant);
        pool_free(&pool);
    }
    ck_assert(accepted > 0 && accepted < 3000);
}

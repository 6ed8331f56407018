/* Packets as messages, through a pair of sockets within the process. */
#include "unit.h"

#include "base/random.h"
#include "net/compression.h"
#include "net/sizes.h"
#include "net/wire.h"

typedef VEC(zframe_t *) message_list;

/* With `text` again and again, or else with noise. */
static struct buf *filled(size_t size, const char *text, struct random *random)
{
    struct buf *bytes = size ? buf_new(size) : NULL;
    for (size_t i = 0; i < size; i++)
        bytes->data[i] = text ? (uint8_t)text[i % strlen(text)] : (uint8_t)random_next(random);
    return bytes;
}

static struct packet some_packet(uint64_t from, const char *text, struct random *random)
{
    const size_t sizes[] = {0, 1, 4, 1000, 20000, SOCKET_FRAME_BYTES, 2 * SOCKET_FRAME_BYTES + 5};
    struct packet packet = {.header.from = from};
    packet.body = filled(sizes[random_next(random) % COUNT_OF(sizes)], text, random);
    packet.bulk = filled(sizes[random_next(random) % COUNT_OF(sizes)], text, random);
    return packet;
}

static void append_messages(message_list *messages, const struct packet *packet)
{
    static int serial;
    struct error error;
    ck_assert(socket_start(&error));
    void *sender = socket_open(ZMQ_PAIR), *receiver = socket_open(ZMQ_PAIR);
    char *endpoint = mem_format("inproc://wire-%d", serial++);
    ck_assert(!zmq_bind(receiver, endpoint) && !zmq_connect(sender, endpoint));
    wire_send((struct wire_target){.socket = sender}, packet, NULL);
    for (zframe_t *frame = socket_receive(receiver); frame; frame = socket_receive(receiver)) {
        ck_assert(!zframe_more(frame));
        ck_assert_uint_le(zframe_size(frame), SOCKET_FRAME_BYTES);
        vec_push(messages, frame);
    }
    free(endpoint);
    socket_close(sender);
    socket_close(receiver);
}

static bool same_bytes(const struct buf *a, const struct buf *b)
{
    return buf_size(a) == buf_size(b) && (!buf_size(a) || !memcmp(a->data, b->data, a->size));
}

/* A full queue cuts the end off a packet, and a new connection may begin with the end of one. */
TEST_ROUNDS(a_gap_costs_only_the_packet_that_it_is_in, 60)
{
    struct random random = {(uint64_t)_i};
    const char *texts[] = {NULL, "GRID", "GGRID"};
    struct wire_partial partial = {0};
    for (size_t i = 0; i < 3; i++) {
        struct packet sent = some_packet(i, texts[_i % 3], &random);
        message_list messages = {0};
        append_messages(&messages, &sent);
        size_t cut = random_next(&random) % messages.count;
        bool loses_start = i == 0, loses_end = i == 1;
        for (size_t at = 0; at < messages.count; at++) {
            if ((loses_start && at <= cut) || (loses_end && at >= cut)) {
                zframe_destroy(&messages.at[at]);
                continue;
            }
            struct packet got;
            uint32_t version;
            enum wire_verdict wanted = at + 1 == messages.count ? WIRE_PACKET : WIRE_INCOMPLETE;
            wanted = loses_start ? WIRE_MALFORMED : wanted;
            ck_assert_int_eq(wire_receive(&partial, NULL, messages.at[at], &got, &version), wanted);
            ck_assert(wanted != WIRE_PACKET || (got.header.from == i && same_bytes(got.body, sent.body) &&
                                                same_bytes(got.bulk, sent.bulk)));
            packet_unref(&got);
        }
        vec_free(&messages);
        packet_unref(&sent);
    }
    ck_assert_uint_eq(partial.pieces.count, 0);
}

TEST(a_small_packet_is_one_message)
{
    struct packet packet = packet_make(MSG_STATUS_REQUEST, &(struct tagged){7}, NULL);
    message_list messages = {0};
    append_messages(&messages, &packet);
    ck_assert_uint_eq(messages.count, 1);
    zframe_destroy(&messages.at[0]);
    vec_free(&messages);
    packet_unref(&packet);
}

/* Values of 4 or 8 bytes, of which the lowest few are noise. */
static struct buf *smooth_field(size_t size, size_t value_bytes, size_t noisy_bytes, struct random *random)
{
    struct buf *field = filled(size, NULL, random);
    for (size_t i = 0; i < size; i++)
        field->data[i] =
            i % value_bytes < noisy_bytes ? field->data[i] : (uint8_t)(i % value_bytes + i / 9000);
    return field;
}

static size_t bytes_of(const message_list *messages)
{
    size_t bytes = 0;
    vec_each (message, messages)
        bytes += zframe_size(*message);
    return bytes;
}

/* Frees the messages, and gives the verdict on the last. */
static enum wire_verdict receive_all(message_list *messages, struct packet *packet)
{
    struct wire_partial partial = {0};
    enum wire_verdict verdict = WIRE_INCOMPLETE;
    uint32_t version;
    vec_each (message, messages) {
        ck_assert_int_eq(verdict, WIRE_INCOMPLETE);
        verdict = wire_receive(&partial, NULL, *message, packet, &version);
    }
    ck_assert_uint_eq(partial.pieces.count, 0);
    vec_free(messages);
    return verdict;
}

TEST_ROUNDS(field_data_comes_whole_and_is_compressed_where_that_pays, 20)
{
    const struct {
        enum message_type type;
        size_t noisy_quarters;
        bool is_tight, shrinks;
    } cases[] = {{MSG_TRANSFER, 1, false, true},
                 {MSG_TRANSFER, 3, false, false},
                 {MSG_TRANSFER, 3, true, true},
                 {MSG_TRANSFER, 4, true, false},
                 {MSG_LINK_TEST, 0, true, false}},
      *given = &cases[_i % 5];
    struct random random = {(uint64_t)_i};
    size_t size = 500000 + (size_t)random_below(&random, 2000000), value_bytes = _i % 2 ? 4 : 8;
    struct packet got,
        sent = {.header = {.type = given->type, .is_tight = given->is_tight},
                .bulk = smooth_field(size, value_bytes, value_bytes / 4 * given->noisy_quarters, &random)};
    message_list messages = {0};
    append_messages(&messages, &sent);
    ck_assert_int_eq(bytes_of(&messages) < size, given->shrinks);
    ck_assert_uint_lt(bytes_of(&messages), size + 100);
    ck_assert_int_eq(receive_all(&messages, &got), WIRE_PACKET);
    ck_assert(same_bytes(got.bulk, sent.bulk));
    packet_unref(&got);
    packet_unref(&sent);
}

/* The cipher finds damage on the way. What a faulty peer sends must only do no harm. */
TEST_ROUNDS(damaged_compressed_data_is_refused_or_has_a_bounded_size, 100)
{
    struct random random = {(uint64_t)_i};
    struct packet got,
        sent = {.body = filled(10, "body", &random), .bulk = smooth_field(100000, 4, 1, &random)};
    message_list messages = {0};
    append_messages(&messages, &sent);
    ck_assert_uint_eq(messages.count, 2);
    int64_t reach = _i % 2 ? 32 : (int64_t)zframe_size(messages.at[1]); /* the sizes are at the start */
    for (int n = 0; n < 3; n++)
        zframe_data(messages.at[1])[random_below(&random, reach)] = (uint8_t)random_next(&random);
    enum wire_verdict verdict = receive_all(&messages, &got);
    ck_assert(verdict == WIRE_MALFORMED ? !got.body && !got.bulk : verdict == WIRE_PACKET);
    ck_assert_uint_le(buf_size(got.bulk), NET_MAX_BULK_BYTES);
    packet_unref(&got);
    packet_unref(&sent);
}

TEST(compressed_data_that_is_cut_short_or_claims_a_huge_size_is_refused)
{
    enum { SIZE_AT = 4 }; /* in Blosc's header */
    struct buf *field = smooth_field(100000, 4, 1, &(struct random){1}),
               *whole = compression_try(field, false);
    for (size_t size = 0; size < whole->size; size += 1 + size / 4) {
        struct buf *start = buf_copy(whole->data, size);
        ck_assert_ptr_null(compression_undo(start));
        buf_unref(start);
    }
    ck_assert_ptr_null(compression_undo(NULL));
    memcpy(whole->data + SIZE_AT, &(uint32_t){htole32(1 << 30)}, sizeof(uint32_t));
    ck_assert_ptr_null(compression_undo(whole));
    buf_unref(whole);
    buf_unref(field);
}

/* Packets as messages, through a pair of sockets within the process. */
#include "unit.h"

#include "base/random.h"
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

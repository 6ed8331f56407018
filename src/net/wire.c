#include "net/wire.h"

#include "net/net.h"

#define ENVELOPE_FIELDS(X)    \
    X(1, ONE, header, header) \
    X(2, INT, body_bytes)     \
    X(3, INT, bulk_bytes)
CODEC_STRUCT(envelope, ENVELOPE_FIELDS);
CODEC_DEFINE(envelope, ENVELOPE_FIELDS);

struct preamble {
    char magic[4];
    uint32_t version;
};

struct loan {
    struct buf *bytes, *ticket;
};

static struct preamble own_preamble(void)
{
    return (struct preamble){{'G', 'R', 'I', 'D'}, htonl(PROTOCOL_VERSION)};
}

static bool sizes_fit(int64_t body_bytes, int64_t bulk_bytes)
{
    return body_bytes >= 0 && body_bytes <= NET_MAX_BODY_BYTES && bulk_bytes >= 0 &&
           bulk_bytes <= NET_MAX_BULK_BYTES;
}

bool wire_fits(const struct packet *packet)
{
    return sizes_fit((int64_t)buf_size(packet->body), (int64_t)buf_size(packet->bulk));
}

/* Runs on an I/O thread. */
static void end_loan(void *data, void *hint)
{
    (void)data;
    struct loan *loan = hint;
    buf_unref(loan->bytes);
    buf_unref(loan->ticket);
    free(loan);
}

static bool lend(void *socket, struct buf *bytes, bool more, struct buf *ticket)
{
    for (size_t at = 0; at < buf_size(bytes); at += SOCKET_FRAME_BYTES) {
        size_t size = (size_t)min64(SOCKET_FRAME_BYTES, (int64_t)(bytes->size - at));
        struct loan *loan = mem_zeroed(1, sizeof *loan);
        *loan = (struct loan){buf_ref(bytes), buf_ref(ticket)};
        zmq_msg_t frame;
        if (zmq_msg_init_data(&frame, bytes->data + at, size, end_loan, loan)) {
            end_loan(NULL, loan);
            return false;
        }
        int flags = more || at + size < bytes->size ? ZMQ_SNDMORE : 0;
        if (TEMP_FAILURE_RETRY(zmq_msg_send(&frame, socket, flags)) < 0) {
            zmq_msg_close(&frame);
            return false;
        }
    }
    return true;
}

bool wire_send(void *socket, const struct packet *packet, struct buf *ticket)
{
    struct envelope envelope = {packet->header, (int64_t)buf_size(packet->body),
                                (int64_t)buf_size(packet->bulk)};
    struct preamble preamble = own_preamble();
    struct buf *encoded = codec_encode(&envelope_codec, &envelope);
    struct buf *first = buf_new(sizeof preamble + encoded->size);
    memcpy(first->data, &preamble, sizeof preamble);
    memcpy(first->data + sizeof preamble, encoded->data, encoded->size);
    bool ok = lend(socket, first, envelope.body_bytes || envelope.bulk_bytes, ticket) &&
              lend(socket, packet->body, envelope.bulk_bytes, ticket) &&
              lend(socket, packet->bulk, false, ticket);
    buf_unref(first);
    buf_unref(encoded);
    return ok;
}

bool wire_send_version(void *socket)
{
    struct preamble preamble = own_preamble();
    return socket_send(socket, &preamble, sizeof preamble, false);
}

/* Replaces the frame with the next of its message, or with NULL after the last. */
static bool advance(void *socket, zframe_t **frame)
{
    bool more = *frame && zframe_more(*frame);
    zframe_destroy(frame);
    *frame = more ? socket_receive(socket) : NULL;
    return *frame;
}

void wire_skip(void *socket, zframe_t *frame)
{
    while (advance(socket, &frame))
        continue;
}

static bool gather(void *socket, zframe_t **frame, int64_t size, struct buf **out)
{
    for (size_t at = 0; at < (size_t)size; at += zframe_size(*frame)) {
        if (!advance(socket, frame) || zframe_size(*frame) > (size_t)size - at)
            return false;
        if (!*out)
            *out = buf_new((size_t)size);
        memcpy((*out)->data + at, zframe_data(*frame), zframe_size(*frame));
    }
    return true;
}

static enum wire_verdict take(void *socket, zframe_t **frame, struct packet *packet, uint32_t *version)
{
    struct preamble preamble;
    if (zframe_size(*frame) < sizeof preamble)
        return WIRE_MALFORMED;
    memcpy(&preamble, zframe_data(*frame), sizeof preamble);
    if (memcmp(preamble.magic, own_preamble().magic, sizeof preamble.magic) != 0)
        return WIRE_MALFORMED;
    *version = ntohl(preamble.version);
    if (*version != PROTOCOL_VERSION)
        return WIRE_OTHER_VERSION;
    struct pool pool = {0};
    const struct envelope *envelope = codec_decode(&envelope_codec, zframe_data(*frame) + sizeof preamble,
                                                   zframe_size(*frame) - sizeof preamble, &pool);
    bool ok = envelope && sizes_fit(envelope->body_bytes, envelope->bulk_bytes) &&
              gather(socket, frame, envelope->body_bytes, &packet->body) &&
              gather(socket, frame, envelope->bulk_bytes, &packet->bulk) && !zframe_more(*frame);
    if (ok)
        packet->header = envelope->header;
    pool_free(&pool);
    return ok ? WIRE_PACKET : WIRE_MALFORMED;
}

enum wire_verdict wire_receive(void *socket, zframe_t *first, struct packet *packet, uint32_t *version)
{
    *packet = (struct packet){0};
    enum wire_verdict verdict = take(socket, &first, packet, version);
    wire_skip(socket, first);
    if (verdict != WIRE_PACKET)
        packet_unref(packet);
    return verdict;
}

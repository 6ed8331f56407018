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

typedef VEC(zframe_t *) frame_list;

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

void wire_explain_version(uint32_t other, char *text, size_t size)
{
    snprintf(text, size,
             "it speaks protocol version %u and this program version %d; install the same release on both",
             other, PROTOCOL_VERSION);
}

void wire_skip(void *socket, zframe_t *frame)
{
    while (frame) {
        bool more = zframe_more(frame);
        zframe_destroy(&frame);
        frame = more ? socket_receive(socket) : NULL;
    }
}

/* Joins the frames from `*next` on that hold `size` bytes. */
static bool join_frames(const frame_list *frames, size_t *next, int64_t size, struct buf **out)
{
    size_t end = *next;
    int64_t arrived = 0;
    while (arrived < size && end < frames->count)
        arrived += (int64_t)zframe_size(frames->at[end++]);
    /* The size is only the sender's claim, so no room is made for it until the bytes are seen to be there. */
    if (arrived != size)
        return false;
    *out = size ? buf_new((size_t)size) : NULL;
    for (uint8_t *to = size ? (*out)->data : NULL; to && *next < end; ++*next)
        to = mempcpy(to, zframe_data(frames->at[*next]), zframe_size(frames->at[*next]));
    return true;
}

static enum wire_verdict take(const frame_list *frames, struct packet *packet, uint32_t *version)
{
    zframe_t *first = frames->at[0];
    struct preamble preamble;
    if (zframe_size(first) < sizeof preamble)
        return WIRE_MALFORMED;
    memcpy(&preamble, zframe_data(first), sizeof preamble);
    if (memcmp(preamble.magic, own_preamble().magic, sizeof preamble.magic) != 0)
        return WIRE_MALFORMED;
    *version = ntohl(preamble.version);
    if (*version != PROTOCOL_VERSION)
        return WIRE_OTHER_VERSION;
    struct pool pool = {0};
    const struct envelope *envelope = codec_decode(&envelope_codec, zframe_data(first) + sizeof preamble,
                                                   zframe_size(first) - sizeof preamble, &pool);
    size_t next = 1;
    bool ok = envelope && sizes_fit(envelope->body_bytes, envelope->bulk_bytes) &&
              join_frames(frames, &next, envelope->body_bytes, &packet->body) &&
              join_frames(frames, &next, envelope->bulk_bytes, &packet->bulk) && next == frames->count;
    if (ok)
        packet->header = envelope->header;
    pool_free(&pool);
    return ok ? WIRE_PACKET : WIRE_MALFORMED;
}

enum wire_verdict wire_receive(void *socket, zframe_t *first, struct packet *packet, uint32_t *version)
{
    *packet = (struct packet){0};
    frame_list frames = {0};
    for (zframe_t *frame = first; frame; frame = zframe_more(frame) ? socket_receive(socket) : NULL)
        vec_push(&frames, frame);
    enum wire_verdict verdict = frames.count ? take(&frames, packet, version) : WIRE_MALFORMED;
    vec_each (frame, &frames)
        zframe_destroy(frame);
    vec_free(&frames);
    if (verdict != WIRE_PACKET)
        packet_unref(packet);
    return verdict;
}

#include "net/wire.h"

#include "net/net.h"

#include <assert.h>

#define ENVELOPE_FIELDS(X)    \
    X(1, ONE, header, header) \
    X(2, INT, body_bytes)     \
    X(3, INT, bulk_bytes)     \
    X(4, BYTES, small_body) /* then no piece is of the body */
CODEC_STRUCT(envelope, ENVELOPE_FIELDS);
CODEC_DEFINE(envelope, ENVELOPE_FIELDS);

enum { SMALL_BODY_BYTES = 16 << 10 };

struct preamble {
    char magic[4];
    uint32_t version;
};

struct loan {
    struct buf *bytes, *ticket;
};

static struct preamble own_preamble(void)
{
    return (struct preamble){.magic = {'G', 'R', 'I', 'D'}, .version = htonl(PROTOCOL_VERSION)};
}

static bool begins_like_head(const uint8_t *data, size_t size)
{
    struct preamble own = own_preamble();
    return size >= sizeof own.magic && !memcmp(data, own.magic, sizeof own.magic);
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

/* A ROUTER keeps the id to itself, so the message still leaves as one frame. */
static bool begin_message(struct wire_outlet outlet)
{
    return !outlet.id.size || socket_send(outlet.socket, outlet.id.data, outlet.id.size, true);
}

static bool lend(struct wire_outlet outlet, struct buf *bytes, size_t at, size_t size, struct buf *ticket)
{
    struct loan *loan = mem_zeroed(1, sizeof *loan);
    *loan = (struct loan){.bytes = buf_ref(bytes), .ticket = buf_ref(ticket)};
    zmq_msg_t frame;
    if (zmq_msg_init_data(&frame, bytes->data + at, size, end_loan, loan)) {
        end_loan(NULL, loan);
        return false;
    }
    bool sent = begin_message(outlet) && TEMP_FAILURE_RETRY(zmq_msg_send(&frame, outlet.socket, 0)) >= 0;
    if (!sent)
        zmq_msg_close(&frame);
    return sent;
}

static bool send_head(struct wire_outlet outlet, const struct envelope *envelope, struct buf *ticket)
{
    struct preamble preamble = own_preamble();
    struct buf *encoded = codec_encode(&envelope_codec, envelope);
    struct buf *head = buf_new(sizeof preamble + encoded->size);
    memcpy(mempcpy(head->data, &preamble, sizeof preamble), encoded->data, encoded->size);
    bool sent = lend(outlet, head, 0, head->size, ticket);
    buf_unref(head);
    buf_unref(encoded);
    return sent;
}

static bool send_pieces(struct wire_outlet outlet, struct buf *bytes, struct buf *ticket)
{
    for (size_t at = 0; at < buf_size(bytes);) {
        size_t size = (size_t)min64(SOCKET_FRAME_BYTES, (int64_t)(bytes->size - at));
        if (begins_like_head(bytes->data + at, size))
            size = 1;
        if (!lend(outlet, bytes, at, size, ticket))
            return false;
        at += size;
    }
    return true;
}

void wire_send(struct wire_outlet outlet, const struct packet *packet, struct buf *ticket)
{
    assert(wire_fits(packet));
    struct envelope envelope = {.header = packet->header, .bulk_bytes = (int64_t)buf_size(packet->bulk)};
    bool is_small = packet->body && packet->body->size <= SMALL_BODY_BYTES;
    if (is_small)
        envelope.small_body = (struct bytes){.data = packet->body->data, .size = packet->body->size};
    else
        envelope.body_bytes = (int64_t)buf_size(packet->body);
    if (send_head(outlet, &envelope, ticket) && (is_small || send_pieces(outlet, packet->body, ticket)))
        send_pieces(outlet, packet->bulk, ticket);
}

void wire_send_version(struct wire_outlet outlet)
{
    struct preamble preamble = own_preamble();
    if (begin_message(outlet))
        socket_send(outlet.socket, &preamble, sizeof preamble, false);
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

void wire_forget(struct wire_arrival *arrival)
{
    vec_each (piece, &arrival->pieces)
        zframe_destroy(piece);
    vec_free(&arrival->pieces);
    packet_unref(&arrival->packet);
    *arrival = (struct wire_arrival){0};
}

static enum wire_verdict take_head(struct wire_arrival *arrival, zframe_t *head, uint32_t *version)
{
    struct preamble preamble;
    if (zframe_size(head) < sizeof preamble)
        return WIRE_MALFORMED;
    memcpy(&preamble, zframe_data(head), sizeof preamble);
    *version = ntohl(preamble.version);
    if (*version != PROTOCOL_VERSION)
        return WIRE_OTHER_VERSION;
    struct pool pool = {0};
    const struct envelope *envelope = codec_decode(&envelope_codec, zframe_data(head) + sizeof preamble,
                                                   zframe_size(head) - sizeof preamble, &pool);
    bool ok = envelope && !zframe_more(head) && sizes_fit(envelope->body_bytes, envelope->bulk_bytes) &&
              !(envelope->small_body.size && envelope->body_bytes);
    if (ok) {
        *arrival = (struct wire_arrival){.packet.header = envelope->header,
                                         .body_bytes = envelope->body_bytes,
                                         .bulk_bytes = envelope->bulk_bytes,
                                         .missing_bytes = envelope->body_bytes + envelope->bulk_bytes};
        if (envelope->small_body.size)
            arrival->packet.body = buf_copy(envelope->small_body.data, envelope->small_body.size);
    }
    pool_free(&pool);
    return ok ? WIRE_INCOMPLETE : WIRE_MALFORMED;
}

/* A piece lies wholly in the body or in the bulk. */
static bool is_next_piece(const struct wire_arrival *arrival, zframe_t *frame)
{
    int64_t of_body = arrival->missing_bytes - arrival->bulk_bytes, size = (int64_t)zframe_size(frame);
    return !zframe_more(frame) && size > 0 && size <= (of_body > 0 ? of_body : arrival->missing_bytes);
}

/* Joins the pieces from `*next` on that hold `size` bytes. */
static struct buf *join_pieces(const struct wire_arrival *arrival, size_t *next, int64_t size)
{
    struct buf *joined = buf_new((size_t)size);
    for (size_t at = 0; at < joined->size; ++*next) {
        assert(*next < arrival->pieces.count);
        zframe_t *piece = arrival->pieces.at[*next];
        assert(zframe_size(piece) <= joined->size - at);
        memcpy(joined->data + at, zframe_data(piece), zframe_size(piece));
        at += zframe_size(piece);
    }
    return joined;
}

/* The sizes are only the sender's claim, so no room is made for them until the bytes have come. */
static struct packet assemble(const struct wire_arrival *arrival)
{
    struct packet packet = packet_ref(&arrival->packet);
    size_t next = 0;
    if (arrival->body_bytes)
        packet.body = join_pieces(arrival, &next, arrival->body_bytes);
    if (arrival->bulk_bytes)
        packet.bulk = join_pieces(arrival, &next, arrival->bulk_bytes);
    assert(next == arrival->pieces.count);
    return packet;
}

enum wire_verdict wire_receive(struct wire_arrival *arrival, void *socket, zframe_t *frame,
                               struct packet *packet, uint32_t *version)
{
    enum wire_verdict verdict = WIRE_MALFORMED;
    if (begins_like_head(zframe_data(frame), zframe_size(frame))) {
        wire_forget(arrival);
        verdict = take_head(arrival, frame, version);
    } else if (is_next_piece(arrival, frame)) {
        arrival->missing_bytes -= (int64_t)zframe_size(frame);
        vec_push(&arrival->pieces, frame);
        frame = NULL;
        verdict = WIRE_INCOMPLETE;
    }
    wire_skip(socket, frame);
    if (verdict == WIRE_INCOMPLETE && !arrival->missing_bytes)
        verdict = WIRE_PACKET;
    *packet = verdict == WIRE_PACKET ? assemble(arrival) : (struct packet){0};
    if (verdict != WIRE_INCOMPLETE)
        wire_forget(arrival);
    return verdict;
}

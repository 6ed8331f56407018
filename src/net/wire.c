#include "net/wire.h"

#include "net/compression.h"
#include "net/sizes.h"

#include <assert.h>

#define ENVELOPE_FIELDS(X)                                       \
    X(1, ONE, header, header)                                    \
    X(2, INT, body_bytes)                                        \
    X(3, INT, bulk_bytes)                                        \
    X(4, BYTES, small_body)   /* then no piece is of the body */ \
    X(5, BOOL, is_compressed) /* the bulk */
CODEC_STRUCT(envelope, ENVELOPE_FIELDS);
CODEC_DEFINE(envelope, ENVELOPE_FIELDS);

enum { SMALL_BODY_BYTES = 16 << 10 };

struct preamble {
    char magic[4];
    uint32_t version;
};

struct loan {
    struct buf *bytes, *unsent;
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
    buf_unref(loan->unsent);
    free(loan);
}

/* A ROUTER keeps the id to itself, so the message still leaves as one frame. */
static bool begin_message(struct wire_target target)
{
    return !target.id.size || socket_send(target.socket, target.id.data, target.id.size, true);
}

static bool lend(struct wire_target target, struct buf *bytes, size_t at, size_t size, struct buf *unsent)
{
    struct loan *loan = mem_zeroed(1, sizeof *loan);
    *loan = (struct loan){.bytes = buf_ref(bytes), .unsent = buf_ref(unsent)};
    zmq_msg_t frame;
    if (zmq_msg_init_data(&frame, bytes->data + at, size, end_loan, loan)) {
        end_loan(NULL, loan);
        return false;
    }
    bool sent = begin_message(target) && TEMP_FAILURE_RETRY(zmq_msg_send(&frame, target.socket, 0)) >= 0;
    if (!sent)
        zmq_msg_close(&frame);
    return sent;
}

static bool send_head(struct wire_target target, const struct envelope *envelope, struct buf *unsent)
{
    struct preamble preamble = own_preamble();
    struct buf *encoded = codec_encode(&envelope_codec, envelope);
    struct buf *head = buf_new(sizeof preamble + encoded->size);
    memcpy(mempcpy(head->data, &preamble, sizeof preamble), encoded->data, encoded->size);
    bool sent = lend(target, head, 0, head->size, unsent);
    buf_unref(head);
    buf_unref(encoded);
    return sent;
}

static bool send_pieces(struct wire_target target, struct buf *bytes, struct buf *unsent)
{
    for (size_t at = 0; at < buf_size(bytes);) {
        size_t size = (size_t)min64(SOCKET_FRAME_BYTES, (int64_t)(bytes->size - at));
        if (begins_like_head(bytes->data + at, size))
            size = 1;
        if (!lend(target, bytes, at, size, unsent))
            return false;
        at += size;
    }
    return true;
}

void wire_send(struct wire_target target, const struct packet *packet, struct buf *unsent)
{
    assert(wire_fits(packet));
    struct buf *compressed =
        packet->header.type == MSG_LINK_TEST ? NULL : compression_try(packet->bulk, packet->header.is_tight);
    struct buf *bulk = compressed ? compressed : packet->bulk;
    struct envelope envelope = {
        .header = packet->header, .bulk_bytes = (int64_t)buf_size(bulk), .is_compressed = compressed};
    bool is_small = packet->body && packet->body->size <= SMALL_BODY_BYTES;
    if (is_small)
        envelope.small_body = (struct bytes){.data = packet->body->data, .size = packet->body->size};
    else
        envelope.body_bytes = (int64_t)buf_size(packet->body);
    if (send_head(target, &envelope, unsent) && (is_small || send_pieces(target, packet->body, unsent)))
        send_pieces(target, bulk, unsent);
    buf_unref(compressed);
}

void wire_send_version(struct wire_target target)
{
    struct preamble preamble = own_preamble();
    if (begin_message(target))
        socket_send(target.socket, &preamble, sizeof preamble, false);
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

void wire_discard(struct wire_partial *partial)
{
    vec_each (piece, &partial->pieces)
        zframe_destroy(piece);
    vec_free(&partial->pieces);
    packet_unref(&partial->packet);
    *partial = (struct wire_partial){0};
}

static enum wire_verdict take_head(struct wire_partial *partial, zframe_t *head, uint32_t *version)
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
        *partial = (struct wire_partial){.packet.header = envelope->header,
                                         .body_bytes = envelope->body_bytes,
                                         .bulk_bytes = envelope->bulk_bytes,
                                         .missing_bytes = envelope->body_bytes + envelope->bulk_bytes,
                                         .is_compressed = envelope->is_compressed};
        if (envelope->small_body.size)
            partial->packet.body = buf_copy(envelope->small_body.data, envelope->small_body.size);
    }
    pool_free(&pool);
    return ok ? WIRE_INCOMPLETE : WIRE_MALFORMED;
}

/* A piece lies wholly in the body or in the bulk. */
static bool is_next_piece(const struct wire_partial *partial, zframe_t *frame)
{
    int64_t of_body = partial->missing_bytes - partial->bulk_bytes, size = (int64_t)zframe_size(frame);
    return !zframe_more(frame) && size > 0 && size <= (of_body > 0 ? of_body : partial->missing_bytes);
}

/* Joins the pieces from `*next` on that hold `size` bytes. */
static struct buf *join_pieces(const struct wire_partial *partial, size_t *next, int64_t size)
{
    struct buf *joined = buf_new((size_t)size);
    for (size_t at = 0; at < joined->size; ++*next) {
        assert(*next < partial->pieces.count);
        zframe_t *piece = partial->pieces.at[*next];
        assert(zframe_size(piece) <= joined->size - at);
        memcpy(joined->data + at, zframe_data(piece), zframe_size(piece));
        at += zframe_size(piece);
    }
    return joined;
}

/* The sizes are only the sender's claim, so no room is made for them until the bytes have come. */
static struct packet assemble(const struct wire_partial *partial)
{
    struct packet packet = packet_ref(&partial->packet);
    size_t next = 0;
    if (partial->body_bytes)
        packet.body = join_pieces(partial, &next, partial->body_bytes);
    if (partial->bulk_bytes)
        packet.bulk = join_pieces(partial, &next, partial->bulk_bytes);
    assert(next == partial->pieces.count);
    return packet;
}

/* Frees the packet if its bulk is malformed. */
static bool expand(struct packet *packet)
{
    struct buf *data = compression_undo(packet->bulk);
    buf_unref(packet->bulk);
    packet->bulk = data;
    if (!data)
        packet_unref(packet);
    return data;
}

enum wire_verdict wire_receive(struct wire_partial *partial, void *socket, zframe_t *frame,
                               struct packet *packet, uint32_t *version)
{
    enum wire_verdict verdict = WIRE_MALFORMED;
    if (begins_like_head(zframe_data(frame), zframe_size(frame))) {
        wire_discard(partial);
        verdict = take_head(partial, frame, version);
    } else if (is_next_piece(partial, frame)) {
        partial->missing_bytes -= (int64_t)zframe_size(frame);
        vec_push(&partial->pieces, frame);
        frame = NULL;
        verdict = WIRE_INCOMPLETE;
    }
    wire_skip(socket, frame);
    if (verdict == WIRE_INCOMPLETE && !partial->missing_bytes)
        verdict = WIRE_PACKET;
    *packet = verdict == WIRE_PACKET ? assemble(partial) : (struct packet){0};
    if (verdict == WIRE_PACKET && partial->is_compressed && !expand(packet))
        verdict = WIRE_MALFORMED;
    if (verdict != WIRE_INCOMPLETE)
        wire_discard(partial);
    return verdict;
}

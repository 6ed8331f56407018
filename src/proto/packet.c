#include "proto/packet.h"

#include <assert.h>

CODEC_DEFINE(header, HEADER_FIELDS);

struct message {
    const char *name;
    const struct codec *body;
};

#define MESSAGE_ENTRY(number, name, body) [number] = {#name, &body##_codec},
static const struct message CATALOGUE[] = {MESSAGES(MESSAGE_ENTRY)};

static const struct message *find(int64_t type)
{
    return type > 0 && type < (int64_t)COUNT_OF(CATALOGUE) && CATALOGUE[type].name ? &CATALOGUE[type] : NULL;
}

struct packet packet_make(enum message_type type, const void *body, struct buf *bulk)
{
    const struct message *message = find(type);
    assert(message);
    return (struct packet){
        .header = {.type = type}, .body = codec_encode(message->body, body), .bulk = buf_ref(bulk)};
}

struct packet packet_ref(const struct packet *packet)
{
    return (struct packet){
        .header = packet->header, .body = buf_ref(packet->body), .bulk = buf_ref(packet->bulk)};
}

void packet_unref(struct packet *packet)
{
    buf_unref(packet->body);
    buf_unref(packet->bulk);
    *packet = (struct packet){0};
}

void *packet_open(const struct packet *packet, struct pool *pool)
{
    const struct message *message = find(packet->header.type);
    if (!message || !packet->body)
        return NULL;
    return codec_decode(message->body, packet->body->data, packet->body->size, pool);
}

const char *packet_name(const struct packet *packet)
{
    const struct message *message = find(packet->header.type);
    return message ? message->name : "UNKNOWN";
}

#include "executor/protocol.h"

#include "net/sizes.h"
#include "os/files.h"

CODEC_DEFINE(executor_setup, EXECUTOR_SETUP_FIELDS);

struct frame_head {
    int64_t type, size;
};

bool executor_write(int socket, const struct packet *packet)
{
    struct frame_head head = {.type = packet->header.type, .size = (int64_t)packet->body->size};
    struct buf *frame = buf_new(sizeof head + packet->body->size);
    memcpy(frame->data, &head, sizeof head);
    memcpy(frame->data + sizeof head, packet->body->data, packet->body->size);
    bool ok = files_write(socket, frame->data, frame->size);
    buf_unref(frame);
    return ok;
}

bool executor_read(int socket, struct packet *packet)
{
    struct frame_head head;
    if (files_read(socket, &head, sizeof head) != sizeof head || head.size < 0 ||
        head.size > NET_MAX_BODY_BYTES)
        return false;
    *packet = (struct packet){.header = {.type = head.type}, .body = buf_new((size_t)head.size)};
    if (files_read(socket, packet->body->data, packet->body->size) == head.size)
        return true;
    packet_unref(packet);
    return false;
}

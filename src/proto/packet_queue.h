/* Packets that wait their turn, first in, first out. A queue starts zeroed. */
#pragma once

#include "proto/packet.h"

struct packet_queue {
    VEC(struct packet) packets;
    size_t taken;
};

/* Takes over the packet's references. */
void packet_queue_push(struct packet_queue *queue, struct packet packet);
/* The oldest, or NULL. */
struct packet *packet_queue_peek(const struct packet_queue *queue);
/* The queue must not be empty. The packet is the caller's, to unref. */
struct packet packet_queue_pop(struct packet_queue *queue);
void packet_queue_free(struct packet_queue *queue);

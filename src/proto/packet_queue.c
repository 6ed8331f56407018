#include "proto/packet_queue.h"

#include <assert.h>

void packet_queue_push(struct packet_queue *queue, struct packet packet)
{
    vec_push(&queue->packets, packet);
}

struct packet *packet_queue_peek(const struct packet_queue *queue)
{
    return queue->taken < queue->packets.count ? &queue->packets.at[queue->taken] : NULL;
}

struct packet packet_queue_pop(struct packet_queue *queue)
{
    assert(queue->taken < queue->packets.count);
    struct packet packet = queue->packets.at[queue->taken++];
    if (2 * queue->taken >= queue->packets.count) {
        vec_shift(&queue->packets, queue->taken);
        queue->taken = 0;
    }
    return packet;
}

void packet_queue_free(struct packet_queue *queue)
{
    for (; queue->taken < queue->packets.count; queue->taken++)
        packet_unref(&queue->packets.at[queue->taken]);
    vec_free(&queue->packets);
    queue->taken = 0;
}

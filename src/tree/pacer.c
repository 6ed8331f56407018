#include "tree/pacer.h"

#include <math.h>

#define HALO_MEMORY_US SECOND
#define LOAD_MEMORY_US 1e6
#define TIGHT_LOAD 0.7
#define LEAST_CHUNK_SHARE 0.2
/* What was compressed, or dropped with a peer, has left sooner than its size says. */
#define LONGEST_BACKLOG_US (2 * SECOND)

void pacer_clear(struct pacer *pacer)
{
    vec_each (chunk, &pacer->held)
        packet_unref(&chunk->packet);
    vec_free(&pacer->held);
}

static double sending_us(const struct pacer *pacer, const struct packet *packet)
{
    return pacer->bytes_per_second > 0 ? (double)buf_size(packet->bulk) / pacer->bytes_per_second * SECOND
                                       : 0;
}

void pacer_count(struct pacer *pacer, struct packet *packet, int64_t now)
{
    double takes_us = sending_us(pacer, packet);
    if (takes_us <= 0)
        return;
    pacer->free_at = min64(max64(pacer->free_at, now) + llround(takes_us), now + LONGEST_BACKLOG_US);
    pacer->halo_at = packet->header.type == MSG_TRANSFER ? now : pacer->halo_at;
    pacer->load =
        pacer->load * exp((double)(pacer->load_at - now) / LOAD_MEMORY_US) + takes_us / LOAD_MEMORY_US;
    pacer->load_at = now;
    packet->header.is_tight = pacer->load > TIGHT_LOAD;
}

void pacer_hold(struct pacer *pacer, struct held_chunk chunk)
{
    vec_push(&pacer->held, chunk);
}

bool pacer_release(struct pacer *pacer, struct outbox *out, struct held_chunk *chunk)
{
    if (!pacer->held.count ||
        !outbox_due(out, min64(min64(pacer->free_at, pacer->owed_at), pacer->halo_at + HALO_MEMORY_US)))
        return false;
    *chunk = pacer->held.at[0];
    vec_shift(&pacer->held, 1);
    pacer->owed_at = out->now + llround(sending_us(pacer, &chunk->packet) / LEAST_CHUNK_SHARE);
    return true;
}

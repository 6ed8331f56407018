#include "node/member/root_status.h"

#define FRESH_US (200 * MILLISECOND)
/* Well within the 10 s for which Prometheus waits. */
#define PATIENCE_US (2 * SECOND)

void root_status_free(struct root_status *cache)
{
    packet_unref(&cache->answer);
}

void root_status_refresh(struct root_status *cache, struct peers *peers)
{
    int64_t now = peers->out->now;
    if (now < cache->settled_at + FRESH_US)
        return;
    packet_unref(&cache->answer);
    if (!peers->is_member || peers_is_root(peers))
        return;
    peers_send(peers, peers->graph->nodes[0].id, MSG_STATUS_REQUEST, &(struct tagged){0}, NULL);
    cache->settled_at = now + PATIENCE_US;
}

void root_status_on_answer(struct root_status *cache, const struct peers *peers, const struct packet *packet)
{
    if (packet->header.from != peers->graph->nodes[0].id)
        return;
    packet_unref(&cache->answer);
    cache->answer = packet_ref(packet);
    cache->settled_at = peers->out->now;
}

bool root_status_is_awaited(const struct root_status *cache, const struct peers *peers)
{
    return !outbox_due(peers->out, cache->settled_at);
}

const struct status *root_status_read(const struct root_status *cache, struct pool *pool)
{
    const struct status *status = cache->answer.body ? packet_open(&cache->answer, pool) : NULL;
    return status && status->from_root && status->nodes_count ? status : NULL;
}

#include "node/member/forwarding.h"

enum { MOST_WAITING = 4096 };

/* No connection has a route with this bit. */
#define FAR_ROUTE ((uint64_t)1 << 63)

struct far_client {
    uint64_t own_route;
    uint64_t relay, route;
};

void forwarding_free(struct forwarding *forwarding)
{
    vec_free(&forwarding->waiting);
}

static bool is_for_disk(int64_t type)
{
    return type == MSG_GET || type == MSG_PUT;
}

static struct relayed wrap(const struct packet *packet, uint64_t route)
{
    return (struct relayed){.route = route,
                            .type = packet->header.type,
                            .body = {packet->body ? packet->body->data : NULL, buf_size(packet->body)}};
}

static struct packet unwrap(const struct relayed *relayed, struct buf *bulk)
{
    return (struct packet){.header = {.type = relayed->type},
                           .body = buf_copy(relayed->body.data, relayed->body.size),
                           .bulk = buf_ref(bulk)};
}

void forwarding_pass_on(struct forwarding *forwarding, const struct packet *packet, uint64_t route,
                        uint64_t key)
{
    struct peers *peers = forwarding->peers;
    struct relayed relayed = wrap(packet, route);
    relayed.key = key;
    if (is_for_disk(relayed.type) && peers->is_member && graph_find(peers->graph, packet->header.to))
        peers_send(peers, packet->header.to, MSG_RELAYED_REQUEST, &relayed, packet->bulk);
}

static bool take_request(struct forwarding *forwarding, const struct packet *packet,
                         const struct relayed *relayed, struct forwarded *request)
{
    if (!relayed || !is_for_disk(relayed->type) || !relayed->body.size)
        return false;
    *request = (struct forwarded){.packet = unwrap(relayed, packet->bulk),
                                  .route = FAR_ROUTE | ++forwarding->last_route,
                                  .key = relayed->key};
    if (forwarding->waiting.count == MOST_WAITING)
        vec_shift(&forwarding->waiting, 1);
    vec_push(&forwarding->waiting, (struct far_client){.own_route = request->route,
                                                       .relay = packet->header.from,
                                                       .route = relayed->route});
    return true;
}

bool forwarding_on_request(struct forwarding *forwarding, const struct packet *packet,
                           struct forwarded *request)
{
    struct pool pool = {0};
    bool ok = take_request(forwarding, packet, packet_open(packet, &pool), request);
    pool_free(&pool);
    return ok;
}

void forwarding_on_answer(struct forwarding *forwarding, const struct packet *packet)
{
    struct pool pool = {0};
    const struct relayed *relayed = packet_open(packet, &pool);
    if (relayed && relayed->body.size)
        peers_reply(forwarding->peers, relayed->route, unwrap(relayed, packet->bulk));
    pool_free(&pool);
}

static void return_answer(struct forwarding *forwarding, uint64_t own_route, const struct packet *packet)
{
    for (size_t i = 0; i < forwarding->waiting.count; i++) {
        struct far_client client = forwarding->waiting.at[i];
        if (client.own_route != own_route)
            continue;
        struct relayed relayed = wrap(packet, client.route);
        vec_remove(&forwarding->waiting, i);
        if (client.relay != forwarding->peers->id && graph_find(forwarding->peers->graph, client.relay))
            peers_send(forwarding->peers, client.relay, MSG_RELAYED_ANSWER, &relayed, packet->bulk);
        return;
    }
}

bool forwarding_return_answers(struct forwarding *forwarding)
{
    struct outbox *out = forwarding->peers->out;
    bool any = false;
    for (size_t i = 0; forwarding->last_route && i < out->actions.count;) {
        struct action action = out->actions.at[i];
        if (action.kind != ACTION_REPLY || !(action.route & FAR_ROUTE)) {
            i++;
            continue;
        }
        vec_remove(&out->actions, i);
        return_answer(forwarding, action.route, &action.packet);
        packet_unref(&action.packet);
        any = true;
    }
    return any;
}

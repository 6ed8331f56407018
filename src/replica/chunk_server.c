#include "replica/chunk_server.h"

/* Long enough for the root to make room; a chunk writer that still finds none asks again sooner. */
#define IS_FULL_US (2 * SECOND)

#define LOW_ROOM_BYTES (4 * (int64_t)CHUNK_BYTES)

enum { THIS_NODE = 1 };

/* A put or a get that the store has not answered. Tags of different askers may clash, so it gets its own. */
struct request {
    uint64_t own_tag, tag;
    uint64_t node, route;
};

void chunk_server_free(struct chunk_server *server)
{
    catalog_free(&server->own);
    vec_free(&server->requests);
}

void chunk_server_on_request(struct chunk_server *server, const struct packet *packet, void *body,
                             uint64_t route)
{
    uint64_t *tag = packet->header.type == MSG_PUT ? &((struct put *)body)->tag : &((struct get *)body)->tag;
    vec_push(&server->requests,
             (struct request){
                 .own_tag = ++server->last_tag, .tag = *tag, .node = packet->header.from, .route = route});
    *tag = server->last_tag;
    outbox_store(server->peers->out, packet_make(packet->header.type, body, packet->bulk));
}

void chunk_server_on_answer(struct chunk_server *server, const struct packet *packet, void *body)
{
    struct stored *stored = body;
    bool is_stored = packet->header.type == MSG_STORED;
    uint64_t *tag = is_stored ? &stored->tag : &((struct chunk *)body)->tag;
    if (is_stored && !stored->ok)
        server->full_until = server->peers->out->now + IS_FULL_US;
    for (size_t i = 0; i < server->requests.count; i++) {
        struct request request = server->requests.at[i];
        if (request.own_tag != *tag)
            continue;
        vec_remove(&server->requests, i);
        *tag = request.tag;
        if (request.node)
            peers_send(server->peers, request.node, packet->header.type, body, packet->bulk);
        else
            peers_reply(server->peers, request.route, packet_make(packet->header.type, body, packet->bulk));
        return;
    }
}

void chunk_server_on_inventory_update(struct chunk_server *server,
                                      const struct inventory_update *inventory_update)
{
    struct peers *peers = server->peers;
    server->room = inventory_update->room;
    server->bytes = inventory_update->used;
    if (*inventory_update->warning)
        outbox_log(peers->out, "%s", inventory_update->warning);
    for (size_t i = 0; i < inventory_update->holdings_count; i++) {
        catalog_set(&server->own, THIS_NODE, &inventory_update->holdings[i], peers->out->now);
        if (peers->graph)
            reporter_add_inventory(
                server->reporter,
                &(struct inventory_row){.node = peers->id, .holding = inventory_update->holdings[i]});
    }
}

/* A node that has just joined may report its chunks before the root has heard of its jobs. */
static bool has_unlisted_job(const struct jobs *jobs, uint64_t dataset, const struct erase *erase)
{
    job_list sharers = jobs_of_dataset(jobs, dataset);
    id_list listed = {.at = erase->job_keys, .count = erase->job_keys_count};
    vec_each (entry, &sharers)
        if ((*entry)->record->state != JOB_FORGOTTEN && !id_list_has(&listed, (*entry)->record->job_key))
            return true;
    return false;
}

void chunk_server_discard(struct chunk_server *server, const struct jobs *jobs, const struct erase *erase)
{
    VEC(struct array_key) here = {0};
    for (size_t i = 0; i < erase->arrays_count; i++)
        if (catalog_find(&server->own, erase->arrays[i]) &&
            !has_unlisted_job(jobs, erase->arrays[i].dataset, erase))
            vec_push(&here, erase->arrays[i]);
    if (here.count)
        outbox_store(
            server->peers->out,
            packet_make(MSG_ERASE, &(struct erase){.arrays = here.at, .arrays_count = here.count}, NULL));
    vec_free(&here);
}

void chunk_server_report_all(struct chunk_server *server)
{
    vec_each (replicas, &server->own.all) {
        const range_set *ranges = &(*replicas)->holders.at[0].ranges;
        struct inventory_row row = {
            .node = server->peers->id,
            .holding = {.array = (*replicas)->array, .ranges = ranges->at, .ranges_count = ranges->count}};
        reporter_add_inventory(server->reporter, &row);
    }
}

/* Nobody is sent to a full disk, so nothing else would show that its user has freed some space. */
void chunk_server_advance(struct chunk_server *server)
{
    struct outbox *out = server->peers->out;
    if (server->room < LOW_ROOM_BYTES && outbox_every(out, &server->look_at, IS_FULL_US))
        outbox_store(out, packet_make(MSG_ERASE, &(struct erase){0}, NULL));
}

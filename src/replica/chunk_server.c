#include "replica/chunk_server.h"

/* Long enough for the root to make room; a saver that still finds none asks again sooner. */
#define CRAMPED_US (2 * SECOND)

#define LOW_ROOM_BYTES (4 * (int64_t)CHUNK_BYTES)

enum { THIS_NODE = 1 };

/* A put or a get that the store has not answered. Tags of different askers may clash, so it gets its own. */
struct errand {
    uint64_t own_tag, tag;
    uint64_t node, route;
};

void vault_free(struct vault *vault)
{
    catalog_free(&vault->own);
    vec_free(&vault->errands);
}

void vault_on_request(struct vault *vault, const struct packet *packet, void *body, uint64_t route)
{
    uint64_t *tag = packet->header.type == MSG_PUT ? &((struct put *)body)->tag : &((struct get *)body)->tag;
    vec_push(&vault->errands,
             (struct errand){
                 .own_tag = ++vault->last_tag, .tag = *tag, .node = packet->header.from, .route = route});
    *tag = vault->last_tag;
    outbox_store(vault->tree->out, packet_make(packet->header.type, body, packet->bulk));
}

void vault_on_answer(struct vault *vault, const struct packet *packet, void *body)
{
    struct stored *stored = body;
    bool is_stored = packet->header.type == MSG_STORED;
    uint64_t *tag = is_stored ? &stored->tag : &((struct chunk *)body)->tag;
    if (is_stored && !stored->ok)
        vault->cramped_until = vault->tree->out->now + CRAMPED_US;
    for (size_t i = 0; i < vault->errands.count; i++) {
        struct errand errand = vault->errands.at[i];
        if (errand.own_tag != *tag)
            continue;
        vec_remove(&vault->errands, i);
        *tag = errand.tag;
        if (errand.node)
            tree_send(vault->tree, errand.node, packet->header.type, body, packet->bulk);
        else
            outbox_reply(vault->tree->out, errand.route,
                         packet_make(packet->header.type, body, packet->bulk));
        return;
    }
}

void vault_on_shelf(struct vault *vault, const struct shelf *shelf)
{
    struct tree *tree = vault->tree;
    vault->room = shelf->room;
    vault->bytes = shelf->used;
    if (*shelf->warning)
        outbox_log(tree->out, "%s", shelf->warning);
    for (size_t i = 0; i < shelf->holdings_count; i++) {
        catalog_set(&vault->own, THIS_NODE, &shelf->holdings[i], tree->out->now);
        if (tree->chart)
            reporter_add_stock(vault->reporter,
                               &(struct stock_row){.node = tree->id, .holding = shelf->holdings[i]});
    }
}

/* A node that has just joined may report its chunks before the root has heard of its jobs. */
static bool has_unlisted_job(const struct jobs *jobs, uint64_t dataset, const struct erase *erase)
{
    job_list sharers = jobs_of_dataset(jobs, dataset);
    id_list listed = {.at = erase->runs, .count = erase->runs_count};
    vec_each (entry, &sharers)
        if ((*entry)->record->state != JOB_FORGOTTEN && !id_list_has(&listed, (*entry)->record->run))
            return true;
    return false;
}

void vault_discard(struct vault *vault, const struct jobs *jobs, const struct erase *erase)
{
    VEC(struct object) here = {0};
    for (size_t i = 0; i < erase->objects_count; i++)
        if (catalog_find(&vault->own, erase->objects[i]) &&
            !has_unlisted_job(jobs, erase->objects[i].run, erase))
            vec_push(&here, erase->objects[i]);
    if (here.count)
        outbox_store(
            vault->tree->out,
            packet_make(MSG_ERASE, &(struct erase){.objects = here.at, .objects_count = here.count}, NULL));
    vec_free(&here);
}

void vault_report_all(struct vault *vault)
{
    vec_each (stock, &vault->own.all) {
        const range_set *ranges = &(*stock)->holders.at[0].ranges;
        struct stock_row row = {
            .node = vault->tree->id,
            .holding = {.object = (*stock)->object, .ranges = ranges->at, .ranges_count = ranges->count}};
        reporter_add_stock(vault->reporter, &row);
    }
}

/* Nobody is sent to a full disk, so nothing else would show that its owner has freed some space. */
void vault_advance(struct vault *vault)
{
    struct outbox *out = vault->tree->out;
    if (vault->room < LOW_ROOM_BYTES && outbox_every(out, &vault->look_at, CRAMPED_US))
        outbox_store(out, packet_make(MSG_ERASE, &(struct erase){0}, NULL));
}

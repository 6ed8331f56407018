#include "node/member/admission.h"

/* A node ends only on a signed revocation, never on another's word. So that comes first. */
static void turn_away(struct keys *keys, uint64_t route, uint64_t id)
{
    struct pool pool = {0};
    const struct keyring_entry *certificate = keyring_certificate(&keys->ring, id);
    int64_t end_ms;
    const struct keyring_entry *proof = certificate ? keyring_end(certificate, &end_ms)->revocation : NULL;
    struct key_statement statements[KEY_LONGEST_CHAIN + 1];
    size_t first = COUNT_OF(statements);
    for (; proof && first; proof = proof->signer)
        statements[--first] = proof->statement;
    struct key_list list = {.statements = statements + first,
                            .statements_count = COUNT_OF(statements) - first};
    if (list.statements_count)
        outbox_reply(keys->tree->peers.out, route, packet_make(MSG_KEYS, &list, NULL));
    struct admission admission = {.why_not = keyring_why_not(&keys->ring, id, &pool)};
    outbox_reply(keys->tree->peers.out, route, packet_make(MSG_ADMISSION, &admission, NULL));
    pool_free(&pool);
}

/* Certificates are no secret. That the caller holds the key is shown when it dials with it. */
static void on_introduction(struct keys *keys, const struct packet *packet, uint64_t route)
{
    struct pool pool = {0};
    int64_t wall_ms = keys->tree->peers.out->wall_ms;
    const struct key_list *chain = packet_open(packet, &pool);
    uint64_t id = KEY_ID_NONE;
    for (size_t i = 0; chain && i < chain->statements_count && i < KEY_LONGEST_CHAIN; i++) {
        const struct keyring_entry *entry =
            keyring_add(&keys->ring, &chain->statements[i], KEYRING_FROM_OUTSIDER, wall_ms);
        id = entry && !entry->terms.revokes ? key_id_of(entry->terms.curve_public.data) : KEY_ID_NONE;
    }
    if (keyring_holder(&keys->ring, id, wall_ms).role)
        outbox_reply(keys->tree->peers.out, route, packet_make(MSG_ADMISSION, &(struct admission){0}, NULL));
    else
        turn_away(keys, route, id);
    pool_free(&pool);
}

/* The graph says which key each member has, so a joiner must name the one that it calls with. */
static bool names_its_key(const struct packet *packet, struct key_holder holder)
{
    if (packet->header.type != MSG_JOIN || holder.id == KEY_ID_FIRST)
        return true;
    struct pool pool = {0};
    const struct join *join = packet_open(packet, &pool);
    bool is_true = join && join->node.key == holder.id;
    pool_free(&pool);
    return is_true;
}

bool admission_allows_call(struct keys *keys, const struct packet *packet, uint64_t route,
                           struct key_holder holder)
{
    if (packet->header.type == MSG_INTRODUCE) {
        on_introduction(keys, packet, route);
        return false;
    }
    if (!holder.role) {
        turn_away(keys, route, holder.id);
        return false;
    }
    return !packet->header.from || (key_role_runs_nodes(holder.role) && names_its_key(packet, holder));
}

static bool is_from_barred_member(const struct keys *keys, uint64_t from, const char *address)
{
    const struct graph *graph = keys->tree->peers.graph;
    for (size_t i = 0; graph && keys->ring.entries.count && i < graph->count; i++) {
        const struct node *node = &graph->nodes[i];
        if (node->key &&
            (node->id == from || (address && !strcmp(relay_plain_address(node->address).text, address))) &&
            keyring_bars(&keys->ring, node->key, keys->tree->peers.out->wall_ms))
            return true;
    }
    return false;
}

static bool has_barred_node_key(const struct keys *keys)
{
    vec_each (entry, &keys->ring.entries) {
        const struct key_terms *terms = &(*entry)->terms;
        if (!terms->revokes && key_role_runs_nodes(terms->role) &&
            keyring_bars(&keys->ring, key_id_of(terms->curve_public.data), keys->tree->peers.out->wall_ms))
            return true;
    }
    return false;
}

/* A connection outlasts its peer's place in the graph, and a header may name anyone. */
static bool may_be_from_former_member(const struct keys *keys, const char *address)
{
    const struct routes *routes = &keys->tree->peers.links.routes;
    return routes->graph && address && has_barred_node_key(keys) && !routes_lead_to_member(routes, address);
}

/* All listeners have one CURVE key, which a revoked machine still knows. So nothing that gives orders or data
 * counts unless its sender has dialled us, or nobody can. */
bool admission_allows_reply(struct keys *keys, const struct packet *packet, const char *address)
{
    int64_t type = packet->header.type;
    if (type == MSG_KEYS)
        keys_merge(keys, packet, KEYRING_FROM_OUTSIDER);
    const struct node *self = keys->tree->peers.graph ? keys->tree->peers.self : NULL;
    bool may_be_hidden = !self || relay_is_hidden(self->address);
    bool is_echo = type == MSG_HELLO && !has_barred_node_key(keys); /* which can dissolve a tree */
    return (may_be_hidden || is_echo || type == MSG_ACK || type == MSG_BEAT || type == MSG_GONE ||
            type == MSG_JOIN_REPLY) &&
           packet->header.from && !is_from_barred_member(keys, packet->header.from, address) &&
           !may_be_from_former_member(keys, address);
}

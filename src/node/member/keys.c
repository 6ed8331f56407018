#include "node/member/keys.h"

/* The note's tag is this and the number of its entries. The chunk server's tags count up from 1. */
#define NOTE_TAG (UINT64_C(1) << 63)
/* For a root to pass its own revocation on. */
#define LINGER_US (500 * MILLISECOND)
/* The wall clock may jump. */
#define LOOK_GAP_US (10 * SECOND)

void keys_init(struct keys *keys, struct tree *tree, const struct key *key)
{
    struct pool pool = {0};
    *keys = (struct keys){.tree = tree, .own_id = KEY_ID_FIRST};
    if (key) {
        keys->ring = key_ring(key);
        keys->own_id = key_holder(key, &pool).id;
    }
    tree->options.self.key = key && key->file_size ? keys->own_id : 0;
    pool_free(&pool);
}

void keys_free(struct keys *keys)
{
    keyring_free(&keys->ring);
}

static struct outbox *out_of(const struct keys *keys)
{
    return keys->tree->peers.out;
}

void keys_recall(struct keys *keys, struct buf *note)
{
    struct pool pool = {0};
    const struct key_list *list = codec_decode(&key_list_codec, note->data, note->size, &pool);
    for (size_t i = 0; list && i < list->statements_count; i++)
        keyring_add(&keys->ring, &list->statements[i], KEYRING_FROM_MEMBER, out_of(keys)->wall_ms);
    pool_free(&pool);
}

static void store(struct keys *keys)
{
    struct pool pool = {0};
    struct key_list all = keyring_list(&keys->ring, 0, &pool);
    struct buf *note = codec_encode(&key_list_codec, &all);
    outbox_store(
        out_of(keys),
        packet_make(MSG_NOTE, &(struct note){.tag = NOTE_TAG | all.statements_count, .name = "keys"}, note));
    buf_unref(note);
    pool_free(&pool);
}

bool keys_on_stored(struct keys *keys, const struct stored *stored)
{
    if (!(stored->tag & NOTE_TAG))
        return false;
    keys->has_failed_to_store = !stored->ok;
    if (stored->ok)
        keys->stored_count = stored->tag & ~NOTE_TAG;
    else
        outbox_log(out_of(keys), "cannot store the list of keys: %s", stored->why_not);
    return true;
}

/* News goes back to where it came from too, which tells the root that it is kept. */
static void spread(struct keys *keys)
{
    if (keys->spread_count == keys->ring.entries.count || keys->tree->phase == TREE_ASLEEP)
        return;
    struct pool pool = {0};
    struct key_list news = keyring_list(&keys->ring, keys->spread_count, &pool);
    struct packet packet = packet_make(MSG_KEYS, &news, NULL);
    if (keys->tree->phase == TREE_MEMBER)
        peers_send_around(&keys->tree->peers, &packet, 0);
    packet_unref(&packet);
    pool_free(&pool);
    keys->spread_count = keys->ring.entries.count;
    store(keys);
}

void keys_follow_tree(struct keys *keys)
{
    if (!keys->ring.entries.count || !keys->tree->new_neighbours.count)
        return;
    struct pool pool = {0};
    struct key_list all = keyring_list(&keys->ring, 0, &pool);
    vec_each (neighbour, &keys->tree->new_neighbours)
        peers_send(&keys->tree->peers, *neighbour, MSG_KEYS, &all, NULL);
    pool_free(&pool);
}

static void watch_own_key(struct keys *keys, const struct keyring_entry *certificate)
{
    struct outbox *out = out_of(keys);
    int64_t end_ms;
    keyring_end(certificate, &end_ms);
    if (!keys->exit_at && end_ms > out->wall_ms) {
        if (end_ms != NEVER)
            outbox_wake(out,
                        out->now + min64(end_ms - out->wall_ms, LOOK_GAP_US / MILLISECOND) * MILLISECOND);
        return;
    }
    if (!keys->exit_at)
        keys->exit_at = out->now + LINGER_US;
    if (!outbox_due(out, keys->exit_at))
        return;
    struct pool pool = {0};
    tree_abandon(keys->tree, keyring_why_not(&keys->ring, keys->own_id, &pool));
    pool_free(&pool);
}

void keys_advance(struct keys *keys)
{
    const struct keyring_entry *own = keyring_certificate(&keys->ring, keys->own_id);
    if (keys->tree->phase == TREE_GONE)
        return;
    spread(keys);
    if (own)
        watch_own_key(keys, own);
}

static void merge(struct keys *keys, const struct packet *packet, enum keyring_source source)
{
    struct pool pool = {0};
    const struct key_list *list = packet_open(packet, &pool);
    for (size_t i = 0; list && i < list->statements_count; i++) {
        struct keyring_entry *entry =
            keyring_add(&keys->ring, &list->statements[i], source, out_of(keys)->wall_ms);
        if (entry && source == KEYRING_FROM_MEMBER)
            entry->is_shared = true;
    }
    pool_free(&pool);
}

void keys_on_packet(struct keys *keys, const struct packet *packet)
{
    merge(keys, packet, KEYRING_FROM_MEMBER);
}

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
        outbox_reply(out_of(keys), route, packet_make(MSG_KEYS, &list, NULL));
    struct admission admission = {.why_not = keyring_why_not(&keys->ring, id, &pool)};
    outbox_reply(out_of(keys), route, packet_make(MSG_ADMISSION, &admission, NULL));
    pool_free(&pool);
}

/* Certificates are no secret. That the caller holds the key is shown when it dials with it. */
static void on_introduction(struct keys *keys, const struct packet *packet, uint64_t route)
{
    struct pool pool = {0};
    int64_t wall_ms = out_of(keys)->wall_ms;
    const struct key_list *chain = packet_open(packet, &pool);
    uint64_t id = KEY_ID_NONE;
    for (size_t i = 0; chain && i < chain->statements_count && i < KEY_LONGEST_CHAIN; i++) {
        const struct keyring_entry *entry =
            keyring_add(&keys->ring, &chain->statements[i], KEYRING_FROM_OUTSIDER, wall_ms);
        id = entry && !entry->terms.revokes ? key_id_of(entry->terms.curve_public.data) : KEY_ID_NONE;
    }
    if (keyring_holder(&keys->ring, id, wall_ms).role)
        outbox_reply(out_of(keys), route, packet_make(MSG_ADMISSION, &(struct admission){0}, NULL));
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

bool keys_admit(struct keys *keys, const struct packet *packet, uint64_t route, struct key_holder holder)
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
            keyring_bars(&keys->ring, node->key, out_of(keys)->wall_ms))
            return true;
    }
    return false;
}

static bool has_barred_node_key(const struct keys *keys)
{
    vec_each (entry, &keys->ring.entries) {
        const struct key_terms *terms = &(*entry)->terms;
        if (!terms->revokes && key_role_runs_nodes(terms->role) &&
            keyring_bars(&keys->ring, key_id_of(terms->curve_public.data), out_of(keys)->wall_ms))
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
bool keys_admit_reply(struct keys *keys, const struct packet *packet, const char *address)
{
    int64_t type = packet->header.type;
    if (type == MSG_KEYS)
        merge(keys, packet, KEYRING_FROM_OUTSIDER);
    const struct node *self = keys->tree->peers.graph ? keys->tree->peers.self : NULL;
    bool may_be_hidden = !self || relay_is_hidden(self->address);
    bool is_echo = type == MSG_HELLO && !has_barred_node_key(keys); /* which can dissolve a tree */
    return (may_be_hidden || is_echo || type == MSG_ACK || type == MSG_BEAT || type == MSG_GONE ||
            type == MSG_JOIN_REPLY) &&
           packet->header.from && !is_from_barred_member(keys, packet->header.from, address) &&
           !may_be_from_former_member(keys, address);
}

bool keys_answer(struct keys *keys, const struct key_list *request, struct pool *pool,
                 struct key_list *report, struct error *error)
{
    bool is_kept = true;
    for (size_t i = 0; i < request->statements_count; i++) {
        const struct keyring_entry *entry =
            keyring_add(&keys->ring, &request->statements[i], KEYRING_FROM_OUTSIDER, out_of(keys)->wall_ms);
        if (!entry)
            return error_set(error, EXIT_BAD_INPUT,
                             "the root finds that wrongly signed or long expired; compare the two clocks");
        is_kept &= keys->stored_count == keys->ring.entries.count &&
                   (entry->is_shared || !keys->tree->peers.children.count);
    }
    if (!is_kept && keys->has_failed_to_store) {
        keys->has_failed_to_store = false;
        store(keys);
        return error_set(error, EXIT_JOB_FAILED,
                         "that holds for now, but the root cannot store it; see its log, and repeat this");
    }
    *report = keyring_list(&keys->ring, 0, pool);
    report->tag = request->tag;
    return is_kept;
}

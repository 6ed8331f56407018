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

void keys_merge(struct keys *keys, const struct packet *packet, enum keyring_source source)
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
    /* It is about to exit, and no member will listen to it again. */
    if (!keys->tree->peers.children.count && keyring_bars(&keys->ring, keys->own_id, out_of(keys)->wall_ms))
        return error_set(
            error, EXIT_JOB_FAILED,
            "the root is alone and its own key ends with that, so no other node has heard of it; "
            "repeat this with another node as --grid");
    *report = keyring_list(&keys->ring, 0, pool);
    report->tag = request->tag;
    return is_kept;
}

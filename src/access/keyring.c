#include "access/keyring.h"

#include "base/random.h"
#include "base/units.h"

#include <sodium.h>

/* For so long after its expiry a key is listed, and its holder is told why it fails. */
#define REMEMBERED_MS (30 * DAY / MILLISECOND)

void keyring_free(struct keyring *ring)
{
    vec_free(&ring->entries);
    map_free(&ring->certificates);
    map_free(&ring->revocations);
    map_free(&ring->by_signature);
    pool_free(&ring->pool);
}

uint64_t key_id_of(const uint8_t curve_public[KEY_BYTES])
{
    uint64_t id = 0;
    for (size_t i = 0; i < sizeof id; i++)
        id = id << 8 | curve_public[i];
    return id | UINT64_C(1) << 63;
}

bool key_name_is_plain(const char *name)
{
    bool is_plain = *name && strlen(name) <= KEY_NAME_MOST_BYTES;
    for (const char *at = name; *at; at++)
        is_plain &= (unsigned char)*at >= ' ' && *at != '\x7f';
    return is_plain;
}

const char *key_role_name(int64_t role)
{
    static const char *const names[KEY_ROLE_COUNT] = {"none", "viewer", "user", "machine", "admin"};
    return names[role > 0 && role < KEY_ROLE_COUNT ? role : KEY_ROLE_NONE];
}

const struct keyring_entry *keyring_certificate(const struct keyring *ring, uint64_t id)
{
    return id > KEY_ID_FIRST ? map_get(&ring->certificates, id) : NULL;
}

static int64_t own_end_ms(const struct keyring_entry *certificate)
{
    int64_t expires_ms = certificate->terms.expires_ms ? certificate->terms.expires_ms : NEVER;
    return certificate->revocation ? min64(certificate->revocation->terms.from_ms, expires_ms) : expires_ms;
}

const struct keyring_entry *keyring_end(const struct keyring_entry *certificate, int64_t *end_ms)
{
    const struct keyring_entry *first = certificate;
    for (const struct keyring_entry *maker = certificate->signer; maker; maker = maker->signer)
        if (own_end_ms(maker) < own_end_ms(first))
            first = maker;
    *end_ms = own_end_ms(first);
    return first;
}

static bool has_ended(const struct keyring_entry *certificate, int64_t wall_ms)
{
    int64_t end_ms;
    keyring_end(certificate, &end_ms);
    return end_ms <= max64(wall_ms, 0);
}

bool keyring_bars(const struct keyring *ring, uint64_t id, int64_t wall_ms)
{
    const struct keyring_entry *certificate = keyring_certificate(ring, id);
    return certificate && has_ended(certificate, wall_ms);
}

struct key_holder keyring_holder(const struct keyring *ring, uint64_t id, int64_t wall_ms)
{
    if (id == KEY_ID_FIRST)
        return (struct key_holder){.id = id, .name = KEY_FIRST_NAME, .role = KEY_ADMIN};
    const struct keyring_entry *certificate = keyring_certificate(ring, id);
    struct key_holder holder = {.id = id, .name = certificate ? certificate->terms.name : ""};
    if (certificate && !has_ended(certificate, wall_ms))
        holder.role = (enum key_role)certificate->terms.role;
    return holder;
}

const char *keyring_why_not(const struct keyring *ring, uint64_t id, struct pool *pool)
{
    const struct keyring_entry *certificate = keyring_certificate(ring, id);
    if (!certificate)
        return "this key has expired, or no present admin of the grid has made it; ask an admin for a new "
               "one";
    int64_t end_ms;
    const struct keyring_entry *ended = keyring_end(certificate, &end_ms);
    const char *maker =
        ended == certificate ? "" : pool_format(pool, " goes back to the key %s, which", ended->terms.name);
    return pool_format(pool, "the %s key %s%s %s; ask an admin for a new one",
                       key_role_name(certificate->terms.role), certificate->terms.name, maker,
                       end_ms && end_ms == ended->terms.expires_ms ? "has expired" : "is revoked");
}

const struct keyring_entry *keyring_find_name(const struct keyring *ring, const char *name, int64_t wall_ms)
{
    for (size_t i = ring->entries.count; i-- > 0;) {
        const struct keyring_entry *entry = ring->entries.at[i];
        if (!entry->terms.revokes && !strcmp(entry->terms.name, name) && !has_ended(entry, wall_ms))
            return entry;
    }
    return NULL;
}

static bool is_sane(const struct key_terms *terms, int64_t wall_ms)
{
    if (terms->from_ms < 0 || terms->expires_ms < 0 ||
        (terms->expires_ms && terms->expires_ms < wall_ms - REMEMBERED_MS))
        return false;
    if (terms->revokes)
        return terms->revokes > KEY_ID_FIRST;
    return terms->role > KEY_ROLE_NONE && terms->role < KEY_ROLE_COUNT && key_name_is_plain(terms->name) &&
           terms->curve_public.size == KEY_BYTES &&
           terms->signing_public.size == (terms->role == KEY_ADMIN ? KEY_BYTES : 0);
}

static bool is_signed(const struct keyring *ring, const struct key_statement *statement,
                      const struct key_terms *terms)
{
    const struct keyring_entry *signer = keyring_certificate(ring, terms->signer);
    if (terms->signer != KEY_ID_FIRST && (!signer || signer->terms.role != KEY_ADMIN))
        return false;
    return !crypto_sign_verify_detached(
        statement->signature.data, statement->terms.data, statement->terms.size,
        signer ? signer->terms.signing_public.data : ring->first_signing_public);
}

/* A revocation may come before its certificate. */
static void index_entry(struct keyring *ring, struct keyring_entry *entry)
{
    uint64_t id = entry->terms.revokes ? entry->terms.revokes : key_id_of(entry->terms.curve_public.data);
    const struct keyring_entry *revocation = map_get(&ring->revocations, id);
    if (!entry->terms.revokes)
        map_put(&ring->certificates, id, entry);
    else if (!revocation || entry->terms.from_ms < revocation->terms.from_ms)
        map_put(&ring->revocations, id, entry);
    struct keyring_entry *certificate = map_get(&ring->certificates, id);
    if (certificate)
        certificate->revocation = map_get(&ring->revocations, id);
}

static uint64_t signature_hash(const struct key_statement *statement)
{
    return hash_bytes(statement->signature.data, statement->signature.size) | 1;
}

static struct keyring_entry *enter(struct keyring *ring, const struct key_statement *statement,
                                   const struct key_terms *terms)
{
    struct keyring_entry *entry = pool_alloc(&ring->pool, 1, sizeof *entry);
    entry->statement = *(struct key_statement *)codec_clone(&key_statement_codec, statement, &ring->pool);
    entry->terms = *(struct key_terms *)codec_clone(&key_terms_codec, terms, &ring->pool);
    entry->signer = keyring_certificate(ring, terms->signer);
    vec_push(&ring->entries, entry);
    map_put(&ring->by_signature, signature_hash(statement), entry);
    index_entry(ring, entry);
    return entry;
}

struct keyring_entry *keyring_add(struct keyring *ring, const struct key_statement *statement,
                                  enum keyring_source source, int64_t wall_ms)
{
    if (statement->signature.size != crypto_sign_BYTES || !statement->terms.size)
        return NULL;
    struct keyring_entry *entry = map_get(&ring->by_signature, signature_hash(statement));
    if (entry)
        return entry;
    struct pool pool = {0};
    const struct key_terms *terms =
        codec_decode(&key_terms_codec, statement->terms.data, statement->terms.size, &pool);
    if (terms && is_sane(terms, wall_ms) &&
        (terms->revokes || !keyring_certificate(ring, key_id_of(terms->curve_public.data))) &&
        (source == KEYRING_FROM_MEMBER || !keyring_bars(ring, terms->signer, wall_ms)) &&
        is_signed(ring, statement, terms))
        entry = enter(ring, statement, terms);
    pool_free(&pool);
    return entry;
}

void keyring_recall(struct keyring *ring, const struct buf *encoded, int64_t wall_ms)
{
    struct pool pool = {0};
    const struct key_list *list = codec_decode(&key_list_codec, encoded->data, encoded->size, &pool);
    for (size_t i = 0; list && i < list->statements_count; i++)
        keyring_add(ring, &list->statements[i], KEYRING_FROM_MEMBER, wall_ms);
    pool_free(&pool);
}

struct key_list keyring_list(const struct keyring *ring, size_t from, struct pool *pool)
{
    struct key_list list = {.statements =
                                pool_alloc(pool, ring->entries.count - from, sizeof *list.statements)};
    for (size_t i = from; i < ring->entries.count; i++)
        list.statements[list.statements_count++] = ring->entries.at[i]->statement;
    return list;
}

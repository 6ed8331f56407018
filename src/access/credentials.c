#include "access/credentials.h"

#include <assert.h>
#include <sodium.h>

enum { SUBKEY_SERVER = 1, SUBKEY_CLIENT = 2, SUBKEY_SIGNING = 3, SUBKEY_DOOR = 4 };

struct signing_pair {
    uint8_t public[crypto_sign_PUBLICKEYBYTES], secret[crypto_sign_SECRETKEYBYTES];
};

static struct curve_pair curve_pair_of(const uint8_t secret[KEY_BYTES])
{
    struct curve_pair pair;
    memcpy(pair.secret, secret, KEY_BYTES);
    crypto_scalarmult_base(pair.public, pair.secret);
    return pair;
}

static struct curve_pair derive_curve_pair(const uint8_t secret[KEY_BYTES], uint64_t subkey)
{
    uint8_t derived[KEY_BYTES];
    crypto_kdf_derive_from_key(derived, sizeof derived, subkey, "gridnode", secret);
    return curve_pair_of(derived);
}

static struct signing_pair derive_signing_pair(const uint8_t secret[KEY_BYTES])
{
    uint8_t seed[crypto_sign_SEEDBYTES];
    struct signing_pair pair;
    crypto_kdf_derive_from_key(seed, sizeof seed, SUBKEY_SIGNING, "gridnode", secret);
    crypto_sign_seed_keypair(pair.public, pair.secret, seed);
    return pair;
}

static struct bytes key_bytes(const uint8_t *data)
{
    return (struct bytes){.data = data, .size = KEY_BYTES};
}

/* NULL for the first key. */
static const struct key_file *open_file(const struct key *key, struct pool *pool)
{
    return key->file_size ? codec_decode(&key_file_codec, key->file, key->file_size, pool) : NULL;
}

struct curve_keys key_curve_keys(const struct key *key)
{
    struct pool pool = {0};
    const struct key_file *file = open_file(key, &pool);
    struct curve_keys keys = {.client = derive_curve_pair(key->secret, SUBKEY_CLIENT)};
    if (file) {
        keys.door = curve_pair_of(file->door_secret.data);
        memcpy(keys.server.public, file->server_public.data, KEY_BYTES);
        if (file->server_secret.size)
            memcpy(keys.server.secret, file->server_secret.data, KEY_BYTES);
    } else {
        keys.door = derive_curve_pair(key->secret, SUBKEY_DOOR);
        keys.server = derive_curve_pair(key->secret, SUBKEY_SERVER);
    }
    memcpy(keys.first_client, file ? file->first_curve_public.data : keys.client.public, KEY_BYTES);
    pool_free(&pool);
    return keys;
}

struct key_list key_chain(const struct key *key, struct pool *pool)
{
    const struct key_file *file = open_file(key, pool);
    return file ? (struct key_list){.statements = file->chain, .statements_count = file->chain_count}
                : (struct key_list){0};
}

struct keyring key_ring(const struct key *key)
{
    struct pool pool = {0};
    struct keyring ring = {0};
    const struct key_file *file = open_file(key, &pool);
    struct signing_pair own = derive_signing_pair(key->secret);
    memcpy(ring.first_signing_public, file ? file->first_signing_public.data : own.public, KEY_BYTES);
    for (size_t i = 0; file && i < file->chain_count; i++)
        keyring_add(&ring, &file->chain[i], KEYRING_FROM_MEMBER, 0);
    pool_free(&pool);
    return ring;
}

static uint64_t own_id(const struct key *key)
{
    return key->file_size ? key_id_of(derive_curve_pair(key->secret, SUBKEY_CLIENT).public) : KEY_ID_FIRST;
}

struct key_holder key_holder(const struct key *key, struct pool *pool)
{
    struct keyring ring = key_ring(key);
    struct key_holder holder = keyring_holder(&ring, own_id(key), 0);
    holder.name = pool_text(pool, holder.name);
    keyring_free(&ring);
    return holder;
}

static bool is_whole(const struct key_file *file)
{
    return file->secret.size == KEY_BYTES && file->first_signing_public.size == KEY_BYTES &&
           file->first_curve_public.size == KEY_BYTES && file->server_public.size == KEY_BYTES &&
           file->door_secret.size == KEY_BYTES && file->chain_count <= KEY_LONGEST_CHAIN &&
           (!file->server_secret.size || file->server_secret.size == KEY_BYTES);
}

bool key_decode(const void *data, size_t size, struct key *key)
{
    struct pool pool = {0};
    const struct key_file *file =
        size <= sizeof key->file ? codec_decode(&key_file_codec, data, size, &pool) : NULL;
    bool ok = file && is_whole(file);
    if (ok) {
        *key = (struct key){.file_size = size};
        memcpy(key->secret, file->secret.data, KEY_BYTES);
        memcpy(key->file, data, size);
        enum key_role role = key_holder(key, &pool).role;
        ok = role && (file->server_secret.size || !key_role_runs_nodes(role));
    }
    pool_free(&pool);
    return ok;
}

static struct key_statement sign(const struct key *admin, struct key_terms terms, struct pool *pool)
{
    terms.signer = own_id(admin);
    struct buf *encoded = codec_encode(&key_terms_codec, &terms);
    uint8_t *signature = pool_alloc(pool, crypto_sign_BYTES, 1);
    struct signing_pair pair = derive_signing_pair(admin->secret);
    crypto_sign_detached(signature, NULL, encoded->data, encoded->size, pair.secret);
    sodium_memzero(&pair, sizeof pair);
    struct key_statement statement = {
        .terms = {.data = pool_copy(pool, encoded->data, encoded->size, 1), .size = encoded->size},
        .signature = {.data = signature, .size = crypto_sign_BYTES}};
    buf_unref(encoded);
    return statement;
}

struct key_statement key_revoke(const struct key *admin, const struct key_terms *certificate, int64_t from_ms,
                                struct pool *pool)
{
    struct key_terms terms = {.revokes = key_id_of(certificate->curve_public.data),
                              .from_ms = from_ms,
                              .expires_ms = certificate->expires_ms};
    return sign(admin, terms, pool);
}

static struct buf *encode_file(const struct key *maker, struct key_terms terms,
                               const uint8_t secret[KEY_BYTES], struct key_list above, struct pool *pool)
{
    struct curve_keys keys = key_curve_keys(maker);
    struct curve_pair client = derive_curve_pair(secret, SUBKEY_CLIENT);
    struct signing_pair signing = derive_signing_pair(secret);
    struct keyring ring = key_ring(maker);
    terms.curve_public = key_bytes(client.public);
    terms.signing_public = terms.role == KEY_ADMIN ? key_bytes(signing.public) : (struct bytes){0};
    struct key_statement chain[KEY_LONGEST_CHAIN];
    for (size_t i = 0; i < above.statements_count; i++)
        chain[i] = above.statements[i];
    chain[above.statements_count] = sign(maker, terms, pool);
    struct key_file file = {.secret = key_bytes(secret),
                            .first_signing_public = key_bytes(ring.first_signing_public),
                            .first_curve_public = key_bytes(keys.first_client),
                            .server_public = key_bytes(keys.server.public),
                            .door_secret = key_bytes(keys.door.secret),
                            .chain = chain,
                            .chain_count = above.statements_count + 1};
    if (key_role_runs_nodes(terms.role))
        file.server_secret = key_bytes(keys.server.secret);
    struct buf *encoded = codec_encode(&key_file_codec, &file);
    keyring_free(&ring);
    return encoded;
}

bool key_make(const struct key *maker, struct key_terms terms, const uint8_t secret[KEY_BYTES],
              struct key *made, struct error *error)
{
    if (!key_name_is_plain(terms.name))
        return error_set(error, EXIT_BAD_INPUT, "a key's name is 1 to %d bytes of plain text",
                         KEY_NAME_MOST_BYTES);
    struct pool pool = {0};
    struct key_list above = key_chain(maker, &pool);
    bool fits = above.statements_count + (terms.role == KEY_ADMIN) < KEY_LONGEST_CHAIN;
    if (fits) {
        struct buf *encoded = encode_file(maker, terms, secret, above, &pool);
        bool is_sound = key_decode(encoded->data, encoded->size, made);
        assert(is_sound);
        buf_unref(encoded);
    }
    pool_free(&pool);
    return fits || error_set(error, EXIT_BAD_INPUT,
                             "this key is too far from the grid's first key to make an admin; use that one");
}

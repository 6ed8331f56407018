/* What a key lets its holder prove and sign. The grid's first key is one secret, from which all is derived.
 * Any other has a secret of its own, its certificates, and only what its role needs of the first key's. */
#pragma once

#include "access/keyring.h"
#include "base/error.h"

enum { KEY_FILE_MOST_BYTES = 2048 };

/* It has no pointers, so that it can be copied to another process. */
struct key {
    uint8_t secret[KEY_BYTES];
    size_t file_size;                  /* 0 for the first key */
    uint8_t file[KEY_FILE_MOST_BYTES]; /* an encoded key_file */
};

struct curve_pair {
    uint8_t public[KEY_BYTES], secret[KEY_BYTES];
};

struct curve_keys {
    struct curve_pair server; /* of every listener; its secret is zero unless the key can run a node */
    struct curve_pair client; /* this key's own */
    struct curve_pair door;   /* every key's; it gets in only to show certificates */
    uint8_t first_client[KEY_BYTES];
};

/* Takes an encoded key_file. False unless it is whole, and its certificates hold. */
bool key_decode(const void *data, size_t size, struct key *key);

struct curve_keys key_curve_keys(const struct key *key);
/* A ring with this key's own certificates. */
struct keyring key_ring(const struct key *key);
/* As its certificate says, whatever has become of the key since. The name lives in the pool. */
struct key_holder key_holder(const struct key *key, struct pool *pool);

/* Makes a key with the name, the role and the times of `terms`, of a random secret. `maker` is an admin's. */
bool key_make(const struct key *maker, struct key_terms terms, const uint8_t secret[KEY_BYTES],
              struct key *made, struct error *error);
/* Its certificates, its own last; none for the first key. */
struct key_list key_chain(const struct key *key, struct pool *pool);
/* A revocation from that time on, or at once if that is 0. */
struct key_statement key_revoke(const struct key *admin, const struct key_terms *certificate, int64_t from_ms,
                                struct pool *pool);

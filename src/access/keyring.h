/* The certificates and revocations of one grid, each checked against its signer, and what follows from them
 * for a key. A ring only grows, so copies agree in whichever order they are merged. */
#pragma once

#include "base/map.h"
#include "proto/keys.h"

enum { KEY_BYTES = 32, KEY_NAME_MOST_BYTES = 64, KEY_LONGEST_CHAIN = 4 };

#define KEY_FIRST_NAME "first"

struct keyring_entry {
    struct key_statement statement;
    struct key_terms terms;
    const struct keyring_entry *signer;     /* NULL for the first key */
    const struct keyring_entry *revocation; /* of a certificate: the earliest, or NULL */
    bool is_shared;                         /* another member is known to have it */
};

/* Starts zeroed but for the first member. */
struct keyring {
    uint8_t first_signing_public[KEY_BYTES];
    VEC(struct keyring_entry *) entries; /* signers first */
    struct map certificates, revocations, by_signature;
    struct pool pool;
};

/* Who has sent a packet. The name lasts as long as the ring. */
struct key_holder {
    uint64_t id;
    const char *name;
    enum key_role role; /* none if the key is unknown, revoked or expired */
};

enum keyring_source {
    KEYRING_FROM_MEMBER,   /* or from the disk. What an admin signed before being shut out is kept too */
    KEYRING_FROM_OUTSIDER, /* only what an admin in good standing has signed */
};

void keyring_free(struct keyring *ring);
/* Gives its entry, old or new. NULL if it is malformed, wrongly signed, or about a key that expired long ago.
 */
struct keyring_entry *keyring_add(struct keyring *ring, const struct key_statement *statement,
                                  enum keyring_source source, int64_t wall_ms);
/* Adds what holds of a stored key_list. */
void keyring_recall(struct keyring *ring, const struct buf *encoded, int64_t wall_ms);
/* The entries from that index on. */
struct key_list keyring_list(const struct keyring *ring, size_t from, struct pool *pool);

const struct keyring_entry *keyring_certificate(const struct keyring *ring, uint64_t id);
/* A key ends when it expires or is revoked, or when that happens to its maker. Gives the certificate whose
 * end comes first, and that time, which may be NEVER. */
const struct keyring_entry *keyring_end(const struct keyring_entry *certificate, int64_t *end_ms);
struct key_holder keyring_holder(const struct keyring *ring, uint64_t id, int64_t wall_ms);
/* Whether the key is known, and has ended. */
bool keyring_bars(const struct keyring *ring, uint64_t id, int64_t wall_ms);
/* For the holder of a key that has no role. */
const char *keyring_why_not(const struct keyring *ring, uint64_t id, struct pool *pool);
/* The newest certificate of that name that has not ended, or NULL. */
const struct keyring_entry *keyring_find_name(const struct keyring *ring, const char *name, int64_t wall_ms);

uint64_t key_id_of(const uint8_t curve_public[KEY_BYTES]);
bool key_name_is_plain(const char *name);
const char *key_role_name(int64_t role);

static inline bool key_role_runs_nodes(int64_t role)
{
    return role == KEY_MACHINE || role == KEY_ADMIN;
}

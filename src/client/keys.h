/* An admin's dealings with the grid about keys. */
#pragma once

#include "client/contact.h"

struct key_office {
    struct contact *contact; /* the caller's */
    const struct key *key;
    struct keyring ring; /* as the root last told it */
};

/* Fetches the ring. Call key_office_close even if this fails. */
bool key_office_open(struct key_office *office, struct contact *contact, const struct key *key,
                     struct error *error);
/* Adds the ring to the file beside the key, which `key_file` names as --key does. */
bool key_office_keep_ring(const struct key_office *office, const char *key_file, struct error *error);
void key_office_close(struct key_office *office);

/* Makes a key, which the grid knows only once it is registered, or first used. `life_us` is 0 for no expiry.
 */
bool key_office_make(struct key_office *office, const char *name, enum key_role role, int64_t life_us,
                     struct key *made, struct error *error);
bool key_office_register(struct key_office *office, const struct key *made, struct error *error);
/* From that time on, or at once if it is 0. */
bool key_office_revoke(struct key_office *office, const struct keyring_entry *certificate, int64_t from_ms,
                       struct error *error);

/* The grid's key: 32 random bytes, kept as one line of text, from which both ends derive their CURVE pairs.
 */
#pragma once

#include "base/error.h"

struct key {
    uint8_t secret[32];
};

/* `given` (from --key) if not NULL, else $GRID_KEY_FILE, else the user's default. The caller frees it. */
char *key_path(const char *given);
bool key_read(const char *path, struct key *key, struct error *error);
/* Makes the file and its folders if it is missing. It appears whole, with mode 0600; of two racing
 * processes, both end up with the same key. */
bool key_read_or_create(const char *path, struct key *key, bool *created, struct error *error);

/* A key's file, which is one line of text. */
#pragma once

#include "access/credentials.h"

/* `given` (from --key) if not NULL, else $GRID_KEY_FILE, else the user's default. The caller frees it. */
char *key_path(const char *given);
bool key_read(const char *path, struct key *key, struct error *error);
/* Makes the file and its folders if it is missing. It appears whole, with mode 0600; of two racing
 * processes, both end up with the same key. */
bool key_read_or_create(const char *path, struct key *key, bool *created, struct error *error);
/* Writes a key that is not the first to a new file, likewise. */
bool key_write(const char *path, const struct key *key, struct error *error);
/* What the key's file holds, without the end of the line. */
const char *key_text(const struct key *key, struct pool *pool);

/* KEY.ring, beside an admin's key file: the certificates and revocations that commands with this key have
 * seen. A node starts from it, so that a root with a new state folder keeps a revoked key out. */
#pragma once

#include "access/credentials.h"

/* An encoded key_list, whose signatures are yet to be checked; NULL if there is none to be read. */
struct buf *ring_file_read(const char *key_path);
/* Adds what the file lacks. It does nothing for a key that is no admin's. */
bool ring_file_update(const char *key_path, const struct key *key, const struct keyring *ring,
                      struct error *error);

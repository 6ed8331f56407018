/* People's and machines' keys: what admins have signed about them, and how that travels. */
#pragma once

#include "base/codec.h"

/* Stored and sent by number. */
enum key_role { KEY_ROLE_NONE, KEY_VIEWER, KEY_USER, KEY_MACHINE, KEY_ADMIN, KEY_ROLE_COUNT };

/* A key's id is the start of its CURVE public key, but for these. */
enum { KEY_ID_NONE, KEY_ID_FIRST };

// clang-format off
/* A certificate; or, with `revokes`, a revocation. Times are on the wall clock. */
#define KEY_TERMS_FIELDS(X) \
    X(1, ID, signer) \
    X(2, TEXT, name) \
    X(3, INT, role) \
    X(4, BYTES, curve_public) \
    X(5, BYTES, signing_public) /* an admin's */ \
    X(6, INT, from_ms)          /* when a key was made; or when a revocation takes effect, 0 for at once */ \
    X(7, INT, expires_ms)       /* of the key; 0 for never */ \
    X(8, ID, revokes)
CODEC_STRUCT(key_terms, KEY_TERMS_FIELDS);

/* Encoded terms, and their signer's Ed25519 signature. */
#define KEY_STATEMENT_FIELDS(X) X(1, BYTES, terms) X(2, BYTES, signature)
CODEC_STRUCT(key_statement, KEY_STATEMENT_FIELDS);

/* Each statement follows its signer's certificate, unless the receiver has that.
 *   `introduce`: a caller's certificates, for a node that does not know its key; answered by `admission`.
 *   `key_request`: an admin's statements, for the root; answered by `key_report`, which has all, once those
 *     are on disk, and on more than one machine if there are.
 *   `keys`: between members. */
#define KEY_LIST_FIELDS(X) X(1, ID, tag) X(2, LIST, statements, key_statement)
CODEC_STRUCT(key_list, KEY_LIST_FIELDS);

/* Also the answer to anything that a key sends once it is shut out. */
#define ADMISSION_FIELDS(X) X(1, TEXT, why_not) /* empty: call again, with the key itself */
CODEC_STRUCT(admission, ADMISSION_FIELDS);

/* What `gridctl key add` writes. */
#define KEY_FILE_FIELDS(X) \
    X(1, BYTES, secret) \
    X(2, BYTES, first_signing_public) \
    X(3, BYTES, first_curve_public) \
    X(4, BYTES, server_public) \
    X(5, BYTES, server_secret) /* only for keys that can run a node */ \
    X(6, BYTES, door_secret) \
    X(7, LIST, chain, key_statement) /* the certificates from the first key down to this one */
CODEC_STRUCT(key_file, KEY_FILE_FIELDS);
// clang-format on

/* Which role may make which request. docs/security.md has the same as a table for users. */
#pragma once

#include "access/keyring.h"
#include "node/member/runtime.h"

/* `body` is that of a message of this type. A refusal is EXIT_NO_GRID, and names the role; with no code in
 * the error, this node cannot tell yet. */
bool rights_allow(const struct runtime *runtime, struct key_holder caller, int64_t type, const void *body,
                  struct error *error);
/* Blanks what a status tells of the code of jobs that are not the caller's. */
void rights_censor(struct key_holder caller, struct status *status, struct pool *pool);
/* The owner whose jobs it may see in full; NULL for all. */
const char *rights_reader(struct key_holder caller);
/* The owner of a forgotten job is known only once its log is found. */
bool rights_allow_log(struct key_holder caller, const char *owner, struct error *error);

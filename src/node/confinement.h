/* What a node's sandbox hides and opens, from its options. */
#pragma once

#include "compute/sandbox/sandbox.h"
#include "node/settings.h"

/* Checks the options, and fills in what they open. */
bool confinement_read(const struct settings *settings, struct pool *pool, struct sandbox_policy *policy,
                      struct error *error);
/* Once both exist. */
bool confinement_hide(const char *key_file, const char *state, struct pool *pool,
                      struct sandbox_policy *policy, struct error *error);

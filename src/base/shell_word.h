/* Text as one word that a shell takes literally. */
#pragma once

#include "base/mem.h"

/* For a script that sh runs. */
const char *shell_quote(const char *text, struct pool *pool);
/* For a command that a user pastes: quoted only if it must be, and with no character that is not printed. */
const char *shell_word(const char *text, struct pool *pool);
/* " NAME VALUE" for such a command, or "" if the value is NULL. */
const char *shell_option(const char *name, const char *value, struct pool *pool);

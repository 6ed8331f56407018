/* Opens the node's state folder, and says what its command is about, so that it finds that folder again. */
#pragma once

#include "node/embedded_client.h"
#include "store/store.h"

/* The embedded client is NULL without a job. */
struct store *state_setup_open(const struct settings *settings, const struct embedded_client *client,
                               struct error *error);

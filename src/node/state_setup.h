/* Opens the node's state folder, and says what its command is about, so that it finds that folder again. */
#pragma once

#include "node/embedded_client.h"
#include "store/store.h"

/* The patron is NULL without a job. */
struct store *lodging_open(const struct settings *settings, const struct patron *patron, struct error *error);

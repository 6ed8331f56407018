/* The client inside `gridnode JOB`. It runs on a thread of its own, and speaks to the node like any other. */
#pragma once

#include "client/session.h"
#include "node/settings.h"

struct patron;

/* Reads the job and checks its output folder, so that a mistake is told before anything starts. */
struct patron *patron_create(const struct settings *settings, struct error *error);
/* Abandons the session if it still runs. Accepts NULL. */
void patron_free(struct patron *patron);

const struct job *patron_job(const struct patron *patron);

/* The key must outlast the patron. */
bool patron_start(struct patron *patron, const struct key *key, const char *node_address, uint64_t seat,
                  struct error *error);
/* Has it pause the job and end; or end at once, and let the job go on. */
void patron_interrupt(struct patron *patron);
void patron_abandon(struct patron *patron);
/* Readable once it has ended. */
int patron_fd(const struct patron *patron);
/* Waits for its end. Returns false if it failed or was interrupted. */
bool patron_finish(struct patron *patron, struct error *error);

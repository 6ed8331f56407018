/* The client inside `gridnode JOB`. It runs on a thread of its own, and speaks to the node like any other. */
#pragma once

#include "client/session.h"
#include "node/settings.h"

struct embedded_client;

/* Reads the job and checks its output folder, so that a mistake is told before anything starts. */
struct embedded_client *embedded_client_create(const struct settings *settings, struct error *error);
/* Abandons the session if it still runs. Accepts NULL. */
void embedded_client_free(struct embedded_client *client);

const struct job *embedded_client_job(const struct embedded_client *client);

/* The key must outlast the embedded client. */
bool embedded_client_start(struct embedded_client *client, const struct key *key, const char *node_address,
                           uint64_t origin, struct error *error);
/* Has it pause the job and end; or end at once, and let the job go on. */
void embedded_client_interrupt(struct embedded_client *client);
void embedded_client_abandon(struct embedded_client *client);
/* Readable once it has ended. */
int embedded_client_fd(const struct embedded_client *client);
/* Waits for its end. Returns false if it failed or was interrupted. */
bool embedded_client_finish(struct embedded_client *client, struct error *error);

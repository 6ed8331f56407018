/* The processes that run a node's tasks, as its event loop sees them. Each "hand" is this program started
 * again; it runs one attempt at a time, and ends that attempt's processes if the node dies. */
#pragma once

#include "net/key.h"
#include "proto/packet.h"

struct crew;

/* A program that has a crew calls this first. It returns unless this process is a hand. */
void crew_enter_hand(int argc, char **argv);

/* Clears the folder, in which each attempt gets its own. `address` is this node's. */
struct crew *crew_create(const char *folder, const struct key *key, const char *address, struct error *error);
/* Ends all attempts. Accepts NULL. */
void crew_free(struct crew *crew);

/* A `task_order` or a `task_stop`. */
void crew_send(struct crew *crew, const struct packet *packet);
/* Readable while crew_receive has something. */
int crew_fd(const struct crew *crew);
/* Each order gets one `task_outcome`, which is the caller's to unref. */
bool crew_receive(struct crew *crew, struct packet *packet);

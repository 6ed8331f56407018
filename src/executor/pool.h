/* A node's executors, as its event loop sees them. It starts one when an order finds none idle. */
#pragma once

#include "compute/sandbox/sandbox.h"
#include "net/key.h"
#include "proto/packet.h"

struct executor_pool;

/* Clears the folder, in which each attempt gets its own. `address` is this node's. */
struct executor_pool *executor_pool_create(const char *folder, const struct key *key, const char *address,
                                           const struct sandbox_policy *sandbox, struct error *error);
/* Ends all attempts. Accepts NULL. */
void executor_pool_free(struct executor_pool *pool);

/* A `task_order`, `task_stop`, `task_suspend`, `task_resume` or `task_log_read`. */
void executor_pool_send(struct executor_pool *pool, const struct packet *packet);
/* Readable while executor_pool_receive has something. */
int executor_pool_fd(const struct executor_pool *pool);
/* Each order gets one `task_outcome`, and each read one `task_log`. It is the caller's to unref. */
bool executor_pool_receive(struct executor_pool *pool, struct packet *packet);

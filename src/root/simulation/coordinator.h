/* Leads one simulation on the root, for as long as that job has nodes: it starts an attempt, rolls it back,
 * and stops it at a checkpoint. It asks the other files of this folder, and none of them calls it. */
#pragma once

#include "root/simulation/attempt.h"

struct coordinator;

/* `is_restart`: the whole grid was stopped, so a job that was running counts no rollback. */
struct coordinator *coordinator_create(struct grid *grid, struct job_entry *entry, bool is_restart);
void coordinator_free(struct coordinator *coordinator);
/* Ends its attempt on every node, and frees it. */
void coordinator_dismiss(struct coordinator *coordinator);

void coordinator_follow_tree(struct coordinator *coordinator, bool new_generation);
void coordinator_on_node_report(struct coordinator *coordinator, const struct node_report *node_report);
void coordinator_on_progress(struct coordinator *coordinator, const struct progress *progress);
/* Returns false once the job has ended, or stands still. */
bool coordinator_advance(struct coordinator *coordinator);

const struct attempt *coordinator_attempt(const struct coordinator *coordinator);
/* Whether the node holds blocks, or is still saving those that it held. */
bool coordinator_uses(const struct coordinator *coordinator, uint64_t node);
/* Whether the job would lose something if this node went now. */
bool coordinator_needs(const struct coordinator *coordinator, uint64_t node);
bool coordinator_is_moving(const struct coordinator *coordinator);
/* Adds the rate and the forecast. */
void coordinator_describe(const struct coordinator *coordinator, struct job_status *status);
/* Adds each node's link load, or why it has no blocks. They are in the graph's order. */
void coordinator_describe_nodes(const struct coordinator *coordinator, struct node_status *nodes,
                                struct pool *pool);

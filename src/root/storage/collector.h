/* Looks after what is stored: it has missing copies made (replication.c), deletes what is no longer needed,
 * makes room on full disks, and holds leaving nodes back until others have their copies. */
#pragma once

#include "root/state/grid.h"

struct collector *collector_create(struct grid *grid);
void collector_free(struct collector *collector);
void collector_follow_tree(struct collector *collector);
void collector_on_copied(struct collector *collector, uint64_t tag);
void collector_advance(struct collector *collector);
/* Whether a leaving node must stay a little longer. */
bool collector_needs(const struct collector *collector, uint64_t node);
/* The job for whose sake a leaving node stays, as it has the only copy of something; else NULL. */
const struct job_entry *collector_keeps_node_for(const struct collector *collector, uint64_t node);
/* The same, also if the node goes regardless. */
const struct job_entry *collector_last_copy_on(const struct collector *collector, uint64_t node);
/* The same for a node that has gone all the same. */
const struct job_entry *collector_last_copy_gone_with(const struct collector *collector, const char *name);

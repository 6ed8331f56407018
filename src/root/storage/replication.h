/* Has further copies made of stored arrays: in place of those that were lost or are about to leave, and on
 * stable nodes, which are neither desktops nor due to go. The collector says which arrays deserve them. */
#pragma once

#include "root/state/grid.h"

/* A leaving node with the only copy of something that a job needs, for which no other disk has room. */
struct last_holder {
    uint64_t node, name_hash, job_key;
};

/* Starts zeroed but for the grid. */
struct replication {
    struct grid *grid;
    VEC(struct repair) repairs;
    bool has_leavers;

    /* What this round has found. */
    id_list needed; /* leaving nodes whose chunks lack copies elsewhere */
    VEC(struct last_holder) last_holders;
    bool is_waiting; /* for some copy that is missing */
};

void replication_free(struct replication *replication);
void replication_follow_tree(struct replication *replication);
void replication_on_copied(struct replication *replication, uint64_t tag);

void replication_begin_round(struct replication *replication);
/* Asks for the copies that the array lacks, of so many. */
void replication_replenish(struct replication *replication, const struct job_entry *entry,
                           struct replicas *replicas, int64_t wanted, bool is_needed);
/* Asks for a little more of the input or a checkpoint on stable nodes. False if none has room for it. */
bool replication_spread_to_stable(struct replication *replication, const struct job_entry *entry,
                                  const struct replicas *replicas);

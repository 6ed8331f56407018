/* One node's part in flows: it passes the root's orders to the processes that run tasks, and their outcomes
 * back. Attempts outlive a root: the next one is told what runs here, and what ended lately. */
#pragma once

#include "proto/tasks.h"
#include "tree/tree.h"

struct foreman {
    struct tree *tree;
    int64_t cores; /* lent to commands; 0 without --allow-commands */
    bool is_away;
    VEC(struct foreman_attempt) attempts;
    VEC(struct packet) recent; /* outcomes, oldest first */
    uint64_t epoch, id;        /* under which the root was last told */
};

void foreman_free(struct foreman *foreman);
void foreman_follow_tree(struct foreman *foreman);
void foreman_on_order(struct foreman *foreman, const struct packet *packet, const struct task_order *order);
void foreman_on_stop(struct foreman *foreman, const struct task_mark *mark);
void foreman_on_outcome(struct foreman *foreman, const struct packet *packet,
                        const struct task_outcome *outcome);
/* Stops all commands while the machine's owner is here, or the node is leaving. */
void foreman_advance(struct foreman *foreman, bool is_away);

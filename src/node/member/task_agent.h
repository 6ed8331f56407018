/* One node's part in flows: it passes the root's orders to the processes that run tasks, and their outcomes
 * back. Attempts outlive a root: the next one is told what runs here, and what ended lately. */
#pragma once

#include "proto/tasks.h"
#include "tree/peers.h"

struct task_agent {
    struct peers *peers;
    int64_t cores;      /* lent to commands; 0 without --allow-commands */
    int64_t suspend_us; /* these three as in member_options */
    const char *sandbox_gap;
    bool confines_all;
    bool is_away;
    VEC(struct task_agent_attempt) attempts;
    VEC(struct packet) recent; /* outcomes, oldest first */
    uint64_t epoch, id;        /* under which the root was last told */
};

void task_agent_free(struct task_agent *agent);
void task_agent_follow_tree(struct task_agent *agent);
void task_agent_on_order(struct task_agent *agent, const struct packet *packet,
                         const struct task_order *order);
void task_agent_on_stop(struct task_agent *agent, const struct task_mark *mark);
void task_agent_on_outcome(struct task_agent *agent, const struct packet *packet,
                           const struct task_outcome *outcome);
/* The root's `task_log_read`, and the executors' answer to it. */
void task_agent_on_log_read(struct task_agent *agent, const struct packet *packet);
void task_agent_on_log(struct task_agent *agent, const struct packet *packet);
/* Suspends all commands while the desktop's user is here. Stops them if that lasts, or the node is leaving.
 */
void task_agent_advance(struct task_agent *agent, bool is_away);

/* Leads one flow on the root: it takes outcomes in, decides on retries, and keeps the flow's record true. */
#pragma once

#include "root/flow/dispatch.h"

struct flow_manager {
    struct grid *grid;
    struct job_entry *entry;
    attempt_list *attempts; /* of all flows */
    struct clusters *clusters;
    struct outcome_log outcome_log;
    struct task_table *table; /* NULL until the outcome log has been read */
    struct dispatcher dispatcher;
    int64_t intent; /* the table's; each of the user's commands gives failed tasks a new chance */
    bool must_review, has_tidied;
    int64_t reviewed_at, changes_seen;
    int64_t clocked_at, incomplete_since, needed_at;
};

struct flow_manager *flow_manager_create(struct grid *grid, struct job_entry *entry, attempt_list *attempts,
                                         struct clusters *clusters);
void flow_manager_free(struct flow_manager *manager);
/* `attempt` is the one that this ends, and is off the list already; NULL if the root knew of none. */
void flow_manager_on_outcome(struct flow_manager *manager, const struct task_attempt *attempt,
                             const struct node *node, struct task_outcome *outcome);
void flow_manager_advance(struct flow_manager *manager);
/* Whether the table stands for the record's present spec and intent. */
bool flow_manager_is_current(const struct flow_manager *manager);
/* Whether the attempt's result would still be of use. */
bool flow_manager_wants(const struct flow_manager *manager, uint64_t key);
/* What a command that has yet to run needs, and no node has now; else NULL. The manager must be current. */
const char *flow_manager_describe_misfit(const struct flow_manager *manager, struct pool *pool);

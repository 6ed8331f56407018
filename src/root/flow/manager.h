/* Leads one flow on the root: it takes outcomes in, decides on retries, and keeps the flow's record true. */
#pragma once

#include "root/flow/dispatch.h"

struct director {
    struct root *root;
    struct job_entry *entry;
    attempt_list *attempts; /* of all flows */
    struct clusters *clusters;
    struct logbook logbook;
    struct taskboard *board; /* NULL until the logbook has been read */
    struct dispatcher dispatcher;
    int64_t intent; /* the board's; each of the user's commands gives failed tasks a new chance */
    bool must_review, has_tidied;
    int64_t reviewed_at, changes_seen;
    int64_t clocked_at, incomplete_since, needed_at;
};

struct director *director_create(struct root *root, struct job_entry *entry, attempt_list *attempts,
                                 struct clusters *clusters);
void director_free(struct director *director);
/* `attempt` is the one that this ends, and is off the list already; NULL if the root knew of none. */
void director_on_outcome(struct director *director, const struct attempt *attempt, const struct node *node,
                         struct task_outcome *outcome);
void director_advance(struct director *director);
/* Whether the board stands for the record's present spec and intent. */
bool director_is_current(const struct director *director);
/* Whether the attempt's result would still be of use. */
bool director_wants(const struct director *director, uint64_t key);

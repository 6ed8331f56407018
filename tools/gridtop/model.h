/* What gridtop makes of one status: the tree in drawing order, its sums, and what holds each job back. */
#pragma once

#include "proto/client.h"

struct branch {
    const struct node_status *status;
    const struct branch *parent; /* NULL for the root */
    size_t descendants;          /* the branches that follow this one */
    int depth;
    bool is_last_child;
    bool has_other_build; /* than the root */
    double subtree_weight;
    uint64_t job_key; /* of the job that it is shown with */
    double share;     /* of the cells of the job that it serves */
};

struct model {
    const struct status *status;
    struct branch *branches; /* depth first */
    size_t count, working, troubled;
};

/* The status needs a node. A node whose parent is not listed before it hangs under the root. */
struct model *model_make(const struct status *status, struct pool *pool);

/* Orders the states by how much they call for attention. */
int model_urgency(const char *state);
/* Suspect or barred. */
bool model_is_troubled(const char *state);
bool model_is_working(const struct node_status *status);
/* For how long it has been lost. */
int64_t model_down_us(const struct status *status, const struct down_node *node);

struct hold_up {
    const char *text;               /* NULL if the job's nodes keep pace */
    const struct node_status *node; /* NULL unless one node or its link is to blame */
};

/* A sentence on the node or the links that a running job waits for. */
struct hold_up model_hold_up(const struct model *model, const struct job_record *job, struct pool *pool);

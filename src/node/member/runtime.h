/* Everything that one member does about jobs: it follows orders, steps its devices, stores chunks and
 * reports. On the root it also leads. */
#pragma once

#include "node/member/task_agent.h"
#include "node/member/tenants.h"
#include "predict/availability.h"
#include "replica/chunk_copier.h"
#include "replica/chunk_server.h"
#include "tree/tree.h"

struct runtime {
    struct tree *tree;
    struct pool pool;
    struct tenants tenants;

    struct jobs jobs;
    struct order_table order_table;
    struct reporter reporter;
    struct chunk_server chunk_server;
    struct chunk_writer chunk_writer;
    struct chunk_copier chunk_copier;
    struct availability_model availability_model;
    struct task_agent task_agent;
    struct root *root; /* only on the root */

    int64_t gone_at; /* the time by which this node must have left, or NEVER */
    bool must_go;    /* it was told to leave by its own machine, which will not wait for room elsewhere */
    bool splits_among_all;
    char *away;
    struct link_quality link;
    int64_t link_at;
    bool must_report;
    struct node_report reported; /* its flags, its room and its delays */
};

/* The struct must not move afterwards. */
void runtime_init(struct runtime *runtime, struct tree *tree, const struct device *devices, size_t count);
void runtime_free(struct runtime *runtime);

/* After each change of the tree. */
void runtime_follow_tree(struct runtime *runtime);
/* From a member, this one included. */
void runtime_on_packet(struct runtime *runtime, const struct packet *packet);
/* The desktop's user has come, for this reason; or has gone, with NULL. */
void runtime_set_away(struct runtime *runtime, const char *reason);
void runtime_advance(struct runtime *runtime);

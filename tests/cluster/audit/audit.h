/* What must hold after every event. The audit sees what no member can: all disks and devices at once. */
#pragma once

#include "audit/flow_audit.h"

typedef VEC(int64_t) step_list;

struct dataset_audit {
    const struct workload *job; /* any that has its numbers */
    struct map checkpoints;     /* by step: the blocks that have ever been written */
    step_list whole, committed; /* the checkpoints that have ever been so */
    bool is_spoiled;            /* a root has said so */
};

struct audit {
    struct observer observer;
    VEC(struct block_set *) block_sets;
    struct map frames; /* by attempt and step: the blocks that were stepped from there */
    struct map datasets;
    struct map job_keys, ids; /* the first record that any root had of each job */
    struct map requests;      /* what each owner has asked for */
    struct pool pool;
    VEC(struct dataset_audit *) all_datasets;
    struct map epochs; /* that have had a root */
    struct flow_audit flows;
    int64_t drops;      /* nodes that a root has given up */
    int64_t roots;      /* trees founded or taken over */
    int64_t barred_for; /* the id of the job in which the defective device was first caught; else 0 */
};

/* For world_create. */
struct observer *audit_create(void);

static inline struct audit *audit_of(const struct world *world)
{
    return (struct audit *)world->observer;
}

/* Of the client's job; empty before a root has seen it. */
const struct dataset_audit *audit_dataset(const struct client *client);

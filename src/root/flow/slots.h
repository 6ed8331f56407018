/* The nodes as one flow sees them at this moment: how many cores each has for it, and how many are free.
 * Besides them, the cores that clusters are expected to lend. */
#pragma once

#include "root/flow/clusters.h"
#include "root/flow/task_table.h"

struct slot {
    const struct node *node;
    bool is_present; /* neither leaving, nor taken by its user */
    int64_t cores;   /* lent to commands, if it is present */
    bool is_ours;    /* the queue has given it to this flow; or it has no devices, and so is open to all */
    int64_t free_cores, simulations;
};

struct slots {
    struct slot *at; /* as the graph's nodes */
    size_t count;
    int64_t free_cores;    /* on those that are ours */
    int64_t most_cores;    /* of any one node */
    arrival_list arrivals; /* that have not joined yet */
};

void slots_survey(const struct task_table *table, const struct clusters *clusters, struct slots *slots);
void slots_free(struct slots *slots);
/* Whether the job's commands would have to be confined on a node that cannot do that. */
bool slots_lacks_sandbox(const struct node_report *node_report, const struct job_record *record);

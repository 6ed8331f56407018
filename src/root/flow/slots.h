/* The nodes as one flow sees them at this moment: how many cores each has for it, and how many are free.
 * Besides them, the cores that clusters are expected to lend. */
#pragma once

#include "root/flow/clusters.h"
#include "root/flow/task_table.h"

struct slot {
    const struct node *node;
    bool is_present;           /* neither leaving, nor taken by its user */
    bool lacks_sandbox;        /* which this flow's tasks would need there */
    struct command_room whole; /* lent to commands, if it is present and in the flow's zone */
    /* What the queue has given to this flow. A node with no devices is open to all. */
    struct command_room own, free;
    int64_t unused_cores; /* by any flow. One may run more than a new root has given it. */
    int64_t simulations;
};

struct slots {
    struct slot *at; /* as the graph's nodes */
    size_t count;
    int64_t free_cores;
    arrival_list arrivals; /* that have not joined yet */
};

void slots_survey(const struct task_table *table, const struct clusters *clusters, struct slots *slots);
/* Whether the command would fit in that room of the node. */
bool slot_fits(const struct slot *slot, struct command_room room, const struct flow_task *task);
/* The task must fit what is free there. */
struct command_room slots_take_room(struct slots *slots, struct slot *slot, const struct flow_task *task);
void slots_free(struct slots *slots);
/* Whether the job's tasks would have to be confined on a node that cannot do that. */
bool slots_lacks_sandbox(const struct node_report *node_report, const struct job_record *record);

/* Watches the nodes, the queue and the jobs' pace, and puts into each job's log what explains its speed. It
 * also meters the jobs' cores. It changes nothing that the root's other parts act on. */
#pragma once

#include "root/queue/queue.h"

/* Starts zeroed but for the queue. */
struct chronicle {
    struct queue *queue;
    VEC(struct node_trace) nodes;
    bool has_begun;
    int64_t look_at, meter_at;
};

void chronicle_free(struct chronicle *chronicle);
/* Before the jobs act on a new graph, so that a cause comes before its effect. */
void chronicle_follow_tree(struct chronicle *chronicle);
/* After the queue has planned. */
void chronicle_advance(struct chronicle *chronicle);
/* After seats have changed hands and commands have started. */
void chronicle_meter(struct chronicle *chronicle);

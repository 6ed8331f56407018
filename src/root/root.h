/* All that only the root does about jobs. It passes events to four parts, which know nothing of each other
 * and meet in root/state: the queue, the simulations' coordinators, the flows, and the collector of stored
 * arrays. */
#pragma once

#include "root/chronicle.h"
#include "root/simulation/coordinator.h"
#include "root/storage/collector.h"
#include "root/submit.h"
#include "tree/tree.h"

struct root {
    struct grid grid;
    struct queue queue;
    VEC(struct coordinator *) coordinators;
    struct flows *flows;
    struct collector *collector;
    struct submissions submissions;
    struct chronicle chronicle;
    int64_t generation; /* of the reports */
    bool has_led;
    int64_t look_at, wake_at;
};

struct root *root_create(struct tree *tree, struct jobs *jobs, struct chunk_writer *chunk_writer,
                         bool splits_among_all);
void root_free(struct root *root);
void root_follow_tree(struct root *root);
void root_on_report(struct root *root, const struct report *report);
void root_on_link_result(struct root *root, uint64_t receiver, const struct link_test *result);
/* Returns true once this node, which is leaving, has nothing more to see to. */
bool root_advance(struct root *root);

/* NULL unless the job has nodes, or is handing its last ones back. */
struct coordinator *root_coordinator(const struct root *root, uint64_t job_key);

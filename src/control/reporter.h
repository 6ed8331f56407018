/* What goes up the tree. A node gathers its own news and its children's for a moment, adds progress counts
 * up, and sends one report to its parent. A window that its whole subtree has finished goes up at once. */
#pragma once

#include "control/orders.h"
#include "control/progress.h"
#include "jobtable/jobs.h"

struct reporter {
    struct peers *peers;
    const struct jobs *jobs;
    const struct order_table *order_table;
    uint64_t epoch;
    int64_t generation;
    progress_set own; /* kept for the next generation, until the root has them */

    struct pool pool; /* of the next report */
    id_list recounted;
    VEC(struct node_report) node_report;
    VEC(struct inventory_row) inventory;
    progress_set progress;
    int64_t send_at;
};

void reporter_free(struct reporter *reporter);
/* Returns true when a new generation begins: the caller must then send its node report and inventory again.
 */
bool reporter_follow_tree(struct reporter *reporter);
/* Forgets the progress that the root has, and that of attempts which are over. */
void reporter_follow_grants(struct reporter *reporter);

void reporter_add_node_report(struct reporter *reporter, const struct node_report *node_report);
void reporter_add_inventory(struct reporter *reporter, const struct inventory_row *row);
void reporter_add_own_progress(struct reporter *reporter, const struct progress *progress);
/* From a child. */
void reporter_add_report(struct reporter *reporter, const struct report *report);
void reporter_advance(struct reporter *reporter);

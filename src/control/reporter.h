/* What goes up the tree. A node gathers its own news and its children's for a moment, adds tallies up,
 * and sends one report to its parent. A leg that its whole subtree has finished goes up at once. */
#pragma once

#include "control/orders.h"
#include "control/progress.h"
#include "jobtable/jobs.h"

struct reporter {
    struct tree *tree;
    const struct jobs *jobs;
    const struct order_book *book;
    uint64_t epoch;
    int64_t census;
    tally_set own; /* kept for the next census, until the root has them */

    struct pool pool; /* of the next report */
    id_list recounted;
    VEC(struct vitals) vitals;
    VEC(struct stock_row) stock;
    tally_set tallies;
    int64_t send_at;
};

void reporter_free(struct reporter *reporter);
/* Returns true when a new census begins: the caller must then report its vitals and stock again. */
bool reporter_follow_tree(struct reporter *reporter);
/* Of the job that this node serves; zeroed if there is none. */
void reporter_follow_grant(struct reporter *reporter, const struct grant *grant);

void reporter_add_vitals(struct reporter *reporter, const struct vitals *vitals);
void reporter_add_stock(struct reporter *reporter, const struct stock_row *row);
void reporter_add_own_tally(struct reporter *reporter, const struct tally *tally);
/* From a child. */
void reporter_add_report(struct reporter *reporter, const struct report *report);
void reporter_advance(struct reporter *reporter);

/* What goes up the tree. A node gathers its own news and its children's for a moment, adds tallies up,
 * and sends one report to its parent. A leg that its whole subtree has finished goes up at once. */
#pragma once

#include "run/orders.h"
#include "run/tally.h"

enum { REPORTER_LEGS = 8 };

struct reporter {
    struct tree *tree;
    uint64_t epoch;
    int64_t census;
    struct spec *spec;
    uint64_t attempt;
    int64_t subtree_blocks;
    struct {
        int64_t number, blocks;
    } legs[REPORTER_LEGS]; /* how far the latest have come, by number modulo their count */
    tally_set own;         /* kept for the next census, until the root has them */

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
void reporter_follow_orders(struct reporter *reporter, const struct orders *orders, struct spec *spec);
/* After a new assignment or graph. */
void reporter_count_subtree(struct reporter *reporter, const struct assignment *assignment);

void reporter_add_vitals(struct reporter *reporter, const struct vitals *vitals);
void reporter_add_stock(struct reporter *reporter, const struct stock_row *row);
void reporter_add_own_tally(struct reporter *reporter, const struct tally *tally);
/* From a child. */
void reporter_add_report(struct reporter *reporter, const struct report *report);
void reporter_advance(struct reporter *reporter);

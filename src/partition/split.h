/* Cuts the curve of blocks among devices: each parent's range among its own devices and its children, by
 * subtree weight and within everyone's memory. */
#pragma once

#include "partition/outline.h"

/* One device. Those of a zone stand together, in the tree's depth-first order. */
struct part {
    uint64_t node, zone;
    int64_t device;
    size_t level; /* the depth of the parent that makes the cut before it */
    int64_t most_cells;
    struct range had;
    int64_t had_cells;

    double weight;      /* cell updates a second at its best; 0 for one that must give its blocks up */
    int64_t best_steps; /* in a pass */
    double pass_cost;   /* of taking a cell to and from memory, in cell updates */
    int64_t threads;    /* that the node takes time from for encryption; 0 if it has a core free for that */
    int64_t stall_us;   /* that it loses in each frame */

    /* Rates are bytes a second, and 0 for no limit. The uplink is the whole zone's. */
    double link_rate, uplink_rate;
    int64_t link_delay_us, uplink_delay_us;

    double fair_cells; /* set by split_shares */
    int64_t end;       /* set by split_cut */
    struct outline outline, zone_outline;
};

typedef VEC(struct part) part_list;

/* The most cells that it may be meant to get. */
double split_room(const struct layout *layout, const struct part *part);
/* Shares a range's cells by weight, and returns how many find no room. A device too slow for half a block
 * gets nothing, if it can be spared. */
int64_t split_shares(const struct layout *layout, part_list *parts, struct range range);
/* After split_shares, when all cells have room. A cut stays where it was if the shares are nearly fair.
 * To leave simpler shapes, it may move by `neatness` times the smaller side. */
void split_cut(const struct layout *layout, part_list *parts, struct range range, double neatness);

/* The parts from this one on that are in its zone. The list shares their memory, and must not grow. */
part_list split_zone(const part_list *parts, const struct part *first);
/* `zone` is each zone's list in turn. */
// NOLINTBEGIN(bugprone-macro-parentheses): `zone` is a name being declared
#define split_each_zone(zone, parts)                                  \
    for (part_list zone = split_zone(parts, (parts)->at); zone.count; \
         zone = split_zone(parts, zone.at + zone.count))
// NOLINTEND(bugprone-macro-parentheses)
double split_fair_sum(const part_list *parts);

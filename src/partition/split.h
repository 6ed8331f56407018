/* Cuts the curve of blocks among devices: each parent's range among its own devices and its children, by
 * subtree weight and within everyone's memory. */
#pragma once

#include "field/layout.h"

#include <math.h>

/* One device, in the tree's depth-first order. */
struct part {
    uint64_t node;
    int64_t device;
    size_t level;  /* the depth of the parent that makes the cut before it */
    double weight; /* 0 for one that must give its blocks up */
    int64_t most_cells;
    struct range had;
    int64_t had_cells;
    double link_rate; /* bytes a second; 0 if unknown */
    int64_t link_delay_us;
    bool is_local;   /* its link is no reason to give it less */
    double discount; /* the share of its weight that does not count, for its link's sake */

    double fair_cells; /* set by split_shares */
    int64_t end;       /* set by split_cut */
};

typedef VEC(struct part) part_list;

static inline double part_weight(const struct part *part)
{
    return part->weight * fmax(1 - part->discount, 1e-9);
}

/* Returns how many cells find no room. A device too slow for half a block gets nothing, if it can be spared.
 */
int64_t split_shares(const struct layout *layout, part_list *parts);
/* After split_shares, when all cells have room. A cut stays where it was if the shares are nearly fair. */
void split_cut(const struct layout *layout, part_list *parts);

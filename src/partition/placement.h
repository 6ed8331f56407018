/* Decides by the cost model how many cells each device gets, if any, and where the cuts fall. */
#pragma once

#include "partition/cost.h"

struct placement {
    struct framing framing;
    double step_us;
};

/* Sets each part's `fair_cells`, as for subdomains of the usual shape. All cells must have room. */
struct placement placement_share(const struct footprint *footprint, part_list *parts);
/* The same by weight alone, whatever that costs. */
struct placement placement_share_among_all(const struct footprint *footprint, part_list *parts);
/* After either: sets each part's `end`, and its outlines. Of the cuts near those shares, it takes the one
 * whose surface and imbalance together cost least. */
struct placement placement_cut(const struct footprint *footprint, part_list *parts);

enum hindrance { HINDRANCE_STALLS, HINDRANCE_SLOW, HINDRANCE_LINK, HINDRANCE_UPLINK, HINDRANCE_OVERHEAD };
/* What would most keep a part from carrying its weight's share of a step this long. */
enum hindrance placement_hindrance(const struct footprint *footprint, const struct part *part,
                                   struct placement placement);

/* The regular ways to cable N hosts, and their figures in closed form. Distances count links, and their mean
 * is over ordered pairs of different hosts. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

enum shape_kind {
    SHAPE_RING,
    SHAPE_MESH2D,
    SHAPE_TORUS2D,
    SHAPE_MESH3D,
    SHAPE_TORUS3D,
    SHAPE_HYPERCUBE,
    SHAPE_TREE,      /* of switches, with the hosts as leaves */
    SHAPE_FAT_TREE,  /* every level has as many links as there are hosts */
    SHAPE_FAT_TREE3, /* three levels of equal switches, in pods */
    SHAPE_KIND_COUNT,
};

/* In that order, and then NULL. */
extern const char *const SHAPE_NAMES[SHAPE_KIND_COUNT + 1];

enum { SHAPE_MOST_AXES = 12, SHAPE_MOST_NODES = 1 << SHAPE_MOST_AXES };

struct shape {
    enum shape_kind kind;
    int64_t hosts; /* the nodes asked for, rounded up to fit */

    /* Without switches, hosts are the points of a lattice. */
    int64_t axes, sides[SHAPE_MOST_AXES]; /* longest first, and none below 2 */
    bool wraps;                           /* but not on a side of 2, where that would double a link */
    /* With them. */
    int64_t arity, levels; /* the most links down from a switch below the top, and the levels of switches */
    int64_t switches, switch_ports;
    int64_t branch_hosts; /* below the busiest uplink of a tree from sizing_make */

    int64_t links, host_ports;
    int64_t least_distance, diameter;
    double mean_distance;
    int64_t bisection; /* the fewest links whose loss halves the hosts */
    double throughput; /* of each host when all send at random, in links */
};

/* For 2 to SHAPE_MOST_NODES nodes. The arity, at least 2, is for the first two kinds of tree. */
struct shape shape_make(enum shape_kind kind, int64_t nodes, int64_t arity);

static inline bool shape_side_wraps(const struct shape *shape, int64_t axis)
{
    return shape->wraps && shape->sides[axis] > 2;
}

/* "8x8", or "21 switches, 3 levels". */
const char *shape_describe(const struct shape *shape, struct pool *pool);

/* The least whole exponent, from 1, that takes `base` to `count` or beyond; and base to such a power. */
int64_t whole_log(int64_t base, int64_t count);
int64_t whole_power(int64_t base, int64_t exponent);

/* Builds a shape for exactly so many hosts from the fewest switches of a given size. Unlike the regular trees
 * of shape.h, these have switches that are only partly filled. */
#pragma once

#include "gridctl/topology/shape.h"

/* If switches of so many ports cannot form the shape, it is built from the smallest that can, and its
 * `switch_ports` says so. A lattice has no switches, and is that of shape_make.
 * The bisection is nominal: 1 for a tree of several switches, and half the hosts for a fat tree, which can
 * have less where its uplinks do not divide evenly among the switches above. */
struct shape sizing_make(enum shape_kind kind, int64_t nodes, int64_t ports);

/* Switch 0 is the root of a tree, and a parent has a lower number than its children. */
int64_t sizing_tree_parent(const struct shape *tree, int64_t child);
int64_t sizing_tree_hosts(const struct shape *tree, int64_t index);

/* Each host of a fat tree has one link of its own into each level, from 0. This is the switch at its upper
 * end; the switches are numbered from the lowest level on. */
int64_t sizing_fat_tree_switch(const struct shape *tree, int64_t host, int64_t level);

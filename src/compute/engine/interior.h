/* Finds the part of a frame that needs no halo, and so can run while the halos travel.
 *
 * Each pass's interior lies far enough inside the one before for two things: it reads only cells of that
 * one, and it overwrites nothing that the rest of that pass has yet to read. */
#pragma once

#include "compute/driver/driver.h"

/* Disjoint boxes: the owned cells whose border is all owned too, and the other owned cells. */
box_list interior_within(const struct driver *driver, struct border border);
box_list interior_skin(const struct driver *driver, struct border border);

/* It starts zeroed. */
struct interior {
    struct border inset; /* from the cells that are not owned */
    struct border last_read;
};

/* Moves on to the next pass, and takes about so many of its cells out of `tiles` and into `inner`. Cutting a
 * tile adds a border, so whole ones go first. Returns whether that was all of the interior. */
bool interior_take(struct interior *interior, const struct driver *driver, const struct pass *pass,
                   double cells, box_list *tiles, box_list *inner);

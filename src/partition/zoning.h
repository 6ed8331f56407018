/* Where uplinks hold a job back, the shape of each zone's part of the array matters more than its size. This
 * searches the simplest cuts of the curve for the stretches that suit the zones best. */
#pragma once

#include "partition/cost.h"

/* Tries steps between these two lengths. If one can be kept, it sets each part's `fair_cells`, and the `end`
 * of each zone's last part. */
bool zoning_find(const struct exchange *exchange, part_list *parts, double least_us, double most_us);

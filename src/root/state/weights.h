/* What each device can do, as the root sees it: its measured weight, or else its calibration scaled to match.
 */
#pragma once

#include "partition/split.h"
#include "root/state/grid.h"

/* Every device, zone by zone in the tree's order, with its weight for this spec, measured or estimated. With
 * NULL, each is weighed on its own job. One that the job has a part of counts for that part. Memory is
 * left at 0. */
part_list weights_list(const struct grid *grid, const struct spec *spec, uint64_t job_key);
/* Puts each node's weight into the graph, for the other members to show. */
void weights_publish(struct grid *grid);

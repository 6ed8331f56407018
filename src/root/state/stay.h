/* When a node is expected to lend its devices, by its forecast and its --leave-at, and how much they then
 * give. */
#pragma once

#include "root/state/grid.h"

struct stay {
    int64_t from, until;
    int64_t back_at; /* after `until` */
};

/* Of a node that has reported. */
struct stay stay_of(const struct grid *grid, uint64_t node);
/* In cell updates a second: while the node is there, and on average over the next hour. */
double stay_power(const struct node_report *node_report);
double stay_free_power(const struct grid *grid, uint64_t node);

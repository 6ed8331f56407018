/* The devices that have computed wrongly. They are kept in the ledger, and so outlast any root and any job.
 */
#pragma once

#include "root/state/grid.h"

/* A device is given by its node, which must have reported, and its position there. */

/* NULL unless it is barred. */
const struct bar *bars_find(const struct grid *grid, uint64_t node, int64_t device);
/* Whether the node has devices, and all are barred. It need not have reported. */
bool bars_cover(const struct grid *grid, uint64_t node);
/* As "device 0 (NAME) of NODE". It lives in the pool. */
const char *bars_name_device(const struct grid *grid, uint64_t node, int64_t device, struct pool *pool);
void bars_add(struct grid *grid, uint64_t node, int64_t device, int64_t job_id);
/* For the user. It lives in the pool. */
const char *bars_explain(const struct bar *bar, struct pool *pool);
/* Lifts those of the node, which may be away. Fails without setting the error when it must be repeated later.
 */
bool bars_lift(struct grid *grid, const char *node, struct error *error);
/* Makes the jobs start over that another tree has kept in a dataset which is known to be spoiled. */
void bars_follow_table(struct grid *grid);

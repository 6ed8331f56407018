/* The page's status.json: that of `gridtop --json`, with what the terminal works out from it, and in its
 * words. */
#pragma once

#include "gridtop/scan.h"

#include <jansson.h>

/* {grid, age_s, trouble}. `grid` is null until one has answered. */
json_t *overview_json(const struct sight *sight);

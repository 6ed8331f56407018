/* A member's view of the grid, in the text format of Prometheus. */
#pragma once

#include "proto/client.h"

#include <stdio.h>

/* `status` is NULL while the node is outside a tree. */
void metrics_text_write(const struct status *status, bool is_root, FILE *to);

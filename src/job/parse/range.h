/* A sweep's range of numbers: by a step, or a count of them on a linear or logarithmic scale. */
#pragma once

#include "job/flow.h"
#include "job/reader/reader.h"

/* Sets the variable's values, in the reader's scratch pool. Each is a decimal number in its shortest
 * spelling, and no two are the same double. */
bool range_read(struct reader *reader, const struct entry *entry, struct flow_variable *variable);

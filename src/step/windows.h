/* Takes a device's script through the granted windows: which comes next, under which assignment, and where
 * it ends. */
#pragma once

#include "control/orders.h"
#include "step/script.h"

/* The script's next operation, or NULL until more is granted. The caller moves the script's `next` on once it
 * has begun it. */
const struct operation *windows_peek(struct script *script, const struct orders *orders);

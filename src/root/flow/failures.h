/* A task's failed attempts, kept for their logs. Each is an entry of the outcome log under a key that follows
 * from the task's and its own number, so they outlive a root as any outcome does. */
#pragma once

#include "root/flow/outcome_log.h"

/* Further failures take the place of the last. */
enum { FAILURES_MOST_KEPT = 10 };

struct failures {
    const struct task_outcome *at[FAILURES_MOST_KEPT]; /* oldest first */
    size_t count;
};

void failures_add(struct outcome_log *outcomes, const struct task_outcome *outcome);
struct failures failures_of(const struct outcome_log *outcomes, uint64_t key);
/* Without that outcome itself, if it is a failure. */
struct failures failures_before(const struct outcome_log *outcomes, const struct task_outcome *outcome);

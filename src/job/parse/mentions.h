/* The files that a simulation's job file mentions. A flow must bring them into the task's folder, and a node
 * must know that they stay inside it. */
#pragma once

#include "job/flow.h"

struct mentions {
    const char **paths; /* tidy, and relative to the folder; a * stands for many files */
    size_t count;
    const char *optional; /* one more, which the job can do without; or NULL */
};

/* `folder` is empty or ends with a slash. Only the job file is read. Fails if a path leaves the folder. */
bool mentions_list(const char *folder, const struct flow_task *task, struct pool *pool,
                   struct mentions *mentions, struct error *error);

/* One attempt at a task, inside an executor: a fresh folder with its inputs, the work, and its outputs
 * stored. Everything blocks. */
#pragma once

#include "client/blob.h"

/* What lasts from one attempt to the next. */
struct workspace {
    struct key key;
    const char *address; /* of this node */
    const char *folder;
    char *home;               /* in that folder; NULL until an attempt needs it */
    int stop_fd;              /* readable once the attempt must end; at its end of file, the node has gone */
    int child_fd;             /* readable when a child has ended */
    struct pipeline pipeline; /* connected once a file needs it */
};

struct attempt_site {
    const struct workspace *workspace;
    const struct task_order *order;
    struct pool *pool;
    struct task_outcome *outcome;
    const char *home;    /* holds the next two, and the log */
    const char *work;    /* where the inputs are; it ends with a slash */
    const char *results; /* of a simulation */
    int log_fd;
};

/* The outcome lives in the pool. */
struct task_outcome attempt_run(struct workspace *workspace, const struct task_order *order,
                                struct pool *pool);

/* Sets the outcome's verdict and cause, and gives false. */
bool attempt_fail(struct attempt_site *site, enum task_verdict verdict, const char *format, ...)
    PRINTF_LIKE(3, 4);

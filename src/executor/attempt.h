/* One attempt at a task, inside an executor: its folder, with the inputs fetched into it and the outputs
 * stored from it. Everything blocks. */
#pragma once

#include "client/blob.h"
#include "compute/sandbox/sandbox.h"
#include "executor/suspend.h"

/* What lasts from one attempt to the next. */
struct workspace {
    struct key key;
    const char *address; /* of this node */
    const char *folder;
    const struct sandbox_policy *sandbox;
    struct suspension suspension;
    char *home;               /* in that folder; NULL until an attempt needs it */
    int stop_fd;              /* readable once the attempt must end; at its end of file, the node has gone */
    int child_fd;             /* readable when a child has ended */
    struct pipeline pipeline; /* connected once a file needs it */
};

/* Starts zeroed but for the first three members. */
struct local_attempt {
    struct workspace *workspace;
    const struct task_order *order;
    struct pool *pool; /* holds the texts and lists below */
    struct task_outcome outcome;
    const char *home;    /* holds the next two */
    const char *work;    /* where the inputs are; it ends with a slash */
    const char *results; /* of a simulation */
    const char *log;
    int work_fd, log_fd;
    int chmod_fd; /* readable when a confined command wants a mode changed; else -1 */
};

/* Makes the folders and fetches the inputs. Call task_attempt_end even if this fails. */
bool task_attempt_begin(struct local_attempt *attempt);
/* After the task has run without a failure. */
void attempt_store_outputs(struct local_attempt *attempt);
/* Stores the log and clears the folders. The outcome is then complete. */
void task_attempt_end(struct local_attempt *attempt);

/* Sets the outcome's verdict and cause, and gives false. */
bool attempt_fail(struct local_attempt *attempt, enum task_verdict verdict, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Gives a job file to the grid. If that would drop outputs of the job as it was before, the root defers the
 * submission, and those are written first. */
#pragma once

#include "client/writers.h"

/* Starts zeroed but for the writers, whose job file it submits. */
struct submission {
    struct writers *writers;
    const char *owner;
    const char *user; /* who asks; may be NULL */
    struct buf *spec; /* the job file's */
    uint64_t spec_hash;
    struct job_status *status; /* from the root's latest answer; NULL before the first */
    bool is_deferred;          /* the tracker follows the job as it was before this submission */
    bool must_pause; /* the latest sending was interrupted on the user's own node, yet the grid has the job */
    struct pool pool;
};

/* The owner must outlast the submission. */
void submission_prepare(struct submission *submission, const char *owner);
/* `body` says whether it restarts or is separate; the rest is filled in. Points the tracker at the job. */
bool submission_send(struct submission *submission, struct submit body, struct error *error);
void submission_free(struct submission *submission);

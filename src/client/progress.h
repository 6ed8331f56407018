/* Tells the user how a job is getting on: a progress bar, each warning once, and why it is not running. */
#pragma once

#include "client/options.h"
#include "proto/client.h"

/* Starts zeroed. */
struct progress_display {
    uint64_t warnings_hash, said_hash;
    int64_t stalled_us; /* since when there has been something to explain; 0 if there is not */
    int64_t said_us;
};

/* `obstacle` is what holds the client itself up, or NULL. */
void progress_display_update(struct progress_display *display, const struct job_status *job,
                             const char *obstacle, const struct session_options *options);

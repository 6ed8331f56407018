/* What a session does after it has acted on a poll, and the outcomes that simulations and flows share. */
#pragma once

#include "client/writers.h"

/* The patience for requests that the user is no longer waiting for. */
#define FOLLOW_LEAVE_US (5 * SECOND)

enum follow_state {
    FOLLOW_WAIT,     /* poll again after a pause */
    FOLLOW_AGAIN,    /* poll again at once */
    FOLLOW_RESUBMIT, /* the grid has lost results that the folder lacks */
    FOLLOW_DONE,
    FOLLOW_FAILED,
};

/* For when something which is due cannot be had just now. Gives FOLLOW_WAIT. */
enum follow_state follow_wait_for_data(struct writers *writers);
/* Tells the grid that all results are written. Gives FOLLOW_DONE. */
enum follow_state follow_finish(struct writers *writers);
/* Words the error for a job that failed or was cancelled. Gives FOLLOW_FAILED. */
enum follow_state follow_fail(const struct job_record *record, struct error *error);

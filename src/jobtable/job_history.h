/* What the root notes about a job for the history: the events of its log, and in its record the times, the
 * nodes and the cores that it has had. */
#pragma once

#include "jobtable/jobs.h"

/* Something that befell the job. One with very many such events has some left out, and its log says so. */
void job_history_note(struct jobs *jobs, struct job_entry *entry, const char *kind, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* A command, by `jobs->asker`. */
void job_history_note_request(struct jobs *jobs, const struct job_entry *entry, const char *kind,
                              const char *cause);
/* A command about no job, by `jobs->asker`. It goes into the grid's own log, whose job key is 0. */
void job_history_note_order(struct jobs *jobs, const char *kind, const char *format, ...) PRINTF_LIKE(3, 4);
/* The node computes a part of the job. */
void job_history_add_host(struct job_entry *entry, const char *name);
/* Charges the cores that the job has held since the last call, and goes on with these. */
void job_history_meter(struct jobs *jobs, struct job_entry *entry, int64_t cores);

/* For transitions.c, while the record still has its former state. */
void job_history_on_state(struct jobs *jobs, struct job_entry *entry, enum job_state state,
                          const char *reason);

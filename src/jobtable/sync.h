/* Keeps the job table in step with the disk and the neighbours. Records spread from neighbour to neighbour,
 * and the newer one wins, which is also how two trees merge. */
#pragma once

#include "jobtable/jobs.h"

void jobs_free(struct jobs *jobs);
/* Whether a second machine has the user's latest command, if there is one. */
bool jobs_is_kept(const struct jobs *jobs, const struct job_entry *entry);

/* A note from the state folder. */
void jobs_recall(struct jobs *jobs, const char *name, struct buf *content);
void jobs_recall_done(struct jobs *jobs);
void jobs_greet(struct jobs *jobs, uint64_t neighbour);
void jobs_on_record(struct jobs *jobs, uint64_t from, const struct job_record *record, struct buf *spec);
/* From a client. It is taken if the job lacks just that spec, which may have been lost with a root. */
void jobs_offer_spec(struct jobs *jobs, struct job_entry *entry, struct buf *spec);
void jobs_on_spec_wanted(struct jobs *jobs, uint64_t from, const struct receipt *receipt);
void jobs_on_kept(struct jobs *jobs, const struct receipt *receipt);
void jobs_advance(struct jobs *jobs);
/* Before a root hands over: publishes the changes that could wait. It has let outputs go that were fetched,
 * which its successor would otherwise take for lost. */
void jobs_flush(struct jobs *jobs);

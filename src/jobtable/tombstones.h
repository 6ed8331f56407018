/* A forgotten job's record keeps a node that was away from bringing the job back. After a day the history
 * takes that duty over, so that the table, which every new neighbour is sent, does not grow with the past. */
#pragma once

#include "jobtable/jobs.h"

/* Drops the records that the history stands in for. It sets no timer. */
void tombstones_sweep(struct jobs *jobs);
/* Makes a record forgotten if the history knows that it has been since. */
void tombstones_apply(const struct jobs *jobs, struct job_record *record);

/* Tallies that are being added up. Each owns its arrays. */
#pragma once

#include "job/job.h"
#include "proto/orders.h"

typedef VEC(struct tally) tally_set;

/* Adds the tally to its like. Without the job, monitor values cannot be added, so it is kept apart. */
void tally_set_add(tally_set *set, const struct tally *tally, const struct job *job);
struct tally *tally_set_find(const tally_set *set, uint64_t attempt, bool is_sample, int64_t number);
/* Drops what the root has no more use for. */
void tally_set_settle(tally_set *set, uint64_t attempt, int64_t legs_done, int64_t next_sample);
void tally_set_free(tally_set *set);

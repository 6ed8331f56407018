/* The users' commands on one job, each of which may be repeated; and the names that they give jobs.
 * The last two fail without setting the error when they must be repeated later. */
#pragma once

#include "root/state/grid.h"

bool commands_ref_names(const struct job_record *record, struct job_ref ref);
/* A forgotten job too. An id that several jobs have is an error. */
struct job_entry *commands_find_job(const struct grid *grid, struct job_ref ref, struct error *error);
bool commands_obey(struct grid *grid, struct job_entry *entry, enum command_verb verb, struct error *error);

/* Sends a job's input arrays to the members that the root names, a few chunks at a time. */
#pragma once

#include "client/pipeline.h"
#include "job/file.h"
#include "job/plan.h"

/* Tries each place in `news` once; the next poll tells what is still wanted. If a member would not store a
 * chunk, `*obstacle` says why, in the pool. Fails if the input cannot be read, or when interrupted. */
bool supply_input(struct pipeline *pipeline, struct job_file *file, const struct plan *plan,
                  const struct news *news, struct pool *pool, const char **obstacle, struct error *error);

/* Where a submission can take up what the grid has stored, so that its client gets every output. */
#pragma once

#include "jobtable/transitions.h"
#include "root/state/grid.h"

struct resumption {
    uint64_t dataset;
    struct job_start start;
    bool sets_back;     /* the job has a later checkpoint, but the outputs before that are gone */
    bool drops_outputs; /* the job has outputs that the client lacks, and that it would no longer keep */
    bool adds_outputs;  /* which begin after the checkpoint */
};

/* Whether the job has not gone past where the spec would stop. */
bool resume_is_possible(const struct grid *grid, const struct job_entry *entry, const struct submit *submit,
                        const struct spec *spec);
/* For a job of which that is true. The result lives in the pool. */
struct resumption resume_job(const struct grid *grid, const struct job_entry *entry,
                             const struct submit *submit, struct spec *spec, struct pool *pool);
/* For a new job: from the checkpoints of other jobs with the same numbers, unless it is to restart. */
struct resumption resume_from_others(const struct grid *grid, const struct submit *submit, struct spec *spec,
                                     struct pool *pool);
/* Nothing proves that a client's input is what its job's identity says. So a user's job shares its arrays
 * only with that user's others. */
bool resume_may_share(const struct job_record *record, const struct submit *submit);

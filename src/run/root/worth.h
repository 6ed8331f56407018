/* What a stored array is worth to its job. */
#pragma once

#include "run/root/root.h"

/* In the order in which they are given up. */
enum worth {
    WORTH_NOTHING,
    WORTH_SPARE,       /* until a disk is full */
    WORTH_FETCHED_JOB, /* likewise, one job at a time; it has one copy */
    WORTH_FALLBACK,    /* until something finds no disk at all */
    WORTH_KEEPING,
};

/* Of one job, worked out once for all of its arrays. */
struct appraisal {
    const struct job_entry *entry; /* NULL if the run is unknown, or its spec is */
    bool is_forgotten;
    int64_t copies_wanted;
    int64_t newest_copies; /* of its committed checkpoint */
    int64_t second;        /* the step of the whole one before that, or -1 */
    int64_t saving;
    bool wants_steady_copy; /* some of its copies may be on nodes that come and go */
    int64_t steady; /* then: the step of the newest checkpoint that steady nodes hold whole; else -1 */
};

struct appraisal appraise_job(const struct root *root, uint64_t run);
enum worth appraise(const struct appraisal *job, struct stock *stock);

/* What a stored array is worth to the jobs of its dataset. */
#pragma once

#include "root/state/grid.h"

/* In the order in which they are given up. */
enum retention {
    RETENTION_NOTHING,
    RETENTION_SPARE,       /* until a disk is full */
    RETENTION_FETCHED_JOB, /* likewise, one dataset at a time; it has one copy */
    RETENTION_FALLBACK,    /* until something finds no disk at all */
    RETENTION_KEEPING,
};

/* Of one job, worked out once for all of its arrays. */
struct assessment {
    struct job_entry *entry;
    int64_t copies_wanted;
    int64_t newest_copies; /* of its committed checkpoint */
    int64_t second;        /* the step of the whole one before that, or -1 */
    int64_t saving;
    int64_t latest, usable; /* the newest whole ones within its steps, and that it can go on from */
    int64_t before_latest;  /* the whole one before that */
    bool wants_stable_copy; /* some of its copies may be on nodes that come and go */
    int64_t stable; /* then: the step of the newest checkpoint that stable nodes hold whole; else -1 */
};

struct dataset_assessment {
    struct assessment *at; /* for each job that has its spec */
    size_t count;
    bool is_unknown; /* it has no job yet, or one whose spec has not arrived */
};

struct verdict {
    enum retention retention;
    const struct assessment *job; /* that it is worth most to; NULL if to none that is known */
};

/* The result lives in the pool. */
struct dataset_assessment *assess_dataset(const struct grid *grid, uint64_t dataset, struct pool *pool);
struct verdict assess(const struct dataset_assessment *dataset, struct replicas *replicas);
enum retention assess_for_job(const struct assessment *job, struct replicas *replicas);
/* Whether its owner has no more use for the job's data, as far as the grid can tell. */
bool retention_is_spent(const struct job_record *record);

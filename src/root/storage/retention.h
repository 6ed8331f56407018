/* What a stored array is worth to the jobs of its dataset. */
#pragma once

#include "root/root.h"

/* In the order in which they are given up. */
enum worth {
    WORTH_NOTHING,
    WORTH_SPARE,       /* until a disk is full */
    WORTH_FETCHED_JOB, /* likewise, one dataset at a time; it has one copy */
    WORTH_FALLBACK,    /* until something finds no disk at all */
    WORTH_KEEPING,
};

/* Of one job, worked out once for all of its arrays. */
struct appraisal {
    struct job_entry *entry;
    int64_t copies_wanted;
    int64_t newest_copies; /* of its committed checkpoint */
    int64_t second;        /* the step of the whole one before that, or -1 */
    int64_t saving;
    int64_t latest, usable; /* the newest whole ones within its steps, and that it can go on from */
    int64_t before_latest;  /* the whole one before that */
    bool wants_steady_copy; /* some of its copies may be on nodes that come and go */
    int64_t steady; /* then: the step of the newest checkpoint that steady nodes hold whole; else -1 */
};

struct dataset_appraisal {
    struct appraisal *at; /* for each job that has its spec */
    size_t count;
    bool is_unknown; /* it has no job yet, or one whose spec has not arrived */
};

struct verdict {
    enum worth worth;
    const struct appraisal *job; /* that it is worth most to; NULL if to none that is known */
};

/* The result lives in the pool. */
struct dataset_appraisal *appraise_dataset(const struct root *root, uint64_t dataset, struct pool *pool);
struct verdict appraise(const struct dataset_appraisal *dataset, struct stock *stock);
enum worth appraise_for_job(const struct appraisal *job, struct stock *stock);
/* Whether its owner has no more use for the job's data, as far as the grid can tell. */
bool worth_is_spent(const struct record *record);

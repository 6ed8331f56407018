/* One scheduling pass over a queue: who starts now, and when the others will. The live grid and replay both
 * call it, each with its own clock. It keeps nothing between passes but what the caller hands back. */
#pragma once

#include "base/error.h"
#include "sched/profile.h"

enum backfill_policy {
    BACKFILL_EASY,         /* a job may pass others if it does not delay the first that waits */
    BACKFILL_SJBF,         /* the same, trying the shortest first */
    BACKFILL_CONSERVATIVE, /* a job may pass others if it delays none */
    BACKFILL_FCFS,         /* none passes */
    BACKFILL_POLICY_COUNT,
};

const char *backfill_policy_name(enum backfill_policy policy);
bool backfill_parse_policy(const char *name, enum backfill_policy *policy, struct error *error);

struct backfill_request {
    int64_t cores, length; /* the length is above 0, and PROFILE_NEVER if there is no limit */
    double priority;       /* the higher goes first */
    int64_t arrival;       /* breaks ties; no two are equal */
    /* The answer, which is `now` for a job that starts, and PROFILE_NEVER if there is none. It comes in as
     * the answer of the pass before, which the conservative policy treats as a promise. */
    int64_t start;
    void *job; /* the caller's */
    int64_t not_before;
};

struct backfill {
    enum backfill_policy policy;
    int64_t now;
    bool plans_all; /* without it, jobs to which the policy promises nothing get no start */
};

/* Into the order of service. */
void backfill_sort(enum backfill_policy policy, struct backfill_request *queue, size_t count);
/* Takes from the profile all that it starts or plans, and leaves the queue in the order of service. */
void backfill_pass(const struct backfill *pass, struct profile *profile, struct backfill_request *queue,
                   size_t count);

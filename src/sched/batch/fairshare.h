/* Fair share, after Maui: what each owner has used, in windows that count for less as they age, and the
 * priority that follows from it. Times are not negative, and in the unit of the rules. */
#pragma once

#include <stdint.h>

enum { FAIRSHARE_WINDOWS = 7 };

struct fairshare_rules {
    int64_t window;
    double decay; /* each window weighs this much of the next newer one */
};

/* Starts zeroed. */
struct fairshare_account {
    int64_t newest;                 /* the number of the window of used[0] */
    double used[FAIRSHARE_WINDOWS]; /* cores times time */
};

/* Windows of this length, with the usual decay. */
struct fairshare_rules fairshare_rules(int64_t window);
void fairshare_charge(const struct fairshare_rules *rules, struct fairshare_account *account, int64_t from,
                      int64_t until, double cores);
/* Of two copies of one account, keeps the larger use in each window. */
void fairshare_merge(struct fairshare_account *account, const struct fairshare_account *other);
/* An owner's share is this, over the same summed for all owners. */
double fairshare_usage(const struct fairshare_rules *rules, const struct fairshare_account *account,
                       int64_t now);

struct fairshare_standing {
    double target, share; /* the owner's, from 0 to 1 */
    int64_t priority;     /* the user's wish for this job */
    int64_t waited;
};

/* In windows of waiting. Only the wait is unbounded, so no job starves. */
double fairshare_priority(const struct fairshare_rules *rules, struct fairshare_standing standing);

#include "sched/batch/fairshare.h"

#include "base/mem.h"

#include <assert.h>
#include <math.h>

#define DECAY 0.7
/* An owner who is a quarter of the grid under target gains as much as a job that has waited one window. */
#define SHARE_WEIGHT 4.0
/* A user's priority counts this much a point, within the same bounds as the share. */
#define PRIORITY_WEIGHT 0.04

struct fairshare_rules fairshare_rules(int64_t window)
{
    assert(window > 0);
    return (struct fairshare_rules){.window = window, .decay = DECAY};
}

static void open_window(struct fairshare_account *account, int64_t number)
{
    int64_t shift = number - account->newest;
    if (shift <= 0)
        return;
    for (int64_t i = FAIRSHARE_WINDOWS; i-- > 0;)
        account->used[i] = i >= shift ? account->used[i - shift] : 0;
    account->newest = number;
}

void fairshare_charge(const struct fairshare_rules *rules, struct fairshare_account *account, int64_t from,
                      int64_t until, double cores)
{
    if (until <= from)
        return;
    open_window(account, (until - 1) / rules->window);
    for (int64_t number = max64(from / rules->window, account->newest - FAIRSHARE_WINDOWS + 1);
         number <= (until - 1) / rules->window; number++) {
        assert(number <= account->newest && account->newest - number < FAIRSHARE_WINDOWS);
        int64_t opens = number * rules->window;
        account->used[account->newest - number] +=
            cores * (double)(min64(until - opens, rules->window) - max64(from - opens, 0));
    }
}

void fairshare_merge(struct fairshare_account *account, const struct fairshare_account *other)
{
    struct fairshare_account aged = *other;
    open_window(account, aged.newest);
    open_window(&aged, account->newest);
    for (int i = 0; i < FAIRSHARE_WINDOWS; i++)
        account->used[i] = fmax(account->used[i], aged.used[i]);
}

double fairshare_usage(const struct fairshare_rules *rules, const struct fairshare_account *account,
                       int64_t now)
{
    struct fairshare_account aged = *account;
    open_window(&aged, now / rules->window);
    double usage = 0;
    for (int i = FAIRSHARE_WINDOWS; i-- > 0;)
        usage = usage * rules->decay + aged.used[i];
    return usage;
}

double fairshare_priority(const struct fairshare_rules *rules, struct fairshare_standing standing)
{
    double wish = fmax(-SHARE_WEIGHT, fmin(SHARE_WEIGHT, PRIORITY_WEIGHT * (double)standing.priority));
    return SHARE_WEIGHT * (standing.target - standing.share) + wish +
           (double)standing.waited / (double)rules->window;
}

#include "sched/batch/market.h"

#include <assert.h>
#include <math.h>

/* A zone's rate is that of its dearest host, so that no choice of hosts costs more than was offered. */
static double rate_of(const struct share_grid *grid, size_t zone)
{
    double rate = 0;
    vec_each (host, &grid->hosts)
        if (!zone || host->zone == zone)
            rate = fmax(rate, host->price);
    return rate;
}

bool market_has_prices(const struct share_grid *grid)
{
    return rate_of(grid, 0) > 0;
}

/* Plans the whole queue with the job bound to that zone, and then undoes the plan. */
static struct offer ask(struct share_grid *grid, struct share_job *job, size_t zone, struct job_limits limits)
{
    size_t size = grid->jobs.count * sizeof *grid->jobs.at;
    struct share_job *before = memcpy(mem_zeroed(1, size), grid->jobs.at, size);
    job->zone = zone;
    job->has_deadline |= limits.deadline != PROFILE_NEVER;
    job->needs_whole_lease = limits.deadline != PROFILE_NEVER && limits.time != PROFILE_NEVER;
    share_plan(grid);
    struct offer offer = {.zone = zone,
                          .start = job->start,
                          .end = profile_end(job->start, limits.time),
                          .price = rate_of(grid, zone)};
    if (offer.price > 0)
        offer.price *=
            job->cores && limits.time != PROFILE_NEVER ? (double)job->cores * (double)limits.time : INFINITY;
    memcpy(grid->jobs.at, before, size);
    free(before);
    return offer;
}

static bool will_do(struct offer offer, struct job_limits limits)
{
    return offer.start != PROFILE_NEVER && offer.price <= limits.budget &&
           (limits.time == PROFILE_NEVER ? offer.start : offer.end) <= limits.deadline;
}

static bool is_better(struct offer a, struct offer b, struct job_limits limits)
{
    if (will_do(a, limits) != will_do(b, limits))
        return will_do(a, limits);
    bool price_leads = will_do(a, limits) && limits.deadline != PROFILE_NEVER;
    if (a.price != b.price && (price_leads || a.start == b.start))
        return a.price < b.price;
    return a.start < b.start;
}

bool market_choose(struct share_grid *grid, struct share_job *job, struct job_limits limits,
                   struct offer *offer)
{
    assert(job >= grid->jobs.at && job < grid->jobs.at + grid->jobs.count);
    if (job->insists_on_zone) {
        *offer = ask(grid, job, job->zone, limits);
        return will_do(*offer, limits);
    }
    /* An elastic job spreads over all zones, unless a budget confines it to a free one. */
    bool zones_offer = market_has_prices(grid) && (job->cores || isfinite(limits.budget));
    *offer = ask(grid, job, zones_offer ? job->home : 0, limits);
    if (!zones_offer || (will_do(*offer, limits) && offer->start == grid->now))
        return will_do(*offer, limits);
    for (size_t zone = grid->zones + 1; zone-- > 0;) {
        struct offer other = zone == job->home ? *offer : ask(grid, job, zone, limits);
        if (is_better(other, *offer, limits))
            *offer = other;
    }
    return will_do(*offer, limits);
}

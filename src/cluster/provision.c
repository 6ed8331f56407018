#include "cluster/provision.h"

/* For each site and round, so that a mistake in a sites file does not flood a queue. */
enum { MOST_SUBMISSIONS = 16 };

/* The part of the demand that this site's pilots can serve. */
static int64_t cores_for(const struct provision_site *s, const struct demand *left)
{
    return left->cores - (s->site->slurm->allow_commands ? 0 : left->command_cores);
}

static bool is_met(const struct provision_site *s, const struct demand *left)
{
    return cores_for(s, left) <= 0 && left->nodes <= 0;
}

/* Commands come first on a pilot that allows them, as any other pilot can take the simulations. */
static void count_in(const struct provision_site *s, struct demand *left, int64_t cores)
{
    left->cores -= min64(cores, cores_for(s, left));
    if (s->site->slurm->allow_commands)
        left->command_cores = max64(left->command_cores - cores, 0);
    left->nodes--;
}

/* Its successor should be in the queue by now. Never in the first half of its life, or each successor would
 * need one of its own at once. */
static bool is_expiring(const struct provision_site *s, const struct pilot *pilot,
                        const struct demand *demand, int64_t lead_us)
{
    int64_t left_us = pilot->ends_in_us - s->site->slurm->margin_us,
            half_us = site_pilot_life_us(s->site) / 2;
    return left_us <= min64(min64(s->wait_us, half_us) + lead_us, half_us) && left_us < demand->lasts_us;
}

static void keep_running(struct provision_site *s, bool idle_ones, struct demand *left, int64_t lead_us)
{
    for (size_t i = 0; i < s->pilots.count; i++) {
        const struct pilot *pilot = &s->pilots.at[i];
        if (!pilot->is_running || s->is_idle[i] != idle_ones)
            continue;
        if (idle_ones && is_met(s, left))
            s->to_withdraw.at[s->to_withdraw.count++] = *pilot;
        else if (!is_expiring(s, pilot, left, lead_us))
            count_in(s, left, pilot->cores);
    }
}

/* A pilot that is overdue says more about the queue than any forecast. */
static int64_t expected_wait_us(const struct provision_site *s)
{
    int64_t soonest_us = NEVER;
    for (size_t i = 0; i < s->pilots.count; i++) {
        const struct pilot *pilot = &s->pilots.at[i];
        if (!pilot->is_running && !pilot->after)
            soonest_us = min64(soonest_us, pilot->starts_in_us > 0 ? pilot->starts_in_us
                                                                   : max64(pilot->waited_us, s->wait_us));
    }
    return soonest_us == NEVER ? s->wait_us : soonest_us;
}

/* When the work would end if it were done there: the queue's wait, the transfer and the run time. Without a
 * forecast, the work is taken to be as long as a pilot lives. */
static double finish_us(const struct provision_site *s, int64_t work_us, double bytes)
{
    return (double)expected_wait_us(s) + bytes * SECOND / s->cost->bytes_per_second +
           (double)work_us / s->cost->speed;
}

static bool has_successor(struct pilots pilots, int64_t id)
{
    for (size_t i = 0; i < pilots.count; i++)
        if (pilots.at[i].after == id)
            return true;
    return false;
}

/* Cores that are ours or soon may be. A pilot and the one that waits for its end count once. */
static int64_t cores_asked(struct pilots pilots)
{
    int64_t cores = 0;
    for (size_t i = 0; i < pilots.count; i++)
        cores += pilots.at[i].after ? 0 : pilots.at[i].cores;
    return cores;
}

static void submit(struct provision_site *s, struct pilot pilot, struct demand *left)
{
    s->to_submit.at[s->to_submit.count++] = pilot;
    count_in(s, left, pilot.cores);
}

static void add_pilots(struct provision_site *s, struct demand *left, int64_t lead_us)
{
    int64_t room = s->cost->cores - s->leaving_cores - cores_asked(s->pilots);
    bool fits_all_tasks = s->site->slurm->allow_commands && left->least_cores <= s->cost->cores;
    int64_t least = fits_all_tasks ? left->least_cores : 1;
    while (!is_met(s, left) && room >= least && s->to_submit.count < MOST_SUBMISSIONS) {
        int64_t share = divide_up(cores_for(s, left), max64(left->nodes, 1));
        int64_t cores = max64(min64(share, min64(s->site->slurm->pilot_cores, room)), least);
        submit(s, (struct pilot){.cores = cores}, left);
        room -= cores;
    }
    /* With no room for both, a successor takes its place in the queue now, and starts when the other has
     * left. */
    for (size_t i = 0; i < s->pilots.count && !is_met(s, left) && s->to_submit.count < MOST_SUBMISSIONS;
         i++) {
        const struct pilot *old = &s->pilots.at[i];
        if (old->is_running && is_expiring(s, old, left, lead_us) && !has_successor(s->pilots, old->id))
            submit(s, (struct pilot){.cores = old->cores, .after = old->id}, left);
    }
}

/* A place in a queue is given up only once the running pilots are enough, as another site may let us down. */
static void serve_from(struct provision_site *s, bool running_suffice, struct demand *left, int64_t lead_us)
{
    for (size_t i = 0; i < s->pilots.count; i++) {
        if (s->pilots.at[i].is_running)
            continue;
        if (running_suffice)
            s->to_withdraw.at[s->to_withdraw.count++] = s->pilots.at[i];
        else
            count_in(s, left, s->pilots.at[i].cores);
    }
    if (s->wait_us != NEVER && expected_wait_us(s) < left->lasts_us)
        add_pilots(s, left, lead_us);
}

void provision_decide(struct provision_site *sites, size_t count, struct demand demand, int64_t lead_us,
                      struct pool *pool)
{
    int64_t work_us = 0;
    for (size_t i = 0; i < count; i++) {
        sites[i].to_submit = (struct pilots){.at = pool_alloc(pool, MOST_SUBMISSIONS, sizeof(struct pilot))};
        sites[i].to_withdraw =
            (struct pilots){.at = pool_alloc(pool, sites[i].pilots.count, sizeof(struct pilot))};
        work_us = min64(max64(work_us, site_pilot_life_us(sites[i].site)), demand.lasts_us);
        keep_running(&sites[i], false, &demand, lead_us);
    }
    for (size_t i = 0; i < count; i++)
        keep_running(&sites[i], true, &demand, lead_us);
    const struct demand beyond_running = demand;
    bool *is_served = pool_alloc(pool, count, sizeof *is_served);
    for (size_t round = 0; round < count; round++) {
        size_t best = count;
        for (size_t i = 0; i < count; i++)
            if (!is_served[i] && (best == count || finish_us(&sites[i], work_us, demand.bytes) <
                                                       finish_us(&sites[best], work_us, demand.bytes)))
                best = i;
        is_served[best] = true;
        serve_from(&sites[best], is_met(&sites[best], &beyond_running), &demand, lead_us);
    }
}

#include "base/random.h"
#include "sched/batch/market.h"
#include "unit.h"

#include <math.h>

enum { MOST_JOBS = 64, ADA = 1, BOB = 2 };

/* Hosts point at jobs, so the jobs must not move. */
static struct share_grid make_grid(const int64_t *cores, size_t count)
{
    struct share_grid grid = {.now = 1, .zones = 2};
    grid.jobs.at = mem_zeroed(grid.jobs.room = MOST_JOBS, sizeof *grid.jobs.at);
    for (size_t i = 0; i < count; i++)
        vec_push(&grid.hosts, (struct share_host){cores[i], 100, .zone = 1 + 2 * i / count,
                                                  .until = PROFILE_NEVER, .is_server = true});
    return grid;
}

static struct share_job *add_job(struct share_grid *grid, int64_t cores, int64_t length)
{
    vec_push(&grid->jobs,
             (struct share_job){cores, .length = length, .weight = 1, .arrival = (int64_t)grid->jobs.count,
                                .owner = BOB, .start = PROFILE_NEVER});
    return vec_last(&grid->jobs);
}

static void plan_at(struct share_grid *grid, int64_t now)
{
    grid->now = now;
    share_plan(grid);
    vec_each (host, &grid->hosts)
        host->was = host->job;
}

/* It stays in the list, asking for more than there is. */
static void end_job(struct share_job *job)
{
    *job = (struct share_job){INT32_MAX, .length = 1, .arrival = job->arrival, .start = PROFILE_NEVER};
}

TEST(a_job_is_planned_as_wide_as_the_hosts_that_it_takes)
{
    struct share_grid grid = make_grid((int64_t[]){8, 2}, 2);
    const struct share_job *first = add_job(&grid, 1, 10), *wide = add_job(&grid, 9, 10);
    const struct share_job *slow = add_job(&grid, 1, 50), *quick = add_job(&grid, 1, 5);
    plan_at(&grid, 1);
    ck_assert_int_eq(first->held_cores, 2);
    ck_assert_int_eq(wide->start, 11);
    ck_assert_int_eq(slow->start, 21);
    ck_assert_int_eq(quick->held_cores, 8);
    share_free(&grid);
}

TEST(a_job_takes_more_hosts_for_memory_and_replaces_a_lost_one)
{
    struct share_grid grid = make_grid((int64_t[]){1, 1, 1}, 3);
    struct share_job *job = add_job(&grid, 1, 10);
    job->memory = 150;
    plan_at(&grid, 1);
    ck_assert_int_eq(job->held_cores, 2);
    vec_shift(&grid.hosts, 1);
    plan_at(&grid, 2);
    ck_assert(job->held_cores == 2 && job->until == 11);
    vec_shift(&grid.hosts, 1);
    plan_at(&grid, 3);
    ck_assert(!job->held_cores && job->start == PROFILE_NEVER);
    share_free(&grid);
}

TEST(a_job_that_outlasts_every_host_runs_while_they_stay)
{
    struct share_grid grid = make_grid((int64_t[]){1}, 1);
    grid.hosts.at->until = 20;
    const struct share_job *job = add_job(&grid, 1, 1000);
    plan_at(&grid, 1);
    ck_assert_int_eq(job->until, 20);
    share_free(&grid);
}

TEST(a_job_behind_another_is_planned_until_its_host_goes_but_is_promised_no_deadline)
{
    struct share_grid grid = make_grid((int64_t[]){1}, 1);
    grid.hosts.at->until = 100;
    add_job(&grid, 1, 10);
    plan_at(&grid, 1);
    struct share_job *second = add_job(&grid, 1, 95);
    struct offer offer;
    ck_assert(!market_choose(&grid, second, (struct job_limits){95, 1000, INFINITY}, &offer));
    plan_at(&grid, 2);
    ck_assert_int_eq(second->start, 11);
    share_free(&grid);
}

/* The server is taken until 1001, and the desktop's user comes at 100. */
TEST_ROUNDS(an_idle_desktop_runs_part_of_a_long_job_unless_that_has_a_deadline_or_is_slow_to_settle, 3)
{
    struct share_grid grid = make_grid((int64_t[]){1, 1}, 2);
    *vec_last(&grid.hosts) = (struct share_host){1, 100, .zone = 2, .until = 100};
    add_job(&grid, 1, 1000);
    struct share_job *second = add_job(&grid, 1, 1000);
    second->has_deadline = _i == 1;
    second->settle = _i == 2 ? 50 : 1;
    plan_at(&grid, 1);
    ck_assert_int_eq(second->until, _i ? 0 : 100);
    ck_assert_int_eq(second->resumes_at, _i ? 0 : 1001);
    grid.hosts.count--;
    plan_at(&grid, 100);
    ck_assert(!second->held_cores && second->start == 1001);
    share_free(&grid);
}

TEST(elastic_jobs_divide_by_weight_and_skip_a_desktop_that_is_about_to_go)
{
    struct share_grid grid = make_grid((int64_t[]){1, 1, 1, 1, 1}, 5);
    *vec_last(&grid.hosts) = (struct share_host){1, 100, .zone = 2, .until = 5};
    struct share_job *first = add_job(&grid, 0, 10);
    first->settle = 10;
    plan_at(&grid, 1);
    ck_assert_int_eq(first->held_cores, 4);
    grid.hosts.count--;
    add_job(&grid, 0, 10)->weight = 3;
    grid.rebalances = true;
    plan_at(&grid, 2);
    ck_assert(first->held_cores == 1 && vec_last(&grid.jobs)->held_cores == 3);
    share_free(&grid);
}

TEST(hosts_go_first_to_the_elastic_jobs_that_can_use_them_and_none_stays_idle)
{
    struct share_grid grid = make_grid((int64_t[]){1, 1, 1, 1, 1, 1}, 6);
    struct share_job *small = add_job(&grid, 0, 10), *large = add_job(&grid, 0, 10);
    grid.rebalances = true;
    plan_at(&grid, 1);
    ck_assert(small->held_cores == 3 && large->held_cores == 3);
    small->useful_cores = 1;
    plan_at(&grid, 2);
    ck_assert(small->held_cores == 1 && large->held_cores == 5);
    large->useful_cores = 4;
    plan_at(&grid, 3);
    ck_assert(small->held_cores == 2 && large->held_cores == 4);
    share_free(&grid);
}

TEST(an_elastic_job_keeps_a_lone_host_for_its_turn)
{
    struct share_grid grid = make_grid((int64_t[]){4}, 1);
    add_job(&grid, 0, 10);
    plan_at(&grid, 1);
    struct share_job *second = add_job(&grid, 0, 10);
    second->priority = 1;
    plan_at(&grid, 2);
    ck_assert(!second->held_cores && second->start == 11);
    plan_at(&grid, 11);
    ck_assert(second->held_cores == 4 && !grid.jobs.at->held_cores);
    share_free(&grid);
}

TEST(a_reservation_fits_around_leases_leaves_and_other_reservations)
{
    struct share_grid grid = make_grid((int64_t[]){2, 2, 2}, 3);
    grid.hosts.at[1].until = 100;
    grid.hosts.at[2].is_server = false;
    add_job(&grid, 6, 29);
    plan_at(&grid, 1);
    vec_push(&grid.reservations, (struct share_reservation){ADA, 1, 35, 50});
    ck_assert_int_eq(share_reservation_start(&grid, (struct share_reservation){BOB, 3, 10, 20}), 30);
    ck_assert_int_eq(share_reservation_start(&grid, (struct share_reservation){BOB, 4, 10, 20}), 50);
    ck_assert_int_eq(share_reservation_start(&grid, (struct share_reservation){BOB, 3, 95, 105}),
                     PROFILE_NEVER);
    share_free(&grid);
}

TEST(the_home_zone_is_asked_first_and_limits_choose_among_the_others)
{
    struct share_grid grid = make_grid((int64_t[]){1, 1}, 2);
    struct offer offer;
    grid.hosts.at[0].price = 3;
    grid.hosts.at[1].price = 1;
    add_job(&grid, 1, 10)->home = 1;
    ck_assert(
        market_choose(&grid, vec_last(&grid.jobs), (struct job_limits){10, PROFILE_NEVER, INFINITY}, &offer));
    ck_assert(offer.zone == 1 && offer.price == 30);
    ck_assert(
        market_choose(&grid, vec_last(&grid.jobs), (struct job_limits){10, PROFILE_NEVER, 20}, &offer) &&
        offer.zone == 2);
    grid.jobs.at->zone = 2;
    plan_at(&grid, 1);
    add_job(&grid, 1, 10)->home = 2;
    ck_assert(market_choose(&grid, vec_last(&grid.jobs), (struct job_limits){10, PROFILE_NEVER, INFINITY},
                            &offer) &&
              offer.zone == 1);
    ck_assert(market_choose(&grid, vec_last(&grid.jobs), (struct job_limits){10, 21, INFINITY}, &offer) &&
              offer.zone == 2);
    ck_assert(offer.start == 11 && offer.end == 21);
    ck_assert(!market_choose(&grid, vec_last(&grid.jobs), (struct job_limits){10, 20, 20}, &offer));
    share_free(&grid);
}

static void check_hosts(const struct share_grid *grid, bool has_elastic)
{
    const struct share_reservation *reservation = grid->reservations.at;
    bool is_in_force = reservation->from <= grid->now && grid->now < reservation->until;
    int64_t reserved = 0;
    vec_each (host, &grid->hosts) {
        reserved += host->is_reserved ? host->cores : 0;
        ck_assert(host->is_reserved ? !host->job || host->job->owner == ADA : host->job || !has_elastic);
    }
    ck_assert(is_in_force ? reserved >= reservation->cores : !reserved);
    vec_each (job, &grid->jobs) {
        int64_t held = 0;
        vec_each (host, &grid->hosts)
            held += host->job == job ? host->cores : 0;
        ck_assert(held == job->held_cores && (!held || held >= job->cores));
    }
}

static void check_plan_is_settled(struct share_grid *grid)
{
    share_plan(grid);
    vec_each (host, &grid->hosts)
        ck_assert(host->job == host->was);
}

/* With equal hosts, a conservative plan is exact: no planned start slips, and no lease is cut short. */
TEST_ROUNDS(plans_keep_capacity_reservations_and_promises, 18)
{
    struct random random = {(uint64_t)_i};
    bool is_exact = _i % 3 == 0, has_elastic = false;
    int64_t cores[6], promises[MOST_JOBS] = {0};
    for (size_t i = 0; i < COUNT_OF(cores); i++)
        cores[i] = is_exact ? 4 : 2 + random_below(&random, 7);
    struct share_grid grid = make_grid(cores, COUNT_OF(cores));
    grid.policy = is_exact ? BACKFILL_CONSERVATIVE : (enum backfill_policy)(_i % BACKFILL_POLICY_COUNT);
    vec_push(&grid.reservations, (struct share_reservation){ADA, 5, 100, 140});
    for (int64_t now = 1; now < 900; now++) {
        vec_each (job, &grid.jobs)
            if (job->cores && job->held_cores && (job->until <= now || !random_below(&random, 30)))
                end_job(job);
        if (grid.jobs.count < MOST_JOBS && !random_below(&random, 4)) {
            int64_t wanted = random_below(&random, 13);
            add_job(&grid, wanted, 1 + random_below(&random, 20))->owner = is_exact ? BOB : ADA + now % 2;
            has_elastic |= !wanted;
        }
        plan_at(&grid, now);
        if (is_exact || now < 100 || now >= 160)
            check_hosts(&grid, has_elastic);
        if (is_exact)
            check_plan_is_settled(&grid);
        vec_each (job, &grid.jobs) {
            bool is_promised = is_exact && job->cores && job->cores < INT32_MAX && !job->held_cores;
            ck_assert(!is_promised || !promises[job->arrival] || job->start <= promises[job->arrival]);
            promises[job->arrival] = job->start;
        }
    }
    vec_each (job, &grid.jobs)
        ck_assert(!job->cores || job->cores == INT32_MAX);
    share_free(&grid);
}

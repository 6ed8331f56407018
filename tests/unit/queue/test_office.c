/* Weeks of a lab with a few servers and many desktops that are used in office hours, planned with the
 * desktops' forecasts and without. docs/queue.md quotes what it prints. */
#include "base/random.h"
#include "sched/habits.h"
#include "sched/share.h"
#include "unit.h"

#include <stdio.h>

enum { SERVERS = 4, HOSTS = 16, HOST_CORES = 4, LEARNING_DAYS = 14, DAYS = 42, MOST_WAITING = 200 };
#define TICK_US (10 * MINUTE)

struct chore {
    int64_t arrived, planned, work; /* the work is in cores times microseconds */
    bool has_started, was_hit;
};

struct lab {
    struct random random;
    struct habits habits[HOSTS];
    int64_t comes[HOSTS], goes[HOSTS];
    struct share_grid grid;
    struct chore chores[MOST_WAITING]; /* as the grid's jobs */
    double jobs, hit, miss_h, turnaround_h;
};

/* Each owner has hours of their own, keeps them to within an hour, and takes one day in ten off. */
static void draw_day(struct lab *lab, int64_t day)
{
    for (int64_t i = SERVERS; i < HOSTS; i++) {
        bool is_off = day % 7 >= 5 || !random_below(&lab->random, 10);
        lab->comes[i] = day * DAY + (7 + i % 3) * HOUR + random_below(&lab->random, HOUR);
        lab->goes[i] = is_off ? 0 : lab->comes[i] + 8 * HOUR + random_below(&lab->random, HOUR);
    }
}

static void watch_desktops(struct lab *lab, bool forecasts)
{
    int64_t now = lab->grid.now;
    for (size_t i = SERVERS; i < HOSTS; i++) {
        struct share_host *host = &lab->grid.hosts.at[i];
        bool is_busy = lab->comes[i] <= now && now < lab->goes[i];
        habits_observe(&lab->habits[i], now, is_busy);
        host->from = !is_busy    ? now
                     : forecasts ? profile_end(now, habits_lasts(&lab->habits[i], now, true))
                                 : NEVER;
        host->until = forecasts && host->from != NEVER
                          ? profile_end(host->from, habits_lasts(&lab->habits[i], host->from, false))
                          : NEVER;
        if (is_busy && host->was)
            lab->chores[host->was - lab->grid.jobs.at].was_hit = true;
    }
}

static void submit(struct lab *lab)
{
    int64_t cores = HOST_CORES * (1 + random_below(&lab->random, 4)),
            length = HOUR + random_below(&lab->random, 7 * HOUR);
    ck_assert_uint_lt(lab->grid.jobs.count, MOST_WAITING);
    lab->chores[lab->grid.jobs.count] = (struct chore){lab->grid.now, .work = cores * length};
    vec_push(&lab->grid.jobs,
             (struct share_job){cores, .length = length + TICK_US, .arrival = lab->grid.now, .start = NEVER});
}

static void retire(struct lab *lab, size_t index)
{
    struct share_job *job = &lab->grid.jobs.at[index], *last = vec_last(&lab->grid.jobs);
    lab->jobs++;
    lab->hit += lab->chores[index].was_hit;
    lab->turnaround_h += (double)(lab->grid.now - lab->chores[index].arrived) / HOUR;
    vec_each (host, &lab->grid.hosts)
        host->was = host->was == job ? NULL : host->was == last ? job : host->was;
    *job = *last;
    lab->chores[index] = lab->chores[--lab->grid.jobs.count];
}

static void work(struct lab *lab)
{
    vec_each (host, &lab->grid.hosts)
        host->was = host->job;
    for (size_t i = lab->grid.jobs.count; i-- > 0;) {
        struct share_job *job = &lab->grid.jobs.at[i];
        struct chore *chore = &lab->chores[i];
        chore->planned = chore->planned ? chore->planned : job->start;
        if (job->held_cores && !chore->has_started)
            lab->miss_h += (double)llabs(lab->grid.now - chore->planned) / HOUR;
        chore->has_started |= job->held_cores > 0;
        chore->work -= job->held_cores * TICK_US;
        job->length = chore->work / job->cores + TICK_US;
        if (chore->work <= 0)
            retire(lab, i);
    }
}

static struct lab *play(bool forecasts)
{
    struct lab *lab = mem_zeroed(1, sizeof *lab);
    struct share_grid *grid = &lab->grid;
    grid->zones = 1;
    grid->jobs.at = mem_zeroed(grid->jobs.room = MOST_WAITING, sizeof *grid->jobs.at);
    for (size_t i = 0; i < HOSTS; i++)
        vec_push(&grid->hosts,
                 (struct share_host){HOST_CORES, .zone = 1, .until = NEVER, .is_server = i < SERVERS});
    for (; grid->now < DAYS * DAY || grid->jobs.count; grid->now += TICK_US) {
        if (grid->now % DAY == 0)
            draw_day(lab, grid->now / DAY);
        watch_desktops(lab, forecasts);
        if (grid->now >= LEARNING_DAYS * DAY && grid->now < DAYS * DAY && !random_below(&lab->random, 8))
            submit(lab);
        share_plan(grid);
        work(lab);
    }
    printf(
        "%s forecasts: %.0f jobs, %.0f%% lost a node, first planned start off by %.1f h, turnaround %.1f h\n",
        forecasts ? "with" : "without", lab->jobs, 100 * lab->hit / lab->jobs, lab->miss_h / lab->jobs,
        lab->turnaround_h / lab->jobs);
    fflush(stdout);
    share_free(grid);
    return lab;
}

TEST(forecasts_spare_jobs_the_owners_return)
{
    struct lab *blind = play(false), *seeing = play(true);
    ck_assert_double_eq(seeing->jobs, blind->jobs);
    ck_assert_double_lt(seeing->hit, 0.6 * blind->hit);
    ck_assert_double_lt(seeing->miss_h, blind->miss_h);
    free(blind);
    free(seeing);
}

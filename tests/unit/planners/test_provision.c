#include "cluster/provision.h"
#include "unit.h"

enum { NEAR, FAR };

static const struct site_slurm SLURM = {
    .pilot_cores = 4, .time_us = HOUR, .margin_us = 2 * MINUTE, .allow_commands = true};
static const struct site SITE = {"site", &SLURM};
static struct pool pool;
static struct dag_site costs[] = {{8, 1, .bytes_per_second = 1e6}, {8, 1, .bytes_per_second = 1e9}};
static struct pilot pilots[2][4];
static bool is_idle[2][4];
static struct provision_site sites[] = {
    {&SITE, &costs[NEAR], {pilots[NEAR]}, is_idle[NEAR], .wait_us = 0},
    {&SITE, &costs[FAR], {pilots[FAR]}, is_idle[FAR], .wait_us = 10 * MINUTE},
};

static void add(int site, struct pilot pilot)
{
    pilots[site][sites[site].pilots.count++] = pilot;
}

static struct pilot running(int64_t id, int64_t ends_in_us)
{
    return (struct pilot){id, 4, true, .ends_in_us = ends_in_us};
}

/* "+CORES" for each submission, with ">ID" if it follows another; "-ID" for each withdrawal; "|" after each
 * site. */
static const char *decide(struct demand demand)
{
    demand.least_cores = max64(demand.least_cores, 1);
    demand.lasts_us = demand.lasts_us ? demand.lasts_us : NEVER;
    provision_decide(sites, COUNT_OF(sites), demand, 30 * SECOND, &pool);
    const char *text = "";
    for (const struct provision_site *site = sites; site < sites + COUNT_OF(sites); site++) {
        for (size_t i = 0; i < site->to_submit.count; i++) {
            struct pilot pilot = site->to_submit.at[i];
            text = pool_format(&pool, "%s+%d%s", text, (int)pilot.cores,
                               pilot.after ? pool_format(&pool, ">%d", (int)pilot.after) : "");
        }
        for (size_t i = 0; i < site->to_withdraw.count; i++)
            text = pool_format(&pool, "%s-%d", text, (int)site->to_withdraw.at[i].id);
        text = pool_format(&pool, "%s|", text);
    }
    return text;
}

TEST(pilots_are_sized_by_the_work_and_bounded_by_the_site)
{
    ck_assert_str_eq(decide((struct demand){0}), "||");
    ck_assert_str_eq(decide((struct demand){6}), "+4+2||");
    ck_assert_str_eq(decide((struct demand){100}), "+4+4|+4+4|");
    ck_assert_str_eq(decide((struct demand){12, .least_cores = 6}), "+6|+6|");
    ck_assert_str_eq(decide((struct demand){2, .nodes = 3}), "+1+1+1||");
}

TEST(pilots_that_are_still_handing_over_count_against_the_sites_cores)
{
    sites[NEAR].leaving_cores = 6;
    ck_assert_str_eq(decide((struct demand){.cores = 6}), "+2|+4|");
}

TEST(a_queue_is_weighed_against_speed_and_against_the_works_end)
{
    costs[FAR].speed = 2;
    ck_assert_str_eq(decide((struct demand){4}), "|+4|");
    ck_assert_str_eq(decide((struct demand){100, .lasts_us = 5 * MINUTE}), "+4+4||");
    sites[FAR].wait_us = NEVER;
    ck_assert_str_eq(decide((struct demand){100}), "+4+4||");
}

TEST(commands_get_pilots_only_where_they_are_allowed)
{
    struct site_slurm no_commands = SLURM;
    no_commands.allow_commands = false;
    sites[NEAR].site = &(struct site){"near", &no_commands};
    ck_assert_str_eq(decide((struct demand){4, .command_cores = 4}), "|+4|");
    ck_assert_str_eq(decide((struct demand){7, .command_cores = 4}), "+3|+4|");
    add(NEAR, running(1, HOUR));
    is_idle[NEAR][0] = true;
    ck_assert_str_eq(decide((struct demand){4, .command_cores = 4}), "-1|+4|");
}

TEST(a_slow_link_is_weighed_against_a_queue)
{
    ck_assert_str_eq(decide((struct demand){4, .bytes = 1e8}), "+4||");
    ck_assert_str_eq(decide((struct demand){4, .bytes = 1e10}), "|+4|");
}

TEST(an_overdue_pilot_keeps_its_place_while_another_site_is_tried)
{
    add(NEAR, (struct pilot){1, 4, .waited_us = MINUTE, .starts_in_us = -1});
    ck_assert_str_eq(decide((struct demand){4}), "||");
    pilots[NEAR][0].waited_us = HOUR;
    ck_assert_str_eq(decide((struct demand){4}), "|+4|");
    add(FAR, running(2, HOUR));
    ck_assert_str_eq(decide((struct demand){4}), "-1||");
}

TEST(a_successor_is_queued_once_and_only_if_the_work_lasts)
{
    add(NEAR, running(1, 2 * MINUTE + 20 * SECOND));
    ck_assert_str_eq(decide((struct demand){4, .lasts_us = 10 * SECOND}), "||");
    ck_assert_str_eq(decide((struct demand){4}), "+4||");
    costs[NEAR].cores = 4;
    ck_assert_str_eq(decide((struct demand){4}), "+4>1||");
    add(NEAR, (struct pilot){2, 4, .after = 1, .starts_in_us = -1});
    ck_assert_str_eq(decide((struct demand){4}), "||");
}

TEST(only_idle_pilots_that_are_not_needed_are_withdrawn)
{
    add(NEAR, running(1, HOUR));
    add(NEAR, running(2, HOUR));
    ck_assert_str_eq(decide((struct demand){0}), "||");
    is_idle[NEAR][0] = true;
    ck_assert_str_eq(decide((struct demand){8}), "||");
    ck_assert_str_eq(decide((struct demand){4}), "-1||");
}

TEST(demand_is_what_the_labs_working_cores_leave)
{
    struct device cpu = {.threads = 3};
    struct node_status nodes[] = {{{1}, "working", .cells = 1, .devices = &cpu, .devices_count = 1},
                                  {{2}, "away", .devices = &cpu, .devices_count = 1},
                                  {{3}, "working", .cells = 1, .devices = &cpu, .devices_count = 1},
                                  {{4}, "working", .devices = &cpu, .devices_count = 1, .command_cores = 2}};
    struct job_status jobs[] = {{{.spec_hash = 1, .state = JOB_RUNNING}},
                                {{.spec_hash = 1, .state = JOB_PAUSED}},
                                {{.spec_hash = 2, .state = JOB_QUEUED, .is_flow = true}, .cores_wanted = 6}};
    struct map job_sizes = {0}, pilot_nodes = {0};
    map_put(&job_sizes, 1, &(struct job_size){10});
    map_put(&job_sizes, 2, &(struct job_size){40, 2});
    map_put(&pilot_nodes, 3, nodes);
    struct demand demand =
        demand_of(&(struct status){.nodes = nodes, .nodes_count = 4, .jobs = jobs, .jobs_count = 3},
                  &job_sizes, &pilot_nodes);
    ck_assert_int_eq(demand.cores, (10 - 3) + (6 - 2));
    ck_assert_int_eq(demand.command_cores, 6 - 2);
    ck_assert_int_eq(demand.least_cores, 2);
    map_free(&job_sizes);
    map_free(&pilot_nodes);
}

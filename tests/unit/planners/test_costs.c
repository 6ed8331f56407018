#include "sched/dag/costs.h"
#include "unit.h"

enum { MESH = 1, SOLVE, LAB = 1, CENTRE };

static struct zone_costs zones;

TEST(a_zones_speed_carries_over_to_other_tasks_and_flows)
{
    struct run_costs costs = {&zones}, next_flow = {&zones};
    ck_assert_int_eq(run_costs_us(&costs, SOLVE, CENTRE, MINUTE), MINUTE);
    run_costs_observe(&costs, MESH, LAB, 10 * SECOND);
    run_costs_observe(&costs, MESH, CENTRE, 5 * SECOND);
    run_costs_observe(&costs, SOLVE, LAB, 100 * SECOND);
    ck_assert_int_eq(run_costs_us(&costs, SOLVE, CENTRE, MINUTE), 50 * SECOND);
    ck_assert_int_eq(run_costs_us(&next_flow, SOLVE, CENTRE, MINUTE), 30 * SECOND);
    run_costs_observe(&costs, SOLVE, CENTRE, 80 * SECOND);
    ck_assert_int_eq(run_costs_us(&costs, SOLVE, CENTRE, MINUTE), 80 * SECOND);
    run_costs_free(&costs);
}

TEST(waits_follow_a_change_and_small_transfers_say_nothing)
{
    for (int i = 0; i < 80; i++)
        zone_costs_observe_wait(&zones, CENTRE, i < 40 ? HOUR : MINUTE);
    ck_assert_int_lt(zone_costs_site(&zones, CENTRE).queue_wait_us, 2 * MINUTE);
    zone_costs_observe_transfer(&zones, CENTRE, 100, SECOND);
    zone_costs_observe_transfer(&zones, CENTRE, 4 * MIB, 2 * SECOND);
    ck_assert_double_eq_tol(zone_costs_site(&zones, CENTRE).bytes_per_second, 2.0 * MIB, 1);
    ck_assert_int_eq(zone_costs_site(&zones, LAB).queue_wait_us, 0);
}

TEST(an_assumption_holds_only_until_something_is_observed)
{
    const struct dag_site assumed = {.speed = 2, .queue_wait_us = HOUR, .bytes_per_second = 1000};
    zone_costs_assume(&zones, CENTRE, assumed);
    zone_costs_observe_wait(&zones, CENTRE, MINUTE);
    zone_costs_assume(&zones, CENTRE, assumed);
    struct dag_site site = zone_costs_site(&zones, CENTRE);
    ck_assert_int_eq(site.queue_wait_us, MINUTE);
    ck_assert_double_eq_tol(site.speed, 2, 1e-9);
    ck_assert_double_eq_tol(site.bytes_per_second, 1000, 1e-9);
}

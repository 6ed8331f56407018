#include "sched/flow_costs.h"
#include "unit.h"

enum { MESH = 1, SOLVE, LAB = 1, CENTRE };

TEST(a_zones_speed_carries_over_to_other_tasks)
{
    struct costs costs = {0};
    ck_assert_int_eq(costs_run_us(&costs, SOLVE, CENTRE, MINUTE), MINUTE);
    costs_observe_run(&costs, MESH, LAB, 10 * SECOND);
    costs_observe_run(&costs, MESH, CENTRE, 5 * SECOND);
    costs_observe_run(&costs, SOLVE, LAB, 100 * SECOND);
    ck_assert_int_eq(costs_run_us(&costs, SOLVE, CENTRE, MINUTE), 50 * SECOND);
    costs_observe_run(&costs, SOLVE, CENTRE, 80 * SECOND);
    ck_assert_int_eq(costs_run_us(&costs, SOLVE, CENTRE, MINUTE), 80 * SECOND);
    costs_free(&costs);
}

TEST(waits_follow_a_change_and_small_transfers_say_nothing)
{
    struct costs costs = {0};
    for (int i = 0; i < 80; i++)
        costs_observe_wait(&costs, CENTRE, i < 40 ? HOUR : MINUTE);
    ck_assert_int_lt(costs_site(&costs, CENTRE, 1).queue_wait_us, 2 * MINUTE);
    costs_observe_transfer(&costs, CENTRE, 100, SECOND);
    costs_observe_transfer(&costs, CENTRE, 4 * MIB, 2 * SECOND);
    ck_assert_double_eq_tol(costs_site(&costs, CENTRE, 1).bytes_per_second, 2.0 * MIB, 1);
    ck_assert_int_eq(costs_site(&costs, LAB, 1).queue_wait_us, 0);
    costs_free(&costs);
}

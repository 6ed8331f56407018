#include "generate.h"
#include "sched/dag/task_graph.h"
#include "unit.h"
#include "validate.h"

#include <math.h>

enum { PLANNERS = PLANNER_SPEAR + 1, SMALL_EFFORT = 60000 };

static struct pool pool;

static struct dag_plan plan_with(const struct dag *dag, struct planner_options options)
{
    struct dag_plan plan;
    struct error error;
    ck_assert_msg(planner_plan(dag, options, &pool, &plan, &error), "%s", error.text);
    validate_plan(dag, &plan);
    return plan;
}

static struct dag_plan plan_by(const struct dag *dag, int planner)
{
    return plan_with(dag, (struct planner_options){(enum planner)planner, SMALL_EFFORT});
}

static void expect_refusal(const struct dag *dag, int planner, const char *words)
{
    struct dag_plan plan;
    struct error error;
    ck_assert(!planner_plan(dag, (struct planner_options){(enum planner)planner, SMALL_EFFORT}, &pool, &plan,
                            &error));
    ck_assert_msg(strstr(error.text, words), "%s", error.text);
}

/* The example of Topcuoglu, Hariri and Wu (2002), with one byte for each microsecond of an edge's cost. */
TEST(heft_gives_the_schedule_of_its_paper)
{
    static const int64_t runs[10][3] = {{14, 16, 9}, {13, 19, 18}, {11, 13, 19}, {13, 8, 17},  {12, 13, 10},
                                        {13, 16, 9}, {7, 15, 11},  {5, 11, 14},  {18, 12, 20}, {21, 7, 16}};
    static const int edges[15][3] = {{1, 2, 18}, {1, 3, 12}, {1, 4, 9},   {1, 5, 11},  {1, 6, 14},
                                     {2, 8, 19}, {2, 9, 16}, {3, 7, 23},  {4, 8, 27},  {4, 9, 23},
                                     {5, 9, 13}, {6, 8, 15}, {7, 10, 17}, {8, 10, 11}, {9, 10, 13}};
    static const struct dag_slot expected[10] = {{2, 0, 9},   {0, 27, 40}, {2, 9, 28},  {1, 18, 26},
                                                 {2, 28, 38}, {1, 26, 42}, {2, 38, 49}, {0, 57, 62},
                                                 {1, 56, 68}, {1, 73, 80}};
    const struct dag_site site = {1, 1, 0, SECOND}, sites[] = {site, site, site};
    struct dag_task tasks[10];
    struct dag_file files[15];
    size_t inputs[10][3];
    for (size_t i = 0; i < 10; i++)
        tasks[i] = (struct dag_task){"", 1, runs[i][0], runs[i], inputs[i]};
    for (size_t i = 0; i < 15; i++) {
        files[i] = (struct dag_file){edges[i][2], edges[i][0] - 1};
        inputs[edges[i][1] - 1][tasks[edges[i][1] - 1].inputs_count++] = i;
    }
    struct dag_plan plan = plan_by(&(struct dag){sites, files, tasks, 3, 15, 10}, PLANNER_HEFT);
    ck_assert_mem_eq(plan.slots, expected, sizeof expected);
}

TEST_ROUNDS(every_plan_keeps_to_the_rules_and_the_default_is_the_shortest, 48)
{
    struct dag dag = generate_dag((enum shape)(_i % SHAPE_COUNT), 1 + (size_t)_i, (uint64_t)_i, &pool);
    struct dag_site *sites = pool_copy(&pool, dag.sites, dag.sites_count, sizeof *sites);
    const struct dag_hold hold = {20 * SECOND, 90 * SECOND, 2};
    sites[0].holds = &hold;
    sites[0].holds_count = _i % 2;
    for (size_t site = 0; site < dag.sites_count; site++)
        sites[site].shared_link |= _i % 3 == 0;
    dag.sites = sites;
    int64_t shortest_us = NEVER;
    for (int planner = PLANNER_HEFT; planner < PLANNERS; planner++) {
        struct dag_plan plan = plan_by(&dag, planner);
        ck_assert_int_eq(plan.planner, planner);
        ck_assert_mem_eq(plan.slots, plan_by(&dag, planner).slots, dag.tasks_count * sizeof *plan.slots);
        ck_assert(planner == PLANNER_BACKFILL || plan.makespan_us <= plan_by(&dag, PLANNER_HEFT).makespan_us);
        plan_with(&dag, (struct planner_options){(enum planner)planner, SMALL_EFFORT, .is_unaided = true});
        shortest_us = min64(shortest_us, plan.makespan_us);
    }
    ck_assert_int_eq(plan_by(&dag, PLANNER_SHORTEST).makespan_us, shortest_us);
}

/* A bit for each task that must end before this one can start. */
static uint64_t ancestors_of(const struct task_graph *graph, const uint64_t *known, size_t task)
{
    uint64_t ancestors = 0;
    const struct task_list *parents = &graph->vertices[task].parents;
    for (size_t i = 0; i < parents->count; i++)
        ancestors |= known[parents->at[i]] | UINT64_C(1) << parents->at[i];
    return ancestors;
}

TEST_ROUNDS(barriers_are_where_all_earlier_tasks_precede_all_later_ones, 48)
{
    struct dag dag = generate_dag((enum shape)(_i % SHAPE_COUNT), 2 + (size_t)_i / 3, (uint64_t)_i, &pool);
    struct task_graph graph;
    struct error error;
    ck_assert(task_graph_derive(&graph, &dag, &pool, &error));
    uint64_t ancestors[64], earlier = 0;
    for (size_t place = 0; place < graph.count; place++)
        ancestors[graph.by_depth[place]] = ancestors_of(&graph, ancestors, graph.by_depth[place]);
    const bool *is_barrier = task_graph_barriers(&graph, &pool);
    for (size_t place = 1; place < graph.count; place++) {
        earlier |= UINT64_C(1) << graph.by_depth[place - 1];
        bool all_follow = true;
        for (size_t later = place; later < graph.count; later++)
            all_follow &= (ancestors[graph.by_depth[later]] & earlier) == earlier;
        ck_assert_int_eq(is_barrier[place], all_follow);
    }
}

TEST_ROUNDS(backfill_on_one_site_is_within_grahams_bound, 12)
{
    struct dag dag = generate_dag((enum shape)(_i % SHAPE_WIDE), 60, (uint64_t)_i, &pool);
    struct dag_site site = {1000, 1, 0, 1};
    dag.sites = &site;
    dag.sites_count = 1;
    int64_t chain_us = plan_by(&dag, PLANNER_HEFT).makespan_us, work_us = 0;
    for (size_t task = 0; task < dag.tasks_count; task++)
        work_us += dag.tasks[task].run_us;
    site.cores = 4;
    ck_assert_int_le(plan_by(&dag, PLANNER_BACKFILL).makespan_us, (work_us + 3 * chain_us) / 4 + 1);
}

TEST(backfill_fills_a_gap_but_does_not_delay_a_reservation)
{
    const struct dag_hold running = {0, 10, 1};
    const struct dag_site site = {2, 1, 0, 1, .holds = &running, .holds_count = 1};
    const struct dag_task tasks[] = {{"wide", 2, 50}, {"long", 1, 20}, {"short", 1, 10}};
    struct dag_plan plan = plan_by(&(struct dag){&site, NULL, tasks, 1, 0, 3}, PLANNER_BACKFILL);
    ck_assert_int_eq(plan.slots[0].start_us, 10);
    ck_assert_int_eq(plan.slots[1].start_us, 60);
    ck_assert_int_eq(plan.slots[2].start_us, 0);
}

TEST(a_shared_link_carries_one_file_at_a_time_and_each_once)
{
    struct dag_site sites[] = {{1, 1, 0, SECOND}, {4, 1, 0, SECOND}};
    const struct dag_file files[] = {{100, DAG_NO_TASK}, {100, DAG_NO_TASK}};
    const size_t inputs[] = {0, 1};
    const struct dag_task task = {"", 2, 5, NULL, inputs, 2}, tasks[] = {task, task};
    const struct dag dag = {sites, files, tasks, 2, 2, 2};
    ck_assert_int_eq(plan_by(&dag, PLANNER_HEFT).makespan_us, 105);
    sites[0].shared_link = true;
    ck_assert_int_eq(plan_by(&dag, PLANNER_HEFT).makespan_us, 205);
}

TEST_ROUNDS(a_task_goes_to_the_copy_of_its_input, PLANNERS)
{
    const struct dag_site sites[] = {{1, 2, 0, SECOND}, {1, 1, 3, SECOND}};
    const struct dag_copy copy = {1, 7};
    const struct dag_file file = {1000, DAG_NO_TASK, &copy, 1};
    const struct dag_task task = {"", 1, 10, NULL, &(size_t){0}, 1};
    ck_assert_int_eq(plan_by(&(struct dag){sites, &file, &task, 2, 1, 1}, _i).makespan_us, 20);
}

TEST_ROUNDS(what_cannot_be_planned_is_named, PLANNERS)
{
    const struct dag_hold leaves = {15, NEVER, 1};
    const struct dag_site site = {1, 1, 0, 1, .holds = &leaves, .holds_count = 1};
    const struct dag_file files[] = {{0, 1}, {0, 2}};
    const size_t inputs[] = {0, 1};
    const struct dag_task cycle[] = {{"bystander", 1, 1, NULL, inputs, 1},
                                     {"hen", 1, 1, NULL, inputs + 1, 1},
                                     {"egg", 1, 1, NULL, inputs, 1}};
    expect_refusal(&(struct dag){&site, files, cycle, 1, 2, 3}, _i, "'hen' and 'egg'");
    expect_refusal(&(struct dag){&site, NULL, &(struct dag_task){"huge", 2, 1}, 1, 0, 1}, _i,
                   "'huge', which needs 2");
    const struct dag_task late[] = {{"late", 1, 10}, {"late", 1, 10}};
    expect_refusal(&(struct dag){&site, NULL, late, 1, 0, 2}, _i, "as long as task 'late'");
    ck_assert_int_eq(plan_by(&(struct dag){&site, .sites_count = 1}, _i).makespan_us, 0);
}

TEST(spear_beats_heft_and_random_rollouts_at_equal_effort)
{
    double against_heft = 0, against_random = 0;
    for (int seed = 0; seed < 12; seed++) {
        struct dag dag = generate_dag((enum shape)(seed % SHAPE_COUNT), 60, (uint64_t)seed, &pool);
        struct planner_options spear = {PLANNER_SPEAR, SMALL_EFFORT, .is_unaided = true};
        double guided = (double)plan_with(&dag, spear).makespan_us;
        spear.is_unguided = true;
        against_heft += log(guided / (double)plan_by(&dag, PLANNER_HEFT).makespan_us);
        against_random += log(guided / (double)plan_with(&dag, spear).makespan_us);
    }
    ck_assert_double_lt(against_heft, 0);
    ck_assert_double_lt(against_random, 0);
}

/* Sweeps: ranges of numbers, the members' names, and the names of tables. */
#include "folder.h"

static const char *one_task(const char *keys)
{
    return pool_format(folder_pool(), "tasks:\n- {run: x, %s}\n", keys);
}

static const char *ranging(const char *range)
{
    return one_task(pool_format(folder_pool(), "name: $x, sweep: {x: {%s}}", range));
}

static const char *names_in(const char *text)
{
    const struct flow *flow = accepted(text, NULL)->flow;
    const char *names = flow->tasks[0].name;
    for (size_t t = 1; t < flow->tasks_count; t++)
        names = pool_format(folder_pool(), "%s %s", names, flow->tasks[t].name);
    return names;
}

TEST(ranges_give_the_decimals_that_one_would_write)
{
    static const char *const cases[][2] = {
        {"to: 3", "1 2 3"},
        {"from: -10, to: 1e1, by: 10", "-10 0 10"},
        {"from: 2147483646, to: 2147483647", "2147483646 2147483647"},
        {"from: 0.1, to: 0.3, by: 0.1", "0.1 0.2 0.3"},
        {"from: 0, to: 1, by: 0.3", "0 0.3 0.6 0.9"},
        {"from: 0.50, to: 1.5, by: .25", "0.5 0.75 1 1.25 1.5"},
        {"from: 0.2, to: -0.1, by: -0.1", "0.2 0.1 0 -0.1"},
        {"from: 0.5, to: 0.5, by: 0.1", "0.5"},
        {"from: 0, to: 3.141592653589793, by: 1.5", "0 1.5 3"},
        {"from: 0, to: 2e-30, by: 1e-30", "0 1e-30 2e-30"},
        {"from: 0, to: 3e30, by: 1.5e30", "0 1.5e30 3e30"},
        {"from: -0.1, to: 0.2, count: 4", "-0.1 0 0.1 0.2"},
        {"from: 1, to: 0, count: 4", "1 0.66666666667 0.33333333333 0"},
        {"from: 0, to: 3.141592653589793, count: 3", "0 1.57079632679 3.141592653589793"},
        {"from: -1e308, to: 1e308, count: 3", "-1e308 0 1e308"},
        {"from: 1e-7, to: 1e-4, count: 4, scale: log", "1e-7 0.000001 0.00001 0.0001"},
        {"from: 256, to: 32, count: 4, scale: log", "256 128 64 32"},
        {"from: -1, to: -10, count: 3, scale: log", "-1 -3.16227766017 -10"},
        {"from: 1e-300, to: 1e300, count: 4, scale: log", "1e-300 1e-100 1e100 1e300"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(names_in(ranging(cases[i][0])), cases[i][1]);
}

TEST(a_long_range_does_not_drift)
{
    const struct flow *flow = accepted(ranging("from: 0.001, to: 7, by: 0.001"), NULL)->flow;
    ck_assert_uint_eq(flow->tasks_count, 7000);
    for (size_t t = 0; t < flow->tasks_count; t++)
        ck_assert(strlen(flow->tasks[t].name) <= 5 &&
                  strtod(flow->tasks[t].name, NULL) == (double)(t + 1) / 1000);
}

TEST(senseless_ranges_are_refused_with_a_remedy)
{
    static const char *const cases[][2] = {
        {"from: 1", "'to' is missing"},
        {"from: 0.1, to: 0.5", "job.yaml:2|add by: 0.1 or count: 5"},
        {"to: 2, by: 0", "job.yaml:2|sweep.x.by|step of 0"},
        {"to: 0", "from 1 away from 0|by: -1"},
        {"from: 0, to: 1, by: -0.25", "write by: 0.25"},
        {"to: .inf", "not finite"},
        {"to: 2, by: .nan", "not finite"},
        {"to: 1e999, count: 3", "not finite"},
        {"to: 1/3, count: 3", "no arithmetic"},
        {"to: 2, by: 1, count: 2", "either 'by' or 'count'"},
        {"to: 2, count: 1", "from 2 to 100000"},
        {"to: 2, count: 1e9", "limit of 100000"},
        {"to: 1, count: 2", "are equal"},
        {"to: 2, scale: log", "needs a count"},
        {"to: 2, count: 2, scale: ln", "linear, log"},
        {"from: 0, to: 1, count: 3, scale: log", "same sign"},
        {"from: -1, to: 1, count: 3, scale: log", "same sign"},
        {"from: 0, to: 1, by: 1e-300", "limit of 100000|larger steps"},
        {"from: 0, to: 1, by: 1e-5", "limit of 100000"},
        {"from: 1e-30, to: 3, by: 1", "too many digits"},
        {"from: 1, to: 1, by: 1e-17", "too many digits"},
        {"from: 1, to: 1.000000000001, count: 9", "too many digits"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        refused(ranging(cases[i][0]), NULL, cases[i][1]);
}

TEST(members_are_named_by_their_values)
{
    static const char *const cases[][2] = {
        {"name: a, sweep: {x: [0.10, b/c], y: [-1]}", "a-0.10--1 a-b_c--1"},
        {"name: a-x=$x, sweep: {x: [1], y: [2]}", "a-x=1-2"},
        {"name: a-$sweep, sweep: {x: [0.1, -2], y: [b]}", "a-x=0.1_y=b a-x=-2_y=b"},
        {"name: '${sweep}', sweep: {x: [b/c, b_c, b%2Fc, .., '', \"$(;\\n\\\\,= é\"]}",
         "x=b%2Fc x=b_c x=b%252Fc x=.. x= x=%24%28%3B%0A%5C%2C%3D%20%C3%A9"},
        {"name: a-$sweep, sweep: {sweep: [1], y: [2]}", "a-1-2"},
        {"name: a-$sweep", "a-$sweep"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(names_in(one_task(cases[i][0])), cases[i][1]);
    refused(one_task("name: a, sweep: {x: [b/c, b_c]}"), NULL, "job.yaml:2|named 'a-b_c'|run-$sweep");
    refused(one_task("name: a-$x, sweep: {x: [b/c]}"), NULL, "slash|run-$sweep");
    refused(one_task("name: a-$sweep, sweep: {x: [1, 1]}"), NULL, "each value once");
}

TEST(long_values_make_short_names_that_differ)
{
    const char *keys = pool_format(folder_pool(), "name: $sweep, sweep: {x: [%0900d, %0900d]}", 1, 2);
    const struct flow_task *tasks = accepted(one_task(keys), NULL)->flow->tasks;
    ck_assert_uint_eq(strlen(tasks[0].name), 96);
    ck_assert_str_ne(tasks[0].name, tasks[1].name);
}

TEST(only_a_command_that_uses_the_label_has_it_among_its_settings)
{
    ck_assert_uint_eq(accepted(one_task("name: a, sweep: {x: [1]}"), NULL)->flow->tasks->settings_count, 1);
    const struct flow *flow =
        accepted(one_task("name: a, sweep: {x: [../b]}, outputs: [$sweep/u]"), NULL)->flow;
    ck_assert_str_eq(flow->files->path, "x=..%2Fb/u");
    ck_assert_str_eq(flow->tasks->settings[1], "sweep=x=..%2Fb");
}

TEST(each_sweep_of_simulations_has_a_table_whose_name_is_free)
{
    static const char *const tables[] = {"a.sweep.csv", "a.2.sweep.csv", "b.2.sweep.csv", "tasks.sweep.csv"};
    folder_put("sim.yaml", SMALL_JOB, strlen(SMALL_JOB));
    const struct flow *flow = accepted("tasks:\n"
                                       "- {name: c, run: x, sweep: {i: [1]}, outputs: b.sweep.csv/x}\n"
                                       "- {name: a, job: sim.yaml, sweep: {i: [1, 2], j: {to: 3}}}\n"
                                       "- {name: a-$sweep, job: sim.yaml, sweep: {i: [1]}}\n"
                                       "- {name: b, job: sim.yaml, sweep: {i: [1]}}\n"
                                       "- {name: $i, job: sim.yaml, sweep: {i: [1]}}\n"
                                       "- {name: d, job: sim.yaml}\n",
                                       NULL)
                                  ->flow;
    ck_assert_uint_eq(flow->sweeps_count, COUNT_OF(tables));
    for (size_t s = 0; s < COUNT_OF(tables); s++)
        ck_assert_str_eq(flow->sweeps[s].table, tables[s]);
    ck_assert(flow->sweeps[0].first == 1 && flow_sweep_members(&flow->sweeps[0]) == 6);
}

TEST(a_variable_that_reaches_no_simulation_draws_a_warning)
{
    folder_put("heat.yaml", SMALL_JOB, strlen(SMALL_JOB));
    const struct job_file *file =
        accepted("tasks:\n- {name: r-$sweep, job: heat.yaml, sweep: {n: [4, 8], alpha: [1, 2], one: [1]},\n"
                 "   set: {shape: [6, $n]}, outputs: [$sweep/u.npy]}\n",
                 NULL);
    ck_assert_uint_eq(file->notes_count, 1);
    ck_assert(strstr(file->notes[0], "same numbers for each 'alpha'"));
}

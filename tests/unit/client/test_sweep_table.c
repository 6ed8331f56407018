/* A sweep's table: its columns, and what becomes of users' text. */
#include "output/sweep_table.h"
#include "unit.h"

#define TEXTS(field, ...) \
    .field = (const char *[]){__VA_ARGS__}, .field##_count = COUNT_OF(((const char *[]){__VA_ARGS__}))

static void expect_table(struct flow_variable *variables, size_t count, const struct sweep_member *members,
                         const char *expected)
{
    char *text =
        sweep_table_text(&(struct flow_sweep){.variables = variables, .variables_count = count}, members);
    ck_assert_str_eq(text, expected);
    free(text);
}

TEST(a_table_has_the_columns_of_all_monitors_under_headings_that_differ)
{
    struct flow_variable variables[] = {{.name = "dt", TEXTS(values, "1", "2")},
                                        {.name = "state", TEXTS(values, "a", "b")}};
    struct sweep_member members[] = {
        {.name = "p", .state = "failed"},
        {"q", "done", {TEXTS(names, "step", "e", "dt"), TEXTS(cells, "9", "-1.5", "nan")}},
        {"r", "done", {TEXTS(names, "step", "dt", "m", "task"), TEXTS(cells, "8", "-inf", "3", "4")}},
        {"s", "done", {TEXTS(names, "step", "e"), TEXTS(cells, "7")}},
    };
    expect_table(variables, COUNT_OF(variables), members,
                 "task,dt,sweep.state,state,step,e,monitor.dt,m,monitor.task\n"
                 "p,1,a,failed,,,,,\n"
                 "q,1,b,done,9,-1.5,nan,,\n"
                 "r,2,a,done,8,,-inf,3,4\n"
                 "s,2,b,done,7,,,,\n");
}

TEST(text_in_a_table_stays_text_and_numbers_stay_numbers)
{
    struct flow_variable variable = {.name = "x", TEXTS(values, "-0.5", "-1+2", "=A1,\"b\"", "\n1")};
    struct sweep_member members[] = {{.name = "@a", .state = "done"},
                                     {.name = "b", .state = "done"},
                                     {.name = "c", .state = "done"},
                                     {.name = "d", .state = "done"}};
    expect_table(&variable, 1, members,
                 "task,x,state\n'@a,-0.5,done\nb,'-1+2,done\nc,\"'=A1,\"\"b\"\"\",done\nd,\\x0a1,done\n");
}

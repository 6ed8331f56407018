/* planner-lab: trains Spear's policy, and compares the flow planners. It is for developers, and not
 * installed. */
#include "cli/console.h"
#include "cli/options.h"
#include "client/tool.h"
#include "compare.h"
#include "train.h"

enum { MOST_WORKFLOWS = 64, DEFAULT_ROUNDS = 4000 };

static void print_units(const char *before, const float *units, const char *after)
{
    fputs(before, stdout);
    for (int u = 0; u < POLICY_UNITS; u++)
        printf("%s%7.4fF", u == 0 ? "" : u % 8 ? ", " : ",\n         ", (double)units[u]);
    puts(after);
}

static void print_policy(int64_t seed, int64_t rounds)
{
    struct policy_net net = train_policy((uint64_t)seed, rounds);
    printf("/* Spear's policy, as printed by `planner-lab train --seed %lld --rounds %lld`. Do not edit. */\n"
           "#include \"sched/flow_policy.h\"\n\n// clang-format off\nconst struct policy_net POLICY_TRAINED "
           "= {\n"
           "    .inputs = {\n",
           (long long)seed, (long long)rounds);
    for (int f = 0; f < POLICY_FEATURES; f++)
        print_units("        {", net.inputs[f], "},");
    print_units("    },\n    .biases =\n        {", net.biases, "},");
    print_units("    .outputs =\n        {", net.outputs, "},\n};\n// clang-format on");
}

int main(int argc, char **argv)
{
    int64_t seed = 1, rounds = DEFAULT_ROUNDS, flows = 10, tasks = 100, effort = 0;
    const char *sites = NULL, *operands[MOST_WORKFLOWS + 2] = {0};
    const struct option_row rows[] = {
        {"--seed", "N", "train: the seed; default 1", .integer = &seed},
        {"--rounds", "N", "train: how many flows to learn from; default 4000", .integer = &rounds},
        {"--flows", "N", "compare: flows of each shape, or sets of sites for each file; default 10",
         .integer = &flows, .low = 1},
        {"--tasks", "N", "compare: tasks in each; default 100", .integer = &tasks, .low = 1, .high = 100000},
        {"--sites", "FILE", "compare: the sites for the WfFormat files; default: random ones",
         .text = &sites},
        {"--effort", "N", "compare: the searches' budget; default as in gridctl replay", .integer = &effort},
    };
    const struct usage usage = {
        .program = "planner-lab",
        .operands = "train | compare [WORKFLOW.json...]",
        .about = "Prints a newly trained src/sched/dag/weights.c, or compares the flow planners.",
        .least_operands = 1,
        .most_operands = MOST_WORKFLOWS + 1,
        .rows = rows,
        .rows_count = COUNT_OF(rows)};
    int exit_code;
    if (!options_read(&usage, argc, argv, operands, &exit_code))
        return exit_code;
    bool workflows = operands[1];
    struct error error;
    bool ok = true;
    if (strcmp(operands[0], "train") == 0 && !workflows)
        print_policy(seed, rounds);
    else if (strcmp(operands[0], "compare") != 0 || (sites && !workflows))
        ok = error_set(&error, EXIT_BAD_INPUT,
                       "use train, compare, or compare [--sites FILE] WORKFLOW.json...");
    else if (workflows)
        ok = compare_workflows(
            &(struct workflow_contest){
                .paths = operands + 1, .sites_path = sites, .site_sets = flows, .effort = effort},
            &error);
    else
        ok = compare_generated(flows, tasks, effort, &error);
    return ok ? tool_flush_output() : console_fail(&error);
}

/* planner-lab: compares the flow planners. It is for developers, and not installed. */
#include "cli/console.h"
#include "cli/options.h"
#include "client/tool.h"
#include "compare.h"

enum { MOST_WORKFLOWS = 64 };

int main(int argc, char **argv)
{
    int64_t flows = 10, tasks = 100, effort = 0;
    const char *sites = NULL, *operands[MOST_WORKFLOWS + 1] = {0};
    const struct option_row rows[] = {
        {"--flows", "N", "flows of each shape, or sets of sites for each file; default 10", .integer = &flows,
         .low = 1},
        {"--tasks", "N", "tasks in each; default 100", .integer = &tasks, .low = 1, .high = 100000},
        {"--sites", "FILE", "the sites for the WfFormat files; default: random ones", .text = &sites},
        {"--effort", "N", "the searches' budget; default as in gridctl replay", .integer = &effort},
    };
    const struct usage usage = {.program = "planner-lab",
                                .operands = "[WORKFLOW.json...]",
                                .about =
                                    "Compares the flow planners, on generated flows or on WfFormat files.",
                                .least_operands = 0,
                                .most_operands = MOST_WORKFLOWS,
                                .rows = rows,
                                .rows_count = COUNT_OF(rows)};
    int exit_code;
    if (!options_read(&usage, argc, argv, operands, &exit_code))
        return exit_code;
    bool workflows = operands[0];
    struct error error;
    bool ok;
    if (sites && !workflows)
        ok = error_set(&error, EXIT_BAD_INPUT, "--sites needs a WORKFLOW.json");
    else if (workflows)
        ok = compare_workflows(
            &(struct workflow_comparison){
                .paths = operands, .sites_path = sites, .site_sets = flows, .effort = effort},
            &error);
    else
        ok = compare_generated(flows, tasks, effort, &error);
    return ok ? tool_flush_output() : console_fail(&error);
}

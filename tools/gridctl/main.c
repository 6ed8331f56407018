/* gridctl: finds the command, and hands it the rest of the line. */
#include "gridctl/commands.h"

#include "cli/console.h"
#include "compute/worker/serve.h"
#include "job/text.h"

static const struct {
    const char *name, *operands, *summary;
    int (*run)(int argc, char **argv);
} COMMANDS[] = {
    {"check", "JOB", "validate and compile a job; needs no grid", check_main},
    {"submit", "JOB", "give a job to the grid, and print its id", submit_main},
    {"fetch", "ID", "write a job's results", fetch_main},
    {"jobs", "", "list the jobs", jobs_main},
    {"task-log", "ID TASK", "print the log of a flow's task, also while it runs", task_log_main},
    {"history", "", "list the jobs of the past, forgotten ones too", history_main},
    {"log", "[ID]", "list a job's or the grid's events, with causes and who asked", log_main},
    {"usage", "", "add up each owner's core-hours over a range of dates", usage_main},
    {"pause", "ID", "stop a job at a checkpoint", pause_main},
    {"resume", "ID", "let a paused job carry on", resume_main},
    {"cancel", "ID", "end a job", cancel_main},
    {"forget", "ID", "delete a job and its data from the grid", forget_main},
    {"drain", "NODE", "empty a node, so that it may be switched off", drain_main},
    {"trust", "NODE", "use a node again whose device has computed wrongly", trust_main},
    {"key", "ACTION", "add, revoke or list the keys of people and machines", key_main},
    {"queue", "", "show or set the queue's policy and the owners' shares", queue_main},
    {"reserve", "", "reserve cores; list or cancel reservations", reserve_main},
    {"topology", "", "plan a cluster's network, or find the running grid's bottleneck", topology_main},
    {"pilot", "SITES", "borrow cores from Slurm clusters while there is work", pilot_main},
    {"replay", "FILE", "try the planners on a job log, a load series or a flow; needs no grid", replay_main},
    {"selftest", "", "check the bits and the speed of this machine's devices; needs no grid", selftest_main},
};

/* The common options may come before the command. */
static int find_command_word(int argc, char **argv)
{
    int at = 1;
    while (at < argc && argv[at][0] == '-')
        at += strcmp(argv[at], "--grid") == 0 || strcmp(argv[at], "--key") == 0 ? 2 : 1;
    return at;
}

static int run_without_command(int argc, char **argv)
{
    struct pool pool = {0};
    const char *list = "Commands:\n";
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        list = pool_format(&pool, "%s  %-8s %-12s %s\n", list, COMMANDS[i].name, COMMANDS[i].operands,
                           COMMANDS[i].summary);
    struct common common = {0};
    const struct option_row rows[] = {COMMON_ROWS(common)};
    const struct usage usage = {.program = "gridctl",
                                .operands = "COMMAND",
                                .about = "Submits and steers the jobs of a grid.",
                                .least_operands = 1,
                                .most_operands = 1,
                                .rows = rows,
                                .rows_count = COUNT_OF(rows),
                                .epilogue =
                                    pool_format(&pool, "%s\n`gridctl COMMAND --help` tells more.", list)};
    const char *operand = NULL;
    int exit_code;
    if (options_read(&usage, argc, argv, &operand, &exit_code)) {
        struct text_nearest nearest = {.word = operand};
        for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
            text_offer(&nearest, COMMANDS[i].name);
        if (nearest.distance < OPTIONS_NEAR_EDITS)
            console_say("gridctl: unknown command '%s'; did you mean %s?", operand, nearest.best);
        else
            console_say("gridctl: unknown command '%s'\n%s", operand, usage.epilogue);
        exit_code = EXIT_BAD_INPUT;
    }
    pool_free(&pool);
    return exit_code;
}

int main(int argc, char **argv)
{
    serve_if_worker(argc, argv);
    tool_exit_on_interrupt();
    int at = find_command_word(argc, argv);
    for (size_t i = 0; at < argc && i < COUNT_OF(COMMANDS); i++) {
        if (strcmp(argv[at], COMMANDS[i].name) == 0) {
            memmove(argv + 2, argv + 1, (size_t)(at - 1) * sizeof *argv);
            return COMMANDS[i].run(argc - 1, argv + 1);
        }
    }
    return run_without_command(at < argc ? at + 1 : argc, argv);
}

#include "gridctl/commands.h"

#include "cli/console.h"
#include "cli/describe.h"
#include "cli/plain.h"

int drain_main(int argc, char **argv)
{
    struct common common = {0};
    const struct option_row rows[] = {COMMON_ROWS(common)};
    const struct usage usage = {.program = "gridctl drain",
                                .operands = "NODE",
                                .about = "Moves a node's work and stored copies to the other members. "
                                         "Returns once the node may be switched "
                                         "off. NODE is a name that gridtop shows.",
                                .least_operands = 1,
                                .most_operands = 1,
                                .rows = rows,
                                .rows_count = COUNT_OF(rows)};
    struct command command = {.verb = COMMAND_DRAIN};
    int exit_code;
    if (!options_read(&usage, argc, argv, &command.node, &exit_code))
        return exit_code;
    struct error error;
    struct pool pool = {0};
    bool ok = common_obey(&common, command, &pool, &error);
    pool_free(&pool);
    if (!ok)
        return console_fail(&error);
    if (common.json)
        describe_print(json_pack("{so sb}", "node", plain_json(command.node), "drained", true));
    else
        console_say("%s may be switched off", command.node);
    return tool_flush_output();
}

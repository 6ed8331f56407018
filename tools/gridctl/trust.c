#include "gridctl/commands.h"

#include "cli/console.h"
#include "cli/describe.h"
#include "cli/plain.h"

int trust_main(int argc, char **argv)
{
    struct common common = {0};
    const struct option_row rows[] = {COMMON_ROWS(common)};
    const struct usage usage = {.program = "gridctl trust",
                                .operands = "NODE",
                                .about = "Lets jobs use a node's devices again, after they were barred for "
                                         "computing wrongly. NODE is a name that gridtop shows.",
                                .least_operands = 1,
                                .most_operands = 1,
                                .rows = rows,
                                .rows_count = COUNT_OF(rows)};
    struct command command = {.verb = COMMAND_TRUST};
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
        describe_print(json_pack("{so sb}", "node", plain_json(command.node), "trusted", true));
    else
        console_say("no device of %s is barred now", command.node);
    return tool_flush_output();
}

#include "gridctl/commands.h"

#include "cli/console.h"

int fetch_main(int argc, char **argv)
{
    struct common common = {0};
    struct session_options options = {0};
    bool now = false;
    const struct option_row rows[] = {
        {"--output", "DIR", "write the results here; default NAME.out", .text = &options.output_dir},
        {"--now", NULL, "write what there is so far, with the newest checkpoint as a snapshot, and return",
         .flag = &now},
        {"--restart", NULL, "replace the results that the folder holds; the job itself is left alone",
         .flag = &options.restart},
        COMMON_ROWS(common),
    };
    const struct usage usage = {
        .program = "gridctl fetch",
        .operands = "ID",
        .about = "Writes a job's results as they come, until it ends. Interrupting leaves the job running.",
        .least_operands = 1,
        .most_operands = 1,
        .rows = rows,
        .rows_count = COUNT_OF(rows)};
    const char *operand = NULL;
    int exit_code;
    if (!options_read(&usage, argc, argv, &operand, &exit_code))
        return exit_code;
    struct error error;
    struct key key;
    struct job_ref job;
    if (!common_parse_id(operand, &job, &error))
        return console_fail(&error);
    struct session *session = common_open_session(&common, &options, &key, &error);
    if (!session)
        return console_fail(&error);
    session_attach(session, job);
    bool ok = session_follow(session, now ? SESSION_UNTIL_CURRENT : SESSION_UNTIL_ENDED, &error);
    return common_end_session(&common, session, ok, &error);
}

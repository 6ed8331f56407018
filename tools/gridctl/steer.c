/* The commands that change one job's state. They differ only in their words. */
#include "gridctl/commands.h"

#include "cli/console.h"
#include "cli/describe.h"

#include <inttypes.h>

/* All of a command that does one thing to one job. */
static int steer(const char *program, const char *about, enum command_verb verb, int argc, char **argv)
{
    struct common common = {0};
    const struct option_row rows[] = {COMMON_ROWS(common)};
    const char *id = NULL;
    int exit_code;
    if (!options_read(&(struct usage){.program = program,
                                      .operands = "ID",
                                      .about = about,
                                      .least_operands = 1,
                                      .most_operands = 1,
                                      .rows = rows,
                                      .rows_count = COUNT_OF(rows)},
                      argc, argv, &id, &exit_code))
        return exit_code;
    struct error error;
    struct command command = {.verb = verb};
    if (!common_parse_id(id, &command.job, &error))
        return console_fail(&error);
    struct pool pool = {0};
    const struct command_done *command_done = common_obey(&common, command, &pool, &error);
    if (command_done && common.json)
        describe_print(describe_job(&(struct job_status){.record = command_done->record}));
    else if (command_done)
        console_say("job %" PRId64 " (%s) is %s, at step %" PRId64, command_done->record.id,
                    command_done->record.name, job_state_name(command_done->record.state),
                    command_done->record.step);
    pool_free(&pool);
    return command_done ? tool_flush_output() : console_fail(&error);
}

int pause_main(int argc, char **argv)
{
    return steer("gridctl pause",
                 "Stops a job at a checkpoint and frees its machines. Returns once it has stopped.",
                 COMMAND_PAUSE, argc, argv);
}

int resume_main(int argc, char **argv)
{
    return steer("gridctl resume", "Lets a paused job carry on from its checkpoint.", COMMAND_RESUME, argc,
                 argv);
}

int cancel_main(int argc, char **argv)
{
    return steer("gridctl cancel", "Ends a job before its last step.", COMMAND_CANCEL, argc, argv);
}

int forget_main(int argc, char **argv)
{
    return steer("gridctl forget",
                 "Deletes a job from the grid, with its checkpoints and any results that were not fetched.",
                 COMMAND_FORGET, argc, argv);
}

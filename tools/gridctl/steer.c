/* The commands that give the root one order, about a job or a node. They differ only in their words. */
#include "gridctl/commands.h"

#include "cli/console.h"
#include "cli/describe.h"
#include "cli/plain.h"

#include <inttypes.h>

/* Returns once the command has taken effect. The answer lives in the pool. */
static const struct command_done *obey(const struct common *common, struct command command, struct pool *pool,
                                       struct error *error)
{
    struct contact *contact = tool_connect(common->grid, common->key_file, error);
    command.user = session_login_name(pool);
    struct request request = {
        .type = MSG_COMMAND, .body = &command, .answer = MSG_COMMAND_DONE, .says_why_it_waits = true};
    /* The status names other members, for when the one that we ask is the one that leaves. */
    bool is_ready = contact && (command.verb != COMMAND_DRAIN || contact_status(contact, pool, error));
    const struct command_done *command_done = is_ready ? contact_ask(contact, request, pool, error) : NULL;
    contact_close(contact);
    return command_done;
}

/* `usage` comes with its words only. */
static bool read_operand(struct usage usage, int argc, char **argv, struct common *common,
                         const char **operand, int *exit_code)
{
    const struct option_row rows[] = {COMMON_ROWS(*common)};
    usage.least_operands = usage.most_operands = 1;
    usage.rows = rows;
    usage.rows_count = COUNT_OF(rows);
    return options_read(&usage, argc, argv, operand, exit_code);
}

static int steer_job(const char *program, const char *about, enum command_verb verb, int argc, char **argv)
{
    struct usage usage = {.program = program, .operands = "ID", .about = about};
    struct common common = {0};
    const char *id = NULL;
    int exit_code;
    if (!read_operand(usage, argc, argv, &common, &id, &exit_code))
        return exit_code;
    struct error error;
    struct command command = {.verb = verb};
    if (!common_parse_id(id, &command.job, &error))
        return console_fail(&error);
    struct pool pool = {0};
    const struct command_done *done = obey(&common, command, &pool, &error);
    if (done && common.json)
        describe_print(describe_job(&(struct job_status){.record = done->record}));
    else if (done)
        console_say("job %" PRId64 " (%s) is %s, at step %" PRId64, done->record.id, done->record.name,
                    job_state_name(done->record.state), done->record.step);
    pool_free(&pool);
    return done ? tool_flush_output() : console_fail(&error);
}

static int steer_node(const char *program, const char *about, enum command_verb verb, int argc, char **argv)
{
    struct usage usage = {.program = program, .operands = "NODE", .about = about};
    struct common common = {0};
    struct command command = {.verb = verb};
    int exit_code;
    if (!read_operand(usage, argc, argv, &common, &command.node, &exit_code))
        return exit_code;
    struct error error;
    struct pool pool = {0};
    bool ok = obey(&common, command, &pool, &error), drains = verb == COMMAND_DRAIN;
    pool_free(&pool);
    if (!ok)
        return console_fail(&error);
    if (common.json)
        describe_print(
            json_pack("{so sb}", "node", plain_json(command.node), drains ? "drained" : "trusted", true));
    else
        console_say(drains ? "%s may be switched off" : "no device of %s is barred now", command.node);
    return tool_flush_output();
}

int pause_main(int argc, char **argv)
{
    return steer_job("gridctl pause",
                     "Stops a job at a checkpoint and frees its machines. Returns once it has stopped.",
                     COMMAND_PAUSE, argc, argv);
}

int resume_main(int argc, char **argv)
{
    return steer_job("gridctl resume", "Lets a paused job carry on from its checkpoint.", COMMAND_RESUME,
                     argc, argv);
}

int cancel_main(int argc, char **argv)
{
    return steer_job("gridctl cancel", "Ends a job before its last step.", COMMAND_CANCEL, argc, argv);
}

int forget_main(int argc, char **argv)
{
    return steer_job(
        "gridctl forget",
        "Deletes a job from the grid, with its checkpoints and any results that were not fetched.",
        COMMAND_FORGET, argc, argv);
}

int drain_main(int argc, char **argv)
{
    return steer_node("gridctl drain",
                      "Moves a node's work and stored copies to the other members. Returns once the node may "
                      "be switched off. NODE is a name that gridtop shows.",
                      COMMAND_DRAIN, argc, argv);
}

int trust_main(int argc, char **argv)
{
    return steer_node("gridctl trust",
                      "Lets jobs use a node's devices again, after they were barred for computing wrongly. "
                      "NODE is a name that gridtop shows.",
                      COMMAND_TRUST, argc, argv);
}

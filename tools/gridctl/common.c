#include "commands.h"

#include "client/console.h"
#include "client/describe.h"

#include <inttypes.h>

bool common_parse_id(const char *text, int64_t *id, struct error *error)
{
    return options_parse_integer("a job's ID, as `gridctl jobs` shows it,", text, 1, INT64_MAX, id, error);
}

struct session *common_open_session(const struct common *common, struct session_options *options,
                                    struct key *key, struct error *error)
{
    if (!tool_read_key(common->key_file, key, error))
        return NULL;
    options->key = key;
    options->grid = common->grid;
    options->interrupt_fd = tool_interrupt_fd();
    options->abandon_fd = -1;
    return session_open(options, error);
}

int common_end_session(const struct common *common, struct session *session, bool ok,
                       const struct error *error)
{
    if (common->json && session && session_status(session))
        describe_print(describe_job(session_status(session)));
    session_close(session);
    return ok ? tool_flush_output() : console_fail(error);
}

const struct obeyed *common_obey(const struct common *common, struct command command, struct pool *pool,
                                 struct error *error)
{
    struct contact *contact = tool_connect(common->grid, common->key_file, error);
    struct request request = {MSG_COMMAND, &command, MSG_OBEYED, .says_why_it_waits = true};
    /* The status names other members, for when the one that we ask is the one that leaves. */
    bool is_ready = contact && (command.verb != COMMAND_DRAIN || contact_status(contact, pool, error));
    const struct obeyed *obeyed = is_ready ? contact_ask(contact, request, pool, error) : NULL;
    contact_close(contact);
    return obeyed;
}

int common_steer(const char *program, const char *about, enum command_verb verb, int argc, char **argv)
{
    struct common common = {0};
    const struct option_row rows[] = {COMMON_ROWS(common)};
    const char *id = NULL;
    int exit_code;
    if (!options_read(&(struct usage){program, "ID", about, 1, 1, rows, COUNT_OF(rows)}, argc, argv, &id,
                      &exit_code))
        return exit_code;
    struct error error;
    struct command command = {.verb = verb};
    if (!common_parse_id(id, &command.id, &error))
        return console_fail(&error);
    struct pool pool = {0};
    const struct obeyed *obeyed = common_obey(&common, command, &pool, &error);
    if (obeyed && common.json)
        describe_print(describe_job(&(struct job_status){obeyed->record}));
    else if (obeyed)
        console_say("job %" PRId64 " (%s) is %s, at step %" PRId64, command.id, obeyed->record.name,
                    job_state_name(obeyed->record.state), obeyed->record.step);
    pool_free(&pool);
    return obeyed ? tool_flush_output() : console_fail(&error);
}

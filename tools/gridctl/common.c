#include "gridctl/commands.h"

#include "cli/console.h"
#include "cli/describe.h"

#include <errno.h>

bool common_parse_id(const char *text, struct job_ref *job, struct error *error)
{
    char *id = mem_text(text), *suffix = strchr(id, ':'), *end = NULL;
    *job = (struct job_ref){.suffix = suffix ? strtoull(suffix + 1, &end, 16) : 0};
    if (end && !*end && job->suffix)
        *suffix = '\0';
    bool ok =
        options_parse_integer("a job's ID, as `gridctl jobs` shows it,", id, 1, INT64_MAX, &job->id, error);
    free(id);
    return ok;
}

struct session *common_open_session(const struct common *common, struct session_options *options,
                                    struct key *key, struct error *error)
{
    if (!tool_read_key(common->key_file, key, error))
        return NULL;
    options->key = key;
    options->key_file = common->key_file;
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

const struct queue_report *common_ask_queue(const struct common *common, struct queue_request *body,
                                            struct pool *pool, struct error *error)
{
    struct contact *contact = tool_connect(common->grid, common->key_file, error);
    body->user = session_login_name(pool);
    struct request request = {
        .type = MSG_QUEUE_REQUEST, .body = body, .answer = MSG_QUEUE_REPORT, .says_why_it_waits = true};
    const struct queue_report *report = contact ? contact_ask(contact, request, pool, error) : NULL;
    contact_close(contact);
    return report;
}

const char *common_make_cache(struct pool *pool, struct error *error)
{
    const char *temporary = getenv("TMPDIR");
    char *folder = pool_format(pool, "%s/gridctl-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    if (mkdtemp(folder))
        return folder;
    error_format(error, EXIT_BAD_INPUT, "cannot make %s to compile in: %s; set TMPDIR to another folder",
                 folder, strerror(errno));
    return NULL;
}

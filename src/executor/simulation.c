#include "executor/simulation.h"

#include "base/random.h"
#include "cli/console.h"
#include "client/session.h"
#include "executor/job_reader.h"
#include "os/files.h"
#include "output/folder.h"
#include "output/last_row.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#define PAUSE_PATIENCE_US (2 * SECOND)

/* When the node merely goes, the job runs on for the next attempt to find. */
static bool node_has_gone(const struct workspace *workspace)
{
    char next;
    return recv(workspace->stop_fd, &next, 1, MSG_PEEK | MSG_DONTWAIT) == 0;
}

static void pause_job(const struct workspace *workspace, uint64_t job_key, struct pool *pool)
{
    struct error ignored;
    struct command command = {.verb = COMMAND_PAUSE, .job.job_key = job_key};
    struct contact *contact = contact_open(workspace->address, &workspace->key, &ignored);
    if (!contact)
        return;
    contact_set_patience(contact, PAUSE_PATIENCE_US);
    contact_ask(contact, (struct request){.type = MSG_COMMAND, .body = &command, .answer = MSG_COMMAND_DONE},
                pool, &ignored);
    contact_close(contact);
}

static bool follow_job(struct local_attempt *attempt, struct job_file *file, struct error *error)
{
    const struct workspace *workspace = attempt->workspace;
    const struct task_order *order = attempt->order;
    struct session_options options = {
        .key = &workspace->key,
        .grid = workspace->address,
        .output_dir = attempt->results,
        .owner = order->owner,
        .priority = order->priority,
        .is_own_node = true,
        .interrupt_fd = -1,
        .abandon_fd = workspace->stop_fd,
        .task = &order->task,
        .flow = order->mark.job_key,
    };
    /* Or two tasks that differ only in their steps would be one job, and change each other's. */
    file->job.inputs_hash =
        hash_pair(file->job.inputs_hash, order->mark.job_key + hash_text(order->task.name));
    struct session *session = session_open(&options, error);
    bool ok = session && session_submit(session, file, error) &&
              session_follow(session, SESSION_UNTIL_ENDED, error);
    const struct job_status *status = session ? session_status(session) : NULL;
    if (status)
        attempt->outcome.run_us = status->record.active_us;
    if (!ok && status && job_state_is_active(status->record.state) && !node_has_gone(workspace))
        pause_job(workspace, status->record.job_key, attempt->pool);
    session_close(session);
    return ok;
}

/* It travels with the outcome, so a sweep's table is whole also where monitor.csv is no output. */
static void note_last_row(struct local_attempt *attempt)
{
    const char *path = pool_format(attempt->pool, "%s" FOLDER_MONITOR, attempt->results);
    struct error error;
    if (!last_row_read(path, attempt->pool, &attempt->outcome.monitor, &error))
        console_say("a sweep's table gets no row from " FOLDER_MONITOR ": %s", error.text);
}

bool simulation_run(struct local_attempt *attempt)
{
    struct error error;
    int own_errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(attempt->log_fd, STDERR_FILENO);
    struct job_reader reader = {.attempt = attempt};
    bool ok = job_reader_open(&reader, &error) && follow_job(attempt, &reader.file, &error);
    /* What is left could read the next task's folder, but none is used again after a failure. */
    if (!job_reader_close(&reader) && ok)
        ok = error_set(&error, EXIT_JOB_FAILED, "its reader left processes that could not be ended");
    if (ok)
        note_last_row(attempt);
    else
        console_say("%s", error.text);
    dup2(own_errors, STDERR_FILENO);
    files_close(own_errors);
    if (ok)
        return true;
    enum task_verdict verdict = error.code == EXIT_INTERRUPTED                 ? VERDICT_STOPPED
                                : error.code == EXIT_NO_GRID || reader.is_lost ? VERDICT_FAILED
                                                                               : VERDICT_HOPELESS;
    return attempt_fail(attempt, verdict, "could not finish its simulation (%.*s)",
                        (int)strcspn(error.text, "\n"), error.text);
}

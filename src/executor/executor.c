#include "executor/executor.h"

#include "executor/attempt.h"
#include "executor/command.h"
#include "executor/descendants.h"
#include "executor/job_reader.h"
#include "executor/protocol.h"
#include "executor/simulation.h"

#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

static struct task_outcome run_attempt(struct workspace *workspace, const struct task_order *order,
                                       struct pool *pool)
{
    struct local_attempt attempt = {.workspace = workspace, .order = order, .pool = pool};
    if (task_attempt_begin(&attempt) &&
        (flow_task_is_command(&order->task) ? command_run : simulation_run)(&attempt))
        attempt_store_outputs(&attempt);
    task_attempt_end(&attempt);
    return attempt.outcome;
}

/* A stop that crossed with its attempt's outcome is ignored here. */
static bool serve(struct workspace *workspace)
{
    struct pool pool = {0};
    struct packet request;
    if (!executor_read(EXECUTOR_SOCKET, &request))
        return false;
    const struct task_order *order =
        request.header.type == MSG_TASK_ORDER ? packet_open(&request, &pool) : NULL;
    bool ok = true;
    if (order) {
        struct task_outcome outcome = run_attempt(workspace, order, &pool);
        struct packet answer = packet_make(MSG_TASK_OUTCOME, &outcome, NULL);
        ok = executor_write(EXECUTOR_SOCKET, &answer);
        packet_unref(&answer);
    }
    packet_unref(&request);
    pool_free(&pool);
    return ok;
}

void executor_enter(int argc, char **argv)
{
    job_reader_enter(argc, argv);
    if (argc != 1 || strcmp(argv[0], EXECUTOR_NAME) != 0)
        return;
    struct pool pool = {0};
    struct packet first;
    struct workspace workspace = {.stop_fd = EXECUTOR_SOCKET};
    const struct executor_setup *setup =
        executor_read(EXECUTOR_SOCKET, &first)
            ? codec_decode(&executor_setup_codec, first.body->data, first.body->size, &pool)
            : NULL;
    if (!setup || setup->key.size != sizeof workspace.key || sodium_init() < 0 ||
        fcntl(EXECUTOR_SOCKET, F_SETFD, FD_CLOEXEC) || !descendants_adopt(&workspace.child_fd) ||
        !suspension_open(&workspace.suspension))
        _exit(EXIT_JOB_FAILED);
    memcpy(&workspace.key, setup->key.data, sizeof workspace.key);
    workspace.address = setup->address;
    workspace.folder = setup->folder;
    workspace.sandbox = &setup->sandbox;
    while (serve(&workspace))
        continue;
    _exit(EXIT_DONE);
}

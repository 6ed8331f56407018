/* gridctl task-log: a task's log, from the node that runs it or from the grid's storage. */
#include "gridctl/commands.h"

#include "cli/console.h"
#include "cli/describe.h"
#include "cli/plain.h"
#include "client/fetch.h"

#include <inttypes.h>

#define FOLLOW_GAP_US (250 * MILLISECOND)

struct reading {
    struct pipeline pipeline;
    struct task_log_request request;
    FILE *to;
    bool follows;
    uint64_t run;
    struct pool pool;
    const struct task_log *log; /* the latest answer, in the pool */
};

/* `data` is the log from `from` on. */
static void print_from(struct reading *reading, int64_t from, struct bytes data)
{
    size_t known = (size_t)clamp64(reading->request.offset - from, 0, (int64_t)data.size);
    if (known < data.size)
        reading->request.offset += (int64_t)fwrite(data.data + known, 1, data.size - known, reading->to);
    fflush(reading->to);
}

static enum fetch_result print_piece(void *reading, int64_t piece, const struct buf *data,
                                     struct error *error)
{
    (void)error;
    if (!data)
        return FETCH_HOLE;
    print_from(reading, piece * BLOB_PIECE_BYTES, (struct bytes){data->data, data->size});
    return FETCH_DONE;
}

static bool print_stored(struct reading *reading, struct error *error)
{
    const struct blob *blob = &reading->log->log;
    enum fetch_result result = blob_is_sane(blob) ? FETCH_DONE : FETCH_HOLE;
    print_from(reading, 0, blob->data);
    for (int64_t piece = reading->request.offset / BLOB_PIECE_BYTES;
         result == FETCH_DONE && !blob_is_inline(blob) && piece < blob_pieces(blob).end; piece++)
        result = fetch_blocks(&reading->pipeline, blob_array(reading->log->mark.job_key, blob),
                              (struct range){piece, piece + 1}, print_piece, reading, error);
    if (result == FETCH_HOLE)
        error_format(error, EXIT_JOB_FAILED, "cannot get the log: %s", pipeline_obstacle(&reading->pipeline));
    return result == FETCH_DONE;
}

/* Returns whether more may be there already. */
static bool print_live(struct reading *reading)
{
    const struct task_log *log = reading->log;
    if (!log->run)
        return true;
    bool began_again = reading->request.offset && log->run != reading->run;
    reading->run = log->run;
    if (began_again) {
        console_say("the attempt was stopped, and has begun again on %s", log->node);
        reading->request.offset = 0;
    } else {
        print_from(reading, log->offset, log->data);
    }
    return began_again || log->data.size == TASK_LOG_PIECE_BYTES;
}

static bool refuse(const struct reading *reading, struct error *error)
{
    const struct task_log_request *request = &reading->request;
    if (!reading->log->attempts)
        return error_set(error, EXIT_JOB_FAILED,
                         "task '%s' has no log, as it is not running and has not ended", request->task);
    return error_set(error, EXIT_BAD_INPUT, "task '%s' has no attempt %" PRId64 "; its latest is %" PRId64,
                     request->task, request->attempt, reading->log->attempts);
}

static bool print_log(struct reading *reading, struct error *error)
{
    struct contact *contact = reading->pipeline.contact;
    struct request request = {
        .type = MSG_TASK_LOG_REQUEST, .body = &reading->request, .answer = MSG_TASK_LOG};
    for (;;) {
        pool_free(&reading->pool);
        const struct task_log *log = reading->log = contact_ask(contact, request, &reading->pool, error);
        if (!log)
            return false;
        if (!log->attempt && !(reading->follows && log->may_run))
            return refuse(reading, error);
        if (log->attempt && !log->is_running)
            return print_stored(reading, error);
        reading->request.attempt = log->attempt ? log->attempt : reading->request.attempt;
        if (log->is_running && print_live(reading))
            continue;
        if (!reading->follows || ferror(reading->to))
            return true;
        if (!contact_sleep(contact, FOLLOW_GAP_US, error))
            return false;
    }
}

static const char *state_of(const struct task_log *log)
{
    return log->is_running ? "running" : *log->cause ? "failed" : "done";
}

static bool print_json(struct reading *reading, struct error *error)
{
    char *text = NULL;
    size_t size = 0;
    reading->to = open_memstream(&text, &size);
    if (!reading->to)
        return error_set(error, EXIT_JOB_FAILED, "there is no memory for the log");
    bool ok = print_log(reading, error);
    fclose(reading->to);
    for (char *zero = text; (zero = memchr(zero, '\0', size - (size_t)(zero - text)));)
        *zero = ' ';
    const struct task_log *log = reading->log;
    if (ok)
        describe_print(json_pack("{so sI sI ss so so so}", "task", plain_json(reading->request.task),
                                 "attempt", (json_int_t)log->attempt, "attempts", (json_int_t)log->attempts,
                                 "state", state_of(log), "node", plain_json(log->node), "reason",
                                 describe_optional(log->cause), "log", plain_json(text)));
    free(text);
    return ok;
}

static bool print_text(struct reading *reading, struct error *error)
{
    if (!print_log(reading, error))
        return false;
    const struct task_log *log = reading->log;
    if (log->attempts > 1 || *log->cause)
        console_say("attempt %" PRId64 " of %" PRId64 ", on %s: %s", log->attempt, log->attempts, log->node,
                    *log->cause ? log->cause : state_of(log));
    return true;
}

int task_log_main(int argc, char **argv)
{
    struct common common = {0};
    struct reading reading = {.to = stdout};
    const struct option_row rows[] = {{"--attempt", "N", "which attempt, counted from 1; default the latest",
                                       .integer = &reading.request.attempt, .low = 1},
                                      {"--follow", NULL,
                                       "wait for the task to start, and print on until that attempt ends",
                                       .flag = &reading.follows},
                                      COMMON_ROWS(common)};
    const struct usage usage = {.program = "gridctl task-log",
                                .operands = "ID TASK",
                                .about = "Prints the log of a flow's task, also while it runs.",
                                .least_operands = 2,
                                .most_operands = 2,
                                .rows = rows,
                                .rows_count = COUNT_OF(rows)};
    const char *operands[2];
    int exit_code;
    if (!options_read(&usage, argc, argv, operands, &exit_code))
        return exit_code;
    struct error error;
    reading.request.task = operands[1];
    if (common_parse_id(operands[0], &reading.request.job, &error))
        reading.pipeline.contact = tool_connect(common.grid, common.key_file, &error);
    bool ok = reading.pipeline.contact && (common.json ? print_json : print_text)(&reading, &error);
    pipeline_free(&reading.pipeline);
    contact_close(reading.pipeline.contact);
    pool_free(&reading.pool);
    return ok ? tool_flush_output() : console_fail(&error);
}

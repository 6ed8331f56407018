/* gridctl log: what has happened to one job, or what the grid was asked to do. */
#include "gridctl/history/listing.h"

#include "archive/frames.h"
#include "cli/console.h"
#include "cli/table.h"
#include "cli/wall_time.h"

#include <inttypes.h>

enum { TIME_WIDTH = 19, KIND_WIDTH = 10, STEP_WIDTH = 10 };

typedef VEC(const struct job_event *) event_list;

static event_list read_events(const struct buf *bulk, struct pool *pool)
{
    event_list events = {0};
    struct bytes rest = {bulk ? bulk->data : NULL, buf_size(bulk)};
    for (struct frame frame; frames_next(&rest, &frame);) {
        const struct job_event *event =
            codec_decode(&job_event_codec, frame.record.data, frame.record.size, pool);
        if (event)
            vec_push(&events, event);
    }
    return events;
}

static void print_json(const struct past_job *job, const event_list *events)
{
    putchar('{');
    if (job)
        past_print_job(job);
    printf("%s\"events\": [", job ? ", " : "");
    vec_each (event, events) {
        fputs(event == events->at ? "\n  {\"time\": " : ",\n  {\"time\": ", stdout);
        past_print_time((*event)->at_ms);
        fputs(", \"event\": ", stdout);
        past_print_text((*event)->kind);
        printf(", \"step\": %" PRId64 ", \"cause\": ", (*event)->step);
        past_print_optional((*event)->cause);
        fputs(", \"by\": ", stdout);
        past_print_optional((*event)->asker);
        putchar('}');
    }
    puts("\n]}");
}

static void print_orders(const event_list *events, struct pool *pool)
{
    struct table table = {.pool = pool, .is_unicode = true};
    printf("%-*s %-*s CAUSE\n", TIME_WIDTH, "TIME", KIND_WIDTH, "EVENT");
    vec_each (event, events) {
        table_add(&table, STYLE_PLAIN, TIME_WIDTH, "%s", wall_time_local((*event)->at_ms).text);
        table_add(&table, STYLE_PLAIN, KIND_WIDTH, "%s", (*event)->kind);
        table_add(&table, STYLE_PLAIN, 0, "asked by %s: %s", (*event)->asker, (*event)->cause);
        table_print(table_end_line(&table), stdout);
    }
}

static void print_event(struct table *table, const struct job_event *event)
{
    const char *cause = event->cause;
    table_add(table, STYLE_PLAIN, TIME_WIDTH, "%s", wall_time_local(event->at_ms).text);
    table_add(table, STYLE_PLAIN, -STEP_WIDTH, "%" PRId64, event->step);
    table_add(table, STYLE_PLAIN, KIND_WIDTH, "%s", event->kind);
    if (*event->asker)
        table_add(table, STYLE_PLAIN, 0, "asked by %s%s", event->asker, *cause ? ":" : "");
    for (;;) {
        size_t length = strcspn(cause, "\n");
        table_add(table, STYLE_PLAIN, 0, "%.*s", (int)length, cause);
        table_print(table_end_line(table), stdout);
        if (!cause[length] || !cause[length + 1])
            return;
        cause += length + 1;
        table_add(table, STYLE_PLAIN, TIME_WIDTH + STEP_WIDTH + KIND_WIDTH + 2, " ");
    }
}

static void print_table(const struct past_job *job, const event_list *events, struct pool *pool)
{
    struct table table = {.pool = pool, .is_unicode = true};
    table_add(&table, STYLE_PLAIN, 0, "job %" PRId64 " (%s) of %s is %s%s", job->id, job->name, job->owner,
              job_state_name(job->state),
              job->is_forgotten && job->state != JOB_FORGOTTEN ? ", and forgotten" : "");
    table_print(table_end_line(&table), stdout);
    if (!events->count || strcmp(events->at[0]->kind, "submit") != 0)
        puts("The history does not have its earliest events.");
    printf("%-*s %*s %-*s CAUSE\n", TIME_WIDTH, "TIME", STEP_WIDTH, "STEP", KIND_WIDTH, "EVENT");
    vec_each (event, events)
        print_event(&table, *event);
    /* The cause of a failure outlasts the events. */
    if (!events->count && job->ended_ms)
        print_event(&table,
                    &(struct job_event){job->ended_ms, job_state_name(job->state), 0, job->reason, ""});
}

int log_main(int argc, char **argv)
{
    struct common common = {0};
    const struct option_row rows[] = {COMMON_ROWS(common)};
    const struct usage usage = {
        .program = "gridctl log",
        .operands = "[ID]",
        .about = "Lists a job's events, each with its time, its cause and who asked for "
                 "it. The job may have been forgotten. With no ID, shows an admin who has "
                 "reserved cores, changed the queue or the keys, or drained or trusted a node.",
        .least_operands = 0,
        .most_operands = 1,
        .rows = rows,
        .rows_count = COUNT_OF(rows)};
    const char *id = NULL;
    int exit_code;
    if (!options_read(&usage, argc, argv, &id, &exit_code))
        return exit_code;
    struct error error;
    struct log_request body = {0};
    if (id && !common_parse_id(id, &body.job, &error))
        return console_fail(&error);
    struct pool pool = {0};
    struct buf *bulk = NULL;
    struct contact *contact = tool_connect(common.grid, common.key_file, &error);
    struct request request = {.type = MSG_LOG_REQUEST,
                              .body = &body,
                              .answer = MSG_JOB_LOG,
                              .answer_bulk = &bulk,
                              .says_why_it_waits = true};
    const struct job_log *log = contact ? contact_ask(contact, request, &pool, &error) : NULL;
    event_list events = read_events(bulk, &pool);
    if (log && common.json)
        print_json(id ? &log->job : NULL, &events);
    else if (log && id)
        print_table(&log->job, &events, &pool);
    else if (log)
        print_orders(&events, &pool);
    vec_free(&events);
    buf_unref(bulk);
    contact_close(contact);
    pool_free(&pool);
    return log ? tool_flush_output() : console_fail(&error);
}

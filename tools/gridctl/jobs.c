#include "gridctl/commands.h"

#include "cli/console.h"
#include "cli/describe.h"
#include "cli/table.h"

static void print_jobs(const struct status *status, struct pool *pool)
{
    struct table table = {.pool = pool, .is_unicode = true};
    struct job_columns columns = table_job_columns(status, INT32_MAX);
    table_print(table_job_heading(&table, columns), stdout);
    for (size_t i = 0; i < status->jobs_count; i++)
        if (status->jobs[i].record.state != JOB_FORGOTTEN)
            table_print(table_job(&table, columns, &status->jobs[i]), stdout);
}

int jobs_main(int argc, char **argv)
{
    struct common common = {0};
    const struct option_row rows[] = {COMMON_ROWS(common)};
    const struct usage usage = {
        .program = "gridctl jobs",
        .operands = "",
        .about = "Lists the grid's jobs with their progress, and what those that do not run wait for.",
        .least_operands = 0,
        .most_operands = 0,
        .rows = rows,
        .rows_count = COUNT_OF(rows)};
    int exit_code;
    if (!options_read(&usage, argc, argv, NULL, &exit_code))
        return exit_code;
    struct error error;
    struct pool pool = {0};
    struct contact *contact = tool_connect(common.grid, common.key_file, &error);
    const struct status *status = contact ? contact_status(contact, &pool, &error) : NULL;
    if (status && common.json)
        describe_print(describe_jobs(status));
    else if (status)
        print_jobs(status, &pool);
    contact_close(contact);
    pool_free(&pool);
    return status ? tool_flush_output() : console_fail(&error);
}

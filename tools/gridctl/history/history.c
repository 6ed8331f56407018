/* gridctl history: the jobs that the grid has had. */
#include "gridctl/history/listing.h"

#include "cli/table.h"
#include "cli/wall_time.h"

#include <inttypes.h>

enum { ID_WIDTH = 9, STATE_WIDTH = 10, TIME_WIDTH = 19, SPAN_WIDTH = 8, CORES_WIDTH = 12, MOST_WIDTH = 24 };
enum { MOST_NODES_NAMED = 3 };

struct widths {
    int name, owner;
};

static void print_json(const struct past_jobs *listing)
{
    fputs("{\"jobs\": [", stdout);
    for (size_t i = 0; i < listing->jobs.count; i++) {
        fputs(i ? ",\n  {" : "\n  {", stdout);
        past_print_job(listing->jobs.at[i]);
        putchar('}');
    }
    puts("\n]}");
}

static struct phrase time_between(int64_t from_ms, int64_t until_ms)
{
    if (from_ms <= 0 || until_ms <= 0)
        return (struct phrase){"-"};
    return units_duration(clamp64(until_ms - from_ms, 0, NEVER / MILLISECOND) * MILLISECOND);
}

static const char *name_nodes(const struct past_job *job, struct pool *pool)
{
    const char *names = job->nodes_count ? job->nodes[0] : "-";
    for (size_t i = 1; i < job->nodes_count && i < MOST_NODES_NAMED; i++)
        names = pool_format(pool, "%s,%s", names, job->nodes[i]);
    return job->nodes_count > MOST_NODES_NAMED
               ? pool_format(pool, "%s,+%zu", names, job->nodes_count - MOST_NODES_NAMED)
               : names;
}

static void print_heading(struct widths widths)
{
    printf("%-*s %-*s %-*s %-*s %-*s %*s %*s %*s NODES\n", ID_WIDTH, "ID", widths.name, "NAME", widths.owner,
           "OWNER", STATE_WIDTH, "STATE", TIME_WIDTH, "SUBMITTED", SPAN_WIDTH, "WAITED", SPAN_WIDTH, "TOOK",
           CORES_WIDTH, "CORE-SECONDS");
}

static void print_row(const struct past_job *job, struct widths widths)
{
    struct pool pool = {0};
    struct table table = {.pool = &pool, .is_unicode = true};
    table_add(&table, STYLE_PLAIN, ID_WIDTH, "%" PRId64, job->id);
    table_add(&table, STYLE_PLAIN, widths.name, "%s", job->name);
    table_add(&table, STYLE_PLAIN, widths.owner, "%s", job->owner);
    table_add(&table, STYLE_PLAIN, STATE_WIDTH, "%s", job_state_name(job->state));
    table_add(&table, STYLE_PLAIN, TIME_WIDTH, "%s", wall_time_local(job->submitted_ms).text);
    table_add(&table, STYLE_PLAIN, -SPAN_WIDTH, "%s", time_between(job->submitted_ms, job->started_ms).text);
    table_add(&table, STYLE_PLAIN, -SPAN_WIDTH, "%s", time_between(job->started_ms, job->ended_ms).text);
    table_add(&table, STYLE_PLAIN, -CORES_WIDTH, "%.1f", past_job_core_seconds(job, 0, INT64_MAX));
    table_add(&table, STYLE_PLAIN, 0, "%s", name_nodes(job, &pool));
    if (*job->reason)
        table_add(&table, STYLE_PLAIN, 0, " %.*s", (int)strcspn(job->reason, "\n"), job->reason);
    table_print(table_end_line(&table), stdout);
    pool_free(&pool);
}

static void print_table(const struct past_jobs *listing)
{
    struct widths widths = {table_width("NAME"), table_width("OWNER")};
    vec_each (job, &listing->jobs) {
        widths.name = (int)clamp64((int64_t)strlen((*job)->name), widths.name, MOST_WIDTH);
        widths.owner = (int)clamp64((int64_t)strlen((*job)->owner), widths.owner, MOST_WIDTH);
    }
    print_heading(widths);
    vec_each (job, &listing->jobs)
        print_row(*job, widths);
}

int history_main(int argc, char **argv)
{
    struct past_jobs listing = {0};
    int exit_code;
    if (!past_jobs_fetch(
            &listing, "gridctl history",
            "Lists the jobs that were waiting or running in a range of time, forgotten ones too, "
            "with their times, nodes, core-seconds and causes of failure.",
            argc, argv, &exit_code))
        return exit_code;
    if (listing.common.json)
        print_json(&listing);
    else
        print_table(&listing);
    past_jobs_free(&listing);
    return tool_flush_output();
}

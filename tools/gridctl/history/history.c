/* gridctl history: the jobs that the grid has had. */
#include "gridctl/history/listing.h"

#include "cli/plain.h"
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

static void print_heading(struct widths widths)
{
    printf("%-*s %-*s %-*s %-*s %-*s %*s %*s %*s NODES\n", ID_WIDTH, "ID", widths.name, "NAME", widths.owner,
           "OWNER", STATE_WIDTH, "STATE", TIME_WIDTH, "SUBMITTED", SPAN_WIDTH, "WAITED", SPAN_WIDTH, "TOOK",
           CORES_WIDTH, "CORE-SECONDS");
}

/* Pads a user's text to that many columns. A `struct table` would take a second for 100,000 rows. */
static void print_padded(const char *text, int width)
{
    char *plain = plain_line(text);
    fputs(plain, stdout);
    if (width)
        printf("%*s ", (int)max64(width - table_width(plain), 0), "");
    free(plain);
}

static void print_nodes(const struct past_job *job)
{
    print_padded(job->nodes_count ? job->nodes[0] : "-", 0);
    for (size_t i = 1; i < job->nodes_count && i < MOST_NODES_NAMED; i++) {
        putchar(',');
        print_padded(job->nodes[i], 0);
    }
    if (job->nodes_count > MOST_NODES_NAMED)
        printf(",+%zu", job->nodes_count - MOST_NODES_NAMED);
}

static void print_row(const struct past_job *job, struct widths widths, struct pool *pool)
{
    printf("%-*" PRId64 " ", ID_WIDTH, job->id);
    print_padded(job->name, widths.name);
    print_padded(job->owner, widths.owner);
    printf("%-*s %s %*s %*s %*.1f ", STATE_WIDTH, job_state_name(job->state),
           wall_time_local(job->submitted_ms).text, SPAN_WIDTH,
           time_between(job->submitted_ms, job->started_ms).text, SPAN_WIDTH,
           time_between(job->started_ms, job->ended_ms).text, CORES_WIDTH,
           past_job_core_seconds(job, 0, INT64_MAX));
    print_nodes(job);
    if (*job->reason)
        print_padded(pool_format(pool, "  %.*s", (int)strcspn(job->reason, "\n"), job->reason), 0);
    putchar('\n');
}

static void print_table(struct past_jobs *listing)
{
    struct widths widths = {table_width("NAME"), table_width("OWNER")};
    vec_each (job, &listing->jobs) {
        widths.name = (int)clamp64((int64_t)strlen((*job)->name), widths.name, MOST_WIDTH);
        widths.owner = (int)clamp64((int64_t)strlen((*job)->owner), widths.owner, MOST_WIDTH);
    }
    print_heading(widths);
    vec_each (job, &listing->jobs)
        print_row(*job, widths, &listing->pool);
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

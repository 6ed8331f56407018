/* gridctl usage: the cores that each owner has had in a range of time. */
#include "gridctl/history/listing.h"

#include "base/map.h"
#include "base/random.h"
#include "cli/describe.h"
#include "cli/plain.h"
#include "cli/table.h"
#include "cli/wall_time.h"

#include <inttypes.h>

enum { NUMBER_WIDTH = 7, HOURS_WIDTH = 12, MOST_OWNER_WIDTH = 40, SECONDS_AN_HOUR = 3600 };

struct owner_usage {
    const char *owner;
    int64_t jobs, failed;
    double core_seconds;
};

typedef VEC(struct owner_usage *) usage_list;

static int by_use(const void *a, const void *b)
{
    const struct owner_usage *first = *(struct owner_usage *const *)a,
                             *second = *(struct owner_usage *const *)b;
    if (first->core_seconds != second->core_seconds)
        return first->core_seconds > second->core_seconds ? -1 : 1;
    return strcmp(first->owner, second->owner);
}

static usage_list add_up(struct past_jobs *listing)
{
    usage_list all = {0};
    struct map by_owner = {0};
    int64_t until_ms = listing->request.until_ms ? listing->request.until_ms : INT64_MAX;
    vec_each (job, &listing->jobs) {
        struct owner_usage *usage = map_get(&by_owner, hash_text((*job)->owner));
        if (!usage) {
            usage = pool_alloc(&listing->pool, 1, sizeof *usage);
            usage->owner = (*job)->owner;
            map_put(&by_owner, hash_text(usage->owner), usage);
            vec_push(&all, usage);
        }
        usage->jobs++;
        usage->failed += (*job)->state == JOB_FAILED && (*job)->ended_ms < until_ms;
        usage->core_seconds += past_job_core_seconds(*job, listing->request.since_ms, until_ms);
    }
    map_free(&by_owner);
    if (all.count)
        qsort(all.at, all.count, sizeof(struct owner_usage *), by_use);
    return all;
}

static json_t *time_json(int64_t ms)
{
    return ms ? json_string(wall_time_iso(ms).text) : json_null();
}

static void print_json(const usage_list *all, const struct history_request *request)
{
    json_t *owners = json_array();
    vec_each (usage, all)
        json_array_append_new(owners,
                              json_pack("{so sI sI so}", "owner", plain_json((*usage)->owner), "jobs",
                                        (json_int_t)(*usage)->jobs, "failed", (json_int_t)(*usage)->failed,
                                        "core_seconds", describe_number((*usage)->core_seconds)));
    describe_print(json_pack("{so so so}", "since", time_json(request->since_ms), "until",
                             time_json(request->until_ms), "owners", owners));
}

static void print_table(const usage_list *all, struct pool *pool)
{
    struct table table = {.pool = pool, .is_unicode = true};
    int width = table_width("OWNER");
    double total = 0;
    vec_each (usage, all) {
        width = (int)clamp64((int64_t)strlen((*usage)->owner), width, MOST_OWNER_WIDTH);
        total += (*usage)->core_seconds;
    }
    printf("%-*s %*s %*s %*s %*s\n", width, "OWNER", NUMBER_WIDTH, "JOBS", NUMBER_WIDTH, "FAILED",
           HOURS_WIDTH, "CORE-HOURS", NUMBER_WIDTH, "SHARE");
    vec_each (usage, all) {
        table_add(&table, STYLE_PLAIN, width, "%s", (*usage)->owner);
        table_add(&table, STYLE_PLAIN, -NUMBER_WIDTH, "%" PRId64, (*usage)->jobs);
        table_add(&table, STYLE_PLAIN, -NUMBER_WIDTH, "%" PRId64, (*usage)->failed);
        table_add(&table, STYLE_PLAIN, -HOURS_WIDTH, "%.3f", (*usage)->core_seconds / SECONDS_AN_HOUR);
        table_add(&table, STYLE_PLAIN, -NUMBER_WIDTH, "%.1f%%",
                  total > 0 ? 100 * (*usage)->core_seconds / total : 0);
        table_print(table_end_line(&table), stdout);
    }
}

int usage_main(int argc, char **argv)
{
    struct past_jobs listing = {0};
    int exit_code;
    if (!past_jobs_fetch(&listing, "gridctl usage",
                         "Adds up the cores that each owner's jobs have held in a range of time. A job that "
                         "lies across an end of the range counts with the part inside.",
                         argc, argv, &exit_code))
        return exit_code;
    usage_list all = add_up(&listing);
    if (listing.common.json)
        print_json(&all, &listing.request);
    else
        print_table(&all, &listing.pool);
    vec_free(&all);
    past_jobs_free(&listing);
    return tool_flush_output();
}

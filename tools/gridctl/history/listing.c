#include "gridctl/history/listing.h"

#include "archive/frames.h"
#include "base/map.h"
#include "cli/console.h"
#include "cli/plain.h"
#include "cli/wall_time.h"
#include "os/clock.h"

#include <inttypes.h>

#define TIME_HELP "12h (ago), yesterday, 17:30, 2027-03-01 or 2027-03-01T17:30"

static bool read_time(const char *option, const char *text, bool ends_day, int64_t *ms, struct error *error)
{
    if (!text || wall_time_parse_past(text, clock_wall() / MILLISECOND, ends_day, ms, error))
        return true;
    error_format_prefix(error, "%s", option);
    return false;
}

static bool read_range(struct history_request *request, const char *since, const char *until,
                       struct error *error)
{
    if (!read_time("--since", since, false, &request->since_ms, error) ||
        !read_time("--until", until, true, &request->until_ms, error))
        return false;
    return !until || request->since_ms < request->until_ms ||
           error_set(error, EXIT_BAD_INPUT, "--since is %s, which is not before --until, %s",
                     wall_time_local(request->since_ms).text, wall_time_local(request->until_ms).text);
}

/* Two trees may each have forgotten a job, and one may be forgotten while the list is read. */
static void take_frames(struct past_jobs *listing, const struct buf *bulk, struct map *by_key)
{
    struct bytes rest = {bulk ? bulk->data : NULL, buf_size(bulk)};
    for (struct frame frame; frames_next(&rest, &frame);) {
        struct past_job *job =
            codec_decode(&past_job_codec, frame.record.data, frame.record.size, &listing->pool);
        struct past_job *known = job ? map_get(by_key, job->job_key) : NULL;
        if (known && job->intent >= known->intent) {
            *known = *job;
        } else if (job && !known) {
            map_put(by_key, job->job_key, job);
            vec_push(&listing->jobs, job);
        }
    }
}

static int by_age(const void *a, const void *b)
{
    const struct past_job *first = *(const struct past_job *const *)a,
                          *second = *(const struct past_job *const *)b;
    if (first->submitted_ms != second->submitted_ms)
        return first->submitted_ms < second->submitted_ms ? -1 : 1;
    return (first->job_key > second->job_key) - (first->job_key < second->job_key);
}

static bool ask_grid(struct past_jobs *listing, struct error *error)
{
    struct contact *contact = tool_connect(listing->common.grid, listing->common.key_file, error);
    struct map by_key = {0};
    const struct history_part *part = NULL;
    while (contact && (!part || part->has_more)) {
        struct buf *bulk = NULL;
        struct request request = {.type = MSG_HISTORY_REQUEST,
                                  .body = &listing->request,
                                  .answer = MSG_HISTORY,
                                  .answer_bulk = &bulk,
                                  .says_why_it_waits = true};
        if (!(part = contact_ask(contact, request, &listing->pool, error)))
            break;
        take_frames(listing, bulk, &by_key);
        buf_unref(bulk);
        listing->request.after = part->next;
    }
    contact_close(contact);
    map_free(&by_key);
    if (listing->jobs.count)
        qsort(listing->jobs.at, listing->jobs.count, sizeof(struct past_job *), by_age);
    return part != NULL;
}

bool past_jobs_fetch(struct past_jobs *listing, const char *program, const char *about, int argc, char **argv,
                     int *exit_code)
{
    const char *since = NULL, *until = NULL;
    const struct option_row rows[] = {
        {"--since", "TIME", "from this time on: " TIME_HELP, .text = &since},
        {"--until", "TIME", "up to this time; a day alone counts whole", .text = &until},
        {"--owner", "NAME", "only this owner's jobs", .text = &listing->request.owner},
        COMMON_ROWS(listing->common)};
    const struct usage usage = {
        .program = program, .operands = "", .about = about, .rows = rows, .rows_count = COUNT_OF(rows)};
    struct error error;
    if (!options_read(&usage, argc, argv, NULL, exit_code))
        return false;
    if (read_range(&listing->request, since, until, &error) && ask_grid(listing, &error))
        return true;
    past_jobs_free(listing);
    *exit_code = console_fail(&error);
    return false;
}

void past_jobs_free(struct past_jobs *listing)
{
    vec_free(&listing->jobs);
    pool_free(&listing->pool);
}

void past_print_text(const char *text)
{
    const char *end = text;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    if (!*end) {
        printf("\"%s\"", text);
        return;
    }
    json_t *json = plain_json(text);
    json_dumpf(json, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(json);
}

void past_print_optional(const char *text)
{
    if (*text)
        past_print_text(text);
    else
        fputs("null", stdout);
}

void past_print_time(int64_t ms)
{
    if (ms)
        printf("\"%s\"", wall_time_iso(ms).text);
    else
        fputs("null", stdout);
}

void past_print_job(const struct past_job *job)
{
    printf("\"id\": %" PRId64 ", \"name\": ", job->id);
    past_print_text(job->name);
    fputs(", \"owner\": ", stdout);
    past_print_text(job->owner);
    printf(", \"state\": \"%s\", \"forgotten\": %s, \"reason\": ", job_state_name(job->state),
           job->is_forgotten ? "true" : "false");
    past_print_optional(job->reason);
    fputs(", \"submitted\": ", stdout);
    past_print_time(job->submitted_ms);
    fputs(", \"started\": ", stdout);
    past_print_time(job->started_ms);
    fputs(", \"ended\": ", stdout);
    past_print_time(job->ended_ms);
    printf(", \"core_seconds\": %.3f, \"rollbacks\": %" PRId64 ", \"nodes\": [",
           past_job_core_seconds(job, 0, INT64_MAX), job->rollbacks);
    for (size_t i = 0; i < job->nodes_count; i++) {
        fputs(i ? ", " : "", stdout);
        past_print_text(job->nodes[i]);
    }
    putchar(']');
}

#include "gridctl/commands.h"

#include "cli/console.h"
#include "cli/datetime.h"
#include "cli/describe.h"
#include "cli/plain.h"
#include "cli/table.h"
#include "cli/wall_time.h"

#include <inttypes.h>
#include <sodium.h>

enum { ID_WIDTH = 4, OWNER_WIDTH = 16, CORES_WIDTH = 6, TIME_WIDTH = 24, MS_A_SECOND = SECOND / MILLISECOND };

/* Rounded up, so that a time which is said to fit does. */
static struct phrase iso_time(int64_t ms)
{
    return wall_time_zoned(divide_up(max64(ms, 0), MS_A_SECOND) * MS_A_SECOND);
}

static json_t *describe_reservation(const struct reservation *reservation)
{
    return json_pack("{sI ss ss sI so}", "id", (json_int_t)reservation->id, "from",
                     iso_time(reservation->from_ms).text, "until", iso_time(reservation->until_ms).text,
                     "cores", (json_int_t)reservation->cores, "owner", plain_json(reservation->owner));
}

static void print_table(const struct reservation *reservations, size_t count, struct pool *pool)
{
    struct table table = {.pool = pool, .is_unicode = true};
    printf("%*s %-*s %*s %-*s %s\n", ID_WIDTH, "ID", OWNER_WIDTH, "OWNER", CORES_WIDTH, "CORES", TIME_WIDTH,
           "FROM", "UNTIL");
    for (size_t i = 0; i < count; i++) {
        table_add(&table, STYLE_PLAIN, -ID_WIDTH, "%" PRId64, reservations[i].id);
        table_add(&table, STYLE_PLAIN, OWNER_WIDTH, "%s", reservations[i].owner);
        table_add(&table, STYLE_PLAIN, -CORES_WIDTH, "%" PRId64, reservations[i].cores);
        table_add(&table, STYLE_PLAIN, 0, "%s %s", iso_time(reservations[i].from_ms).text,
                  iso_time(reservations[i].until_ms).text);
        table_print(table_end_line(&table), stdout);
    }
}

static void print_answer(const struct queue_report *report, bool json, struct pool *pool)
{
    const struct reservation *subject = &report->subject;
    if (subject->id && json) {
        describe_print(describe_reservation(subject));
    } else if (subject->cancelled) {
        console_say("reservation %" PRId64 " is cancelled", subject->id);
    } else if (subject->id) {
        print_table(subject, 1, pool);
    } else if (json) {
        json_t *list = json_array();
        for (size_t i = 0; i < report->reservations_count; i++)
            json_array_append_new(list, describe_reservation(&report->reservations[i]));
        describe_print(list);
    } else {
        print_table(report->reservations, report->reservations_count, pool);
    }
}

static bool read_wish(const struct common *common, struct queue_request *request, const char *from,
                      int64_t for_us, struct pool *pool, struct error *error)
{
    struct reservation *wish = &request->reserve;
    if (!wish->cores && !from && !for_us && !wish->owner)
        return true;
    if (!wish->cores || !from || !for_us || request->cancel)
        return error_set(error, EXIT_BAD_INPUT,
                         "a reservation takes --cores, --from and --for; --cancel takes none of them");
    if (!moment_parse_wall(from, &wish->from_ms, error))
        return error_prefix(error, "--from");
    if (wish->from_ms < time(NULL) * MS_A_SECOND - MINUTE / MILLISECOND)
        return error_set(error, EXIT_BAD_INPUT, "--from: %s has passed", from);
    wish->until_ms = wish->from_ms + for_us / MILLISECOND;
    struct key key;
    if (!tool_read_key(common->key_file, &key, error))
        return false;
    wish->owner = wish->owner ? wish->owner : session_default_owner(&key, pool);
    wish->token = (uint64_t)randombytes_random() << 32 | randombytes_random() | 1;
    return true;
}

static bool was_granted(const struct queue_request *request, const struct queue_report *report,
                        struct error *error)
{
    if (!request->reserve.token || report->subject.id)
        return true;
    if (report->endangered)
        return error_set(error, EXIT_JOB_FAILED,
                         "job %" PRId64 " would miss its deadline; reserve fewer cores, or after that job",
                         report->endangered);
    if (report->earliest_ms)
        return error_set(error, EXIT_JOB_FAILED,
                         "too few cores are free then; the earliest time that fits is %s",
                         iso_time(report->earliest_ms).text);
    return error_set(error, EXIT_JOB_FAILED,
                     "no time fits: the servers that stay lend fewer than %" PRId64
                     " cores. Desktops cannot be reserved",
                     request->reserve.cores);
}

int reserve_main(int argc, char **argv)
{
    struct common common = {0};
    struct queue_request request = {0};
    const char *from = NULL;
    int64_t for_us = 0;
    const struct option_row rows[] = {
        {"--cores", "N", "so many of the servers' threads", .integer = &request.reserve.cores, .low = 1,
         .high = INT32_MAX},
        {"--from", "TIME", "+90m, 17:30 or ISO 8601", .text = &from},
        {"--for", "DURATION", "such as 2h", .duration = &for_us, .low = SECOND},
        {"--owner", "NAME", "whose jobs may use them; default your key's name, or your login name",
         .text = &request.reserve.owner},
        {"--cancel", "ID", "give a reservation up", .integer = &request.cancel, .low = 1},
        COMMON_ROWS(common),
    };
    const struct usage usage = {
        .program = "gridctl reserve",
        .operands = "",
        .about = "Keeps cores for one owner's jobs. With no options, lists the reservations.",
        .least_operands = 0,
        .most_operands = 0,
        .rows = rows,
        .rows_count = COUNT_OF(rows)};
    int exit_code;
    if (!options_read(&usage, argc, argv, NULL, &exit_code))
        return exit_code;
    struct error error;
    struct pool pool = {0};
    const struct queue_report *report = read_wish(&common, &request, from, for_us, &pool, &error)
                                            ? common_ask_queue(&common, &request, &pool, &error)
                                            : NULL;
    bool ok = report && was_granted(&request, report, &error);
    if (ok)
        print_answer(report, common.json, &pool);
    pool_free(&pool);
    return ok ? tool_flush_output() : console_fail(&error);
}

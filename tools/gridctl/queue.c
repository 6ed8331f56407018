#include "gridctl/commands.h"

#include "cli/console.h"
#include "cli/describe.h"
#include "cli/plain.h"
#include "cli/table.h"
#include "sched/batch/backfill.h"

#include <inttypes.h>

enum { OWNER_WIDTH = 16, NUMBER_WIDTH = 10 };

static const char *policy_of(const struct queue_report *report)
{
    int64_t policy = report->rules.policy;
    return policy >= 0 && policy < BACKFILL_POLICY_COUNT ? backfill_policy_name((enum backfill_policy)policy)
                                                         : "unknown";
}

static void print_json(const struct queue_report *report)
{
    const struct queue_rules *rules = &report->rules;
    json_t *owners = json_array();
    for (const struct standing *at = report->standings; at < report->standings + report->standings_count;
         at++)
        json_array_append_new(
            owners, json_pack("{so sI so so so so}", "name", plain_json(at->owner), "shares",
                              (json_int_t)at->shares, "target", describe_number(at->target), "share",
                              describe_number(at->share), "core_seconds", describe_number(at->core_seconds),
                              "max_cores", at->most_cores ? json_integer(at->most_cores) : json_null()));
    describe_print(json_pack(
        "{ss sf sf so so so}", "policy", policy_of(report), "window_s",
        (double)report->rules.window_us / SECOND, "turn_s", (double)report->rules.turn_us / SECOND,
        "max_cores", rules->most_cores ? json_integer(rules->most_cores) : json_null(), "max_reservation_s",
        rules->longest_reservation_us ? json_real((double)rules->longest_reservation_us / SECOND)
                                      : json_null(),
        "owners", owners));
}

static void print_text(const struct queue_report *report, struct pool *pool)
{
    printf("policy %s; usage counts in windows of %s; a turn is %s\n", policy_of(report),
           units_duration(report->rules.window_us).text, units_duration(report->rules.turn_us).text);
    if (report->rules.most_cores)
        printf("each owner may hold %" PRId64 " cores, unless the table says otherwise\n",
               report->rules.most_cores);
    if (report->rules.longest_reservation_us)
        printf("a reservation may last %s\n", units_duration(report->rules.longest_reservation_us).text);
    printf("\n%-*s %*s %*s %*s %*s %*s\n", OWNER_WIDTH, "OWNER", NUMBER_WIDTH, "SHARES", NUMBER_WIDTH,
           "TARGET", NUMBER_WIDTH, "HAS HAD", NUMBER_WIDTH, "CORE-HOURS", NUMBER_WIDTH, "MAX CORES");
    struct table table = {.pool = pool, .is_unicode = true};
    for (const struct standing *at = report->standings; at < report->standings + report->standings_count;
         at++) {
        table_add(&table, STYLE_PLAIN, OWNER_WIDTH, "%s", at->owner);
        table_add(&table, STYLE_PLAIN, -NUMBER_WIDTH, "%" PRId64, at->shares);
        table_add(&table, STYLE_PLAIN, -NUMBER_WIDTH, "%s",
                  at->target > 0 ? pool_format(pool, "%.0f%%", 100 * at->target) : "-");
        table_add(&table, STYLE_PLAIN, -NUMBER_WIDTH, "%s",
                  at->target > 0 ? pool_format(pool, "%.0f%%", 100 * at->share) : "-");
        table_add(&table, STYLE_PLAIN, -NUMBER_WIDTH, "%.2f", at->core_seconds * SECOND / HOUR);
        table_add(&table, STYLE_PLAIN, -NUMBER_WIDTH, "%s",
                  at->most_cores ? pool_format(pool, "%" PRId64, at->most_cores) : "-");
        table_print(table_end_line(&table), stdout);
    }
}

static bool read_wishes(const char *policy_name, const text_list *shares, struct queue_request *request,
                        struct pool *pool, struct error *error)
{
    enum backfill_policy policy = BACKFILL_EASY;
    if (policy_name && !backfill_parse_policy(policy_name, &policy, error))
        return false;
    request->sets_policy = policy_name != NULL;
    request->rules.policy = policy;
    request->shares = pool_alloc(pool, shares->count, sizeof *request->shares);
    vec_each (text, shares) {
        const char *equals = strrchr(*text, '=');
        struct account *account = &request->shares[request->shares_count++];
        if (!equals || equals == *text)
            return error_set(error, EXIT_BAD_INPUT, "--shares takes OWNER=N, as in ada=3, not '%s'", *text);
        account->owner = pool_format(pool, "%.*s", (int)(equals - *text), *text);
        if (!options_parse_integer("the N of --shares", equals + 1, 1, LEDGER_MOST_SHARES, &account->shares,
                                   error))
            return false;
    }
    return true;
}

static bool read_most_cores(const char *text, struct queue_request *request, struct pool *pool,
                            struct error *error)
{
    const char *equals = strrchr(text, '=');
    if (!equals) {
        request->sets_most_cores = true;
        request->rules.most_cores = 0;
        return !strcmp(text, "none") ||
               options_parse_integer("--max-cores", text, 1, INT32_MAX, &request->rules.most_cores, error);
    }
    if (equals == text)
        return error_set(error, EXIT_BAD_INPUT, "--max-cores takes N or OWNER=N, as in ada=64, not '%s'",
                         text);
    struct account *account = &request->limits[request->limits_count++];
    account->owner = pool_format(pool, "%.*s", (int)(equals - text), text);
    account->most_cores = !strcmp(equals + 1, "none") ? LEDGER_NO_LIMIT : 0;
    return account->most_cores || !strcmp(equals + 1, "default") ||
           options_parse_integer("the N of --max-cores", equals + 1, 1, INT32_MAX, &account->most_cores,
                                 error);
}

static bool read_limits(const text_list *cores, const char *reservation, struct queue_request *request,
                        struct pool *pool, struct error *error)
{
    struct queue_rules *rules = &request->rules;
    request->limits = pool_alloc(pool, cores->count, sizeof *request->limits);
    vec_each (text, cores)
        if (!read_most_cores(*text, request, pool, error))
            return false;
    request->sets_longest_reservation = reservation != NULL;
    if (!reservation || !strcmp(reservation, "none"))
        return true;
    if (!units_parse_duration(reservation, &rules->longest_reservation_us, error))
        return error_prefix(error, "--max-reservation");
    return rules->longest_reservation_us >= SECOND ||
           error_set(error, EXIT_BAD_INPUT, "--max-reservation is a second or more, or none");
}

int queue_main(int argc, char **argv)
{
    struct common common = {0};
    struct queue_request request = {0};
    const char *policy = NULL, *longest_reservation = NULL;
    text_list shares = {0}, most_cores = {0};
    const struct option_row rows[] = {
        {"--policy", "NAME", "easy (at first), sjbf, conservative or fcfs", .text = &policy},
        {"--shares", "OWNER=N", "an owner's part of a busy grid, against 1 for others; repeatable",
         .texts = &shares},
        {"--window", "DURATION",
         "usage counts for less with each of these; at first 1d. A change forgets all usage",
         .duration = &request.rules.window_us, .low = SECOND, .high = LEDGER_LONGEST_RULE_US},
        {"--turn", "DURATION", "how long an elastic job keeps its nodes while others have none; at first 10m",
         .duration = &request.rules.turn_us, .low = SECOND, .high = LEDGER_LONGEST_RULE_US},
        {"--max-cores", "[OWNER=]N",
         "the most that each owner, or that one, may hold or reserve at a time; at first none. Repeatable",
         .texts = &most_cores},
        {"--max-reservation", "DURATION",
         "the longest that a reservation may last; at first none, but a week for a user's key",
         .text = &longest_reservation},
        COMMON_ROWS(common),
    };
    const struct usage usage = {
        .program = "gridctl queue",
        .operands = "",
        .about = "Shows the queue's rules and each owner's usage. Options change the rules.",
        .least_operands = 0,
        .most_operands = 0,
        .rows = rows,
        .rows_count = COUNT_OF(rows)};
    int exit_code;
    if (options_read(&usage, argc, argv, NULL, &exit_code)) {
        struct error error;
        struct pool pool = {0};
        const struct queue_report *report =
            read_wishes(policy, &shares, &request, &pool, &error) &&
                    read_limits(&most_cores, longest_reservation, &request, &pool, &error)
                ? common_ask_queue(&common, &request, &pool, &error)
                : NULL;
        if (report && common.json)
            print_json(report);
        else if (report)
            print_text(report, &pool);
        exit_code = report ? tool_flush_output() : console_fail(&error);
        pool_free(&pool);
    }
    vec_free(&shares);
    vec_free(&most_cores);
    return exit_code;
}

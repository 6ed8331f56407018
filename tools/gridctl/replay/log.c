#include "gridctl/replay/replay.h"

#include "base/units.h"
#include "cli/console.h"
#include "cli/describe.h"
#include "gridctl/replay/archive.h"
#include "gridctl/replay/simulate.h"

#include <inttypes.h>

static bool read_log(const char *path, struct swf *log, struct error *error)
{
    char *text = archive_read_text(path, error);
    if (!text)
        return false;
    for (char *rest = text; rest;)
        swf_add_line(log, strsep(&rest, "\n"));
    free(text);
    bool has_size = swf_finish(log);
    for (int64_t i = 0; i < min64(log->dropped, SWF_NAMED_ROWS); i++)
        console_say("%s:%" PRId64 ": dropped: %s", path, log->first_dropped[i].line,
                    log->first_dropped[i].why);
    if (log->dropped > SWF_NAMED_ROWS)
        console_say("%s: and %" PRId64 " more rows", path, log->dropped - SWF_NAMED_ROWS);
    if (!log->jobs.count)
        return error_set(error, EXIT_BAD_INPUT, "%s has no job that can be replayed", path);
    return has_size || error_set(error, EXIT_BAD_INPUT,
                                 "%s has no '; MaxProcs: N' line; give the size with --cores", path);
}

static json_t *describe_result(const struct swf *log, enum backfill_policy policy, struct log_metrics result)
{
    return json_pack("{ss sI sI sI sI sf sI sf}", "policy", backfill_policy_name(policy), "jobs",
                     (json_int_t)log->jobs.count, "dropped", (json_int_t)log->dropped, "sum_wait_s",
                     (json_int_t)result.sum_wait_s, "max_wait_s", (json_int_t)result.max_wait_s, "mean_bsld",
                     result.mean_bsld, "makespan_s", (json_int_t)result.makespan_s, "utilisation",
                     result.utilisation);
}

static struct phrase seconds(int64_t count)
{
    return units_duration(min64(count, NEVER / 2 / SECOND) * SECOND);
}

static void print_result(const struct swf *log, enum backfill_policy policy, struct log_metrics result)
{
    printf("%-12s %10s %12s %9.1f %10s %5.1f%%\n", backfill_policy_name(policy),
           seconds(result.sum_wait_s / (int64_t)log->jobs.count).text, seconds(result.max_wait_s).text,
           result.mean_bsld, seconds(result.makespan_s).text, 100 * result.utilisation);
    fflush(stdout);
}

/* The JSON of a comparison is that of its first policy, and a list of all. */
static void report(const struct replay_options *options, struct swf *log, int first, int last)
{
    json_t *results = json_array();
    if (!options->json)
        printf("%zu jobs on %" PRId64 " cores; %" PRId64 " rows dropped\n\n%-12s %10s %12s %9s %10s %6s\n",
               log->jobs.count, log->cores, log->dropped, "POLICY", "MEAN WAIT", "LONGEST WAIT", "SLOWDOWN",
               "MAKESPAN", "BUSY");
    for (int i = first; i <= last; i++) {
        enum backfill_policy policy = (enum backfill_policy)i;
        struct log_metrics result = simulate_log(log, policy, options->fairshare);
        if (options->json)
            json_array_append_new(results, describe_result(log, policy, result));
        else
            print_result(log, policy, result);
    }
    if (options->json) {
        json_t *answer = json_deep_copy(json_array_get(results, 0));
        if (first != last)
            json_object_set(answer, "policies", results);
        describe_print(answer);
    }
    json_decref(results);
}

bool replay_log(const struct replay_options *options, struct error *error)
{
    enum backfill_policy policy = BACKFILL_EASY;
    struct swf log = {.cores = options->cores};
    bool ok = (!options->policy || backfill_parse_policy(options->policy, &policy, error)) &&
              read_log(options->path, &log, error);
    if (ok)
        report(options, &log, (int)policy, options->policy ? (int)policy : BACKFILL_POLICY_COUNT - 1);
    swf_free(&log);
    return ok;
}

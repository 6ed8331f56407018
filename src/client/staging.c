#include "client/staging.h"

#include "cli/console.h"
#include "cli/describe.h"
#include "cli/plain.h"
#include "os/clock.h"
#include "os/files.h"
#include "output/partial.h"
#include "output/sweep_table.h"
#include "output/written.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

/* A file that the root still wants this long after it was stored has been lost. */
#define REPORT_DELAY_US (2 * SECOND)

struct delivery {
    uint64_t hash; /* of the outcome that was written; 0 if none was */
    bool is_done, is_reused;
    const char *node, *cause;
    int64_t run_us;
    const struct last_row *monitor;
};

enum presence { FILE_REPLACEABLE, FILE_RIGHT, FILE_FOREIGN };

struct staging {
    struct pipeline *pipeline;
    const struct tracker *tracker;
    const struct flow *flow;
    struct pool pool;
    struct outdir *outdir;
    struct written written;
    struct blob_folder sources, results; /* either fd may be -1 */
    struct flow_poll poll;
    struct delivery *deliveries;
    int64_t *sent_us; /* for each file */
};

static bool open_sources(const struct job_file *file, struct blob_folder *sources, struct error *error)
{
    const char *path = *file->folder ? file->folder : ".";
    *sources = (struct blob_folder){.fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC), .name = file->folder};
    return sources->fd >= 0 || error_set(error, EXIT_BAD_INPUT, "cannot open %s: %s", path, strerror(errno));
}

bool staging_describe_sources(struct job_file *file, struct error *error)
{
    struct blob_folder sources;
    bool ok = open_sources(file, &sources, error);
    for (struct flow_file *at = file->flow->files; ok && at < file->flow->files + file->flow->files_count;
         at++)
        ok = at->maker != FLOW_NO_MAKER || blob_describe(sources, at->path, &file->pool, &at->blob, error);
    files_close(sources.fd);
    if (!ok)
        error->code = EXIT_BAD_INPUT;
    return ok;
}

struct staging *staging_open(struct pipeline *pipeline, const struct tracker *tracker,
                             const struct job_file *file, struct outdir *outdir, struct error *error)
{
    struct staging *staging = mem_zeroed(1, sizeof *staging);
    *staging = (struct staging){.pipeline = pipeline,
                                .tracker = tracker,
                                .flow = tracker->flow,
                                .outdir = outdir,
                                .sources.fd = -1,
                                .results.fd = -1};
    staging->poll.job_key = tracker->poll.job.job_key;
    staging->deliveries = pool_alloc(&staging->pool, tracker->flow->tasks_count, sizeof *staging->deliveries);
    staging->sent_us = pool_alloc(&staging->pool, tracker->flow->files_count, sizeof *staging->sent_us);
    if (file && !open_sources(file, &staging->sources, error)) {
        staging_close(staging);
        return NULL;
    }
    if (!outdir)
        return staging;
    const struct folder *folder = staging->written.folder = outdir_folder(outdir);
    written_read(&staging->written);
    staging->results =
        (struct blob_folder){.fd = folder->fd, .name = pool_format(&staging->pool, "%s/", folder->path)};
    return staging;
}

void staging_close(struct staging *staging)
{
    if (!staging)
        return;
    files_close(staging->sources.fd);
    written_free(&staging->written);
    pool_free(&staging->pool);
    free(staging);
}

static bool is_as_submitted(struct staging *staging, const struct flow_file *file, struct error *error)
{
    struct blob now;
    return blob_describe(staging->sources, file->path, &staging->pool, &now, error) &&
           (blob_equal(&now, &file->blob) ||
            error_set(error, EXIT_BAD_INPUT, "%s%s has changed since the flow was submitted; submit it again",
                      staging->sources.name, file->path));
}

/* If the second copy is refused, the grid finds another place for it. */
static enum fetch_result send_source(struct staging *staging, const struct flow_news *news,
                                     const struct flow_file *file, struct error *error)
{
    if (!is_as_submitted(staging, file, error))
        return FETCH_FAILED;
    enum fetch_result result =
        blob_put(staging->pipeline, news->address, staging->poll.job_key, staging->sources, file, error);
    if (result == FETCH_DONE && *news->spare_address &&
        blob_put(staging->pipeline, news->spare_address, staging->poll.job_key, staging->sources, file,
                 error) == FETCH_FAILED)
        return FETCH_FAILED;
    return result;
}

static enum fetch_result send_sources(struct staging *staging, const struct flow_news *news,
                                      struct error *error)
{
    enum fetch_result result = FETCH_DONE;
    for (size_t i = 0; result == FETCH_DONE && i < news->wanted_count; i++) {
        uint64_t index = (uint64_t)news->wanted[i];
        if (index >= staging->flow->files_count || staging->flow->files[index].maker != FLOW_NO_MAKER ||
            (staging->sent_us[index] && clock_now() < staging->sent_us[index] + REPORT_DELAY_US))
            continue;
        result = send_source(staging, news, &staging->flow->files[index], error);
        staging->sent_us[index] = result == FETCH_DONE ? clock_now() : 0;
    }
    return result;
}

static enum presence find_file(const struct staging *staging, const char *path, const struct blob *blob)
{
    struct pool pool = {0};
    struct blob present;
    struct error ignored;
    bool is_there = folder_has(staging->written.folder, path);
    bool is_read = is_there && blob_describe(staging->results, path, &pool, &present, &ignored);
    bool is_right = is_read && blob_equal(&present, blob);
    bool is_foreign = is_there && !(is_read && written_has(&staging->written, path, &present));
    pool_free(&pool);
    return is_right ? FILE_RIGHT : is_foreign ? FILE_FOREIGN : FILE_REPLACEABLE;
}

static bool make_way(struct staging *staging, const char *path, const struct blob *blob,
                     enum presence presence, struct error *error)
{
    if (presence == FILE_FOREIGN &&
        !outdir_set_aside(staging->outdir, &(path_list){.at = &path, .count = 1}, error))
        return false;
    written_add(&staging->written, path, blob);
    return true;
}

/* A file that is already right is left alone, so that tools which go by its time see no change. */
static enum fetch_result write_file(struct staging *staging, const char *path, const struct blob *blob,
                                    struct error *error)
{
    enum presence presence = find_file(staging, path, blob);
    if (!make_way(staging, path, blob, presence, error))
        return FETCH_FAILED;
    enum fetch_result result = presence == FILE_RIGHT ? FETCH_DONE
                               : blob_is_sane(blob)
                                   ? blob_get(staging->pipeline, staging->poll.job_key, staging->results,
                                              &(struct flow_file){.path = path, .blob = *blob}, error)
                                   : FETCH_HOLE;
    if (result == FETCH_HOLE)
        error_format(error, EXIT_JOB_FAILED,
                     "waiting for %s, whose holders are away or cannot be reached from here", path);
    return result;
}

static void tell_failure(const struct staging *staging, const struct flow_task *task,
                         const struct task_outcome *outcome, const char *log)
{
    if (*outcome->log_end)
        console_say("task '%s' %s, on %s. Its log, %s%s, ends:\n%s", task->name, outcome->cause,
                    outcome->node, staging->results.name, log, outcome->log_end);
    else
        console_say("task '%s' %s, on %s. It printed nothing.", task->name, outcome->cause, outcome->node);
}

static void list_outputs(const struct flow *flow, const struct flow_task *task, path_list *paths)
{
    for (size_t i = 0; i < task->outputs_count; i++)
        vec_push(paths, flow->files[task->outputs[i]].path);
}

static bool set_outputs_aside(struct staging *staging, const struct flow_task *task, struct error *error)
{
    path_list paths = {0};
    list_outputs(staging->flow, task, &paths);
    bool ok = outdir_set_aside(staging->outdir, &paths, error);
    vec_free(&paths);
    return ok;
}

static bool is_named_by_flow(const struct flow *flow, const char *path)
{
    for (size_t f = 0; f < flow->files_count; f++)
        if (text_after(flow->files[f].path, path))
            return true;
    return false;
}

/* NAME.log.1 and so on. One that is lost holds nothing up, and those of another version of the task go. */
static bool write_earlier_logs(struct staging *staging, const struct task_end *end, const char *log,
                               struct error *error)
{
    struct pool pool = {0};
    bool ok = true;
    for (size_t i = 0; ok; i++) {
        const char *path = pool_format(&pool, "%s.%zu", log, i + 1);
        bool is_stale = i >= end->earlier_logs_count;
        if ((is_stale && !folder_has(staging->written.folder, path)) || is_named_by_flow(staging->flow, path))
            break;
        ok = is_stale ? outdir_set_aside(staging->outdir, &(path_list){.at = &path, .count = 1}, error)
                      : write_file(staging, path, &end->earlier_logs[i], error) != FETCH_FAILED;
    }
    pool_free(&pool);
    return ok;
}

static enum fetch_result deliver(struct staging *staging, const struct task_end *end, struct error *error)
{
    const struct flow_task *task = &staging->flow->tasks[end->task];
    const struct task_outcome *outcome = &end->outcome;
    uint64_t hash = codec_hash(&task_outcome_codec, outcome);
    if (staging->deliveries[end->task].hash == hash)
        return FETCH_DONE;
    bool is_done = outcome->verdict == VERDICT_DONE;
    if (!is_done && !set_outputs_aside(staging, task, error))
        return FETCH_FAILED;
    struct pool pool = {0};
    const char *log = flow_log_path(task, &pool);
    enum fetch_result result = write_earlier_logs(staging, end, log, error)
                                   ? write_file(staging, log, &outcome->log, error)
                                   : FETCH_FAILED;
    /* A failure is worth telling even if its log is gone. */
    if (!is_done && result != FETCH_FAILED) {
        tell_failure(staging, task, outcome, log);
        result = FETCH_DONE;
    }
    pool_free(&pool);
    for (size_t i = 0; result == FETCH_DONE && i < outcome->outputs_count && i < task->outputs_count; i++)
        result =
            write_file(staging, staging->flow->files[task->outputs[i]].path, &outcome->outputs[i], error);
    if (result == FETCH_DONE)
        staging->deliveries[end->task] =
            (struct delivery){.hash = hash,
                              .is_done = is_done,
                              .is_reused = end->reused,
                              .node = pool_text(&staging->pool, outcome->node),
                              .cause = pool_text(&staging->pool, outcome->cause),
                              .run_us = outcome->run_us,
                              .monitor = codec_clone(&last_row_codec, &outcome->monitor, &staging->pool)};
    return result;
}

static enum fetch_result write_results(struct staging *staging, const struct flow_news *news,
                                       struct error *error)
{
    enum fetch_result result = FETCH_DONE;
    if (staging->poll.round != news->round)
        staging->poll.cursor = 0;
    staging->poll.round = news->round;
    for (const struct task_end *end = news->ends; result == FETCH_DONE && end < news->ends + news->ends_count;
         end++) {
        result = (uint64_t)end->task < staging->flow->tasks_count ? deliver(staging, end, error) : FETCH_DONE;
        staging->poll.cursor = result == FETCH_DONE ? end->cursor : staging->poll.cursor;
    }
    return result;
}

enum staging_news staging_advance(struct staging *staging, struct error *error)
{
    struct pool pool = {0};
    const struct flow_news *news =
        contact_ask(staging->pipeline->contact,
                    (struct request){.type = MSG_FLOW_POLL, .body = &staging->poll, .answer = MSG_FLOW_NEWS},
                    &pool, error);
    bool is_ours = news && news->spec_hash == staging->tracker->poll.spec_hash;
    bool sends = is_ours && staging->sources.fd >= 0 && news->wanted_count;
    bool writes = is_ours && staging->results.fd >= 0;
    enum fetch_result sent = sends ? send_sources(staging, news, error) : FETCH_DONE;
    enum fetch_result written =
        writes && sent != FETCH_FAILED ? write_results(staging, news, error) : FETCH_DONE;
    bool has_more = sends || (writes && news->has_more);
    pool_free(&pool);
    if (news && !is_ours)
        error_format(error, EXIT_JOB_FAILED, "the flow was changed or forgotten");
    if (!news || sent == FETCH_FAILED || written == FETCH_FAILED)
        return STAGING_FAILED;
    if (!is_ours || sent == FETCH_HOLE || written == FETCH_HOLE)
        return STAGING_HELD_UP;
    return has_more ? STAGING_BUSY : STAGING_CURRENT;
}

static int64_t count_done(const struct staging *staging, bool only_reused)
{
    int64_t count = 0;
    for (size_t t = 0; t < staging->flow->tasks_count; t++)
        count += staging->deliveries[t].is_done && (!only_reused || staging->deliveries[t].is_reused);
    return count;
}

bool staging_has_all(const struct staging *staging)
{
    return count_done(staging, false) == (int64_t)staging->flow->tasks_count;
}

const char *staging_describe(const struct staging *staging, struct pool *pool)
{
    int64_t reused = count_done(staging, true), ran = count_done(staging, false) - reused;
    const char *text = pool_format(pool, "%" PRId64 " task%s ran", ran, ran == 1 ? "" : "s");
    return reused ? pool_format(pool, "%s, and %" PRId64 " had run before", text, reused) : text;
}

static const char *state_of(const struct delivery *delivery)
{
    return !delivery->hash ? "not run" : delivery->is_done ? "done" : "failed";
}

static json_t *describe_task(const struct flow_task *task, const struct delivery *delivery)
{
    return json_pack("{so ss sb so sf so}", "name", plain_json(task->name), "state", state_of(delivery),
                     "reused", delivery->is_reused, "node", describe_optional(delivery->node), "seconds",
                     (double)delivery->run_us / SECOND, "reason", describe_optional(delivery->cause));
}

static bool set_unrun_aside(struct staging *staging, struct error *error)
{
    struct pool pool = {0};
    path_list paths = {0};
    for (size_t t = 0; t < staging->flow->tasks_count; t++) {
        if (staging->deliveries[t].hash)
            continue;
        list_outputs(staging->flow, &staging->flow->tasks[t], &paths);
        vec_push(&paths, flow_log_path(&staging->flow->tasks[t], &pool));
    }
    bool ok = outdir_set_aside(staging->outdir, &paths, error);
    vec_free(&paths);
    pool_free(&pool);
    return ok;
}

static char *table_of(const struct staging *staging, const struct flow_sweep *sweep)
{
    size_t count = flow_sweep_members(sweep);
    struct sweep_member *members = mem_zeroed(count, sizeof *members);
    for (size_t m = 0, task = (size_t)sweep->first; m < count; m++, task++) {
        const struct delivery *delivery = &staging->deliveries[task];
        members[m] =
            (struct sweep_member){.name = staging->flow->tasks[task].name, .state = state_of(delivery)};
        if (delivery->is_done)
            members[m].monitor = *delivery->monitor;
    }
    char *text = sweep_table_text(sweep, members);
    free(members);
    return text;
}

static bool write_table(struct staging *staging, const struct flow_sweep *sweep, struct error *error)
{
    char *text = table_of(staging, sweep);
    struct blob blob = blob_of_bytes(text, strlen(text));
    enum presence presence = find_file(staging, sweep->table, &blob);
    bool ok = make_way(staging, sweep->table, &blob, presence, error) &&
              (presence == FILE_RIGHT ||
               partial_write_whole(staging->written.folder, sweep->table, text, strlen(text), error));
    if (ok && presence == FILE_FOREIGN)
        console_say("%s%s was not as gridnode wrote it, so it is set aside, with .old after its name",
                    staging->results.name, sweep->table);
    free(text);
    return ok;
}

bool staging_write_report(struct staging *staging, struct error *error)
{
    const struct flow *flow = staging->flow;
    const struct job_record *record = &staging->tracker->news->job.record;
    bool is_complete = record->state == JOB_DONE && staging_has_all(staging);
    if (record->state >= JOB_FAILED && !set_unrun_aside(staging, error))
        return false;
    for (size_t s = 0; s < flow->sweeps_count; s++)
        if (!write_table(staging, &flow->sweeps[s], error))
            return false;
    json_t *tasks = json_array();
    for (size_t t = 0; t < flow->tasks_count; t++)
        json_array_append_new(tasks, describe_task(&flow->tasks[t], &staging->deliveries[t]));
    json_t *summary =
        json_pack("{so sI sI sf so}", "name", plain_json(record->name), "id", (json_int_t)record->id, "steps",
                  (json_int_t)record->step, "seconds", (double)record->active_us / SECOND, "tasks", tasks);
    bool ok =
        outdir_report(staging->outdir, is_complete ? FOLDER_SUMMARY : FOLDER_UNFINISHED, summary, error);
    json_decref(summary);
    return ok;
}

#include "executor/attempt.h"

#include "executor/live_log.h"
#include "os/clock.h"
#include "os/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOG_END_BYTES = 1500, LOG_END_LINES = 15 };
/* An input that was made a moment ago may not be in the root's catalog yet. */
#define INPUT_PATIENCE_US (3 * SECOND)
#define LEAST_INPUT_GAP_US (2 * MILLISECOND)

bool attempt_fail(struct local_attempt *attempt, enum task_verdict verdict, const char *format, ...)
{
    char cause[ERROR_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    attempt->outcome.verdict = verdict;
    attempt->outcome.cause = pool_text(attempt->pool, cause);
    attempt->outcome.outputs_count = 0;
    return false;
}

static bool fail_with(struct local_attempt *attempt, const char *what, const struct error *error)
{
    return attempt_fail(attempt, error->code == EXIT_INTERRUPTED ? VERDICT_STOPPED : VERDICT_FAILED,
                        "%s (%s)", what, error->text);
}

static bool connect_for(struct workspace *workspace, const struct blob *blob, struct error *error)
{
    if (blob_is_inline(blob) || workspace->pipeline.contact)
        return true;
    workspace->pipeline.contact = contact_open(workspace->address, &workspace->key, error);
    if (!workspace->pipeline.contact)
        return false;
    contact_set_patience(workspace->pipeline.contact, NEVER);
    contact_watch(workspace->pipeline.contact, -1, workspace->stop_fd);
    return true;
}

static void disconnect(struct workspace *workspace)
{
    pipeline_free(&workspace->pipeline);
    if (workspace->pipeline.contact)
        contact_close(workspace->pipeline.contact);
    workspace->pipeline = (struct pipeline){0};
}

static bool stage(struct local_attempt *attempt, struct blob_folder work, const struct flow_file *file)
{
    struct workspace *workspace = attempt->workspace;
    struct error error;
    if (!flow_path_is_tidy(file->path) || !blob_is_sane(&file->blob))
        return attempt_fail(attempt, VERDICT_HOPELESS, "came with a damaged list of inputs");
    int64_t began_us = clock_now();
    bool ok = connect_for(workspace, &file->blob, &error);
    while (ok) {
        enum fetch_result result =
            blob_get(&workspace->pipeline, attempt->order->mark.job_key, work, file, &error);
        int64_t spent_us = clock_now() - began_us;
        if (result == FETCH_DONE) {
            attempt->outcome.staged_us += spent_us;
            return true;
        }
        if (result == FETCH_HOLE && spent_us > INPUT_PATIENCE_US)
            return attempt_fail(attempt, VERDICT_STRANDED, "could not reach a holder of %s", file->path);
        ok = result == FETCH_HOLE &&
             contact_sleep(workspace->pipeline.contact, LEAST_INPUT_GAP_US + spent_us / 2, &error);
    }
    return fail_with(attempt, "could not get its inputs", &error);
}

static bool prepare(struct local_attempt *attempt, struct blob_folder work)
{
    const struct task_order *order = attempt->order;
    for (size_t i = 0; i < order->inputs_count; i++)
        if (!stage(attempt, work, &order->inputs[i]))
            return false;
    for (size_t i = 0; i < order->outputs_count; i++)
        if (!flow_path_is_tidy(order->outputs[i]) || !blob_make_parents(work, order->outputs[i]))
            return attempt_fail(attempt, VERDICT_HOPELESS, "has no folder for its output %s",
                                order->outputs[i]);
    return true;
}

static bool store(struct local_attempt *attempt, const char *path, struct blob *blob, struct error *error)
{
    struct workspace *workspace = attempt->workspace;
    struct blob_folder anywhere = {.fd = AT_FDCWD, .name = ""};
    return blob_describe(anywhere, path, attempt->pool, blob, error) && connect_for(workspace, blob, error) &&
           (blob_is_inline(blob) ||
            blob_put(&workspace->pipeline, workspace->address, attempt->order->mark.job_key, anywhere,
                     &(struct flow_file){.path = path, .blob = *blob}, error) == FETCH_DONE);
}

/* A simulation writes all its results into one folder; an output takes the one of the same name. */
static const char *find_output(struct local_attempt *attempt, const char *name)
{
    bool is_command = flow_task_is_command(&attempt->order->task);
    const char *folder = is_command ? attempt->work : attempt->results;
    const char *path = pool_format(attempt->pool, "%s%s", folder, is_command ? name : basename(name));
    char *place = realpath(path, NULL);
    struct stat status;
    if (!place || stat(place, &status))
        attempt_fail(attempt, VERDICT_HOPELESS, "did not make its output %s", name);
    else if (strncmp(place, folder, strlen(folder)) != 0)
        attempt_fail(attempt, VERDICT_HOPELESS, "made its output %s a link that leaves its folder", name);
    else if (!S_ISREG(status.st_mode))
        attempt_fail(attempt, VERDICT_HOPELESS, "made its output %s as something other than a plain file",
                     name);
    free(place);
    return attempt->outcome.verdict == VERDICT_DONE ? path : NULL;
}

void attempt_store_outputs(struct local_attempt *attempt)
{
    struct task_outcome *outcome = &attempt->outcome;
    size_t count = attempt->order->outputs_count;
    struct error error;
    outcome->outputs = pool_alloc(attempt->pool, count, sizeof *outcome->outputs);
    for (size_t i = 0; i < count; i++) {
        const char *path = find_output(attempt, attempt->order->outputs[i]);
        if (!path)
            return;
        if (!store(attempt, path, &outcome->outputs[i], &error)) {
            fail_with(attempt, "could not store its outputs", &error);
            return;
        }
    }
    outcome->outputs_count = count;
}

static const char *read_log_end(const struct local_attempt *attempt)
{
    char *text = pool_alloc(attempt->pool, LOG_END_BYTES + 1, 1);
    off_t size = lseek(attempt->log_fd, 0, SEEK_END);
    int64_t end = max64(pread(attempt->log_fd, text, LOG_END_BYTES, max64(size - LOG_END_BYTES, 0)), 0);
    while (end && text[end - 1] == '\n')
        text[--end] = '\0';
    for (int lines = 0; end-- > 0;) {
        if (text[end] == '\n' && ++lines == LOG_END_LINES)
            return text + end + 1;
        if (!text[end])
            text[end] = ' ';
    }
    return text;
}

/* A failure keeps its own cause even if its log cannot be stored. */
static void store_log(struct local_attempt *attempt)
{
    struct task_outcome *outcome = &attempt->outcome;
    struct error error;
    struct blob log;
    if (store(attempt, attempt->log, &log, &error))
        outcome->log = log;
    else if (outcome->verdict == VERDICT_DONE || error.code == EXIT_INTERRUPTED)
        fail_with(attempt, "could not store its log", &error);
    if (outcome->verdict != VERDICT_DONE)
        outcome->log_end = read_log_end(attempt);
}

static int make_folders(struct local_attempt *attempt)
{
    struct workspace *workspace = attempt->workspace;
    if (!workspace->home) {
        char *fresh = pool_format(attempt->pool, "%s/XXXXXX", workspace->folder);
        if (!mkdtemp(fresh) || mkdir(pool_format(attempt->pool, "%s/work", fresh), 0700))
            return -1;
        workspace->home = mem_text(fresh);
    }
    const char *home = attempt->home = workspace->home;
    attempt->work = pool_format(attempt->pool, "%s/work/", home);
    attempt->results = pool_format(attempt->pool, "%s/results/", home);
    attempt->log = live_log_path(workspace->folder, &attempt->order->mark, attempt->pool);
    attempt->log_fd = open(attempt->log, O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    return attempt->log_fd < 0 ? -1 : open(attempt->work, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Deleting a folder can take longer than a short task does, so one that can be emptied is used again. */
static bool empty_folders(const struct local_attempt *attempt)
{
    const char *work = pool_format(attempt->pool, "%s/work", attempt->home);
    struct stat status;
    DIR *entries = !lstat(work, &status) && status.st_mode == (S_IFDIR | 0700) ? opendir(work) : NULL;
    bool ok = entries && files_remove_tree(pool_format(attempt->pool, "%s/tmp", attempt->home)) &&
              files_remove_tree(pool_format(attempt->pool, "%s/results", attempt->home));
    for (const struct dirent *entry; ok && (entry = readdir(entries));)
        ok = !flow_path_is_tidy(entry->d_name) || /* . and .. */
             files_remove_tree(pool_format(attempt->pool, "%s/%s", work, entry->d_name));
    if (entries)
        closedir(entries);
    return ok;
}

bool task_attempt_begin(struct local_attempt *attempt)
{
    attempt->outcome = (struct task_outcome){.mark = attempt->order->mark};
    attempt->log_fd = attempt->chmod_fd = -1;
    attempt->work_fd = make_folders(attempt);
    if (attempt->work_fd < 0)
        return attempt_fail(attempt, VERDICT_FAILED, "got no folder in %s (%s)", attempt->workspace->folder,
                            strerror(errno));
    return prepare(attempt, (struct blob_folder){.fd = attempt->work_fd, .name = ""});
}

void task_attempt_end(struct local_attempt *attempt)
{
    struct workspace *workspace = attempt->workspace;
    if (attempt->work_fd >= 0 && attempt->outcome.verdict != VERDICT_STOPPED)
        store_log(attempt);
    /* A connection that was told to stop stays so. */
    if (attempt->outcome.verdict != VERDICT_DONE)
        disconnect(workspace);
    files_close(attempt->work_fd);
    files_close(attempt->log_fd);
    files_close(attempt->chmod_fd);
    if (attempt->home && (attempt->outcome.verdict != VERDICT_DONE || !empty_folders(attempt))) {
        files_remove_tree(attempt->home);
        free(workspace->home);
        workspace->home = NULL;
    }
}

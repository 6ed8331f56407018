#include "executor/attempt.h"

#include "executor/command.h"
#include "executor/simulation.h"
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
#define LOG_NAME "log"
/* An input that was made a moment ago may not be in the root's catalog yet. */
#define INPUT_PATIENCE_US (3 * SECOND)
#define LEAST_INPUT_GAP_US (2 * MILLISECOND)

bool attempt_fail(struct attempt_site *site, enum task_verdict verdict, const char *format, ...)
{
    char cause[ERROR_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    site->outcome->verdict = verdict;
    site->outcome->cause = pool_text(site->pool, cause);
    site->outcome->outputs_count = 0;
    return false;
}

static bool fail_with(struct attempt_site *site, const char *what, const struct error *error)
{
    return attempt_fail(site, error->code == EXIT_INTERRUPTED ? VERDICT_STOPPED : VERDICT_FAILED, "%s (%s)",
                        what, error->text);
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

static bool stage(struct workspace *workspace, struct attempt_site *site, struct blob_folder work,
                  const struct flow_file *file)
{
    struct error error;
    if (!flow_path_is_tidy(file->path) || !blob_is_sane(&file->blob))
        return attempt_fail(site, VERDICT_HOPELESS, "came with a damaged list of inputs");
    int64_t began_us = clock_now();
    bool ok = connect_for(workspace, &file->blob, &error);
    while (ok) {
        enum fetch_result result =
            blob_get(&workspace->pipeline, site->order->mark.job_key, work, file, &error);
        int64_t spent_us = clock_now() - began_us;
        if (result == FETCH_DONE) {
            site->outcome->staged_us += spent_us;
            return true;
        }
        if (result == FETCH_HOLE && spent_us > INPUT_PATIENCE_US)
            return attempt_fail(site, VERDICT_STRANDED, "could not reach a holder of %s", file->path);
        ok = result == FETCH_HOLE &&
             contact_sleep(workspace->pipeline.contact, LEAST_INPUT_GAP_US + spent_us / 2, &error);
    }
    return fail_with(site, "could not get its inputs", &error);
}

static bool prepare(struct workspace *workspace, struct attempt_site *site, struct blob_folder work)
{
    const struct task_order *order = site->order;
    for (size_t i = 0; i < order->inputs_count; i++)
        if (!stage(workspace, site, work, &order->inputs[i]))
            return false;
    for (size_t i = 0; i < order->outputs_count; i++)
        if (!flow_path_is_tidy(order->outputs[i]) || !blob_make_parents(work, order->outputs[i]))
            return attempt_fail(site, VERDICT_HOPELESS, "has no folder for its output %s", order->outputs[i]);
    return true;
}

static bool store(struct workspace *workspace, struct attempt_site *site, const char *path, struct blob *blob,
                  struct error *error)
{
    struct blob_folder anywhere = {.fd = AT_FDCWD, .name = ""};
    return blob_describe(anywhere, path, site->pool, blob, error) && connect_for(workspace, blob, error) &&
           (blob_is_inline(blob) ||
            blob_put(&workspace->pipeline, workspace->address, site->order->mark.job_key, anywhere,
                     &(struct flow_file){.path = path, .blob = *blob}, error) == FETCH_DONE);
}

/* A simulation writes all its results into one folder; an output takes the one of the same name. */
static const char *find_output(struct attempt_site *site, const char *name)
{
    bool is_command = flow_task_is_command(&site->order->task);
    const char *folder = is_command ? site->work : site->results;
    const char *path = pool_format(site->pool, "%s%s", folder, is_command ? name : basename(name));
    char *place = realpath(path, NULL);
    struct stat status;
    if (!place || stat(place, &status))
        attempt_fail(site, VERDICT_HOPELESS, "did not make its output %s", name);
    else if (strncmp(place, folder, strlen(folder)) != 0)
        attempt_fail(site, VERDICT_HOPELESS, "made its output %s a link that leaves its folder", name);
    else if (!S_ISREG(status.st_mode))
        attempt_fail(site, VERDICT_HOPELESS, "made its output %s as something other than a plain file", name);
    free(place);
    return site->outcome->verdict == VERDICT_DONE ? path : NULL;
}

static bool store_outputs(struct workspace *workspace, struct attempt_site *site)
{
    struct task_outcome *outcome = site->outcome;
    size_t count = site->order->outputs_count;
    struct error error;
    outcome->outputs = pool_alloc(site->pool, count, sizeof *outcome->outputs);
    for (size_t i = 0; i < count; i++) {
        const char *path = find_output(site, site->order->outputs[i]);
        if (!path)
            return false;
        if (!store(workspace, site, path, &outcome->outputs[i], &error))
            return fail_with(site, "could not store its outputs", &error);
    }
    outcome->outputs_count = count;
    return true;
}

static const char *read_log_end(const struct attempt_site *site)
{
    char *text = pool_alloc(site->pool, LOG_END_BYTES + 1, 1);
    off_t size = lseek(site->log_fd, 0, SEEK_END);
    int64_t end = max64(pread(site->log_fd, text, LOG_END_BYTES, max64(size - LOG_END_BYTES, 0)), 0);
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
static void store_log(struct workspace *workspace, struct attempt_site *site)
{
    struct task_outcome *outcome = site->outcome;
    struct error error;
    struct blob log;
    if (store(workspace, site, pool_format(site->pool, "%s/" LOG_NAME, site->home), &log, &error))
        outcome->log = log;
    else if (outcome->verdict == VERDICT_DONE || error.code == EXIT_INTERRUPTED)
        fail_with(site, "could not store its log", &error);
    if (outcome->verdict != VERDICT_DONE)
        outcome->log_end = read_log_end(site);
}

static int make_folders(struct workspace *workspace, struct attempt_site *site)
{
    if (!workspace->home) {
        char *fresh = pool_format(site->pool, "%s/XXXXXX", workspace->folder);
        if (!mkdtemp(fresh) || mkdir(pool_format(site->pool, "%s/work", fresh), 0700))
            return -1;
        workspace->home = mem_text(fresh);
    }
    const char *home = site->home = workspace->home;
    site->work = pool_format(site->pool, "%s/work/", home);
    site->results = pool_format(site->pool, "%s/results/", home);
    site->log_fd =
        open(pool_format(site->pool, "%s/" LOG_NAME, home), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    return site->log_fd < 0 ? -1 : open(site->work, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Deleting a folder can take longer than a short task does, so one that can be emptied is used again. */
static bool empty_folders(const struct attempt_site *site)
{
    const char *work = pool_format(site->pool, "%s/work", site->home);
    struct stat status;
    DIR *entries = !lstat(work, &status) && status.st_mode == (S_IFDIR | 0700) ? opendir(work) : NULL;
    bool ok = entries && !unlink(pool_format(site->pool, "%s/" LOG_NAME, site->home)) &&
              files_remove_tree(pool_format(site->pool, "%s/results", site->home));
    for (const struct dirent *entry; ok && (entry = readdir(entries));)
        ok = !flow_path_is_tidy(entry->d_name) || /* . and .. */
             files_remove_tree(pool_format(site->pool, "%s/%s", work, entry->d_name));
    if (entries)
        closedir(entries);
    return ok;
}

struct task_outcome attempt_run(struct workspace *workspace, const struct task_order *order,
                                struct pool *pool)
{
    struct task_outcome outcome = {.mark = order->mark};
    struct attempt_site site = {
        .workspace = workspace, .order = order, .pool = pool, .outcome = &outcome, .log_fd = -1};
    struct blob_folder work = {.fd = make_folders(workspace, &site), .name = ""};
    if (work.fd < 0)
        attempt_fail(&site, VERDICT_FAILED, "got no folder in %s (%s)", workspace->folder, strerror(errno));
    else if (prepare(workspace, &site, work) &&
             (flow_task_is_command(&order->task) ? command_run : simulation_run)(&site))
        store_outputs(workspace, &site);
    if (work.fd >= 0 && outcome.verdict != VERDICT_STOPPED)
        store_log(workspace, &site);
    /* A connection that was told to stop stays so. */
    if (outcome.verdict != VERDICT_DONE)
        disconnect(workspace);
    files_close(work.fd);
    files_close(site.log_fd);
    if (site.home && (outcome.verdict != VERDICT_DONE || !empty_folders(&site))) {
        files_remove_tree(site.home);
        free(workspace->home);
        workspace->home = NULL;
    }
    return outcome;
}

#include "output/outdir.h"

#include "base/random.h"
#include "job/cadence.h"
#include "os/files.h"
#include "output/monitor_file.h"
#include "output/partial.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct outdir {
    struct folder folder;
    struct folder_scan found; /* once the folder is taken, its manifest is `new` */
    bool was_made, has_hidden_summary, is_taken;
};

static bool unusable(const char *path, struct error *error)
{
    return error_set(error, EXIT_BAD_INPUT,
                     "cannot write results to %s: %s; choose another folder with --output", path,
                     strerror(errno));
}

/* Whether the nearest ancestor that exists lets us make the rest. */
static bool check_ancestor(const char *path, struct error *error)
{
    char *ancestor = mem_format("%s%s", path[0] == '/' ? "" : "./", path), *slash;
    bool ok = false;
    while ((slash = strrchr(ancestor, '/'))) {
        slash[1] = '\0';
        ok = access(ancestor, W_OK | X_OK) == 0;
        if (ok || errno != ENOENT)
            break;
        *slash = '\0';
    }
    ok = ok || unusable(path, error);
    free(ancestor);
    return ok;
}

static bool lock(struct folder *folder, struct error *error)
{
    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0 || access(folder->path, W_OK | X_OK) != 0)
        return unusable(folder->path, error);
    /* Some network file systems have no locks, which must not keep results from being written. */
    if (flock(folder->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(
            error, EXIT_BAD_INPUT,
            "another program is writing results to %s; wait for it, or choose another folder with --output",
            folder->path);
    return true;
}

struct outdir *outdir_open(const struct folder_claim *claim, struct error *error)
{
    struct outdir *outdir = mem_zeroed(1, sizeof *outdir);
    outdir->folder = (struct folder){.path = mem_text(claim->path), .fd = -1};
    bool is_new = access(claim->path, F_OK) != 0;
    bool ok =
        (files_make_open_folder(claim->path) || unusable(claim->path, error)) && lock(&outdir->folder, error);
    outdir->was_made = ok && is_new;
    if (ok && outdir_scan(outdir, claim, error))
        return outdir;
    outdir_close(outdir);
    return NULL;
}

bool outdir_check(const struct folder_claim *claim, struct error *error)
{
    if (access(claim->path, F_OK) != 0)
        return errno == ENOENT ? check_ancestor(claim->path, error) : unusable(claim->path, error);
    struct outdir *outdir = outdir_open(claim, error);
    bool ok = outdir;
    outdir_close(outdir);
    return ok;
}

void outdir_close(struct outdir *outdir)
{
    if (!outdir)
        return;
    if (outdir->was_made)
        rmdir(outdir->folder.path);
    files_close(outdir->folder.fd);
    folder_scan_free(&outdir->found);
    free((char *)outdir->folder.path);
    free(outdir);
}

bool outdir_scan(struct outdir *outdir, const struct folder_claim *claim, struct error *error)
{
    outdir->is_taken = false;
    return folder_scan_make(&outdir->found, &outdir->folder, claim, error);
}

const struct folder *outdir_folder(const struct outdir *outdir)
{
    return &outdir->folder;
}

/* An inode alone is used again as soon as its folder is deleted. */
uint64_t outdir_identity(const struct outdir *outdir)
{
    struct stat status = {0};
    char host[HOST_NAME_MAX + 1] = "", *path = realpath(outdir->folder.path, NULL);
    fstat(outdir->folder.fd, &status);
    gethostname(host, sizeof host);
    uint64_t place = hash_pair(hash_text(host), hash_text(path ? path : outdir->folder.path));
    free(path);
    return hash_pair(place, hash_pair(status.st_dev, status.st_ino)) | 1;
}

struct folder_state outdir_state(const struct outdir *outdir, struct pool *pool)
{
    const struct folder_scan *found = &outdir->found;
    struct folder_state state = {.is_used = found->carries_on,
                                 .dataset = found->old.dataset,
                                 .held = pool_alloc(pool, found->outputs.count, sizeof *state.held),
                                 .until_unmet_to = found->until_unmet_to};
    for (size_t i = 0; i < found->outputs.count; i++)
        if (found->held[i] >= 0)
            state.held[state.held_count++] =
                (struct output_mark){.output = found->outputs.at[i].id, .step = found->held[i]};
    return state;
}

/* A flow may have a file of its own by that name. */
static bool is_report(const struct outdir *outdir, const char *name)
{
    const struct manifest_entry *entry = manifest_find(&outdir->found.new, name);
    return entry && entry->definition == DEFINED_BY_JOB;
}

static bool hide_summary(struct outdir *outdir, struct error *error)
{
    const struct folder *folder = &outdir->folder;
    if (outdir->found.is_complete || !is_report(outdir, FOLDER_SUMMARY))
        return true;
    if (renameat(folder->fd, FOLDER_SUMMARY, folder->fd, FOLDER_HIDDEN_SUMMARY) != 0)
        return errno == ENOENT || folder_fail(folder, FOLDER_SUMMARY, error);
    outdir->has_hidden_summary = true;
    folder_sync(folder);
    return true;
}

/* What --restart will replace stays whole until then. */
bool outdir_hide_summary(struct outdir *outdir, struct error *error)
{
    return outdir->found.starts_over || hide_summary(outdir, error);
}

void outdir_restore_summary(struct outdir *outdir)
{
    if (outdir->has_hidden_summary)
        renameat(outdir->folder.fd, FOLDER_HIDDEN_SUMMARY, outdir->folder.fd, FOLDER_SUMMARY);
    outdir->has_hidden_summary = false;
}

bool outdir_is_spoiled(const struct outdir *outdir, const struct job_record *record)
{
    const struct folder_scan *found = &outdir->found;
    return outdir->is_taken ? record_spoils(record, found->new.dataset)
                            : found->carries_on && record_spoils(record, found->old.dataset);
}

bool outdir_may_take(const struct outdir *outdir, const struct job *job, const struct job_record *record)
{
    const struct folder_scan *found = &outdir->found;
    bool may_end_short = job->monitor.has_until && max64(found->until_unmet_to, record->step) < found->reach;
    return record->is_proven && (!may_end_short || record->state == JOB_DONE || record->state == JOB_FAILED);
}

/* Samples that the job's own cannot continue without a gap are set aside. */
static bool place_output(struct outdir *outdir, const struct job *job, size_t index, int64_t from,
                         struct error *error)
{
    struct folder_scan *found = &outdir->found;
    const struct output *output = &found->outputs.at[index];
    struct file_name name = manifest_name_of(job, output), hidden = partial_name(name.text, PARTIAL_GROWING);
    struct manifest_entry *entry = manifest_find(&found->new, name.text);
    const struct manifest_entry *was = manifest_find(&found->old, name.text);
    int64_t held = found->held[index];
    bool is_padding = output->kind == OUTPUT_PROBE && held < 0 && found->carries_on && was &&
                      was->definition == entry->definition;
    if (held < from)
        entry->from = from;
    if (held >= 0 && held < from && output->kind != OUTPUT_VIEW)
        folder_scan_discard(found, job, index);
    return !is_padding || folder_delete(&outdir->folder, hidden.text, error);
}

static bool clear_stale(struct outdir *outdir, const struct job *job, struct error *error)
{
    const struct folder *folder = &outdir->folder;
    struct folder_scan *found = &outdir->found;
    struct file_name index = folder_name(job->name, ".xdmf");
    /* The index would name files that are gone. It is made again from those that stay. */
    if (found->stale.count && is_report(outdir, index.text) && !folder_delete(folder, index.text, error))
        return false;
    if (!found->starts_over)
        return folder_set_aside(folder, &found->stale, error);
    vec_each (path, &found->stale)
        if (!folder_delete(folder, *path, error))
            return false;
    return true;
}

static bool delete_report(struct outdir *outdir, const char *name, struct error *error)
{
    return !is_report(outdir, name) || folder_delete(&outdir->folder, name, error);
}

/* The checksum leaves out a last row that the monitor's writer would remove. */
static bool write_manifest(struct outdir *outdir, const struct job *job, struct error *error)
{
    struct manifest *manifest = &outdir->found.new;
    if (job->monitor.every) {
        int64_t from = manifest_find(manifest, FOLDER_MONITOR)->from;
        manifest->monitor = folder_checksum(&outdir->folder, FOLDER_MONITOR,
                                            monitor_file_scan(&outdir->folder, job, from).size);
    }
    return manifest_write(manifest, &outdir->folder, error);
}

bool outdir_take(struct outdir *outdir, const struct folder_claim *claim, const struct job_record *record,
                 struct error *error)
{
    struct folder_scan *found = &outdir->found;
    bool ok = outdir_scan(outdir, claim, error);
    if (ok && record->state == JOB_DONE && record->step < found->reach)
        ok = folder_scan_refuse_end(found, &outdir->folder, record->step, error);
    if (!ok) {
        outdir_restore_summary(outdir);
        return false;
    }
    ok = hide_summary(outdir, error);
    found->new.dataset = record->dataset;
    outdir->has_hidden_summary = false;
    for (size_t i = 0; ok && i < found->outputs.count; i++)
        ok = place_output(outdir, claim->job, i, record_output_from(record, found->outputs.at[i].id), error);
    outdir->is_taken = ok && clear_stale(outdir, claim->job, error) &&
                       delete_report(outdir, FOLDER_UNFINISHED, error) &&
                       write_manifest(outdir, claim->job, error) &&
                       folder_delete(&outdir->folder, FOLDER_HIDDEN_SUMMARY, error);
    return outdir->is_taken;
}

int64_t outdir_output_from(const struct outdir *outdir, const struct job *job, const struct output *output)
{
    assert(outdir->is_taken);
    return manifest_find(&outdir->found.new, manifest_name_of(job, output).text)->from;
}

int64_t outdir_earlier_end(const struct outdir *outdir)
{
    assert(outdir->is_taken);
    return outdir->found.new.step;
}

bool outdir_drop_summary(struct outdir *outdir, struct error *error)
{
    assert(outdir->is_taken);
    bool ok = delete_report(outdir, FOLDER_SUMMARY, error);
    folder_sync(&outdir->folder);
    return ok;
}

bool outdir_mark_gap(struct outdir *outdir, const struct output *output, struct error *error)
{
    assert(outdir->is_taken && output->kind != OUTPUT_VIEW);
    struct manifest *manifest = &outdir->found.new;
    bool is_new = false;
    vec_each (entry, &manifest->entries) {
        if ((*entry)->definition == output->id) {
            (*entry)->definition = DEFINED_WITH_GAP;
            is_new = true;
        }
    }
    return !is_new || manifest_write(manifest, &outdir->folder, error);
}

bool outdir_note_rows(struct outdir *outdir, const struct job *job, struct error *error)
{
    assert(outdir->is_taken);
    return !job->monitor.every || write_manifest(outdir, job, error);
}

bool outdir_set_aside(struct outdir *outdir, const path_list *paths, struct error *error)
{
    assert(outdir->is_taken);
    return folder_set_aside(&outdir->folder, paths, error);
}

static bool may_be_due(const struct job *job, const char *pattern, int64_t step)
{
    for (size_t v = 0; v < job->views_count; v++)
        if (!strcmp(folder_name(job->views[v].name, ".*.npy").text, pattern))
            return cadence_may_be_due_from(job, &job->views[v], &(range_set){0}, step) == step;
    return false;
}

bool outdir_begin_end(struct outdir *outdir, const struct job *job, int64_t step, struct error *error)
{
    struct manifest *manifest = &outdir->found.new;
    assert(outdir->is_taken);
    if (step < outdir->found.reach)
        return folder_scan_refuse_end(&outdir->found, &outdir->folder, step, error);
    name_list names = {0};
    path_list undue = {0};
    folder_list(&outdir->folder, &names);
    vec_each (name, &names) {
        struct file_name pattern;
        int64_t at = folder_parse_name(name->text, &pattern);
        const struct manifest_entry *entry = at < 0 ? NULL : manifest_find(manifest, pattern.text);
        if (entry && !may_be_due(job, pattern.text, min64(at, JOB_MAX_STEPS)))
            vec_push(&undue, name->text);
    }
    manifest->step = step;
    bool ok = folder_set_aside(&outdir->folder, &undue, error) && write_manifest(outdir, job, error);
    vec_free(&undue);
    vec_free(&names);
    return ok;
}

bool outdir_make_way(struct outdir *outdir, const char *name, struct error *error)
{
    return !folder_scan_is_input(&outdir->found, &outdir->folder, name) ||
           outdir_set_aside(outdir, &(path_list){.at = &name, .count = 1}, error);
}

bool outdir_report(struct outdir *outdir, const char *name, const json_t *report, struct error *error)
{
    assert(outdir->is_taken);
    folder_sync(&outdir->folder);
    bool ok = !is_report(outdir, name) || partial_write_json(&outdir->folder, name, report, error);
    folder_sync(&outdir->folder);
    return ok;
}

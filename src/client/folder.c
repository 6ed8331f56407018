#include "client/folder.h"

#include "base/random.h"
#include "client/partial.h"
#include "client/plain.h"
#include "job/input.h"
#include "os/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MARKER_FORMAT = 1, STEP_DIGITS = 8, LONGEST_STEM = 200 };

/* {"format", "name", "identity", "files": {NAME or PATTERN: a hash of its definition}} */
#define MARKER ".gridnode.json"
#define REMEDY "choose another folder with --output, or give --restart to replace them"

struct file_name folder_name(const char *name, const char *suffix)
{
    char *stem = plain_line(*name ? name : "_");
    size_t length = strnlen(stem, LONGEST_STEM);
    while ((stem[length] & 0xc0) == 0x80)
        length--;
    for (size_t i = 0; i < length; i++)
        if (strchr("/\\*:", stem[i]) || (i == 0 && strchr(".- ", stem[i])))
            stem[i] = '_';
    struct file_name safe;
    snprintf(safe.text, sizeof safe.text, "%.*s%s", (int)length, stem, suffix);
    free(stem);
    return safe;
}

struct file_name folder_step_name(const char *name, int64_t step)
{
    char suffix[32];
    snprintf(suffix, sizeof suffix, ".%0*" PRId64 ".npy", STEP_DIGITS, step);
    return folder_name(name, suffix);
}

int64_t folder_parse_name(const char *name, struct file_name *pattern)
{
    const char *ending = strrchr(name, '.');
    const char *dot = ending ? memrchr(name, '.', (size_t)(ending - name)) : NULL;
    size_t digits = dot ? strspn(dot + 1, "0123456789") : 0;
    if (digits < STEP_DIGITS || strcmp(dot + 1 + digits, ".npy") != 0) {
        snprintf(pattern->text, sizeof pattern->text, "%s", name);
        return -1;
    }
    snprintf(pattern->text, sizeof pattern->text, "%.*s.*.npy", (int)(dot - name), name);
    return strtoll(dot + 1, NULL, 10);
}

void folder_list(const struct folder *folder, name_list *names)
{
    struct dirent **entries;
    int count = scandirat(folder->fd, ".", &entries, NULL, NULL);
    for (int i = 0; i < count; i++) {
        struct file_name name;
        snprintf(name.text, sizeof name.text, "%s", entries[i]->d_name);
        vec_push(names, name);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

bool folder_has(const struct folder *folder, const char *name)
{
    return faccessat(folder->fd, name, F_OK, 0) == 0;
}

bool folder_fail(const struct folder *folder, const char *name, struct error *error)
{
    return error_set(
        error, EXIT_JOB_FAILED,
        "cannot write %s/%s: %s; the results wait on the grid, so put that right and run the same "
        "command again",
        folder->path, name, strerror(errno));
}

static json_t *hash_json(uint64_t hash)
{
    return json_sprintf("%016" PRIx64, hash);
}

static json_t *marker_files(const struct job *job)
{
    json_t *files = json_object();
    json_object_set_new(files, FOLDER_SUMMARY, hash_json(0));
    json_object_set_new(files, folder_name(job->name, ".xdmf").text, hash_json(0));
    for (size_t r = 0; r < job->results_count; r++) {
        const char *name = job->fields[job->results[r]].name;
        json_object_set_new(files, folder_name(name, ".npy").text, hash_json(0));
        json_object_set_new(files, folder_name(name, ".png").text, hash_json(0));
        json_object_set_new(files, folder_name(name, ".*.npy").text, hash_json(0));
    }
    for (size_t v = 0; v < job->views_count; v++) {
        struct job_view view = job->views[v];
        view.every = 0;
        bool is_snapshot = strcmp(view.name, job->fields[view.field].name) == 0;
        json_object_set_new(files, folder_name(view.name, ".*.npy").text,
                            hash_json(is_snapshot ? 0 : codec_hash(&job_view_codec, &view)));
    }
    for (size_t p = 0; p < job->probes_count; p++) {
        struct file_name name = folder_name(job->probes[p].name, ".npy");
        uint64_t hash = codec_hash(&job_probe_codec, &job->probes[p]);
        json_object_set_new(files, name.text, hash_json(hash));
        json_object_set_new(files, partial_name(name.text, PARTIAL_GROWING).text, hash_json(hash));
    }
    struct job_monitor columns = {.values = job->monitor.values, .values_count = job->monitor.values_count};
    if (job->monitor.every)
        json_object_set_new(files, FOLDER_MONITOR, hash_json(codec_hash(&job_monitor_codec, &columns)));
    return files;
}

static json_t *marker_for(const struct job *job)
{
    return json_pack("{si so so so}", "format", MARKER_FORMAT, "name", plain_json(job->name), "identity",
                     hash_json(job_identity(job)), "files", marker_files(job));
}

static json_t *read_marker(const struct folder *folder)
{
    int fd = openat(folder->fd, MARKER, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    json_t *marker = file ? json_loadf(file, 0, NULL) : NULL;
    if (file)
        fclose(file);
    return marker;
}

static json_t *definition(const json_t *marker, const char *name)
{
    struct file_name pattern;
    folder_parse_name(name, &pattern);
    return json_object_get(json_object_get(marker, "files"), pattern.text);
}

static bool is_same_job(const json_t *old, const json_t *new)
{
    return json_equal(json_object_get(old, "identity"), json_object_get(new, "identity"));
}

/* Another job's marker alone is no obstacle: that job may have failed before it wrote anything. */
static bool check_owner(const struct folder *folder, const json_t *old, const json_t *new,
                        struct error *error)
{
    if (json_integer_value(json_object_get(old, "format")) > MARKER_FORMAT)
        return error_set(error, EXIT_BAD_INPUT, "%s holds results from a newer version of gridnode; " REMEDY,
                         folder->path);
    if (is_same_job(old, new))
        return true;
    name_list names = {0};
    folder_list(folder, &names);
    const char *owner = json_string_value(json_object_get(old, "name"));
    bool ok = true;
    vec_each (name, &names) {
        if (ok && name->text[0] != '.' && owner && definition(old, name->text))
            ok = error_set(error, EXIT_BAD_INPUT,
                           "%s holds the results of another job (%s, with other numbers); " REMEDY,
                           folder->path, owner);
        else if (ok && name->text[0] != '.' && definition(new, name->text))
            ok = error_set(error, EXIT_BAD_INPUT,
                           "%s holds files such as %s that this job did not write; " REMEDY, folder->path,
                           name->text);
    }
    vec_free(&names);
    return ok;
}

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

static bool enter(struct folder *folder, const char *path, struct error *error)
{
    *folder = (struct folder){path, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (folder->fd < 0 || access(path, W_OK | X_OK) != 0)
        return unusable(path, error);
    /* Some network file systems have no locks, which must not keep results from being written. */
    if (flock(folder->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(
            error, EXIT_BAD_INPUT,
            "another program is writing results to %s; wait for it, or choose another folder with "
            "--output",
            path);
    return true;
}

static bool is_input(const struct folder *folder, const struct folder_claim *claim, const char *name)
{
    struct stat about;
    if (!claim->inputs || fstatat(folder->fd, name, &about, 0) != 0)
        return false;
    for (size_t f = 0; f < claim->job->fields_count; f++) {
        const struct job_input *input = &claim->inputs[f];
        if (input->path && input->opened.st_dev == about.st_dev && input->opened.st_ino == about.st_ino)
            return true;
    }
    return false;
}

/* An input that is named like one of the job's own snapshots would be taken for that snapshot. */
static bool spares_inputs(const struct folder *folder, const struct folder_claim *claim, struct error *error)
{
    name_list names = {0};
    folder_list(folder, &names);
    bool ok = true;
    vec_each (name, &names) {
        struct file_name pattern;
        if (ok && folder_parse_name(name->text, &pattern) >= 0 && is_input(folder, claim, name->text))
            ok = error_set(
                error, EXIT_BAD_INPUT,
                "the input %s/%s is a snapshot in the output folder; choose another folder with --output",
                folder->path, name->text);
    }
    vec_free(&names);
    return ok;
}

bool folder_check(const struct folder_claim *claim, struct error *error)
{
    const char *path = claim->path;
    if (access(path, F_OK) != 0)
        return errno == ENOENT ? check_ancestor(path, error) : unusable(path, error);
    struct folder folder;
    bool ok = enter(&folder, path, error) && spares_inputs(&folder, claim, error);
    if (ok && !claim->restart) {
        json_t *old = read_marker(&folder), *new = marker_for(claim->job);
        ok = check_owner(&folder, old, new, error);
        json_decref(old);
        json_decref(new);
    }
    folder_close(&folder);
    return ok;
}

static bool clear_stale(const struct folder *folder, const struct folder_claim *claim, const json_t *old,
                        const json_t *new, struct error *error)
{
    name_list names = {0};
    folder_list(folder, &names);
    bool ok = true, starts_over = claim->restart || !is_same_job(old, new);
    vec_each (name, &names) {
        json_t *was = definition(old, name->text), *is = definition(new, name->text);
        char *aside = mem_format("%s.old", name->text);
        int result = 0;
        /* An earlier job's u.npy may be this one's input, and is needed until it is replaced. */
        if (starts_over && (was || is) && !is_input(folder, claim, name->text))
            result = unlinkat(folder->fd, name->text, 0);
        else if (!starts_over && is && !json_equal(was, is))
            result = renameat(folder->fd, name->text, folder->fd, aside);
        ok = ok && (result == 0 || folder_fail(folder, name->text, error));
        free(aside);
    }
    vec_free(&names);
    return ok;
}

bool folder_open(struct folder *folder, const struct folder_claim *claim, struct error *error)
{
    const char *path = claim->path;
    *folder = (struct folder){path, -1};
    if (!files_make_open_folder(path))
        return unusable(path, error);
    if (!enter(folder, path, error)) {
        folder_close(folder);
        return false;
    }
    json_t *old = read_marker(folder), *new = marker_for(claim->job);
    bool ok = (claim->restart || check_owner(folder, old, new, error)) &&
              clear_stale(folder, claim, old, new, error);
    if (!claim->restart && is_same_job(old, new))
        json_object_update_missing(json_object_get(new, "files"), json_object_get(old, "files"));
    ok = ok && partial_write_json(folder, MARKER, new, error);
    json_decref(old);
    json_decref(new);
    if (!ok) {
        error->code = EXIT_BAD_INPUT;
        folder_close(folder);
    }
    return ok;
}

void folder_close(struct folder *folder)
{
    files_close(folder->fd);
    folder->fd = -1;
}

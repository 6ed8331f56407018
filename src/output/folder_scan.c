#include "output/folder_scan.h"

#include "job/cadence.h"
#include "job/plan.h"
#include "job/reader/input.h"
#include "output/monitor_file.h"
#include "output/partial.h"
#include "output/probe_file.h"

#include <fcntl.h>
#include <inttypes.h>

#define REMEDY "choose another folder with --output, or give --restart to replace them"

struct scanner {
    struct folder_scan *found;
    const struct folder *folder;
    const struct folder_claim *claim;
    int64_t until_met_at; /* by a row of monitor.csv; else NEVER */
    struct error *error;
};

bool folder_scan_is_input(const struct folder_scan *found, const struct folder *folder, const char *path)
{
    struct stat status;
    return fstatat(folder->fd, path, &status, 0) == 0 && map_get(&found->inputs, input_stamp(&status));
}

static bool is_final_field(const struct job *job, const char *name)
{
    for (size_t r = 0; r < job->results_count; r++)
        if (!strcmp(folder_name(job->fields[job->results[r]].name, ".npy").text, name))
            return true;
    return false;
}

/* An input that is named like a final field can stay until the end. Any other would be taken for an output.
 */
static bool note_file(struct scanner *scanner, const char *path)
{
    struct folder_scan *found = scanner->found;
    const struct manifest_entry *was = manifest_find(&found->old, path),
                                *is = manifest_find(&found->new, path);
    if (!was && !is)
        return true;
    if (folder_scan_is_input(found, scanner->folder, path))
        return !is || is_final_field(scanner->claim->job, path) ||
               error_set(scanner->error, EXIT_BAD_INPUT,
                         "the input %s/%s is named like one of the job's results; choose another folder with "
                         "--output",
                         scanner->folder->path, path);
    path = pool_text(&found->pool, path);
    vec_push(&found->files, path);
    if (!found->carries_on || !was || !is || was->definition != is->definition)
        vec_push(&found->stale, path);
    if (found->carries_on || found->starts_over || path[0] == '.')
        return true;
    /* Another job's manifest alone is no obstacle: that job may have written nothing. */
    if (was)
        return error_set(scanner->error, EXIT_BAD_INPUT,
                         "%s holds the results of another job (%s, with other numbers); " REMEDY,
                         scanner->folder->path, found->old.name);
    return is->definition == DEFINED_BY_TASK ||
           error_set(scanner->error, EXIT_BAD_INPUT,
                     "%s holds files such as %s that this job did not write; " REMEDY, scanner->folder->path,
                     path);
}

static bool note_nested_files(struct scanner *scanner, const struct manifest *manifest,
                              const struct manifest *except)
{
    vec_each (entry, &manifest->entries) {
        const char *path = (*entry)->name;
        if (strchr(path, '/') && !(except && manifest_find(except, path)) &&
            folder_has(scanner->folder, path) && !note_file(scanner, path))
            return false;
    }
    return true;
}

static bool note_files(struct scanner *scanner)
{
    struct folder_scan *found = scanner->found;
    name_list names = {0};
    folder_list(scanner->folder, &names);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++)
        ok = note_file(scanner, names.at[i].text);
    vec_free(&names);
    return ok && note_nested_files(scanner, &found->old, NULL) &&
           note_nested_files(scanner, &found->new, &found->old);
}

void folder_scan_discard(struct folder_scan *found, const struct job *job, size_t output)
{
    struct file_name name = manifest_name_of(job, &found->outputs.at[output]);
    struct file_name hidden = partial_name(name.text, PARTIAL_GROWING);
    vec_each (path, &found->files) {
        bool is_its = !strcmp(*path, name.text) || !strcmp(*path, hidden.text);
        for (size_t n = 0; found->outputs.at[output].kind == OUTPUT_MONITOR && n < job->monitor.arrays_count;
             n++)
            is_its |= !strcmp(*path, folder_name(job->monitor.arrays[n].name, ".npy").text);
        if (is_its)
            vec_push(&found->stale, *path);
    }
    found->held[output] = -1;
}

/* With another `every` it counts as a new output, unless the files that are there leave no gap. */
static int64_t scan_view(const struct scanner *scanner, const struct job_view *view,
                         const struct manifest_entry *was, struct manifest_entry *is)
{
    const struct job *job = scanner->claim->job;
    int64_t first = NEVER, last = 0;
    vec_each (path, &scanner->found->files) {
        struct file_name pattern;
        int64_t step = folder_parse_name(*path, &pattern);
        if (step <= 0 || strcmp(pattern.text, is->name) != 0)
            continue;
        first = step % is->every ? first : min64(first, step);
        last = max64(last, step);
    }
    if (was->from == MANIFEST_FROM_UNKNOWN)
        is->from = first == NEVER ? 0 : first;
    bool is_same = was->every == is->every && was->cadence == is->cadence;
    int64_t step = cadence_first_from(job, view, is->from);
    while (step <= max64(last, job->start.step) &&
           folder_has(scanner->folder, folder_step_name(view->name, step).text))
        step = cadence_first_from(job, view, step + 1);
    if (!view->clock)
        return is_same || (last && step > last) ? step : -1;
    /* Views are written in the order of their steps, and all before the summary. */
    int64_t written =
        folder_has(scanner->folder, FOLDER_SUMMARY) ? max64(last, scanner->found->old.step) : last;
    return is_same ? min64(step, max64(written + 1, is->from)) : -1;
}

/* A spreadsheet rounds what it saves, and these rows decide where `until` ends the job. */
static bool monitor_was_edited(const struct scanner *scanner)
{
    struct checksum written = scanner->found->old.monitor;
    return folder_checksum(scanner->folder, FOLDER_MONITOR, written.bytes).hash != written.hash;
}

static void scan_output(struct scanner *scanner, size_t index)
{
    struct folder_scan *found = scanner->found;
    const struct job *job = scanner->claim->job;
    const struct output *output = &found->outputs.at[index];
    struct file_name name = manifest_name_of(job, output);
    struct manifest_entry *was = manifest_find(&found->old, name.text),
                          *is = manifest_find(&found->new, name.text);
    if (!was || was->definition != is->definition)
        return;
    is->from = max64(was->from, 0);
    if (output->kind == OUTPUT_VIEW) {
        found->held[index] = scan_view(scanner, &job->views[output->index], was, is);
    } else if (output->kind == OUTPUT_PROBE) {
        if (!probe_file_is_sound(scanner->folder, job, &job->probes[output->index], is->from)) {
            folder_scan_discard(found, job, index);
            return;
        }
        int64_t last = probe_file_last_step(scanner->folder, job, &job->probes[output->index], is->from);
        found->held[index] = last < 0 ? -1 : last + output->every;
        found->reach = max64(found->reach, last);
    } else {
        struct monitor_scan scan = monitor_file_scan(scanner->folder, job, was->from);
        if (!scan.is_sound || (scan.reach && monitor_was_edited(scanner))) {
            folder_scan_discard(found, job, index);
            return;
        }
        is->from = scan.from;
        found->held[index] = scan.reach ? scan.next_step : -1;
        found->until_unmet_to = scan.from > job->start.step ? 0 : min64(scan.until_met_at, scan.next_step);
        scanner->until_met_at = scan.until_met_at;
    }
}

static void find_reach(struct scanner *scanner)
{
    struct folder_scan *found = scanner->found;
    vec_each (path, &found->files) {
        struct file_name pattern;
        const struct manifest_entry *was = manifest_find(&found->old, *path);
        int64_t step = folder_parse_name(*path, &pattern);
        if (was && step < 0 && was->definition == DEFINED_BY_JOB && strstr(*path, ".npy"))
            step = found->new.step = found->old.step;
        if (was && !strcmp(*path, FOLDER_MONITOR))
            step = monitor_file_last_step(scanner->folder);
        found->reach = was ? max64(found->reach, step) : found->reach;
    }
}

static bool lacks_nothing(const struct scanner *scanner)
{
    const struct folder_scan *found = scanner->found;
    const struct job *job = scanner->claim->job;
    bool has_all = !found->stale.count && folder_has(scanner->folder, FOLDER_SUMMARY);
    for (size_t i = 0; has_all && i < found->outputs.count; i++)
        has_all = found->held[i] > found->old.step;
    for (size_t r = 0; has_all && r < job->results_count; r++)
        has_all = folder_has(scanner->folder, folder_name(job->fields[job->results[r]].name, ".npy").text);
    return has_all;
}

bool folder_scan_refuse_end(const struct folder_scan *found, const struct folder *folder, int64_t step,
                            struct error *error)
{
    return error_set(error, EXIT_BAD_INPUT,
                     "%s holds this job's results up to step %" PRId64
                     ", and it would now end at step %" PRId64 "; " REMEDY,
                     folder->path, found->reach, step);
}

bool folder_scan_make(struct folder_scan *found, const struct folder *folder,
                      const struct folder_claim *claim, struct error *error)
{
    struct scanner scanner = {
        .found = found, .folder = folder, .claim = claim, .until_met_at = NEVER, .error = error};
    folder_scan_free(found);
    manifest_read(&found->old, folder, claim->job, claim->flow);
    manifest_describe(&found->new, claim->job, claim->flow);
    found->new.spec_hash = claim->spec_hash;
    for (size_t i = 0; i < claim->input_stamps_count; i++)
        map_put(&found->inputs, claim->input_stamps[i], found);
    struct stat status;
    if (!fstat(folder->fd, &status) && map_get(&found->inputs, input_folder_stamp(&status)))
        return error_set(error, EXIT_BAD_INPUT,
                         "the job reads its start or a series from %s, so its own results cannot go there; "
                         "choose another folder with --output",
                         folder->path);
    found->outputs = outputs_list(claim->job, &found->pool);
    found->held = pool_alloc(&found->pool, found->outputs.count, sizeof *found->held);
    for (size_t i = 0; i < found->outputs.count; i++)
        found->held[i] = -1;
    /* A flow that restarts replaces each output when its task has ended. */
    found->carries_on = found->old.identity == found->new.identity && (!claim->restart || claim->flow);
    found->starts_over = claim->restart && !found->carries_on;
    if (found->old.format > MANIFEST_FORMAT && !claim->restart)
        return error_set(error, EXIT_BAD_INPUT, "%s holds results from a newer version of gridnode; " REMEDY,
                         folder->path);
    if (!note_files(&scanner))
        return false;
    if (!found->carries_on || claim->flow)
        return true;
    for (size_t i = 0; i < found->outputs.count; i++)
        scan_output(&scanner, i);
    find_reach(&scanner);
    found->is_complete = found->old.spec_hash == claim->spec_hash && lacks_nothing(&scanner);
    int64_t end = min64(claim->job->steps, scanner.until_met_at);
    return end >= found->reach || folder_scan_refuse_end(found, folder, end, error);
}

void folder_scan_free(struct folder_scan *found)
{
    manifest_free(&found->old);
    manifest_free(&found->new);
    map_free(&found->inputs);
    vec_free(&found->files);
    vec_free(&found->stale);
    pool_free(&found->pool);
    *found = (struct folder_scan){0};
}

#include "output/folder_scan.h"

#include "job/parse/input.h"
#include "job/plan.h"
#include "output/monitor_file.h"
#include "output/partial.h"
#include "output/probe_file.h"

#include <fcntl.h>
#include <inttypes.h>

#define REMEDY "choose another folder with --output, or give --restart to replace them"

struct surveyor {
    struct folder_survey *survey;
    const struct folder *folder;
    const struct folder_claim *claim;
    int64_t until_met_at; /* by a row of monitor.csv; else NEVER */
    struct error *error;
};

bool folder_survey_is_input(const struct folder_survey *survey, const struct folder *folder, const char *path)
{
    struct stat status;
    return fstatat(folder->fd, path, &status, 0) == 0 && map_get(&survey->inputs, input_stamp(&status));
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
static bool note_file(struct surveyor *surveyor, const char *path)
{
    struct folder_survey *survey = surveyor->survey;
    const struct marker_entry *was = marker_find(&survey->old, path), *is = marker_find(&survey->new, path);
    if (!was && !is)
        return true;
    if (folder_survey_is_input(survey, surveyor->folder, path))
        return !is || is_final_field(surveyor->claim->job, path) ||
               error_set(surveyor->error, EXIT_BAD_INPUT,
                         "the input %s/%s is named like one of the job's results; choose another folder with "
                         "--output",
                         surveyor->folder->path, path);
    path = pool_text(&survey->pool, path);
    vec_push(&survey->files, path);
    if (!survey->carries_on || !was || !is || was->definition != is->definition)
        vec_push(&survey->stale, path);
    if (survey->carries_on || survey->starts_over || path[0] == '.')
        return true;
    /* Another job's marker alone is no obstacle: that job may have written nothing. */
    if (was)
        return error_set(surveyor->error, EXIT_BAD_INPUT,
                         "%s holds the results of another job (%s, with other numbers); " REMEDY,
                         surveyor->folder->path, survey->old.name);
    return is->definition == DEFINED_BY_TASK ||
           error_set(surveyor->error, EXIT_BAD_INPUT,
                     "%s holds files such as %s that this job did not write; " REMEDY, surveyor->folder->path,
                     path);
}

static bool note_nested_files(struct surveyor *surveyor, const struct marker *marker,
                              const struct marker *except)
{
    vec_each (entry, &marker->entries) {
        const char *path = (*entry)->name;
        if (strchr(path, '/') && !(except && marker_find(except, path)) &&
            folder_has(surveyor->folder, path) && !note_file(surveyor, path))
            return false;
    }
    return true;
}

static bool note_files(struct surveyor *surveyor)
{
    struct folder_survey *survey = surveyor->survey;
    name_list names = {0};
    folder_list(surveyor->folder, &names);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++)
        ok = note_file(surveyor, names.at[i].text);
    vec_free(&names);
    return ok && note_nested_files(surveyor, &survey->old, NULL) &&
           note_nested_files(surveyor, &survey->new, &survey->old);
}

void folder_survey_discard(struct folder_survey *survey, const struct job *job, size_t output)
{
    struct file_name name = marker_name_of(job, &survey->outputs.at[output]);
    struct file_name hidden = partial_name(name.text, PARTIAL_GROWING);
    vec_each (path, &survey->files)
        if (!strcmp(*path, name.text) || !strcmp(*path, hidden.text))
            vec_push(&survey->stale, *path);
    survey->held[output] = -1;
}

/* With another `every` it counts as a new output, unless the files that are there leave no gap. */
static int64_t survey_view(const struct surveyor *surveyor, const char *name, const struct marker_entry *was,
                           struct marker_entry *is)
{
    int64_t first = NEVER, last = 0;
    vec_each (path, &surveyor->survey->files) {
        struct file_name pattern;
        int64_t step = folder_parse_name(*path, &pattern);
        if (step <= 0 || strcmp(pattern.text, is->name) != 0)
            continue;
        first = step % is->every ? first : min64(first, step);
        last = max64(last, step);
    }
    if (was->from == MARKER_FROM_UNKNOWN)
        is->from = first == NEVER ? 0 : first;
    int64_t step = next_multiple(max64(is->from, 1) - 1, is->every);
    while (step <= last && folder_has(surveyor->folder, folder_step_name(name, step).text))
        step += is->every;
    return was->every == is->every || (last && step > last) ? step : -1;
}

static void survey_output(struct surveyor *surveyor, size_t index)
{
    struct folder_survey *survey = surveyor->survey;
    const struct job *job = surveyor->claim->job;
    const struct output *output = &survey->outputs.at[index];
    struct file_name name = marker_name_of(job, output);
    struct marker_entry *was = marker_find(&survey->old, name.text),
                        *is = marker_find(&survey->new, name.text);
    if (!was || was->definition != is->definition)
        return;
    is->from = max64(was->from, 0);
    if (output->kind == OUTPUT_VIEW) {
        survey->held[index] = survey_view(surveyor, job->views[output->index].name, was, is);
    } else if (output->kind == OUTPUT_PROBE) {
        if (!probe_file_is_sound(surveyor->folder, job, &job->probes[output->index], is->from)) {
            folder_survey_discard(survey, job, index);
            return;
        }
        int64_t last = probe_file_last_step(surveyor->folder, job, &job->probes[output->index], is->from);
        survey->held[index] = last < 0 ? -1 : last + output->every;
        survey->reach = max64(survey->reach, last);
    } else {
        struct monitor_scan scan = monitor_file_scan(surveyor->folder, job, was->from);
        if (!scan.is_sound) {
            folder_survey_discard(survey, job, index);
            return;
        }
        is->from = scan.from;
        survey->held[index] = scan.reach ? scan.next_step : -1;
        survey->until_unmet_to = scan.from ? 0 : min64(scan.until_met_at, scan.next_step);
        surveyor->until_met_at = scan.until_met_at;
    }
}

static void find_reach(struct surveyor *surveyor)
{
    struct folder_survey *survey = surveyor->survey;
    vec_each (path, &survey->files) {
        struct file_name pattern;
        const struct marker_entry *was = marker_find(&survey->old, *path);
        int64_t step = folder_parse_name(*path, &pattern);
        if (was && step < 0 && was->definition == DEFINED_BY_JOB && strstr(*path, ".npy"))
            step = survey->new.step = survey->old.step;
        if (was && !strcmp(*path, FOLDER_MONITOR))
            step = monitor_file_last_step(surveyor->folder);
        survey->reach = was ? max64(survey->reach, step) : survey->reach;
    }
}

static bool lacks_nothing(const struct surveyor *surveyor)
{
    const struct folder_survey *survey = surveyor->survey;
    const struct job *job = surveyor->claim->job;
    bool has_all = !survey->stale.count && folder_has(surveyor->folder, FOLDER_SUMMARY);
    for (size_t i = 0; has_all && i < survey->outputs.count; i++)
        has_all = survey->held[i] > survey->old.step;
    for (size_t r = 0; has_all && r < job->results_count; r++)
        has_all = folder_has(surveyor->folder, folder_name(job->fields[job->results[r]].name, ".npy").text);
    return has_all;
}

bool folder_survey_refuse_end(const struct folder_survey *survey, const struct folder *folder, int64_t step,
                              struct error *error)
{
    return error_set(error, EXIT_BAD_INPUT,
                     "%s holds this job's results up to step %" PRId64
                     ", and it would now end at step %" PRId64 "; " REMEDY,
                     folder->path, survey->reach, step);
}

bool folder_survey_make(struct folder_survey *survey, const struct folder *folder,
                        const struct folder_claim *claim, struct error *error)
{
    struct surveyor surveyor = {
        .survey = survey, .folder = folder, .claim = claim, .until_met_at = NEVER, .error = error};
    folder_survey_free(survey);
    marker_read(&survey->old, folder, claim->job, claim->flow);
    marker_describe(&survey->new, claim->job, claim->flow);
    survey->new.spec_hash = claim->spec_hash;
    for (size_t i = 0; i < claim->input_stamps_count; i++)
        map_put(&survey->inputs, claim->input_stamps[i], survey);
    survey->outputs = outputs_list(claim->job, &survey->pool);
    survey->held = pool_alloc(&survey->pool, survey->outputs.count, sizeof *survey->held);
    for (size_t i = 0; i < survey->outputs.count; i++)
        survey->held[i] = -1;
    /* A flow that restarts replaces each output when its task has ended. */
    survey->carries_on = survey->old.identity == survey->new.identity && (!claim->restart || claim->flow);
    survey->starts_over = claim->restart && !survey->carries_on;
    if (survey->old.format > MARKER_FORMAT && !claim->restart)
        return error_set(error, EXIT_BAD_INPUT, "%s holds results from a newer version of gridnode; " REMEDY,
                         folder->path);
    if (!note_files(&surveyor))
        return false;
    if (!survey->carries_on || claim->flow)
        return true;
    for (size_t i = 0; i < survey->outputs.count; i++)
        survey_output(&surveyor, i);
    find_reach(&surveyor);
    survey->is_complete = survey->old.spec_hash == claim->spec_hash && lacks_nothing(&surveyor);
    int64_t end = min64(claim->job->steps, surveyor.until_met_at);
    return end >= survey->reach || folder_survey_refuse_end(survey, folder, end, error);
}

void folder_survey_free(struct folder_survey *survey)
{
    marker_free(&survey->old);
    marker_free(&survey->new);
    map_free(&survey->inputs);
    vec_free(&survey->files);
    vec_free(&survey->stale);
    pool_free(&survey->pool);
    *survey = (struct folder_survey){0};
}

#include "client/results.h"

#include "cli/console.h"
#include "cli/describe.h"
#include "job/cadence.h"
#include "os/clock.h"
#include "output/array_file.h"
#include "output/monitor_file.h"
#include "output/picture.h"
#include "output/probe_file.h"
#include "output/xdmf.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

enum { LONGEST_PICTURE_SIDE = 1024, MOST_PICTURE_VALUES = 4 << 20 /* of all fields together */ };

#define ADVANCE_US (500 * MILLISECOND)
/* The index is written whole, so a long one is written less often. */
#define LEAST_INDEX_GAP_US (2 * SECOND)
#define INDEX_GAP_PER_COST 50

struct results {
    struct pipeline *pipeline;
    const struct plan *plan;
    struct outdir *outdir;
    const struct folder *folder;
    struct pool pool;
    struct outputs outputs;
    int64_t *views_from;
    struct times times;
    double *numbers; /* the head of the state that was last written */
    struct monitor_file *monitor;
    VEC(struct probe_file *) probes;
    int64_t views_reach, rows_reach;
    int64_t index_due_us;
    bool index_is_stale, has_gaps;
};

/* The files that one state becomes. */
struct state_files {
    struct array_file *arrays;
    struct picture *pictures;
    size_t count;
};

/* For a probe or the monitor. */
static int64_t samples_reach(const struct results *results, const struct output *output)
{
    return output->kind == OUTPUT_PROBE ? probe_file_reach(results->probes.at[output->index])
                                        : monitor_file_reach(results->monitor);
}

static bool open_output(struct results *results, const struct output *output, struct error *error)
{
    const struct job *job = results->plan->job;
    int64_t from = outdir_output_from(results->outdir, job, output);
    if (output->kind == OUTPUT_VIEW) {
        results->views_from[output->index] = from;
        results->views_reach = min64(results->views_reach, from);
        return true;
    }
    if (output->kind == OUTPUT_PROBE)
        vec_push(&results->probes,
                 probe_file_open(results->folder, job, &job->probes[output->index], from, error));
    else
        results->monitor = monitor_file_open(results->folder, job, from, error);
    if (output->kind == OUTPUT_PROBE ? !*vec_last(&results->probes) : !results->monitor)
        return false;
    results->rows_reach = min64(results->rows_reach, samples_reach(results, output));
    return true;
}

struct results *results_open(struct pipeline *pipeline, struct outdir *outdir, const struct plan *plan,
                             struct error *error)
{
    struct results *results = mem_zeroed(1, sizeof *results);
    *results = (struct results){.pipeline = pipeline,
                                .plan = plan,
                                .outdir = outdir,
                                .folder = outdir_folder(outdir),
                                .views_reach = plan->job->steps + 1,
                                .rows_reach = plan->job->steps + 1,
                                .index_is_stale = !folder_has(outdir_folder(outdir), FOLDER_SUMMARY)};
    results->outputs = outputs_list(plan->job, &results->pool);
    results->views_from = pool_alloc(&results->pool, plan->job->views_count, sizeof *results->views_from);
    results->numbers = pool_alloc(&results->pool, (size_t)plan->state.head_bytes, 1);
    times_read(&results->times, results->folder, plan->job);
    vec_each (output, &results->outputs) {
        if (!open_output(results, output, error)) {
            results_close(results);
            return NULL;
        }
    }
    return results;
}

void results_close(struct results *results)
{
    if (!results)
        return;
    monitor_file_close(results->monitor);
    vec_each (probe, &results->probes)
        probe_file_close(*probe);
    vec_free(&results->probes);
    times_free(&results->times);
    pool_free(&results->pool);
    free(results);
}

int64_t results_reach(const struct results *results)
{
    return min64(results->views_reach, results->rows_reach);
}

bool results_have_gaps(const struct results *results)
{
    return results->has_gaps;
}

static void warn_of_loss(struct results *results, const char *what, int64_t step)
{
    if (!results->has_gaps)
        console_say("warning: the grid no longer has %s of step %" PRId64
                    ", which an earlier client fetched; "
                    "whatever it has dropped is left out of %s",
                    what, step, results->folder->path);
    results->has_gaps = true;
}

static bool take_row(void *context, const struct row *row, struct error *error)
{
    struct results *results = context;
    const double *numbers = row->probes;
    vec_each (probe, &results->probes)
        if (!probe_file_add(*probe, row->step, &numbers, error))
            return false;
    return !results->monitor || monitor_file_add(results->monitor, row, error);
}

static bool flush_rows(struct results *results, struct error *error)
{
    vec_each (probe, &results->probes)
        if (!probe_file_flush(*probe, error))
            return false;
    return !results->monitor || monitor_file_flush(results->monitor, error);
}

static bool skip_rows(struct results *results, int64_t step, struct error *error)
{
    warn_of_loss(results, "the samples", results->rows_reach);
    vec_each (output, &results->outputs)
        if (output->kind != OUTPUT_VIEW && samples_reach(results, output) < step &&
            !outdir_mark_gap(results->outdir, output, error))
            return false;
    results->rows_reach = step;
    return true;
}

static enum fetch_result advance_rows(struct results *results, const struct job_record *record, int64_t limit,
                                      int64_t lost_before, struct error *error)
{
    struct range steps = {results->rows_reach, limit};
    int64_t hole_end = limit;
    enum fetch_result result =
        fetch_rows(results->pipeline, results->plan, record, &steps, &hole_end, take_row, results, error);
    if (result == FETCH_FAILED || !flush_rows(results, error))
        return FETCH_FAILED;
    results->rows_reach = steps.begin;
    if (result == FETCH_HOLE && steps.begin < lost_before)
        return skip_rows(results, min64(hole_end, lost_before), error) ? FETCH_DONE : FETCH_FAILED;
    return result;
}

static enum fetch_result write_view(struct results *results, const struct job_record *record, size_t index,
                                    int64_t step, struct error *error)
{
    const struct plan *plan = results->plan;
    const struct job_view *view = &plan->job->views[index];
    struct array_file file = {.folder = results->folder,
                              .job = plan->job,
                              .view = *view,
                              .name = folder_step_name(view->name, step)};
    double time = 0;
    if (folder_has(results->folder, file.name.text) && times_find(&results->times, step, &time))
        return FETCH_DONE;
    struct array_request wanted = {.plan = plan,
                                   .series = &plan->views[index],
                                   .dataset = record->dataset,
                                   .step = step,
                                   .head = &time,
                                   .visit = array_file_take,
                                   .context = &file};
    enum fetch_result result = fetch_array(results->pipeline, &wanted, error);
    if (result == FETCH_DONE &&
        !(times_add(&results->times, step, time, error) && array_file_publish(&file, error)))
        result = FETCH_FAILED;
    array_file_discard(&file);
    results->index_is_stale |= result == FETCH_DONE;
    return result;
}

static int64_t next_due(const struct results *results, const range_set *quiet, size_t view)
{
    const struct job *job = results->plan->job;
    return cadence_may_be_due_from(job, &job->views[view], &quiet[view],
                                   max64(results->views_reach, results->views_from[view]));
}

static enum fetch_result write_views(struct results *results, const struct job_record *record,
                                     const range_set *quiet, int64_t limit, int64_t lost_before,
                                     struct error *error)
{
    const struct job *job = results->plan->job;
    for (int64_t end_us = clock_now() + ADVANCE_US; results->views_reach < limit && clock_now() < end_us;) {
        int64_t step = limit;
        for (size_t v = 0; v < job->views_count; v++)
            step = min64(step, next_due(results, quiet, v));
        results->views_reach = step;
        for (size_t v = 0; step < limit && v < job->views_count; v++) {
            enum fetch_result result = next_due(results, quiet, v) == step
                                           ? write_view(results, record, v, step, error)
                                           : FETCH_DONE;
            if (result == FETCH_HOLE && step < lost_before)
                warn_of_loss(results, job->views[v].name, step);
            else if (result != FETCH_DONE)
                return result;
        }
        results->views_reach += step < limit;
    }
    return FETCH_DONE;
}

static enum fetch_result advance_views(struct results *results, const struct job_record *record,
                                       int64_t limit, int64_t lost_before, struct error *error)
{
    const struct job *job = results->plan->job;
    range_set *quiet = mem_zeroed(job->views_count, sizeof *quiet);
    bool ok = true;
    for (size_t v = 0; ok && results->views_reach < limit && v < job->views_count; v++) {
        struct array_key array = {.dataset = record->dataset, .series = cadence_quiet_id(&job->views[v])};
        ok = !job->views[v].clock || fetch_coverage(results->pipeline, array, &quiet[v], error);
    }
    enum fetch_result result =
        ok ? write_views(results, record, quiet, limit, lost_before, error) : FETCH_FAILED;
    for (size_t v = 0; v < job->views_count; v++)
        vec_free(&quiet[v]);
    free(quiet);
    return result;
}

static bool write_index(struct results *results, struct error *error)
{
    int64_t start_us = clock_now();
    bool ok = xdmf_write(&results->times, results->plan->job->steps, false, error);
    results->index_due_us =
        clock_now() + max64(LEAST_INDEX_GAP_US, (clock_now() - start_us) * INDEX_GAP_PER_COST);
    results->index_is_stale = false;
    return ok;
}

enum fetch_result results_advance(struct results *results, const struct job_record *record, int64_t limit,
                                  int64_t lost_before, struct error *error)
{
    enum fetch_result rows = advance_rows(results, record, limit, lost_before, error);
    enum fetch_result views =
        rows == FETCH_FAILED ? rows : advance_views(results, record, limit, lost_before, error);
    if (views != FETCH_FAILED && results->index_is_stale && clock_now() >= results->index_due_us &&
        !write_index(results, error))
        return FETCH_FAILED;
    return views == FETCH_DONE ? rows : views;
}

static bool take_state(void *context, const struct patch *patch, struct error *error)
{
    const struct state_files *files = context;
    for (size_t r = 0; r < files->count; r++)
        if (!array_file_take(&files->arrays[r], patch, error) ||
            !picture_take(&files->pictures[r], patch, error))
            return false;
    return true;
}

static bool write_picture(const struct folder *folder, const struct picture *picture, struct error *error)
{
    struct file_name name = folder_name(picture->job->fields[picture->field].name, ".png");
    struct buf *png = picture_png(picture);
    errno = ENOMEM;
    bool ok = png ? partial_write_whole(folder, name.text, png->data, png->size, error)
                  : folder_fail(folder, name.text, error);
    buf_unref(png);
    return ok;
}

static enum fetch_result write_state(struct results *results, uint64_t dataset, int64_t step, bool is_final,
                                     struct error *error)
{
    const struct plan *plan = results->plan;
    const struct job *job = plan->job;
    size_t count = job->results_count;
    if (!count && !plan->state.head_bytes)
        return FETCH_DONE;
    int64_t side = LONGEST_PICTURE_SIDE;
    while (side * side * (int64_t)count > MOST_PICTURE_VALUES)
        side /= 2;
    struct state_files files = {.arrays = mem_zeroed(count, sizeof *files.arrays),
                                .pictures = mem_zeroed(count, sizeof *files.pictures),
                                .count = count};
    for (size_t r = 0; r < count; r++) {
        struct job_view view = array_whole_view(job, job->results[r]);
        struct file_name name = is_final ? folder_name(view.name, ".npy") : folder_step_name(view.name, step);
        files.arrays[r] =
            (struct array_file){.folder = results->folder, .job = job, .view = view, .name = name};
        files.pictures[r] = picture_make(job, (size_t)view.field, side);
    }
    struct array_request wanted = {.plan = plan,
                                   .series = &plan->state,
                                   .dataset = dataset,
                                   .step = step,
                                   .only = count ? NULL : &(struct box){.high = {1, 1, 1}},
                                   .head = results->numbers,
                                   .title = "writing the results",
                                   .visit = take_state,
                                   .context = &files};
    enum fetch_result result = fetch_array(results->pipeline, &wanted, error);
    if (result == FETCH_DONE && job->clock &&
        !times_add(&results->times, step, results->numbers[job->clock - 1], error))
        result = FETCH_FAILED;
    bool is_latest = step >= outdir_earlier_end(results->outdir);
    for (size_t r = 0; r < count; r++) {
        if (result == FETCH_DONE &&
            !(outdir_make_way(results->outdir, files.arrays[r].name.text, error) &&
              array_file_publish(&files.arrays[r], error) &&
              (!is_latest || write_picture(results->folder, &files.pictures[r], error))))
            result = FETCH_FAILED;
        array_file_discard(&files.arrays[r]);
        picture_free(&files.pictures[r]);
    }
    free(files.arrays);
    free(files.pictures);
    return result;
}

enum fetch_result results_write_checkpoint(struct results *results, const struct job_record *record,
                                           struct error *error)
{
    results->index_is_stale = true;
    return outdir_drop_summary(results->outdir, error)
               ? write_state(results, record->dataset, record->checkpoint_step, false, error)
               : FETCH_FAILED;
}

static bool publish_probes(struct results *results, bool is_final, struct error *error)
{
    vec_each (probe, &results->probes)
        if (!probe_file_publish(*probe, is_final, error))
            return false;
    return true;
}

bool results_write_so_far(struct results *results, struct error *error)
{
    return publish_probes(results, false, error) &&
           (!results->index_is_stale || write_index(results, error)) &&
           outdir_note_rows(results->outdir, results->plan->job, error);
}

/* What `start` carries on from. JSON has no NaN or infinity, so those are text. */
static void add_numbers(const struct results *results, json_t *summary)
{
    const struct job *job = results->plan->job;
    const struct {
        const char *key;
        size_t count;
    } kinds[] = {{"scalars", job->scalars_count},
                 {"totals", job->totals_count},
                 {"monitor", job->monitor.feeds_kernel ? job->monitor.values_count : 0}};
    for (size_t k = 0, number = 0; k < COUNT_OF(kinds); k++) {
        json_t *named = json_object();
        for (size_t end = number + kinds[k].count; number < end; number++) {
            double value = results->numbers[number];
            json_object_set_new(named, job_number_name(job, number),
                                isfinite(value) ? json_real(value) : json_sprintf("%g", value));
        }
        if (!k || kinds[k].count)
            json_object_set(summary, kinds[k].key, named);
        json_decref(named);
    }
}

enum fetch_result results_finish(struct results *results, const struct job_record *record,
                                 struct error *error)
{
    enum fetch_result result = outdir_begin_end(results->outdir, results->plan->job, record->step, error)
                                   ? write_state(results, record->dataset, record->step, true, error)
                                   : FETCH_FAILED;
    if (result != FETCH_DONE)
        return result;
    json_t *summary = describe_summary(record);
    add_numbers(results, summary);
    bool ok = publish_probes(results, true, error) && times_tidy(&results->times, record->step, error) &&
              xdmf_write(&results->times, record->step, true, error) &&
              (results->has_gaps || outdir_report(results->outdir, FOLDER_SUMMARY, summary, error));
    json_decref(summary);
    return ok ? FETCH_DONE : FETCH_FAILED;
}

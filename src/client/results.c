#include "client/results.h"

#include "client/array_file.h"
#include "client/console.h"
#include "client/describe.h"
#include "client/monitor_file.h"
#include "client/picture.h"
#include "client/probe_file.h"
#include "client/xdmf.h"
#include "os/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum { LONGEST_PICTURE_SIDE = 1024, MOST_PICTURE_VALUES = 4 << 20 /* of all fields together */ };

#define ADVANCE_US (500 * MILLISECOND)
/* The index is written whole, so a long one is written less often. */
#define LEAST_INDEX_GAP_US (2 * SECOND)
#define INDEX_GAP_PER_COST 50

struct results {
    struct pipeline *pipeline;
    const struct plan *plan;
    uint64_t run;
    struct folder folder;
    struct monitor_file *monitor;
    VEC(struct probe_file *) probes;
    int64_t views_reach, rows_reach;
    int64_t index_due_us;
    bool index_is_stale, has_warned_of_loss;
};

/* The files that one state becomes. */
struct state_files {
    struct array_file *arrays;
    struct picture *pictures;
    size_t count;
};

static bool open_samples(struct results *results, int64_t due_from, struct error *error)
{
    const struct job *job = results->plan->job;
    int64_t reach = job->steps + 1;
    if (job->monitor.every) {
        results->monitor = monitor_file_open(&results->folder, results->plan, due_from, error);
        if (!results->monitor)
            return false;
        reach = min64(reach, monitor_file_reach(results->monitor));
    }
    for (size_t p = 0; p < job->probes_count; p++) {
        struct probe_file *probe = probe_file_open(&results->folder, job, &job->probes[p], error);
        if (!probe)
            return false;
        vec_push(&results->probes, probe);
        reach = min64(reach, probe_file_reach(probe));
    }
    results->rows_reach = max64(reach, due_from);
    return true;
}

struct results *results_open(struct pipeline *pipeline, const struct folder_claim *claim,
                             const struct plan *plan, const struct record *record, struct error *error)
{
    struct results *results = mem_zeroed(1, sizeof *results);
    *results = (struct results){pipeline, plan, record->run,
                                .views_reach = clamp64(record->outputs_from, 0, plan->job->steps + 1)};
    if (folder_open(&results->folder, claim, error) &&
        open_samples(results, clamp64(record->rows_from, 0, results->views_reach), error))
        return results;
    results_close(results);
    return NULL;
}

void results_close(struct results *results)
{
    if (!results)
        return;
    monitor_file_close(results->monitor);
    vec_each (probe, &results->probes)
        probe_file_close(*probe);
    vec_free(&results->probes);
    folder_close(&results->folder);
    free(results);
}

int64_t results_reach(const struct results *results)
{
    return min64(results->views_reach, results->rows_reach);
}

static void warn_of_loss(struct results *results, const char *what, int64_t step)
{
    if (!results->has_warned_of_loss)
        console_say("warning: the grid no longer has %s of step %" PRId64
                    ", which an earlier client fetched; "
                    "whatever it has dropped is left out of %s",
                    what, step, results->folder.path);
    results->has_warned_of_loss = true;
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

static enum fetch_result advance_rows(struct results *results, int64_t limit, int64_t lost_before,
                                      struct error *error)
{
    struct range steps = {results->rows_reach, limit};
    int64_t hole_end = limit;
    enum fetch_result result = fetch_rows(results->pipeline, results->plan, results->run, &steps, &hole_end,
                                          take_row, results, error);
    if (result == FETCH_FAILED || !flush_rows(results, error))
        return FETCH_FAILED;
    results->rows_reach = steps.begin;
    if (result == FETCH_HOLE && steps.begin < lost_before) {
        warn_of_loss(results, "the samples", steps.begin);
        results->rows_reach = min64(hole_end, lost_before);
        return FETCH_DONE;
    }
    return result;
}

static enum fetch_result write_view(struct results *results, size_t index, int64_t step, struct error *error)
{
    const struct plan *plan = results->plan;
    const struct job_view *view = &plan->job->views[index];
    struct array_file file = {&results->folder, plan->job, *view, folder_step_name(view->name, step)};
    if (step % view->every || folder_has(&results->folder, file.name.text))
        return FETCH_DONE;
    struct array_order order = {plan, &plan->views[index],      results->run,
                                step, .visit = array_file_take, .context = &file};
    enum fetch_result result = fetch_array(results->pipeline, &order, error);
    if (result == FETCH_DONE && !array_file_publish(&file, error))
        result = FETCH_FAILED;
    array_file_discard(&file);
    results->index_is_stale |= result == FETCH_DONE;
    return result;
}

static enum fetch_result advance_views(struct results *results, int64_t limit, int64_t lost_before,
                                       struct error *error)
{
    const struct job *job = results->plan->job;
    for (int64_t end_us = clock_now() + ADVANCE_US; results->views_reach < limit && clock_now() < end_us;) {
        int64_t step = limit;
        for (size_t v = 0; v < job->views_count; v++)
            step = min64(step, next_multiple(max64(results->views_reach - 1, 0), job->views[v].every));
        results->views_reach = step;
        for (size_t v = 0; step < limit && v < job->views_count; v++) {
            enum fetch_result result = write_view(results, v, step, error);
            if (result == FETCH_HOLE && step < lost_before)
                warn_of_loss(results, job->views[v].name, step);
            else if (result != FETCH_DONE)
                return result;
        }
        results->views_reach += step < limit;
    }
    return FETCH_DONE;
}

static bool write_index(struct results *results, struct error *error)
{
    int64_t start_us = clock_now();
    bool ok = xdmf_write(&results->folder, results->plan->job, results->plan->job->steps, false, error);
    results->index_due_us =
        clock_now() + max64(LEAST_INDEX_GAP_US, (clock_now() - start_us) * INDEX_GAP_PER_COST);
    results->index_is_stale = false;
    return ok;
}

enum fetch_result results_advance(struct results *results, int64_t limit, int64_t lost_before,
                                  struct error *error)
{
    enum fetch_result rows = advance_rows(results, limit, lost_before, error);
    enum fetch_result views = rows == FETCH_FAILED ? rows : advance_views(results, limit, lost_before, error);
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

static enum fetch_result write_state(struct results *results, int64_t step, bool is_final,
                                     struct error *error)
{
    const struct plan *plan = results->plan;
    const struct job *job = plan->job;
    size_t count = job->results_count;
    if (!count)
        return FETCH_DONE;
    int64_t side = LONGEST_PICTURE_SIDE;
    while (side * side * (int64_t)count > MOST_PICTURE_VALUES)
        side /= 2;
    struct state_files files = {mem_zeroed(count, sizeof *files.arrays),
                                mem_zeroed(count, sizeof *files.pictures), count};
    for (size_t r = 0; r < count; r++) {
        struct job_view view = array_whole_view(job, job->results[r]);
        struct file_name name = is_final ? folder_name(view.name, ".npy") : folder_step_name(view.name, step);
        files.arrays[r] = (struct array_file){&results->folder, job, view, name};
        files.pictures[r] = picture_make(job, (size_t)view.field, side);
    }
    struct array_order order = {plan, &plan->state,          results->run, step,
                                NULL, "writing the results", take_state,   &files};
    enum fetch_result result = fetch_array(results->pipeline, &order, error);
    for (size_t r = 0; r < count; r++) {
        if (result == FETCH_DONE && !(array_file_publish(&files.arrays[r], error) &&
                                      write_picture(&results->folder, &files.pictures[r], error)))
            result = FETCH_FAILED;
        array_file_discard(&files.arrays[r]);
        picture_free(&files.pictures[r]);
    }
    free(files.arrays);
    free(files.pictures);
    return result;
}

enum fetch_result results_write_checkpoint(struct results *results, int64_t step, struct error *error)
{
    results->index_is_stale = true;
    return write_state(results, step, false, error);
}

static bool publish_probes(struct results *results, int64_t step, bool is_final, struct error *error)
{
    vec_each (probe, &results->probes)
        if (!probe_file_publish(*probe, step, is_final, error))
            return false;
    return true;
}

bool results_write_so_far(struct results *results, struct error *error)
{
    return publish_probes(results, results->plan->job->steps, false, error) &&
           (!results->index_is_stale || write_index(results, error));
}

/* When `until` ends the job early, an earlier run of it may have left later rows. */
static bool trim_monitor(struct results *results, const struct record *record, struct error *error)
{
    struct job job = *results->plan->job;
    if (!results->monitor || record->step == job.steps)
        return true;
    job.steps = record->step;
    struct monitor_file *trimmed =
        monitor_file_open(&results->folder, &(struct plan){&job}, record->rows_from, error);
    bool ok = trimmed;
    monitor_file_close(trimmed);
    return ok;
}

enum fetch_result results_finish(struct results *results, const struct record *record, struct error *error)
{
    enum fetch_result result = write_state(results, record->step, true, error);
    if (result != FETCH_DONE)
        return result;
    json_t *summary = describe_summary(record);
    bool ok = trim_monitor(results, record, error) && publish_probes(results, record->step, true, error) &&
              xdmf_write(&results->folder, results->plan->job, record->step, true, error) &&
              partial_write_json(&results->folder, FOLDER_SUMMARY, summary, error);
    json_decref(summary);
    /* Not every file system can sync a folder; the files themselves are on disk already. */
    fsync(results->folder.fd);
    return ok ? FETCH_DONE : FETCH_FAILED;
}

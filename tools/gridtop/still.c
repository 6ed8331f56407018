#include "still.h"

#include "client/fetch.h"
#include "job/cadence.h"

enum { PICTURE_SIDE = 256 };

struct source {
    const struct series *series;
    int64_t step;
};

size_t still_field(const struct job *job, size_t nth)
{
    size_t first = job->results_count ? (size_t)job->results[0] : 0;
    return (first + nth % job->fields_count) % job->fields_count;
}

/* -1 if there is none. */
static int64_t last_due_before(const struct job *job, const struct job_view *view, int64_t end)
{
    int64_t low = -1;
    for (int64_t high = end; high - low > 1;) {
        int64_t middle = low + (high - low) / 2;
        *(cadence_first_from(job, view, middle) < end ? &low : &high) = middle;
    }
    return low;
}

static struct source newest_snapshot(const struct tracker *tracker, size_t field)
{
    const struct job *job = tracker->plan->job;
    struct slice whole = slice_whole(job->shape);
    struct source newest = {.series = NULL, .step = -1};
    for (size_t v = 0; v < job->views_count; v++) {
        const struct job_view *view = &job->views[v];
        if ((size_t)view->field != field || view->clock || memcmp(&view->slice, &whole, sizeof whole) != 0)
            continue;
        int64_t step = last_due_before(job, view, clamp64(tracker->news->ready_to, 0, job->steps + 1));
        if (step > newest.step)
            newest = (struct source){.series = &tracker->plan->views[v], .step = step};
    }
    return newest;
}

static bool fetch_from(const struct tracker *tracker, struct pipeline *pipeline, size_t field,
                       struct source source, struct still *still)
{
    const struct job_record *record = &tracker->news->job.record;
    const struct job *job = tracker->plan->job;
    *still = (struct still){.job_key = record->job_key,
                            .dataset = record->dataset,
                            .step = source.step,
                            .picture = picture_make(job, field, PICTURE_SIDE)};
    snprintf(still->field, sizeof still->field, "%s", job->fields[field].name);
    struct box bounds = slice_bounds(&still->picture.slice);
    struct array_request wanted = {.plan = tracker->plan,
                                   .series = source.series,
                                   .dataset = record->dataset,
                                   .step = source.step,
                                   .only = &bounds,
                                   .title = NULL,
                                   .visit = picture_take,
                                   .context = &still->picture};
    struct error ignored;
    bool is_whole = fetch_array(pipeline, &wanted, &ignored) == FETCH_DONE;
    still->picture.job = NULL;
    if (!is_whole)
        picture_free(&still->picture);
    return is_whole;
}

bool still_fetch(const struct tracker *tracker, struct pipeline *pipeline, size_t nth_field,
                 const struct still *shown, struct still *still)
{
    const struct job_record *record = &tracker->news->job.record;
    if (tracker->flow)
        return false;
    size_t field = still_field(tracker->plan->job, nth_field);
    struct source checkpoint = {.series = &tracker->plan->state, .step = record->checkpoint_step},
                  snapshot = newest_snapshot(tracker, field);
    int64_t shown_step = shown->job_key && shown->dataset == record->dataset ? shown->step : -1;
    /* A snapshot that a client has fetched may be gone. */
    if (snapshot.step > checkpoint.step && snapshot.step != shown_step &&
        fetch_from(tracker, pipeline, field, snapshot, still))
        return true;
    bool shows_later = shown_step > checkpoint.step && shown_step <= record->step;
    return checkpoint.step >= 0 && checkpoint.step != shown_step && !shows_later &&
           fetch_from(tracker, pipeline, field, checkpoint, still);
}

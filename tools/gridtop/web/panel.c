#include "panel.h"

#include "cli/plain.h"
#include "client/fetch.h"
#include "os/clock.h"

#include <sodium.h>

enum {
    BAR_COLOURS = 17,
    ROWS_REST_PER_FETCH = 3,
    MOST_MISSES = 3, /* a new root needs a moment to learn who holds what */
};

#define LEAST_GAP_US SECOND
/* A long history comes in turns, so that the other panels get theirs. */
#define ROWS_TURN_US (300 * MILLISECOND)

struct turn {
    struct panel *panel;
    int64_t ends_us;
};

struct panel panel_make(struct topic topic, struct contact *contact)
{
    struct poll poll = {.job.job_key = topic.job_key, .watches = topic.field != PANEL_CURVES};
    return (struct panel){.topic = topic, .tracker = {.contact = contact, .poll = poll}};
}

static void start_over(struct panel *panel)
{
    picture_free(&panel->still.picture);
    curves_free(&panel->curves);
    panel->still = (struct still){0};
    panel->reach = panel->misses = 0;
}

void panel_free(struct panel *panel)
{
    start_over(panel);
    tracker_free(&panel->tracker);
}

static bool take_row(void *context, const struct row *row, struct error *error)
{
    const struct turn *turn = context;
    if (plan_monitor_due(turn->panel->tracker.plan, row->step))
        curves_add(&turn->panel->curves, row);
    turn->panel->reach = row->step + 1;
    turn->panel->misses = 0;
    return clock_now() < turn->ends_us || error_set(error, EXIT_INTERRUPTED, "the turn is over");
}

/* Returns whether the grid has further rows. */
static bool fetch_more_rows(struct panel *panel, struct pipeline *pipeline)
{
    const struct tracker *tracker = &panel->tracker;
    struct range steps = {max64(panel->reach, tracker->plan->job->start.step), tracker->news->ready_to};
    if (steps.begin >= steps.end)
        return false;
    int64_t hole_end = steps.end;
    struct turn turn = {.panel = panel, .ends_us = clock_now() + ROWS_TURN_US};
    struct error ignored;
    enum fetch_result result = fetch_rows(pipeline, tracker->plan, &tracker->news->job.record, &steps,
                                          &hole_end, take_row, &turn, &ignored);
    if (result == FETCH_HOLE && ++panel->misses >= MOST_MISSES) {
        panel->reach = hole_end;
        panel->misses = 0;
        panel->curves.is_in_gap = true;
    }
    return result != FETCH_DONE;
}

static json_t *refresh_curves(struct panel *panel, struct pipeline *pipeline)
{
    const struct job *job = panel->tracker.plan->job;
    bool is_behind = job->monitor.every && fetch_more_rows(panel, pipeline);
    json_t *json = curves_json(&panel->curves, job);
    json_object_set_new(json, "behind", json_boolean(is_behind));
    return json;
}

static json_t *png_json(const struct picture *picture)
{
    struct buf *png = picture_png(picture);
    if (!png)
        return json_null();
    size_t size = sodium_base64_ENCODED_LEN(png->size, sodium_base64_VARIANT_ORIGINAL);
    char *text = mem_zeroed(size, 1);
    json_t *json =
        json_string(sodium_bin2base64(text, size, png->data, png->size, sodium_base64_VARIANT_ORIGINAL));
    free(text);
    buf_unref(png);
    return json;
}

static json_t *bar_json(void)
{
    json_t *colours = json_array();
    for (int n = 0; n < BAR_COLOURS; n++) {
        struct colour colour = picture_colour(n / (BAR_COLOURS - 1.0));
        json_array_append_new(colours, json_sprintf("#%02x%02x%02x", colour.red, colour.green, colour.blue));
    }
    return colours;
}

static json_t *still_json(const struct still *still, const struct job *job, size_t field)
{
    if (!still->picture.values)
        return json_null();
    struct picture_scale scale = picture_scale(&still->picture);
    bool is_cut = job->shape[0] > 1 && job->shape[1] > 1 && job->shape[2] > 1;
    // clang-format off
    return json_pack("{so sI so sb sf sf so so}",
        "field", plain_json(still->field),
        "step", (json_int_t)still->step,
        "plane", is_cut ? json_integer(still->picture.slice.start[0]) : json_null(),
        "is_length", job->fields[field].components > 1,
        "low", scale.low,
        "high", scale.high,
        "colours", bar_json(),
        "png", png_json(&still->picture));
    // clang-format on
}

static json_t *refresh_slice(struct panel *panel, struct pipeline *pipeline)
{
    const struct job *job = panel->tracker.plan->job;
    size_t nth = (size_t)panel->topic.field;
    struct still fetched;
    if (still_fetch(&panel->tracker, pipeline, nth, &panel->still, &fetched)) {
        picture_free(&panel->still.picture);
        panel->still = fetched;
    } else if (panel->still.picture.values) {
        return NULL;
    }
    json_t *fields = json_array();
    for (size_t n = 0; n < job->fields_count; n++)
        json_array_append_new(fields, plain_json(job->fields[still_field(job, n)].name));
    return json_pack("{so so}", "fields", fields, "picture",
                     still_json(&panel->still, job, still_field(job, nth)));
}

json_t *panel_refresh(struct panel *panel, struct pipeline *pipeline)
{
    struct tracker *tracker = &panel->tracker;
    struct error ignored; /* the status tells of real trouble */
    bool has_news = tracker_poll(tracker, &ignored);
    if (has_news && (tracker->next_spec || tracker->news->job.record.dataset != panel->dataset)) {
        start_over(panel);
        panel->dataset = tracker->news->job.record.dataset;
    }
    int64_t start_us = clock_now();
    bool is_curves = panel->topic.field == PANEL_CURVES;
    json_t *json = NULL;
    if (has_news && tracker_replan(tracker, &ignored) && tracker->plan && !tracker->flow)
        json = (is_curves ? refresh_curves : refresh_slice)(panel, pipeline);
    int64_t rest_us = (clock_now() - start_us) * (is_curves ? ROWS_REST_PER_FETCH : STILL_REST_PER_FETCH);
    panel->due_us = clock_now() + max64(rest_us, LEAST_GAP_US);
    return json;
}

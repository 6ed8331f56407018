#include "draw.h"

#include "lines.h"
#include "os/clock.h"

#include <inttypes.h>

enum {
    JOBS_SHARE = 5,  /* of the screen's rows, at most */
    LOWER_SHARE = 3, /* the part of the rows that events and picture keep from a long tree */
    LEAST_LOWER_ROWS = 4,
    TREE_FRAME_ROWS = 2, /* its heading, and the detail of the selected node */
    CAPTION_WIDTH = 38,
};

#define STALE_US (2 * SECOND)

struct canvas {
    const struct paint *paint;
    const struct sight *sight;
    struct view *view;
    struct table table;
    const struct job_status *job; /* the chosen one, or NULL */
};

static void put(struct canvas *canvas, struct area *area, enum style style, const char *text)
{
    table_add(&canvas->table, style, 0, "%s", text);
    paint_line(canvas->paint, area, table_end_line(&canvas->table), false);
}

static struct area take_bottom(struct area *area, int rows)
{
    rows = (int)clamp64(rows, 0, area->height);
    area->height -= rows;
    return (struct area){
        .top = area->top + area->height, .left = area->left, .height = rows, .width = area->width};
}

static void draw_title(struct canvas *canvas, struct area *area)
{
    int64_t age_us = clock_now() - canvas->sight->taken_us;
    table_add(&canvas->table, STYLE_HEADING, 0, "gridtop");
    if (age_us > STALE_US)
        table_add(&canvas->table, STYLE_BAD, 0,
                  "no member has answered for %s; last seen:", units_duration(age_us).text);
    paint_line(canvas->paint, area, lines_title(&canvas->table, canvas->sight->model), false);
}

static void draw_jobs(struct canvas *canvas, struct area *area)
{
    const struct model *model = canvas->sight->model;
    const struct job_status *jobs = model->status->jobs, *first = canvas->job;
    if (!first) {
        put(canvas, area, STYLE_FAINT, "no jobs; `gridctl submit JOB` adds one");
        put(canvas, area, STYLE_PLAIN, "");
        return;
    }
    /* The chosen job and those after it; then earlier ones, if there is room. */
    const struct job_status *end = first;
    int64_t room = max64(area->height / JOBS_SHARE, 1), shown = 0;
    for (; shown < room && end < jobs + model->status->jobs_count; end++)
        shown += end->record.state != JOB_FORGOTTEN;
    while (shown < room && first > jobs)
        shown += (--first)->record.state != JOB_FORGOTTEN;
    struct job_columns columns = table_job_columns(model->status, area->width);
    paint_line(canvas->paint, area, table_job_heading(&canvas->table, columns), false);
    for (const struct job_status *job = first; job < end; job++)
        if (job->record.state != JOB_FORGOTTEN)
            paint_line(canvas->paint, area, table_job(&canvas->table, columns, job),
                       job->record.job_key == canvas->view->chosen_job);
    const char *hold_up = model_hold_up(model, &canvas->job->record, canvas->table.pool);
    put(canvas, area, STYLE_NOTABLE, hold_up ? hold_up : "");
}

static int draw_tree(struct canvas *canvas, struct area area)
{
    struct view *view = canvas->view;
    struct node_columns columns =
        lines_node_columns(canvas->sight->model, area.width, canvas->paint->is_unicode);
    struct area detail = take_bottom(&area, area.height > TREE_FRAME_ROWS);
    paint_line(canvas->paint, &area, lines_node_heading(&canvas->table, columns), false);
    int page = area.height;
    view_scroll(view, (size_t)page);
    for (size_t row = view->top; area.height > 0 && row < view->rows.count; row++) {
        const struct branch *branch = view->rows.at[row];
        paint_line(canvas->paint, &area,
                   lines_node(&canvas->table, columns, branch, view_is_folded(view, branch)),
                   row == view->cursor);
    }
    if (view->rows.count > (size_t)page)
        table_add(&canvas->table, STYLE_FAINT, 0, "%zu/%zu", view->cursor + 1, view->rows.count);
    paint_line(canvas->paint, &detail, lines_node_detail(&canvas->table, view->rows.at[view->cursor]->status),
               false);
    return page;
}

/* Takes the right of the area. */
static void draw_still(struct canvas *canvas, struct area *area)
{
    const struct still *still = &canvas->sight->still;
    if (canvas->view->hides_picture || !canvas->job || !still->picture.values ||
        still->job_key != canvas->job->record.job_key)
        return;
    struct area frame = paint_fit(
        &still->picture,
        (struct area){.top = area->top + 1, .left = 0, .height = area->height - 1, .width = area->width / 2});
    int width = (int)clamp64(CAPTION_WIDTH, frame.width, area->width / 2);
    frame.left = area->left + area->width - width;
    area->width -= width + 1;
    struct picture_scale scale = picture_scale(&still->picture);
    table_add(&canvas->table, STYLE_HEADING, 0, "%s, step %" PRId64 ":", still->field, still->step);
    table_add(&canvas->table, STYLE_PLAIN, 0, "%.3g to %.3g", scale.low, scale.high);
    paint_line(canvas->paint,
               &(struct area){.top = area->top, .left = frame.left, .height = 1, .width = width},
               table_end_line(&canvas->table), false);
    paint_picture(canvas->paint, frame, &still->picture);
}

static void draw_lower(struct canvas *canvas, struct area area)
{
    const struct status *status = canvas->sight->model->status;
    if (area.height < LEAST_LOWER_ROWS)
        return;
    draw_still(canvas, &area);
    put(canvas, &area, STYLE_HEADING, "EVENTS");
    for (size_t i = status->events_count; area.height > 0 && i-- > 0;)
        paint_line(canvas->paint, &area, lines_event(&canvas->table, &status->events[i]), false);
}

static void draw_keys(struct canvas *canvas, struct area area)
{
    static const char *const keys[][2] = {{"q", "quit"},  {"space", "fold"}, {"*", "all"},
                                          {"tab", "job"}, {"f", "field"},    {"p", "picture"}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        table_add(&canvas->table, STYLE_HEADING, 0, "%s", keys[i][0]);
        table_add(&canvas->table, STYLE_PLAIN, 0, "%s ", keys[i][1]);
    }
    table_add(&canvas->table, STYLE_FAINT, 0, "via %s", canvas->sight->member.text);
    paint_line(canvas->paint, &area, table_end_line(&canvas->table), false);
}

int draw_all(const struct paint *paint, struct area screen, const struct sight *sight, struct view *view)
{
    struct pool pool = {0};
    struct canvas canvas = {.paint = paint,
                            .sight = sight,
                            .view = view,
                            .table = {.pool = &pool, .is_unicode = paint->is_unicode},
                            .job = view_job(view, sight->model)};
    draw_title(&canvas, &screen);
    draw_keys(&canvas, take_bottom(&screen, 1));
    draw_jobs(&canvas, &screen);
    int64_t spare = screen.height - TREE_FRAME_ROWS - (int64_t)view->rows.count - 1;
    int lower = (int)max64(spare, screen.height / LOWER_SHARE + 1);
    draw_lower(&canvas, take_bottom(&screen, lower < LEAST_LOWER_ROWS ? 0 : lower));
    take_bottom(&screen, lower == spare);
    int page = draw_tree(&canvas, screen);
    pool_free(&pool);
    return page;
}

#include "draw.h"

#include "cli/describe.h"
#include "lines.h"
#include "os/clock.h"

#include <inttypes.h>

enum {
    JOBS_SHARE = 5,  /* of the screen's rows, at most */
    LOWER_SHARE = 3, /* the part of the rows that events and picture keep from a long tree */
    LEAST_LOWER_ROWS = 4,
    TALL_SCREEN = 36, /* a lower one gives all of its rows to a long tree */
    HELP_KEYS_WIDTH = 18,
    TREE_FRAME_ROWS = 2, /* its heading, and the detail of the selected node */
    CAPTION_WIDTH = 38,
    DOWN_SHARE = 6, /* of the rows below the jobs, at most */
};

#define STALE_US (2 * SECOND)

struct canvas {
    const struct paint *paint;
    const struct sight *sight;
    struct view *view;
    struct table table;
    struct node_columns columns;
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
    const char *pace =
        table_job_lacks_pace(columns, canvas->job) ? describe_pace(canvas->job, canvas->table.pool) : NULL;
    const char *hold_up = model_hold_up(model, &canvas->job->record, canvas->table.pool).text;
    if (pace)
        put(canvas, area, STYLE_PLAIN,
            pool_format(canvas->table.pool, "%s: %s", canvas->job->record.name, pace));
    put(canvas, area, STYLE_NOTABLE, hold_up ? hold_up : "");
}

static void draw_rows(struct canvas *canvas, struct area area)
{
    struct view *view = canvas->view;
    view_scroll(view, (size_t)area.height);
    for (size_t row = view->top; area.height > 0 && row < view->rows.count; row++) {
        const struct entry *entry = &view->rows.at[row];
        paint_line(canvas->paint, &area,
                   lines_entry(&canvas->table, canvas->columns, entry, view_is_folded(view, entry)),
                   row == view->cursor);
    }
}

static int count_cell_columns(const struct canvas *canvas, int width)
{
    /* The last needs no space after it. */
    return (int)max64((width + 2) / (lines_cell_width(canvas->columns) + 1), 1);
}

/* Down the first column, then down the next. */
static void draw_cells(struct canvas *canvas, struct area area, struct room room)
{
    struct view *view = canvas->view;
    int width = lines_cell_width(canvas->columns);
    view_scroll(view, (size_t)room.page);
    for (int n = 0; n < room.page && view->top + (size_t)n < view->rows.count; n++) {
        const struct entry *entry = &view->rows.at[view->top + (size_t)n];
        struct area cell = {.top = area.top + n % room.column,
                            .left = area.left + n / room.column * (width + 1),
                            .height = 1,
                            .width = (int)min64(width - 1, area.width)};
        paint_line(canvas->paint, &cell,
                   lines_cell(&canvas->table, canvas->columns, entry, view_is_folded(view, entry)),
                   entry == view_selected(view));
    }
}

static void draw_detail(struct canvas *canvas, struct area area, int page)
{
    const struct view *view = canvas->view;
    const struct entry *entry = view_selected(view);
    if (!entry) {
        put(canvas, &area, STYLE_FAINT, "no node matches the filter");
        return;
    }
    if (view->rows.count > (size_t)page)
        table_add(&canvas->table, STYLE_FAINT, 0, "%zu/%zu", view->cursor + 1, view->rows.count);
    paint_line(canvas->paint, &area,
               entry->branch
                   ? lines_node_detail(&canvas->table, entry->branch->status)
                   : lines_entry(&canvas->table, canvas->columns, entry, view_is_folded(view, entry)),
               false);
}

static struct room draw_nodes(struct canvas *canvas, struct area area)
{
    struct area detail = take_bottom(&area, area.height > TREE_FRAME_ROWS);
    struct room room = {0};
    if (canvas->view->is_compact) {
        put(canvas, &area, STYLE_HEADING, "NODE, and BUSY or STATE");
        room.column = area.height;
        room.page = area.height * count_cell_columns(canvas, area.width);
        draw_cells(canvas, area, room);
    } else {
        paint_line(canvas->paint, &area, lines_node_heading(&canvas->table, canvas->columns), false);
        room.page = area.height;
        draw_rows(canvas, area);
    }
    draw_detail(canvas, detail, room.page);
    return room;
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
    draw_still(canvas, &area);
    put(canvas, &area, STYLE_HEADING, "EVENTS");
    for (size_t i = status->events_count; area.height > 0 && i-- > 0;)
        paint_line(canvas->paint, &area, lines_event(&canvas->table, &status->events[i]), false);
}

static void add_arrangement(struct table *table, const struct view *view, const struct model *model)
{
    const struct arrangement *arrangement = &view->arrangement;
    if (view->edits_filter || *arrangement->filter)
        table_add(table, STYLE_NOTABLE, 0, "/%s%s (%zu of %zu) ", arrangement->filter,
                  view->edits_filter ? "_" : "", view->rows.matches, model->count);
    if (arrangement->sort != SORT_TREE || arrangement->is_reversed)
        table_add(table, STYLE_NOTABLE, 0, "by %s%s ", sort_key_name(arrangement->sort),
                  arrangement->is_reversed ? ", reversed" : "");
}

static void draw_keys(struct canvas *canvas, struct area area)
{
    static const struct key_help editing[] = {
        {"enter", "keep"}, {"esc", "clear"}, {"!word", "leave out"}, {0}};
    struct table *table = &canvas->table;
    add_arrangement(table, canvas->view, canvas->sight->model);
    for (const struct key_help *key = canvas->view->edits_filter ? editing : KEYS_IN_BRIEF; key->keys;
         key++) {
        if (table_line_width(table) + table_width(key->keys) + 1 + table_width(key->action) > area.width)
            break;
        table_add(table, STYLE_HEADING, 0, "%s", key->keys);
        table_add(table, STYLE_PLAIN, 0, "%s ", key->action);
    }
    const char *via = pool_format(table->pool, "via %s", canvas->sight->member.text);
    if (table_line_width(table) + table_width(via) <= area.width)
        table_add(table, STYLE_FAINT, 0, "%s", via);
    paint_line(canvas->paint, &area, table_end_line(table), false);
}

static void draw_help(struct canvas *canvas, struct area area)
{
    put(canvas, &area, STYLE_PLAIN, "");
    for (const struct key_help *key = KEYS_IN_FULL; key->keys; key++) {
        table_add(&canvas->table, STYLE_HEADING, HELP_KEYS_WIDTH, "%s", key->keys);
        table_add(&canvas->table, STYLE_PLAIN, 0, "%s", key->action);
        paint_line(canvas->paint, &area, table_end_line(&canvas->table), false);
    }
}

/* The latest first. The title counts them all. */
static void draw_down(struct canvas *canvas, struct area area)
{
    const struct status *status = canvas->sight->model->status;
    for (size_t i = status->down_count; area.height > 0 && i-- > 0;)
        paint_line(canvas->paint, &area, lines_down(&canvas->table, canvas->columns, status, i), false);
}

static struct room draw_body(struct canvas *canvas, struct area area, bool is_tall)
{
    const struct view *view = canvas->view;
    draw_jobs(canvas, &area);
    int64_t rows =
        divide_up((int64_t)view->rows.count, view->is_compact ? count_cell_columns(canvas, area.width) : 1);
    int down_rows = (int)min64((int64_t)canvas->sight->model->status->down_count, area.height / DOWN_SHARE);
    int64_t spare = area.height - TREE_FRAME_ROWS - max64(rows, 1) - 1 - down_rows;
    bool claims_rows = is_tall || view->lower == LOWER_SHOWN;
    int lower = (int)max64(spare, claims_rows ? area.height / LOWER_SHARE + 1 : 0);
    bool has_lower = view->lower != LOWER_HIDDEN && lower >= LEAST_LOWER_ROWS;
    if (has_lower) {
        draw_lower(canvas, take_bottom(&area, lower));
        take_bottom(&area, lower == spare);
    }
    draw_down(canvas, take_bottom(&area, down_rows));
    struct room room = draw_nodes(canvas, area);
    room.has_lower = has_lower;
    return room;
}

struct room draw_all(const struct paint *paint, struct area screen, const struct sight *sight,
                     struct view *view)
{
    struct pool pool = {0};
    struct canvas canvas = {
        .paint = paint,
        .sight = sight,
        .view = view,
        .table = {.pool = &pool, .is_unicode = paint->is_unicode},
        .columns = lines_node_columns(sight->model, &view->arrangement, screen.width, paint->is_unicode),
        .job = view_job(view, sight->model)};
    struct room room = {0};
    bool is_tall = screen.height >= TALL_SCREEN;
    draw_title(&canvas, &screen);
    draw_keys(&canvas, take_bottom(&screen, 1));
    if (view->shows_help)
        draw_help(&canvas, screen);
    else
        room = draw_body(&canvas, screen, is_tall);
    pool_free(&pool);
    return room;
}

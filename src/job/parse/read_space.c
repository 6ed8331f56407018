/* Physical space and time in a job file: `grid`, `time`, positions, and an `every` that goes by the time. */
#include "job/reader/reader.h"
#include "job/spread.h"
#include "job/text.h"

#include <math.h>

/* In cells. A position that is so near to one lies on it: 0.3 / 0.1 is not quite 3. */
#define POSITION_TOLERANCE 1e-9

static bool read_finite(struct reader *reader, const struct entry *entry, double *value)
{
    return read_number(reader, entry, TYPE_F64, value) &&
           (isfinite(*value) || reader_fail(reader, entry, "this is not finite"));
}

static bool read_for_each_axis(struct reader *reader, const struct entry *entry, double **numbers,
                               size_t *count)
{
    bool is_list = entry && entry->kind == ENTRY_LIST;
    if (is_list && !read_one_per_axis(reader, entry, ""))
        return false;
    *numbers = pool_alloc(reader->pool, (size_t)reader->job->axes, sizeof **numbers);
    for (const struct entry *item = is_list ? entry->first : entry;
         item && (int64_t)*count < reader->job->axes; item = is_list ? item->next : item)
        if (!read_finite(reader, item, &(*numbers)[(*count)++]))
            return false;
    return true;
}

static bool read_axis_names(struct reader *reader, const struct entry *entry)
{
    struct job_space *space = &reader->job->space;
    if (entry && entry->kind != ENTRY_LIST)
        return reader_fail(reader, entry, "expected a list with a name for each axis, as in [z, y, x]");
    if (entry && !read_one_per_axis(reader, entry, ""))
        return false;
    space->names = pool_alloc(reader->pool, entry_count(entry), sizeof *space->names);
    for (const struct entry *item = entry_first(entry); item; item = item->next) {
        const char *name = "";
        if (!read_text(reader, item, &name) || !read_name(reader, item, name, NAME_ARRAY))
            return false;
        for (size_t n = 0; n < space->names_count; n++)
            if (!strcmp(space->names[n], name))
                return reader_fail(reader, item, "two axes have this name; choose another");
        space->names[space->names_count++] = pool_text(reader->pool, name);
    }
    return true;
}

bool read_grid(struct reader *reader)
{
    struct job_space *space = &reader->job->space;
    const struct entry *grid = entry_get(reader->root, "grid"), *spacing = entry_get(grid, "spacing");
    if (!read_keys(reader, grid, WORDS("spacing", "origin", "axes")) ||
        !read_for_each_axis(reader, spacing, &space->spacing, &space->spacing_count) ||
        !read_for_each_axis(reader, entry_get(grid, "origin"), &space->origin, &space->origin_count))
        return false;
    for (size_t axis = 0; axis < space->spacing_count; axis++)
        if (space->spacing[axis] == 0)
            return reader_fail(reader, spacing, "cells cannot lie 0 apart");
    return read_axis_names(reader, entry_get(grid, "axes"));
}

/* The field's own axes begin at the array's axis `first`. */
static bool check_axes(struct reader *reader, const struct entry *entry, const struct job_input *input,
                       int first)
{
    const struct job *job = reader->job;
    const struct stored_axis *stored = input->container.array.axes;
    for (int axis = 0; axis < (int)job->space.names_count; axis++)
        for (int other = 0; other < input->header.axes; other++)
            if (other != first + axis && !strcmp(stored[other].name, job->space.names[axis]))
                return reader_fail(reader, entry,
                                   "%s has '%s' as its axis %d, and by grid.axes that must be axis %d; "
                                   "transpose the array, or reorder grid.axes",
                                   input->name, stored[other].name, other, first + axis);
    for (int axis = 0; axis < (int)job->space.names_count; axis++) {
        const struct stored_axis *own = &stored[first + axis];
        bool rises = own->direction > 0;
        if (own->direction * job_spacing(job, axis) < 0)
            return reader_fail(reader, entry,
                               "%s would be mirrored: its coordinate '%s' %s, and the job's axis '%s' %s; "
                               "reverse the array along it, as xarray's sortby does, or give that axis a %s "
                               "grid.spacing and the array's first coordinate as its origin",
                               input->name, own->name, rises ? "rises" : "falls", job->space.names[axis],
                               rises ? "falls" : "rises", rises ? "positive" : "negative");
    }
    return true;
}

bool read_orientations(struct reader *reader)
{
    const struct job_file *file = reader->file;
    const struct entry *entry = entry_first(entry_get(reader->root, "fields"));
    for (size_t f = 0; entry; f++, entry = entry->next) {
        const struct entry *from = entry_get(entry, "from"), *series = entry_get(entry, "series");
        if ((from && !check_axes(reader, from, &file->inputs[f], 0)) ||
            (series && !check_axes(reader, series, &file->frames[f].file, 1)))
            return false;
    }
    return true;
}

bool read_time(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *time = entry_get(reader->root, "time");
    const char *text = NULL;
    if (!read_text(reader, time, &text))
        return false;
    for (size_t n = 0; text && n < job->scalars_count; n++)
        job->clock = strcmp(job->scalars[n].name, text) ? job->clock : (int64_t)n + 1;
    if (!text || job->clock)
        return true;
    /* The kernel's own step, as its type has it, would drift from the number in the file. */
    const struct entry *param = entry_named(entry_get(reader->root, "params"), text);
    if (param)
        text = (param->kind == ENTRY_TEXT ? param : entry_get(param, "value"))->text;
    struct text_number number;
    if (!text_to_number(text, &number) || !(number.f64 > 0) || isinf(number.f64))
        return reader_fail(
            reader, time,
            "'%.60s' is neither a scalar nor the time of one step, as a param or a number above 0", text);
    job->step_time = number.f64;
    return true;
}

bool read_cadence(struct reader *reader, const struct entry *entry, struct job_view *view)
{
    const struct job *job = reader->job;
    const struct entry *time = entry_get(entry, "time");
    if (!entry)
        return true;
    view->period = 0;
    view->clock = 0;
    if (entry->kind != ENTRY_MAP)
        return read_count(reader, entry, 1, JOB_MAX_STEPS, &view->every);
    if (!read_keys(reader, entry, WORDS("time")) || !read_required(reader, entry, "time", "0.5") ||
        !read_finite(reader, time, &view->period))
        return false;
    if (view->period <= 0)
        return reader_fail(reader, time, "the time between two outputs is above 0");
    if (!job->clock && !job->step_time)
        return reader_fail(
            reader, time,
            "the job has no time; add time: with a scalar's name, or with the time of one step");
    view->every = 0;
    view->clock = job->clock;
    if (job->clock)
        return true;
    double steps = fmin(fmax(view->period / job->step_time, 1), JOB_MAX_STEPS);
    bool is_whole = fabs(steps - round(steps)) <= JOB_TIME_TOLERANCE * steps;
    view->every = is_whole ? llround(steps) : 0;
    view->period = is_whole ? 0 : steps;
    return true;
}

struct placing {
    struct reader *reader;
    const struct job_field *field;
    struct job_spread *spread;
    int64_t kind;
    int64_t *room;
};

static bool make_room(const struct placing *placing, const struct entry *at, int64_t positions)
{
    struct reader *reader = placing->reader;
    if (!positions)
        return reader_fail(reader, at, "there is no position; give at least one");
    struct job_spread none = spread_make(reader->job, placing->kind, 0, &reader->scratch);
    if (positions > *placing->room / spread_cells(&none, reader->job))
        return reader_fail(
            reader, at, "each position has %lld cells, and together they are past the limit of %d; use fewer",
            (long long)spread_cells(&none, reader->job), JOB_MAX_POINTS);
    *placing->room -= positions * spread_cells(&none, reader->job);
    *placing->spread = spread_make(reader->job, placing->kind, positions, reader->pool);
    return true;
}

static bool place(const struct placing *placing, const struct entry *entry, int64_t position, int64_t axis,
                  double coordinate)
{
    const struct job *job = placing->reader->job;
    int64_t padded = 3 - job->axes + axis;
    double last = (double)(job->shape[padded] - (placing->field->rules[2 * padded].kind != RULE_PERIODIC));
    double at = (coordinate - job_origin(job, axis)) / job_spacing(job, axis);
    at = fabs(at - round(at)) < POSITION_TOLERANCE ? round(at) : at;
    const char *name = job->space.names_count ? job->space.names[axis] : WORDS("0", "1", "2")[axis];
    if (!(at >= 0 && at <= last))
        return reader_fail(placing->reader, entry,
                           "position %lld is outside the field: it has %.12g on axis %s, where the cells "
                           "lie from %.12g to %.12g; move it, or change 'grid'",
                           (long long)position, coordinate, name, job_origin(job, axis),
                           job_origin(job, axis) + last * job_spacing(job, axis));
    spread_place(placing->spread, job, placing->field, position, axis, at);
    return true;
}

static bool read_listed(const struct placing *placing, const struct entry *list)
{
    struct reader *reader = placing->reader;
    if (!make_room(placing, list, list->count))
        return false;
    int64_t position = 0;
    for (const struct entry *row = list->first; row; row = row->next, position++) {
        bool is_list = row->kind == ENTRY_LIST;
        if ((is_list ? row->count : 1) != reader->job->axes)
            return reader_fail(reader, row,
                               "a position is a list of %d coordinates, and 'at' a list of such lists",
                               (int)reader->job->axes);
        const struct entry *item = is_list ? row->first : row;
        for (int64_t axis = 0; item && axis < reader->job->axes; axis++, item = item->next) {
            double coordinate = 0;
            if (!read_finite(reader, item, &coordinate) || !place(placing, item, position, axis, coordinate))
                return false;
        }
    }
    return true;
}

static bool load_positions(const struct placing *placing, const struct entry *at,
                           const struct job_input *input)
{
    struct reader *reader = placing->reader;
    const struct npy_header *header = &input->header;
    int64_t axes = reader->job->axes;
    if (!read_row_per_place(reader, at, input, "positions") || !make_room(placing, at, header->shape[0]))
        return false;
    const double *coordinates = read_whole_array(reader, at, input, TYPE_F64, &reader->scratch);
    for (int64_t n = 0; coordinates && n < header->count; n++)
        if (!place(placing, at, n / axes, n % axes, coordinates[n]))
            return false;
    return coordinates;
}

bool read_positions(struct reader *reader, const struct entry *map, int64_t field, struct job_spread *spread,
                    int64_t *room)
{
    const struct entry *at = entry_get(map, "at");
    struct placing placing = {
        .reader = reader, .field = &reader->job->fields[field], .spread = spread, .room = room};
    if (!type_is_float(placing.field->type))
        return reader_fail(reader, at, "the field '%s' is of integers, which have no values between cells",
                           placing.field->name);
    if (!read_choice(reader, entry_get(map, "interpolate"), WORDS("linear", "sinc"), &placing.kind))
        return false;
    if (at->kind == ENTRY_LIST)
        return read_listed(&placing, at);
    if (at->kind == ENTRY_TEXT && text_to_number(at->text, &(struct text_number){0}))
        return reader_fail(reader, at, "expected a list of positions, each a list, as in [[%.60s]]",
                           at->text);
    struct job_input input = {0};
    bool ok = read_array(reader, at, &input) && load_positions(&placing, at, &input);
    input_close(&input);
    return ok;
}

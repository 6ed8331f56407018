/* The `output` section of a job file: results, snapshots, views and probes. */
#include "job/reader/reader.h"
#include "job/text.h"

#include <math.h>

static bool is_result(const struct job *job, const char *name)
{
    for (size_t r = 0; r < job->results_count; r++)
        if (!strcmp(job->fields[job->results[r]].name, name))
            return true;
    return false;
}

static bool would_overwrite(struct reader *reader, const struct entry *entry)
{
    return reader_fail(reader, entry,
                       "its files would overwrite those of the field '%s'; choose another name", entry->key);
}

static bool check_shown(struct reader *reader, const struct entry *entry, int64_t field)
{
    return !reader->job->fields[field].is_forced ||
           reader_fail(reader, entry,
                       "'%s' follows a series, and so is an input; to write it out, copy it to another field",
                       reader->job->fields[field].name);
}

/* Splits "start:stop:stride". Parts that are left out stay NaN. */
static bool parse_slice(char *text, double parts[3])
{
    for (int i = 0; i < 3 && text; i++) {
        char *part = text_trim(strsep(&text, ":"));
        struct text_number number;
        if (!*part)
            continue;
        if (!text_to_number(part, &number) || !isfinite(number.f64) || number.f64 != trunc(number.f64))
            return false;
        parts[i] = fmax(-2.0 * JOB_MAX_AXIS, fmin(number.f64, 2.0 * JOB_MAX_AXIS));
    }
    return !text && parts[2] != 0;
}

/* As Python does it: from the end if negative, and then clipped. */
static int64_t slice_end(double given, int64_t fallback, int64_t length, bool backwards)
{
    if (isnan(given))
        return fallback;
    return clamp64((int64_t)given + (given < 0 ? length : 0), -(int64_t)backwards, length - backwards);
}

static bool read_selection(struct reader *reader, const struct entry *entry, int64_t axis,
                           struct job_view *view)
{
    int64_t length = reader->job->shape[axis];
    const char *text = "";
    if (entry->kind == ENTRY_MAP)
        return reader_fail(reader, entry, "put the slice in quotes, as in \"2:\"");
    if (!read_text(reader, entry, &text))
        return false;
    if (!strchr(text, ':')) {
        int64_t index = 0;
        if (!read_count(reader, entry, -length, length - 1, &index))
            return false;
        view->slice.start[axis] = index < 0 ? index + length : index;
        view->slice.count[axis] = view->dropped[axis] = 1;
        return true;
    }
    double parts[3] = {NAN, NAN, 1};
    if (!parse_slice(pool_text(&reader->scratch, text), parts))
        return reader_fail(reader, entry, "'%.60s' is not a slice; write start:stop:step, as in \"::4\"",
                           text);
    bool backwards = parts[2] < 0;
    int64_t stride = min64(llabs((int64_t)parts[2]), length);
    int64_t start = slice_end(parts[0], backwards ? length - 1 : 0, length, backwards);
    int64_t stop = slice_end(parts[1], backwards ? -1 : length, length, backwards);
    int64_t count = divide_up(max64(backwards ? start - stop : stop - start, 0), stride);
    if (!count)
        return reader_fail(reader, entry, "'%.60s' selects none of this axis's %lld cells", text,
                           (long long)length);
    view->slice.start[axis] = backwards ? start - (count - 1) * stride : start;
    view->slice.stride[axis] = stride;
    view->slice.count[axis] = count;
    view->reversed[axis] = backwards;
    return true;
}

static bool read_view(struct reader *reader, const struct entry *entry, struct job_view *view)
{
    const struct job *job = reader->job;
    const struct entry *at = entry_get(entry, "at");
    if (!read_keys(reader, entry, WORDS("field", "at", "every", "initial")) ||
        !read_required(reader, entry, "field", job->fields[0].name) ||
        !read_field_name(reader, entry_get(entry, "field"), &view->field) ||
        !check_shown(reader, entry_get(entry, "field"), view->field) ||
        !read_cadence(reader, entry_get(entry, "every"), view) ||
        !read_bool(reader, entry_get(entry, "initial"), &view->is_initial))
        return false;
    if (at && (at->kind != ENTRY_LIST || at->count > job->axes))
        return reader_fail(reader, at, "expected a list with an index or a slice for each of the %d axes",
                           (int)job->axes);
    int64_t axis = 3 - job->axes;
    for (const struct entry *item = entry_first(at); item; item = item->next)
        if (!read_selection(reader, item, axis++, view))
            return false;
    return true;
}

static bool read_views(struct reader *reader, const struct entry *output)
{
    struct job *job = reader->job;
    const struct entry *views = entry_get(output, "views"), *every = entry_get(output, "every");
    struct job_view whole = {.slice = slice_whole(job->shape), .every = max64(job->steps, 1)};
    if (!read_cadence(reader, every, &whole) ||
        !read_bool(reader, entry_get(output, "initial"), &whole.is_initial) ||
        !read_names(reader, views, NAME_ARRAY))
        return false;
    bool has_snapshots = every || whole.is_initial;
    job->views = pool_alloc(reader->pool, job->results_count + entry_count(views), sizeof *job->views);
    for (size_t r = 0; has_snapshots && r < job->results_count; r++) {
        struct job_view *view = &job->views[job->views_count++];
        *view = whole;
        view->field = job->results[r];
        view->name = job->fields[view->field].name;
        view->every = every ? view->every : JOB_MAX_STEPS;
    }
    for (const struct entry *entry = entry_first(views); entry; entry = entry->next) {
        struct job_view *view = &job->views[job->views_count++];
        *view = whole;
        view->name = pool_text(reader->pool, entry->key);
        if (has_snapshots && is_result(job, view->name))
            return would_overwrite(reader, entry);
        if (!read_view(reader, entry, view))
            return false;
    }
    return true;
}

static bool make_room(struct reader *reader, const struct entry *entry, int64_t points,
                      struct job_probe *probe, int64_t *room)
{
    if (!points)
        return reader_fail(reader, entry, "a probe needs at least one point");
    if ((*room -= points) < 0)
        return reader_fail(reader, entry, "the probes have more points than the limit of %d; use a view",
                           JOB_MAX_POINTS);
    probe->points_count = 3 * (size_t)points;
    probe->points = pool_alloc(reader->pool, probe->points_count, sizeof *probe->points);
    return true;
}

static bool read_listed_points(struct reader *reader, const struct entry *list, struct job_probe *probe,
                               int64_t *room)
{
    const struct job *job = reader->job;
    if (!make_room(reader, list, list->count, probe, room))
        return false;
    int64_t *cell = probe->points;
    for (const struct entry *point = list->first; point; point = point->next, cell += 3) {
        bool is_list = point->kind == ENTRY_LIST;
        if ((is_list ? point->count : 1) != job->axes)
            return reader_fail(reader, point, "a point is a list of %d indices, one for each axis",
                               (int)job->axes);
        const struct entry *index = is_list ? point->first : point;
        for (int64_t axis = 3 - job->axes; index && axis < 3; axis++, index = index->next)
            if (!read_count(reader, index, 0, job->shape[axis] - 1, &cell[axis]))
                return false;
    }
    return true;
}

static bool load_points(struct reader *reader, const struct entry *entry, const struct job_input *input,
                        struct job_probe *probe, int64_t *room)
{
    const struct job *job = reader->job;
    const struct npy_header *header = &input->header;
    if (!read_row_per_place(reader, entry, input, "points") ||
        !make_room(reader, entry, header->shape[0], probe, room))
        return false;
    const int32_t *indices = read_whole_array(reader, entry, input, TYPE_I32, &reader->scratch);
    if (!indices)
        return false;
    for (int64_t i = 0; i < header->count; i++) {
        int64_t point = i / job->axes, axis = 3 - job->axes + i % job->axes;
        if (indices[i] < 0 || indices[i] >= job->shape[axis])
            return reader_fail(reader, entry, "%s: point %lld has the index %d, outside 0 to %lld",
                               input->name, (long long)point, indices[i], (long long)job->shape[axis] - 1);
        probe->points[3 * point + axis] = indices[i];
    }
    return true;
}

static bool read_probe(struct reader *reader, const struct entry *entry, struct job_probe *probe,
                       int64_t *room)
{
    const struct entry *points = entry_get(entry, "points"), *at = entry_get(entry, "at");
    *probe = (struct job_probe){.name = pool_text(reader->pool, entry->key), .every = 1};
    if (is_result(reader->job, probe->name))
        return would_overwrite(reader, entry);
    if (!read_keys(reader, entry, WORDS("field", "points", "at", "interpolate", "every")) ||
        !read_required(reader, entry, "field", reader->job->fields[0].name) ||
        !(at || read_required(reader, entry, "points", "[[0, 0, 0]]")) ||
        !read_field_name(reader, entry_get(entry, "field"), &probe->field) ||
        !read_count(reader, entry_get(entry, "every"), 1, JOB_MAX_STEPS, &probe->every) ||
        !check_shown(reader, entry_get(entry, "field"), probe->field))
        return false;
    if (points && (at || entry_get(entry, "interpolate")))
        return reader_fail(reader, points,
                           "'points' are cells, and 'at' has positions to interpolate at; keep one kind");
    if (at)
        return read_positions(reader, entry, probe->field, &probe->spread, room);
    if (points && points->kind == ENTRY_LIST)
        return read_listed_points(reader, points, probe, room);
    struct job_input input = {0};
    bool ok = read_array(reader, points, &input) && load_points(reader, points, &input, probe, room);
    input_close(&input);
    return ok;
}

static bool check_arrays(struct reader *reader, const struct entry *probes)
{
    for (const struct entry *entry = entry_first(entry_get(entry_get(reader->root, "monitor"), "values"));
         entry; entry = entry->next) {
        if (entry_get(entry, "bins") &&
            (is_result(reader->job, entry->key) || entry_named(probes, entry->key)))
            return reader_fail(reader, entry,
                               "its %s.npy would overwrite that of a field or a probe; choose another name",
                               entry->key);
    }
    return true;
}

bool read_output(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *output = entry_get(reader->root, "output");
    const struct entry *probes = entry_get(output, "probes");
    int64_t room = JOB_MAX_POINTS;
    reader->file->output_dir = pool_format(reader->pool, "%s.out", job->name);
    if (!read_keys(reader, output, WORDS("dir", "fields", "every", "initial", "views", "probes")) ||
        !read_path(reader, entry_get(output, "dir"), &reader->file->output_dir) ||
        !read_field_set(reader, entry_get(output, "fields"), false, &job->results, &job->results_count) ||
        !read_views(reader, output) || !read_names(reader, probes, NAME_ARRAY) ||
        !check_arrays(reader, probes))
        return false;
    for (size_t r = 0; r < job->results_count; r++)
        if (!check_shown(reader, entry_get(output, "fields"), job->results[r]))
            return false;
    job->probes = pool_alloc(reader->pool, entry_count(probes), sizeof *job->probes);
    for (const struct entry *entry = entry_first(probes); entry; entry = entry->next)
        if (!read_probe(reader, entry, &job->probes[job->probes_count++], &room))
            return false;
    return true;
}

/* A job file's `start`: the finished output folder that it carries on from. */
#include "job/reader/reader.h"
#include "job/text.h"

#include <jansson.h>
#include <math.h>
#include <unistd.h>

static const char *file_in(struct reader *reader, const char *name, const char *suffix)
{
    const char *folder = "";
    read_path(reader, entry_get(reader->root, "start"), &folder);
    return pool_format(reader->pool, "%s/%s%s", folder, name, suffix);
}

bool read_start_fields(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *start = entry_get(reader->root, "start");
    const char *folder = NULL;
    if (!read_path(reader, start, &folder))
        return false;
    if (folder && access(file_in(reader, "summary", ".json"), R_OK))
        return reader_fail(reader, start,
                           "%s has no summary.json; name the output folder of a job that has finished",
                           folder);
    for (size_t f = 0; folder && f < job->fields_count; f++) {
        struct job_field *field = &job->fields[f];
        const char *path = file_in(reader, field->name, ".npy");
        field->is_carried = field->is_forced || !access(path, F_OK);
        if (!field->is_carried && !field->constant)
            return reader_fail(reader, start,
                               "%s lacks %s.npy, and that field is not constant; list it under output.fields "
                               "in the job that wrote the folder",
                               folder, field->name);
        if (field->is_carried && !field->is_forced &&
            !input_open(&reader->file->carried[f], path, reader->error))
            return reader_blame(reader, start);
    }
    if (folder)
        reader_stamp_folder_of(reader, file_in(reader, "summary", ".json"));
    return true;
}

/* JSON has no NaN or infinity, so those are text. */
static bool take_number(const json_t *json, double *value)
{
    if (json_is_number(json) || json_is_string(json))
        *value = json_is_number(json) ? json_number_value(json) : strtod(json_string_value(json), NULL);
    return json_is_number(json) || json_is_string(json);
}

/* The last row of monitor.csv before a step, by its headings. It is empty if there is none. */
static json_t *row_before(struct reader *reader, int64_t step)
{
    json_t *row = json_object();
    char *lines[3] = {NULL}; /* the header, the last, and the next */
    size_t rooms[3] = {0};
    FILE *stream = fopen(file_in(reader, "monitor", ".csv"), "re");
    int last = 0;
    for (int next = 0; stream && getline(&lines[next], &rooms[next], stream) > 0 &&
                       (!next || strtoll(lines[next], NULL, 10) < step);
         next = 1 + next % 2)
        last = next;
    char *names = lines[0], *cells = last ? lines[last] : NULL;
    while (names && cells)
        json_object_set_new(row, strsep(&names, ",\r\n"), json_string(strsep(&cells, ",\r\n")));
    for (size_t n = 0; n < COUNT_OF(lines); n++)
        free(lines[n]);
    if (stream)
        fclose(stream);
    return row;
}

/* A summary of format 1 has no scalars, but they are in the monitor's last row. */
static bool take_scalars(struct reader *reader, const struct entry *start, const json_t *summary)
{
    const struct job *job = reader->job;
    json_t *listed = json_object_get(summary, "scalars");
    json_t *scalars = listed ? json_incref(listed) : row_before(reader, INT64_MAX);
    bool ok = true;
    for (size_t n = 0; ok && n < job->scalars_count; n++) {
        const struct job_number *scalar = &job->scalars[n];
        double value = scalar->value;
        if (!take_number(json_object_get(scalars, scalar->name), &value))
            reader_note(reader, pool_format(&reader->scratch,
                                            "start: the folder has no scalar '%s', so that begins at %g",
                                            scalar->name, value));
        job->start.numbers[n] = value = scalar->type == TYPE_F32 ? (float)value : value;
        ok = (type_holds(scalar->type, value) && (isfinite(value) || job->allow_nan)) ||
             reader_fail(reader, start, "the scalar '%s' is %g there, which this job's cannot be",
                         scalar->name, value);
    }
    json_decref(scalars);
    return ok;
}

/* A sample that is due at the start's step is taken again, and STAGE(monitor) must see what it saw then. The
 * summary has the latest sample, but only if that job's kernel read it. */
static void take_monitor(struct reader *reader, const json_t *summary, double *values)
{
    const struct job *job = reader->job;
    int64_t step = job->start.step;
    bool is_due = step % job->monitor.every == 0;
    json_t *latest = json_object_get(summary, "monitor"), *earlier = row_before(reader, step),
           *last = row_before(reader, INT64_MAX);
    const json_t *const choices[] = {is_due ? earlier : latest, is_due ? latest : earlier, last};
    for (size_t v = 0; step && v < job->monitor.values_count; v++) {
        const char *name = job->monitor.values[v].name;
        bool is_known = false;
        for (size_t n = 0; !is_known && n < COUNT_OF(choices); n++)
            is_known = take_number(json_object_get(choices[n], name), &values[v]);
        if (!is_known && !is_due)
            reader_note(
                reader,
                pool_format(&reader->scratch,
                            "start: the folder has no monitor value '%s', so that is 0 until step %lld", name,
                            (long long)next_multiple(step, job->monitor.every)));
    }
    json_decref(earlier);
    json_decref(last);
}

static bool take_numbers(struct reader *reader, const struct entry *start, const json_t *summary)
{
    struct job *job = reader->job;
    struct job_sequel *sequel = &job->start;
    size_t fed_from = job->scalars_count + job->totals_count;
    sequel->numbers_count = job->monitor.feeds_kernel ? job_number_count(job) : fed_from;
    sequel->numbers = pool_alloc(reader->pool, sequel->numbers_count, sizeof *sequel->numbers);
    for (size_t t = 0; t < job->totals_count; t++)
        take_number(json_object_get(json_object_get(summary, "totals"), job->totals[t].name),
                    &sequel->numbers[job->scalars_count + t]);
    if (job->monitor.feeds_kernel)
        take_monitor(reader, summary, sequel->numbers + fed_from);
    return take_scalars(reader, start, summary);
}

bool read_start(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *start = entry_get(reader->root, "start");
    if (!start)
        return true;
    const char *path = file_in(reader, "summary", ".json");
    json_t *summary = json_load_file(path, 0, NULL), *steps = json_object_get(summary, "steps");
    job->start.step = json_integer_value(steps);
    bool ok = (json_is_integer(steps) && job->start.step >= 0 && job->start.step <= JOB_MAX_STEPS) ||
              reader_fail(reader, start, "%s is not the summary of a simulation", path);
    if (ok && job->steps < job->start.step)
        ok = reader_fail(reader, entry_get(reader->root, "steps"),
                         "the start is at step %lld, and this is the step to end at; raise it",
                         (long long)job->start.step);
    ok = ok && take_numbers(reader, start, summary);
    json_decref(summary);
    return ok;
}

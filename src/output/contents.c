#include "output/contents.h"

#include "cli/plain.h"
#include "output/array_file.h"

static json_t *describe_file(const char *name)
{
    return json_pack("{so ss}", "name", plain_json(name), "file", folder_name(name, "").text);
}

static json_t *describe_array(const char *name, const struct job_field *field)
{
    json_t *array = describe_file(name);
    if (field->has_components)
        json_object_set_new(array, "components", json_integer(field->components));
    return array;
}

static json_t *describe_view(const struct job *job, const struct job_view *view)
{
    json_t *array = describe_array(view->name, &job->fields[view->field]), *cells = json_array();
    for (int64_t own = 0; own < job->axes; own++) {
        int64_t axis = 3 - job->axes + own;
        struct array_axis along = array_axis_of(view, axis);
        if (!view->dropped[axis])
            json_array_append_new(cells,
                                  json_pack("{sI sI sI sI}", "axis", (json_int_t)own, "first",
                                            (json_int_t)along.first, "stride", (json_int_t)along.stride,
                                            "count", (json_int_t)view->slice.count[axis]));
    }
    json_object_set_new(array, "cells", cells);
    return array;
}

static void append(json_t *contents, const char *key, json_t *item)
{
    if (!json_object_get(contents, key))
        json_object_set_new(contents, key, json_array());
    json_array_append_new(json_object_get(contents, key), item);
}

static void add_space_and_time(json_t *contents, const struct job *job)
{
    const struct job_space *space = &job->space;
    for (size_t axis = 0; axis < space->names_count; axis++)
        append(contents, "names", plain_json(space->names[axis]));
    for (size_t axis = 0; axis < space->origin_count; axis++)
        append(contents, "origin", json_real(space->origin[axis]));
    for (size_t axis = 0; axis < space->spacing_count; axis++)
        append(contents, "spacing", json_real(space->spacing[axis]));
    if (job->clock)
        json_object_set_new(contents, "clock", plain_json(job->scalars[job->clock - 1].name));
    else if (job->step_time > 0)
        json_object_set_new(contents, "step_time", json_real(job->step_time));
}

json_t *contents_describe(const struct job *job)
{
    json_t *contents =
        json_pack("{sI sI}", "axes", (json_int_t)job->axes, "first_step", (json_int_t)job->start.step);
    add_space_and_time(contents, job);
    for (size_t r = 0; r < job->results_count; r++) {
        struct job_view whole = array_whole_view(job, job->results[r]);
        append(contents, "fields", describe_view(job, &whole));
    }
    for (size_t v = 0; v < job->views_count; v++)
        if (strcmp(job->views[v].name, job->fields[job->views[v].field].name) != 0)
            append(contents, "views", describe_view(job, &job->views[v]));
    for (size_t p = 0; p < job->probes_count; p++) {
        json_t *probe = describe_array(job->probes[p].name, &job->fields[job->probes[p].field]);
        json_object_set_new(probe, "every", json_integer(job->probes[p].every));
        append(contents, "probes", probe);
    }
    for (size_t a = 0; a < job->monitor.arrays_count; a++)
        append(contents, "bins", describe_file(job->monitor.arrays[a].name));
    return contents;
}

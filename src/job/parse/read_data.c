/* The sections of a job file that declare its data: fields, shape, params, scalars and tables. */
#include "base/units.h"
#include "job/reader/reader.h"
#include "job/text.h"

#include <math.h>

static bool too_many_components(struct reader *reader, const struct entry *entry)
{
    return reader_fail(reader, entry, "the fields together have more components than the limit of %d",
                       JOB_MAX_COMPONENTS);
}

static bool read_field(struct reader *reader, const struct entry *entry, struct job_field *field,
                       struct job_input *input)
{
    const struct entry *from = entry_get(entry, "from"), *value = entry_get(entry, "value");
    const struct entry *components = entry_get(entry, "components");
    *field = (struct job_field){.name = pool_text(reader->pool, entry->key),
                                .type = reader->default_type,
                                .components = 1,
                                .has_components = components != NULL,
                                .from_file = from != NULL};
    struct text_number number;
    if (entry->kind == ENTRY_TEXT)
        return reader_fail(reader, entry, "a field needs braces, as in {%s: %.60s}",
                           text_to_number(entry->text, &number) ? "value" : "from", entry->text);
    if (!read_keys(reader, entry,
                   WORDS("type", "components", "from", "value", "constant", "boundary", "series", "every",
                         "interpolate", "reverse", "variable")) ||
        !read_type(reader, entry_get(entry, "type"), &field->type) ||
        !read_count(reader, components, 1, JOB_MAX_COMPONENTS, &field->components) ||
        !read_bool(reader, entry_get(entry, "constant"), &field->constant) ||
        !read_number(reader, value, field->type, &field->value))
        return false;
    if (from && value)
        return reader_fail(reader, entry, "it has both 'from' and 'value'; keep one");
    if (entry_get(entry, "variable") && !from && !entry_get(entry, "series"))
        return reader_fail(reader, entry, "'variable' names an array of a file; add 'from' or 'series'");
    if (!isfinite(field->value) && !reader->job->allow_nan)
        return reader_fail(reader, value, "this is not finite; if that is meant, set allow_nan: true");
    return !from || read_array(reader, from, input);
}

/* Checkpoints hold fields by position, and a file whose keys were reordered is still the same job. */
static void sort_by_key(struct entry *map)
{
    struct entry *rest = map->first;
    for (map->first = NULL; rest;) {
        struct entry *entry = rest, **place = &map->first;
        rest = rest->next;
        while (*place && strcmp((*place)->key, entry->key) <= 0)
            place = &(*place)->next;
        entry->next = *place;
        *place = entry;
    }
}

bool read_fields(struct reader *reader)
{
    struct job *job = reader->job;
    struct entry *fields = entry_get(reader->root, "fields");
    if (!fields || fields->kind != ENTRY_MAP || !fields->count)
        return reader_fail(reader, fields, "a job needs at least one field, as in fields: {u: {value: 1}}");
    if (fields->count > JOB_MAX_COMPONENTS)
        return too_many_components(reader, fields);
    sort_by_key(fields);
    size_t room = 2 * (size_t)fields->count; /* a series may add a hidden field */
    struct job_file *file = reader->file;
    job->fields = pool_alloc(reader->pool, room, sizeof *job->fields);
    file->inputs = pool_alloc(reader->pool, room, sizeof *file->inputs);
    file->carried = pool_alloc(reader->pool, room, sizeof *file->carried);
    file->frames = pool_alloc(reader->pool, room, sizeof *file->frames);
    int64_t components = 0;
    for (const struct entry *entry = fields->first; entry; entry = entry->next) {
        size_t f = job->fields_count++;
        if (!read_field(reader, entry, &job->fields[f], &file->inputs[f]) ||
            !read_field_series(reader, entry, f))
            return false;
        if ((components += job->fields[f].components) > JOB_MAX_COMPONENTS)
            return too_many_components(reader, entry);
    }
    return true;
}

/* `origin` is the entry to blame, and `what` its name in a message. */
static bool set_shape(struct reader *reader, const struct entry *origin, const char *what,
                      const int64_t *lengths, int axes)
{
    struct job *job = reader->job;
    if (axes < 1 || axes > 3)
        return reader_fail(reader, origin, "%s gives %d axes, and a job has 1 to 3%s", what, axes,
                           axes > 3 ? "; a field's last axis may be declared as its 'components'" : "");
    int64_t cells = 1;
    job->axes = axes;
    job->shape[0] = job->shape[1] = 1;
    for (int axis = 0; axis < axes; axis++) {
        int64_t length = job->shape[3 - axes + axis] = lengths[axis];
        if (length < 1 || length > JOB_MAX_AXIS)
            return reader_fail(reader, origin, "%s has an axis of %lld cells, outside the limit of 1 to %d",
                               what, (long long)length, JOB_MAX_AXIS);
        if (length > JOB_MAX_CELLS / cells)
            return reader_fail(reader, origin, "%s has more cells than the limit of 2^44 (%lld)", what,
                               (long long)JOB_MAX_CELLS);
        cells *= length;
    }
    return true;
}

static bool read_given_shape(struct reader *reader, const struct entry *shape)
{
    int64_t lengths[3] = {0};
    int axes = 0;
    bool is_list = shape->kind == ENTRY_LIST;
    struct text_number length;
    if (shape->kind == ENTRY_TEXT && !text_to_number(shape->text, &length))
        return reader_fail(reader, shape, "'%.60s' is not a list of lengths; write one like [256, 256]",
                           shape->text);
    if (is_list && shape->count > 3)
        return reader_fail(reader, shape, "it has %u axes, and the limit is 3", shape->count);
    for (const struct entry *item = is_list ? shape->first : shape; item && axes < 3;
         item = is_list ? item->next : NULL)
        if (!read_count(reader, item, 1, JOB_MAX_AXIS, &lengths[axes++]))
            return false;
    return set_shape(reader, shape, "it", lengths, axes);
}

static bool read_fit(struct reader *reader, const struct entry *from, const struct job_field *field,
                     const struct job_input *input)
{
    const struct job *job = reader->job;
    const struct npy_header *header = &input->header;
    int spatial = header->axes - (field->has_components && header->axes > 1);
    if (!job->axes && !set_shape(reader, from, input->name, header->shape, spatial))
        return false;
    int64_t wanted[NPY_MAX_AXES];
    int axes = (int)job->axes;
    memcpy(wanted, job->shape + 3 - axes, (size_t)axes * sizeof *wanted);
    if (field->has_components)
        wanted[axes++] = field->components;
    if (header->axes == axes && !memcmp(header->shape, wanted, (size_t)axes * sizeof *wanted))
        return true;
    bool has_frames = from == entry_get(from->parent, "from") && header->axes == axes + 1 &&
                      !memcmp(header->shape + 1, wanted, (size_t)axes * sizeof *wanted);
    return reader_fail(reader, from, "%s has the shape %s, and this field needs %s%s%s", input->name,
                       input_shape_text(header->shape, header->axes).text,
                       input_shape_text(wanted, axes).text,
                       field->has_components ? ", with its components last" : "",
                       has_frames ? "; if its first axis is time, write 'series' in place of 'from'" : "");
}

static bool read_series_values(struct reader *reader, const struct entry *series, size_t index)
{
    struct job *job = reader->job;
    const struct job_field *field = &job->fields[index];
    struct frames *frames = &reader->file->frames[index];
    job->inputs_hash += frames->is_reversed;
    if (!frames->snapshots)
        return read_array_values(reader, series, &frames->file, field->type, job->allow_nan,
                                 &job->inputs_hash);
    size_t notes = reader->notes.count;
    for (int64_t n = 0; n < frames->count; n++) {
        struct job_input frame;
        if (!frames_get(frames, n, &frame, reader->error))
            return reader_blame(reader, series);
        if (!read_fit(reader, series, field, &frame) ||
            !read_array_values(reader, series, &frame, field->type, job->allow_nan, &job->inputs_hash))
            return false;
        reader->notes.count = (size_t)min64((int64_t)reader->notes.count, (int64_t)notes + 1);
    }
    return true;
}

static bool fit_files(struct reader *reader, const struct entry *entry, size_t index)
{
    const struct job_field *field = &reader->job->fields[index];
    const struct job_file *file = reader->file;
    const struct entry *series = entry_get(entry, "series");
    struct job_input frame;
    if (!series)
        return (!field->from_file ||
                read_fit(reader, entry_get(entry, "from"), field, &file->inputs[index])) &&
               (!field->is_carried ||
                read_fit(reader, entry_get(reader->root, "start"), field, &file->carried[index]));
    if (!frames_get(&file->frames[index], 0, &frame, reader->error))
        return reader_blame(reader, series);
    if (!file->frames[index].snapshots)
        frame.name = pool_format(&reader->scratch, "each frame of %s", frame.name);
    return read_fit(reader, series, field, &frame);
}

bool read_shape(struct reader *reader)
{
    const struct job *job = reader->job;
    const struct entry *shape = entry_get(reader->root, "shape");
    if (shape && !read_given_shape(reader, shape))
        return false;
    const struct entry *entry = entry_first(entry_get(reader->root, "fields"));
    for (size_t f = 0; entry; f++, entry = entry->next)
        if (!fit_files(reader, entry, f))
            return false;
    return job->axes || read_required(reader, reader->root, "shape", "[256, 256, 256]");
}

static bool read_values_of(struct reader *reader, const struct entry *entry, size_t index)
{
    struct job *job = reader->job;
    const struct job_field *field = &job->fields[index];
    if (field->is_forced)
        return read_series_values(reader, entry_get(entry, "series"), index);
    return (!field->from_file ||
            read_array_values(reader, entry_get(entry, "from"), &reader->file->inputs[index], field->type,
                              job->allow_nan, &job->inputs_hash)) &&
           (!field->is_carried ||
            read_array_values(reader, entry_get(reader->root, "start"), &reader->file->carried[index],
                              field->type, job->allow_nan, &job->inputs_hash));
}

bool read_field_values(struct reader *reader)
{
    const struct entry *entry = entry_first(entry_get(reader->root, "fields"));
    for (size_t f = 0; entry; f++, entry = entry->next)
        if (!read_values_of(reader, entry, f))
            return false;
    return true;
}

/* Params or scalars: each a number, or {type, value}. */
static bool read_numbers(struct reader *reader, const struct entry *map, bool needs_value,
                         struct job_number **numbers, size_t *count)
{
    *numbers = pool_alloc(reader->pool, entry_count(map), sizeof **numbers);
    for (const struct entry *entry = entry_first(map); entry; entry = entry->next) {
        struct job_number *number = &(*numbers)[(*count)++];
        *number = (struct job_number){.name = pool_text(reader->pool, entry->key),
                                      .type = job_real_type(reader->job)};
        const struct entry *value = entry->kind == ENTRY_TEXT ? entry : entry_get(entry, "value");
        if (value != entry && (!read_keys(reader, entry, WORDS("type", "value")) ||
                               !read_type(reader, entry_get(entry, "type"), &number->type) ||
                               (needs_value && !read_required(reader, entry, "value", "0.5"))))
            return false;
        if (!read_number(reader, value, number->type, &number->value))
            return false;
    }
    return true;
}

bool read_variables(struct reader *reader)
{
    struct job *job = reader->job;
    for (const char *const *section = WORDS("fields", "params", "scalars", "tables"); *section; section++)
        if (!read_names(reader, entry_get(reader->root, *section), NAME_VARIABLE))
            return false;
    return read_numbers(reader, entry_get(reader->root, "params"), true, &job->params, &job->params_count) &&
           read_numbers(reader, entry_get(reader->root, "scalars"), false, &job->scalars,
                        &job->scalars_count);
}

static bool load_table(struct reader *reader, const struct entry *from, const struct job_input *input,
                       struct job_table *table, int64_t *room_bytes)
{
    const struct npy_header *header = &input->header;
    if (header->axes < 1 || header->axes > 3 || !header->count)
        return reader_fail(reader, from,
                           "%s has the shape %s, and a table needs 1 to 3 axes that are not empty",
                           input->name, input_shape_text(header->shape, header->axes).text);
    int64_t bytes = header->count * type_bytes(table->type), shape[3] = {1, 1, 1};
    memcpy(shape + 3 - header->axes, header->shape, (size_t)header->axes * sizeof *shape);
    if (header->axes > 1) {
        table->shape_count = (size_t)header->axes;
        table->shape = pool_copy(reader->pool, header->shape, table->shape_count, sizeof *shape);
    }
    if ((*room_bytes -= bytes) < 0)
        return reader_fail(reader, from,
                           "with %s the tables are larger than the limit of %d MiB; use a constant field",
                           input->name, (int)(JOB_MAX_TABLE_BYTES / MIB));
    if (!read_array_values(reader, from, input, table->type, true, NULL))
        return false;
    void *entries = pool_alloc(reader->pool, (size_t)bytes, 1);
    table->entries = (struct bytes){.data = entries, .size = (size_t)bytes};
    return input_read_box(input, shape, (struct box){.high = {shape[0], shape[1], shape[2]}}, table->type,
                          entries, reader->error);
}

bool read_tables(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *tables = entry_get(reader->root, "tables");
    job->tables = pool_alloc(reader->pool, entry_count(tables), sizeof *job->tables);
    int64_t room_bytes = JOB_MAX_TABLE_BYTES;
    bool ok = true;
    for (const struct entry *entry = entry_first(tables); ok && entry; entry = entry->next) {
        struct job_table *table = &job->tables[job->tables_count++];
        *table = (struct job_table){.name = pool_text(reader->pool, entry->key), .type = job_real_type(job)};
        const struct entry *from = entry_get(entry, "from");
        struct job_input input = {0};
        ok = read_keys(reader, entry, WORDS("from", "type", "variable")) &&
             read_required(reader, entry, "from", "wavelet.npy") &&
             read_type(reader, entry_get(entry, "type"), &table->type) && read_array(reader, from, &input) &&
             load_table(reader, from, &input, table, &room_bytes);
        input_close(&input);
    }
    return ok;
}

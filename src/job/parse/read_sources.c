/* The `sources` of a job file. */
#include "base/units.h"
#include "job/reader/reader.h"
#include "job/spread.h"
#include "job/text.h"

struct room {
    int64_t cells, signal_bytes;
};

/* The last stage, if that runs on the cells once in a step. Else a blank one is added after it. */
static int64_t last_stage(struct reader *reader)
{
    struct job *job = reader->job;
    int64_t count = (int64_t)job->stages_count;
    if (!job->stages[count - 1].is_once &&
        !(job->loops_count && job->loops[job->loops_count - 1].end == count))
        return count - 1;
    struct job_stage *stages = pool_alloc(reader->pool, (size_t)count + 1, sizeof *stages);
    job->stages = memcpy(stages, job->stages, (size_t)count * sizeof *stages);
    stages[job->stages_count++].name = JOB_BLANK_STAGE;
    return count;
}

static bool read_after(struct reader *reader, const struct entry *after, struct job_source *source)
{
    const struct job *job = reader->job;
    const char *name = NULL;
    int64_t matches = 0;
    if (!read_text(reader, after, &name))
        return false;
    if (!name) {
        source->stage = last_stage(reader);
        return job->stages_count <= JOB_MAX_STAGES_IN_LEGS || !job_goes_by_legs(job) ||
               reader_fail(reader, NULL,
                           "with one for the sources, there are more stages than the limit of %d",
                           JOB_MAX_STAGES_IN_LEGS);
    }
    for (size_t s = 0; s < job->stages_count; s++) {
        if (!strcmp(job->stages[s].name, name) && !job->stages[s].is_once) {
            source->stage = (int64_t)s;
            matches++;
        }
    }
    return matches == 1 ||
           reader_fail(reader, after,
                       matches ? "'%.80s' is listed more than once; name a stage that is not"
                               : "'%.80s' is not a listed stage that runs on the cells; name one that is",
                       name);
}

/* All stages of one name are compiled for the same fields. */
static void let_write(struct reader *reader, const char *name, int64_t field)
{
    for (size_t s = 0; s < reader->job->stages_count; s++) {
        struct job_stage *stage = &reader->job->stages[s];
        if (!strcmp(stage->name, name))
            reader_add_index(reader, &stage->writes, &stage->writes_count, field);
    }
}

static bool load_signal(struct reader *reader, const struct entry *entry, const struct job_input *input,
                        struct job_source *source, struct room *room)
{
    const struct entry *signal = entry_get(entry, "signal");
    const struct npy_header *header = &input->header;
    int64_t type = reader->job->fields[source->field].type,
            positions = spread_positions(&source->spread, reader->job);
    bool is_reversed = false;
    source->columns = header->axes == 2 ? header->shape[1] : 1;
    if (header->axes < 1 || header->axes > 2 || !header->count ||
        (source->columns != 1 && source->columns != positions))
        return reader_fail(reader, signal, "%s has the shape %s, and a signal needs [steps] or [steps, %lld]",
                           input->name, input_shape_text(header->shape, header->axes).text,
                           (long long)positions);
    if (header->count > room->signal_bytes / type_bytes(type))
        return reader_fail(reader, signal,
                           "with %s the signals are larger than the limit of %d MiB; use a series",
                           input->name, (int)(JOB_MAX_TABLE_BYTES / MIB));
    size_t rows = (size_t)header->shape[0], row_bytes = (size_t)(source->columns * type_bytes(type));
    room->signal_bytes -= (int64_t)(rows * row_bytes);
    if (!read_bool(reader, entry_get(entry, "reverse"), &is_reversed) ||
        !reader_bound_steps(reader, signal, header->shape[0],
                            pool_format(&reader->scratch, "%s has %zu rows", input->name, rows)))
        return false;
    const uint8_t *values = read_whole_array(reader, signal, input, type, &reader->scratch);
    uint8_t *kept = pool_alloc(reader->pool, rows, row_bytes);
    for (size_t row = 0; values && row < rows; row++)
        memcpy(kept + row * row_bytes, values + (is_reversed ? rows - 1 - row : row) * row_bytes, row_bytes);
    source->signal = (struct bytes){.data = kept, .size = rows * row_bytes};
    return values;
}

static bool read_source(struct reader *reader, const struct entry *entry, struct job_source *source,
                        struct room *room)
{
    const struct job *job = reader->job;
    if (!read_keys(reader, entry,
                   WORDS("field", "component", "at", "signal", "reverse", "interpolate", "after")) ||
        !read_required(reader, entry, "field", job->fields[0].name) ||
        !read_required(reader, entry, "at", "[[10.5, 20]]") ||
        !read_required(reader, entry, "signal", "wavelet.npy") ||
        !read_field_name(reader, entry_get(entry, "field"), &source->field))
        return false;
    const struct job_field *field = &job->fields[source->field];
    if (field->constant)
        return reader_fail(reader, entry_get(entry, "field"),
                           "the field '%s' is read-only, so nothing can be added to it", field->name);
    const struct entry *signal = entry_get(entry, "signal");
    if (signal->kind == ENTRY_TEXT && text_to_number(signal->text, &(struct text_number){0}))
        return reader_fail(reader, signal,
                           "a signal is an array's file, with a row for each step; for a constant one, save "
                           "numpy.full(steps, %.60s) and name that file",
                           signal->text);
    struct job_input input = {0};
    bool ok =
        (field->components == 1 || read_required(reader, entry, "component", "0")) &&
        read_count(reader, entry_get(entry, "component"), 0, field->components - 1, &source->component) &&
        read_after(reader, entry_get(entry, "after"), source) &&
        read_positions(reader, entry, source->field, &source->spread, &room->cells) &&
        read_array(reader, signal, &input) && load_signal(reader, entry, &input, source, room);
    input_close(&input);
    if (ok)
        let_write(reader, job->stages[source->stage].name, source->field);
    return ok;
}

bool read_sources(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *sources = entry_get(reader->root, "sources");
    struct room room = {.cells = JOB_MAX_POINTS, .signal_bytes = JOB_MAX_TABLE_BYTES};
    if (!read_names(reader, sources, NAME_ARRAY))
        return false;
    if (entry_count(sources) > JOB_MAX_SOURCES)
        return reader_fail(reader, sources,
                           "there are more sources than the limit of %d; give one source several positions",
                           JOB_MAX_SOURCES);
    job->sources = pool_alloc(reader->pool, entry_count(sources), sizeof *job->sources);
    for (const struct entry *entry = entry_first(sources); entry; entry = entry->next)
        if (!read_source(reader, entry, &job->sources[job->sources_count++], &room))
            return false;
    return true;
}

#include "job/parse/file.h"

#include "job/forcing.h"
#include "job/reader/reader.h"
#include "job/text.h"

#include <assert.h>

enum { DEFAULT_COPIES = 2 };

/* The file's name without its folder and extension, made fit to name other files. */
static const char *default_name(struct reader *reader)
{
    const char *base = basename(reader->path);
    base += strspn(base, ".");
    const char *dot = strrchr(base, '.');
    int64_t length = min64(dot ? dot - base : (int64_t)strlen(base), NAME_MAX_BYTES);
    char *name = pool_format(&reader->scratch, "%.*s", (int)length, base);
    text_make_plain(name, '_');
    return name_problem(name, NAME_JOB, 0) ? "job" : name;
}

static bool read_outline(struct reader *reader)
{
    const struct entry *root = reader->root, *format = entry_get(root, "format");
    reader->job->format = JOB_FORMAT;
    if (!read_count(reader, format, 1, INT32_MAX, &reader->job->format))
        return false;
    if (reader->job->format != JOB_FORMAT)
        return reader_fail(reader, format, "this version reads format %d only; use a newer gridnode",
                           JOB_FORMAT);
    if (entry_get(root, "tasks"))
        return read_keys(reader, root, WORDS("tasks", "name", "policy", "output", "needs", "format"));
    return read_keys(reader, root,
                     WORDS("name", "shape", "steps", "type", "kernel", "source", "radius", "boundary",
                           "params", "fields", "tables", "scalars", "stages", "monitor", "output",
                           "checkpoint", "needs", "math", "seed", "allow_nan", "verify", "totals", "sources",
                           "grid", "time", "start", "format"));
}

static bool read_job_name(struct reader *reader)
{
    const struct entry *entry = entry_get(reader->root, "name");
    const char *name = default_name(reader);
    if (!read_text(reader, entry, &name) || !read_name(reader, entry, name, NAME_JOB))
        return false;
    reader->job->name = pool_text(reader->pool, name);
    return true;
}

static bool read_verify(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *entry = entry_get(reader->root, "verify");
    int64_t level = -1;
    if (!read_choice(reader, entry, WORDS("sample", "full", "off"), &level))
        return false;
    job->verify = level < 0 ? VERIFY_SAMPLE : level;
    return level < 0 || level == VERIFY_OFF || !job->fast_math ||
           reader_fail(reader, entry,
                       "with math: fast, sound devices may give different bits, so nothing can be verified; "
                       "remove one of the two keys");
}

static bool read_settings(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *root = reader->root;
    int64_t math = 0;
    long double seed = 0;
    job->steps = JOB_MAX_STEPS;
    if (!read_job_name(reader) ||
        !(entry_get(entry_get(root, "monitor"), "until") || read_required(reader, root, "steps", "1000")) ||
        !read_count(reader, entry_get(root, "steps"), 0, JOB_MAX_STEPS, &job->steps) ||
        !read_type(reader, entry_get(root, "type"), &reader->default_type) ||
        !read_choice(reader, entry_get(root, "math"), WORDS("exact", "fast"), &math) ||
        !read_whole(reader, entry_get(root, "seed"), 0, UINT64_MAX, &seed) ||
        !read_bool(reader, entry_get(root, "allow_nan"), &job->allow_nan))
        return false;
    job->real_is_f64 = reader->default_type == TYPE_F64;
    job->fast_math = math;
    job->seed = (uint64_t)seed;
    return read_verify(reader);
}

static bool read_checkpoint(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *checkpoint = entry_get(reader->root, "checkpoint");
    job->checkpoint_copies = DEFAULT_COPIES;
    return read_keys(reader, checkpoint, WORDS("every", "copies")) &&
           read_duration(reader, entry_get(checkpoint, "every"), &job->checkpoint_every_us) &&
           read_count(reader, entry_get(checkpoint, "copies"), 1, JOB_MAX_COPIES, &job->checkpoint_copies);
}

static bool read_needs(struct reader *reader)
{
    struct job_needs *needs = &reader->job->needs;
    const struct entry *entry = entry_get(reader->root, "needs"), *budget = entry_get(entry, "budget");
    const char *deadline = "", *zone = "";
    if (!read_keys(reader, entry, WORDS("cores", "gpus", "memory", "zone", "time", "deadline", "budget")) ||
        !read_count(reader, entry_get(entry, "gpus"), 0, INT32_MAX, &needs->gpus) ||
        !read_size(reader, entry_get(entry, "memory"), &needs->memory) ||
        !read_text(reader, entry_get(entry, "zone"), &zone) ||
        !read_count(reader, entry_get(entry, "cores"), 1, INT32_MAX, &needs->cores) ||
        !read_duration(reader, entry_get(entry, "time"), &needs->time_us) ||
        !read_text(reader, entry_get(entry, "deadline"), &deadline) ||
        !read_number(reader, budget, TYPE_F64, &needs->budget))
        return false;
    needs->zone = pool_text(reader->pool, zone);
    needs->deadline = pool_text(reader->pool, deadline);
    return needs->budget >= 0 || reader_fail(reader, budget, "a budget is 0 or more");
}

/* The slow ones, which read arrays through, come last. */
static bool (*const SECTIONS[])(struct reader *reader) = {
    read_outline, read_settings,  read_checkpoint, read_needs,        read_fields,       read_start_fields,
    read_shape,   read_variables, read_grid,       read_orientations, read_time,         read_totals,
    read_monitor, read_stages,    read_boundaries, read_kernel,       read_bodies,       read_start,
    read_series,  read_sources,   read_output,     read_tables,       read_field_values,
};

static bool load_document(struct reader *reader, const char *const *settings, size_t settings_count)
{
    const char *text = text_read_file(reader->path, &reader->scratch, reader->error);
    struct entry *root = text ? document_parse(text, reader->path, &reader->scratch, reader->error) : NULL;
    if (!root)
        return false;
    if (root->kind != ENTRY_MAP)
        return reader_fail(reader, NULL, "%s; a job file has 'key: value' lines for steps, fields and kernel",
                           root->kind == ENTRY_NULL ? "it is empty" : "it is not a job file");
    for (size_t i = 0; i < settings_count; i++)
        if (!document_set(root, settings[i], &reader->scratch, reader->error))
            return false;
    reader_stamp(reader, reader->path);
    reader->root = root;
    return true;
}

struct job_file *job_file_read(const char *path, const char *const *settings, size_t settings_count,
                               struct error *error)
{
    struct job_file *file = mem_zeroed(1, sizeof *file);
    struct reader reader = {.path = path,
                            .file = file,
                            .job = &file->job,
                            .pool = &file->pool,
                            .error = error,
                            .default_type = TYPE_F32};
    bool ok = load_document(&reader, settings, settings_count);
    bool is_flow = ok && entry_get(reader.root, "tasks");
    if (is_flow)
        ok = read_outline(&reader) && read_job_name(&reader) && read_needs(&reader) && read_flow(&reader);
    for (size_t i = 0; ok && !is_flow && i < COUNT_OF(SECTIONS); i++)
        ok = SECTIONS[i](&reader);
    file->notes_count = reader.notes.count;
    file->notes = pool_copy(&file->pool, reader.notes.at, reader.notes.count, sizeof *file->notes);
    file->stamps_count = reader.stamps.count;
    file->stamps = pool_copy(&file->pool, reader.stamps.at, reader.stamps.count, sizeof *file->stamps);
    vec_free(&reader.stamps);
    vec_free(&reader.notes);
    map_free(&reader.variables);
    pool_free(&reader.scratch);
    if (ok)
        return file;
    text_make_plain(error->text, '?');
    job_file_free(file);
    return NULL;
}

void job_file_free(struct job_file *file)
{
    if (!file)
        return;
    for (size_t f = 0; f < file->job.fields_count; f++) {
        input_close(&file->inputs[f]);
        input_close(&file->carried[f]);
        frames_close(&file->frames[f]);
    }
    pool_free(&file->pool);
    free(file);
}

struct buf *job_file_encode(const struct job_file *file)
{
    return file->flow ? codec_encode(&flow_codec, file->flow) : codec_encode(&job_codec, &file->job);
}

bool job_file_read_frame(struct job_file *file, size_t field, int64_t frame, struct box box, void *out,
                         struct error *error)
{
    const struct job *job = &file->job;
    struct job_input input;
    if (file->read_elsewhere)
        return file->read_elsewhere(file, field, frame, box, out, error);
    return frames_get(&file->frames[field], frame, &input, error) &&
           input_read_box(&input, job->shape, box, job->fields[field].type, out, error);
}

bool job_file_read_box(struct job_file *file, size_t field, struct box box, void *out, struct error *error)
{
    const struct job *job = &file->job;
    if (file->read_elsewhere)
        return file->read_elsewhere(file, field, JOB_FILE_NO_FRAME, box, out, error);
    bool is_carried = field >= job->fields_count;
    field %= job->fields_count;
    assert(is_carried ? job->fields[field].is_carried : job->fields[field].from_file);
    for (size_t n = 0; n < job->forcings_count; n++) {
        const struct job_forcing *forcing = &job->forcings[n];
        bool is_second = forcing->second && forcing->second == (int64_t)field;
        if (is_second || forcing->field == (int64_t)field)
            return job_file_read_frame(file, (size_t)forcing->field,
                                       forcing_frame_in(forcing, is_second, is_carried ? job->start.step : 0),
                                       box, out, error);
    }
    return input_read_box(&(is_carried ? file->carried : file->inputs)[field], job->shape, box,
                          job->fields[field].type, out, error);
}

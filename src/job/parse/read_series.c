/* The fields of a job file that follow a series in time. */
#include "job/forcing.h"
#include "job/reader/reader.h"

/* A lost snapshot, or a paused job's checkpoint, would shift the frames. Output by time may be a step off. */
static void note_uneven_steps(struct reader *reader, const struct entry *series, const struct frames *frames)
{
    const struct snapshot *all = frames->snapshots;
    for (int64_t n = 2; all && n < frames->count; n++) {
        long long first = all[1].step - all[0].step, gap = all[n].step - all[n - 1].step;
        if (llabs(gap - first) <= 1)
            continue;
        reader_note(reader,
                    pool_format(&reader->scratch,
                                "%s: the first snapshots are %lld steps apart, but %s is %lld after the "
                                "one before it; each is one frame all the same",
                                document_path(series, &reader->scratch), first, all[n].path, gap));
        return;
    }
}

bool read_field_series(struct reader *reader, const struct entry *entry, size_t index)
{
    const struct entry *series = entry_get(entry, "series");
    struct job_field *field = &reader->job->fields[index];
    struct frames *frames = &reader->file->frames[index];
    const char *path = "", *variable = NULL;
    for (const char *const *key = series ? WORDS("from", "value") : WORDS("every", "interpolate", "reverse");
         *key; key++)
        if (entry_get(entry, *key))
            return reader_fail(reader, entry_get(entry, *key),
                               series
                                   ? "the series gives this field all its values; remove this key"
                                   : "this is for a field with a series; add series: FILE.npy, or remove it");
    if (!series)
        return true;
    field->is_forced = field->constant = field->from_file = true;
    if (!read_bool(reader, entry_get(entry, "reverse"), &frames->is_reversed) ||
        !read_path(reader, series, &path) || !read_array_name(reader, entry, &variable))
        return false;
    if (!frames_open(frames, path, variable, reader->pool, reader->error))
        return reader_blame(reader, series);
    note_uneven_steps(reader, series, frames);
    if (frames->snapshots)
        reader_stamp_folder_of(reader, frames->snapshots->path);
    else
        reader_stamp(reader, path);
    return true;
}

static void add_second(struct reader *reader, struct job_forcing *forcing)
{
    struct job *job = reader->job;
    forcing->second = (int64_t)job->fields_count++;
    struct job_field *second = &job->fields[forcing->second];
    *second = job->fields[forcing->field];
    second->name = pool_format(reader->pool, JOB_SECOND_PREFIX "%s", second->name);
    for (struct job_stage *stage = job->stages; stage < job->stages + job->stages_count; stage++)
        if (job_stage_reads(stage, forcing->field))
            reader_add_index(reader, &stage->reads, &stage->reads_count, forcing->second);
}

static bool read_forcing(struct reader *reader, const struct entry *entry, struct job_forcing *forcing)
{
    const struct job *job = reader->job;
    const struct entry *interpolate = entry_get(entry, "interpolate");
    int64_t is_linear = 0, components = job->fields[forcing->field].components;
    if (!read_count(reader, entry_get(entry, "every"), 1, JOB_MAX_STEPS, &forcing->every) ||
        !read_choice(reader, interpolate, WORDS("hold", "linear"), &is_linear))
        return false;
    if (is_linear && !type_is_float(job->fields[forcing->field].type))
        return reader_fail(reader, interpolate,
                           "a field of integers has no values between two frames; use hold, or type: f32");
    is_linear &= forcing->every > 1;
    for (size_t f = 0; f < job->fields_count; f++)
        components += job->fields[f].components;
    if (is_linear && components > JOB_MAX_COMPONENTS)
        return reader_fail(
            reader, interpolate,
            "this holds two frames, and so the fields have more components than the limit of %d",
            JOB_MAX_COMPONENTS);
    if (is_linear)
        add_second(reader, forcing);
    int64_t frames = min64(forcing->frames, JOB_MAX_STEPS);
    return reader_bound_steps(
        reader, entry_get(entry, "series"),
        is_linear ? (frames - 1) * forcing->every + 1 : frames * forcing->every,
        pool_format(&reader->scratch, "the series has %lld frames", (long long)forcing->frames));
}

bool read_series(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *entry = entry_first(entry_get(reader->root, "fields"));
    job->forcings = pool_alloc(reader->pool, job->fields_count, sizeof *job->forcings);
    for (int64_t f = 0; entry; f++, entry = entry->next) {
        if (!job->fields[f].is_forced)
            continue;
        struct job_forcing *forcing = &job->forcings[job->forcings_count++];
        *forcing = (struct job_forcing){.field = f, .every = 1, .frames = reader->file->frames[f].count};
        if (!read_forcing(reader, entry, forcing))
            return false;
    }
    return true;
}

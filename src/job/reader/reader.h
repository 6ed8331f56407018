/* What the parts of the job file's reader share: its state, and checked access to the document's values.
 *
 * An entry that is NULL is a key that the user left out. Each read_ function then succeeds and leaves its
 * result alone, so callers set defaults first. Errors name the file, the line and the key. */
#pragma once

#include "job/names.h"
#include "job/reader/contents.h"
#include "job/reader/document.h"
#include "job/reader/input.h"
#include "job/text.h"

struct reader {
    const char *path;
    struct job_file *file;
    struct job *job;
    struct pool *pool;   /* the file's */
    struct pool scratch; /* the document, and whatever else ends with the reading */
    struct error *error;
    const struct entry *root;
    int64_t default_type;
    struct map variables;                     /* the entry that declares each name that the kernel sees */
    const struct entry *loops[JOB_MAX_LOOPS]; /* as job->loops */
    const char *until_param;                  /* that the monitor's `until` names, if any */
    VEC(const char *) notes;
    VEC(uint64_t) stamps;
};

void reader_report(struct reader *reader, const struct entry *entry, const char *format, ...)
    PRINTF_LIKE(3, 4);
#define reader_fail(...) (reader_report(__VA_ARGS__), error_false())
/* Puts the entry's place before an error that another module has set. */
#define reader_blame(reader, entry) reader_fail(reader, entry, "%s", (reader)->error->text)
void reader_note(struct reader *reader, const char *text);
/* The end of a message that names the nearest candidate, or "" if none is near. */
const char *reader_suggest(struct reader *reader, const struct text_nearest *nearest);
/* Records that the job is read from this file too. */
void reader_stamp(struct reader *reader, const char *path);
/* And from the folder that this file is in, which so cannot take the job's results. */
void reader_stamp_folder_of(struct reader *reader, const char *path);
/* An input lasts for so many steps, as `cause` says. A job with no `steps` then ends there at the latest. */
bool reader_bound_steps(struct reader *reader, const struct entry *entry, int64_t steps, const char *cause);
/* To an ascending list, unless it is there. */
void reader_add_index(struct reader *reader, int64_t **indices, size_t *count, int64_t index);

/* A key's value, whatever the case of the key. NULL if the map or the key is absent, or the value is null. */
struct entry *entry_get(const struct entry *map, const char *key);
/* In a map of the user's own names, whose case matters. */
struct entry *entry_named(const struct entry *map, const char *name);

static inline size_t entry_count(const struct entry *entry)
{
    return entry ? entry->count : 0;
}

/* Lists of words end with NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Checks that it is a map of these keys, each at most once. */
bool read_keys(struct reader *reader, const struct entry *map, const char *const *keys);
bool read_required(struct reader *reader, const struct entry *map, const char *key, const char *example);
/* Checks that it is a map of distinct names, each fit for this use. */
bool read_names(struct reader *reader, const struct entry *map, enum name_use use);
bool read_name(struct reader *reader, const struct entry *entry, const char *name, enum name_use use);

/* The text lasts as long as the document. */
bool read_text(struct reader *reader, const struct entry *entry, const char **text);
/* Resolved against the job file's folder, and kept in the file's pool. */
bool read_path(struct reader *reader, const struct entry *entry, const char **path);
bool read_choice(struct reader *reader, const struct entry *entry, const char *const *choices,
                 int64_t *index);
bool read_bool(struct reader *reader, const struct entry *entry, bool *value);
bool read_type(struct reader *reader, const struct entry *entry, int64_t *type);
bool read_whole(struct reader *reader, const struct entry *entry, long double low, long double high,
                long double *value);
bool read_count(struct reader *reader, const struct entry *entry, int64_t low, int64_t high, int64_t *count);
/* Rounded once, to the type. */
bool read_number(struct reader *reader, const struct entry *entry, int64_t type, double *value);
bool read_duration(struct reader *reader, const struct entry *entry, int64_t *us);
bool read_size(struct reader *reader, const struct entry *entry, int64_t *bytes);
/* The index of the field that the entry names. */
bool read_field_name(struct reader *reader, const struct entry *entry, int64_t *field);
/* Ascending indices. If there is no entry: all fields, or all that are not constant. */
bool read_field_set(struct reader *reader, const struct entry *entry, bool with_constants, int64_t **fields,
                    size_t *count);
/* A map's `variable`, kept in the file's pool. */
bool read_array_name(struct reader *reader, const struct entry *map, const char **variable);
/* Opens the array that the entry names: a path, or {from, variable}, or the `from` of such a map. */
bool read_array(struct reader *reader, const struct entry *entry, struct job_input *input);
/* Reads it through, and leaves a note if precision is lost. `hash` may be NULL. */
bool read_array_values(struct reader *reader, const struct entry *entry, const struct job_input *input,
                       int64_t type, bool allow_nan, uint64_t *hash);
/* All values of an array of one or two axes, in C order. They must be finite. NULL after a failure. */
void *read_whole_array(struct reader *reader, const struct entry *entry, const struct job_input *input,
                       int64_t type, struct pool *pool);
/* Checks that an array is [N, axes], or [N] in a job of one axis. `what` are its rows, as in "points". */
bool read_row_per_place(struct reader *reader, const struct entry *entry, const struct job_input *input,
                        const char *what);
/* Checks that a list has an entry for each axis. */
bool read_one_per_axis(struct reader *reader, const struct entry *list, const char *hint);

/* What several sections share. */
/* On the monitor's columns, or else on the job's numbers. */
bool read_until(struct reader *reader, const struct entry *entry, bool is_of_monitor,
                struct condition *condition);
/* An `every` of steps or of time. */
bool read_cadence(struct reader *reader, const struct entry *entry, struct job_view *view);
/* A map's `at` and `interpolate`. `room` counts cells. */
bool read_positions(struct reader *reader, const struct entry *map, int64_t field, struct job_spread *spread,
                    int64_t *room);
/* Of a field's entry: these open its series, if it has one, and read that through. */
bool read_field_series(struct reader *reader, const struct entry *entry, size_t index);

/* The sections of a job file, in the order in which they are read. */
bool read_fields(struct reader *reader);
bool read_start_fields(struct reader *reader);
bool read_shape(struct reader *reader);
bool read_variables(struct reader *reader);
bool read_grid(struct reader *reader);
/* Refuses a field's file that says that it lies otherwise than the named axes do. */
bool read_orientations(struct reader *reader);
bool read_time(struct reader *reader);
bool read_totals(struct reader *reader);
bool read_monitor(struct reader *reader);
bool read_stages(struct reader *reader);
bool read_boundaries(struct reader *reader);
bool read_kernel(struct reader *reader);
bool read_bodies(struct reader *reader);
bool read_start(struct reader *reader);
bool read_series(struct reader *reader);
bool read_sources(struct reader *reader);
bool read_output(struct reader *reader);
bool read_tables(struct reader *reader);
bool read_field_values(struct reader *reader);

/* All of a flow file but its name and needs. */
bool read_flow(struct reader *reader);

#include "job/reader/reader.h"

#include "base/random.h"
#include "base/units.h"
#include "job/text.h"

#include <libgen.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

void reader_report(struct reader *reader, const struct entry *entry, const char *format, ...)
{
    char what[ERROR_TEXT_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    const char *key = entry ? document_path(entry, &reader->scratch) : "";
    if (!entry || !entry->parent)
        error_format(reader->error, EXIT_BAD_INPUT, "%s: %s", reader->path, what);
    else if (entry->line)
        error_format(reader->error, EXIT_BAD_INPUT, "%s:%d: %s: %s", reader->path, entry->line, key, what);
    else
        error_format(reader->error, EXIT_BAD_INPUT, "--set %s: %s", key, what);
}

void reader_note(struct reader *reader, const char *text)
{
    char *note = pool_text(reader->pool, text);
    text_make_plain(note, '?');
    vec_push(&reader->notes, note);
}

struct entry *entry_get(const struct entry *map, const char *key)
{
    for (struct entry *child = entry_first(map); child; child = child->next)
        if (child->key && !strcasecmp(child->key, key))
            return child->kind == ENTRY_NULL ? NULL : child;
    return NULL;
}

struct entry *entry_named(const struct entry *map, const char *name)
{
    struct entry *child = entry_first(map);
    while (child && !(child->key && !strcmp(child->key, name)))
        child = child->next;
    return child;
}

/* Returns the word's index, or -1. */
static int64_t find_word(const char *const *words, const char *word)
{
    for (int64_t i = 0; words[i]; i++)
        if (!strcasecmp(words[i], word))
            return i;
    return -1;
}

static const char *joined(struct reader *reader, const char *const *words)
{
    const char *text = words[0];
    for (size_t i = 1; words[i]; i++)
        text = pool_format(&reader->scratch, "%s, %s", text, words[i]);
    return text;
}

/* The path of the param or field that has this key as its name, or NULL. */
static const char *declared_as(struct reader *reader, const char *key)
{
    const struct entry *param = entry_get(entry_get(reader->root, "params"), key);
    const struct entry *found = param ? param : entry_get(entry_get(reader->root, "fields"), key);
    return found ? document_path(found, &reader->scratch) : NULL;
}

static bool unknown_key(struct reader *reader, const struct entry *entry, const char *const *keys)
{
    if (strchr(entry->key, ':'))
        return reader_fail(reader, entry, "unknown key; put a space after the colon");
    struct text_nearest nearest = {.word = entry->key};
    for (size_t i = 0; keys[i]; i++)
        text_offer(&nearest, keys[i]);
    const char *meant = entry->line ? NULL : declared_as(reader, entry->key);
    if (meant)
        return reader_fail(reader, entry, "unknown key; did you mean %s?", meant);
    if (2 * (size_t)nearest.distance <= strlen(entry->key))
        return reader_fail(reader, entry, "unknown key; the nearest valid one is '%s'", nearest.best);
    return reader_fail(reader, entry,
                       "unknown key; the nearest valid one is '%s', but it may belong under another key. "
                       "The keys here are: %s",
                       nearest.best, joined(reader, keys));
}

static bool repeated(struct reader *reader, const struct entry *entry, const struct entry *first)
{
    if (!first->line)
        return reader_fail(reader, entry, "repeated key; keep one");
    return reader_fail(reader, entry, "repeated key, first given on line %d; keep one", first->line);
}

static bool is_map(const struct entry *entry)
{
    return !entry || entry->kind == ENTRY_MAP || entry->kind == ENTRY_NULL;
}

bool read_keys(struct reader *reader, const struct entry *map, const char *const *keys)
{
    if (!is_map(map))
        return reader_fail(reader, map, "expected 'key: value' pairs, with keys from: %s",
                           joined(reader, keys));
    for (const struct entry *child = entry_first(map); child; child = child->next) {
        if (find_word(keys, child->key) < 0)
            return unknown_key(reader, child, keys);
        /* This stays short: a repeat must come before the known keys run out. */
        for (const struct entry *earlier = map->first; earlier != child; earlier = earlier->next)
            if (!strcasecmp(earlier->key, child->key))
                return repeated(reader, child, earlier);
    }
    return true;
}

bool read_required(struct reader *reader, const struct entry *map, const char *key, const char *example)
{
    return entry_get(map, key) ||
           reader_fail(reader, map, "'%s' is missing; add it, as in %s: %s", key, key, example);
}

bool read_name(struct reader *reader, const struct entry *entry, const char *name, enum name_use use)
{
    const char *problem = name_problem(name, use, reader->job->axes);
    /* In {a:1} and {a: 0,5}, YAML sees a key with no value. */
    bool is_stray = problem && entry && entry->kind == ENTRY_NULL;
    if (is_stray && strpbrk(name, ":="))
        return reader_fail(reader, entry, "expected 'name: value', with a colon and then a space");
    if (is_stray && *name >= '0' && *name <= '9')
        return reader_fail(reader, entry, "a comma ends a value; write a decimal point, as in 0.5");
    return !problem || reader_fail(reader, entry, "the name '%.80s' %s; choose another", name, problem);
}

bool read_names(struct reader *reader, const struct entry *map, enum name_use use)
{
    if (!is_map(map))
        return reader_fail(reader, map, "expected 'name: ...' pairs");
    struct map own = {0}, *seen = use == NAME_VARIABLE ? &reader->variables : &own;
    bool ok = true;
    for (struct entry *child = entry_first(map); ok && child; child = child->next) {
        const struct entry *first = map_get(seen, hash_text(child->key));
        if (!first)
            ok = read_name(reader, child, child->key, use);
        else if (first->parent == map)
            ok = repeated(reader, child, first);
        else
            ok = reader_fail(reader, child, "the name '%s' is taken by %s; choose another", child->key,
                             document_path(first, &reader->scratch));
        map_put(seen, hash_text(child->key), child);
    }
    map_free(&own);
    return ok;
}

bool read_text(struct reader *reader, const struct entry *entry, const char **text)
{
    if (entry && entry->kind == ENTRY_NULL)
        return reader_fail(reader, entry, "the value is missing");
    if (entry && entry->kind != ENTRY_TEXT)
        return reader_fail(reader, entry, "expected a single value, not %s",
                           entry->kind == ENTRY_LIST ? "a list" : "'key: value' pairs");
    if (entry)
        *text = entry->text;
    return true;
}

bool read_path(struct reader *reader, const struct entry *entry, const char **path)
{
    const char *text = NULL, *slash = strrchr(reader->path, '/');
    if (!read_text(reader, entry, &text))
        return false;
    if (text && !*text)
        return reader_fail(reader, entry, "the path is empty");
    if (text)
        *path = pool_format(reader->pool, "%.*s%s",
                            slash && *text != '/' ? (int)(slash + 1 - reader->path) : 0, reader->path, text);
    return true;
}

bool read_choice(struct reader *reader, const struct entry *entry, const char *const *choices, int64_t *index)
{
    const char *text = NULL;
    if (!read_text(reader, entry, &text))
        return false;
    if (text && (*index = find_word(choices, text)) < 0)
        return reader_fail(reader, entry, "'%.60s' is not one of: %s", text, joined(reader, choices));
    return true;
}

bool read_bool(struct reader *reader, const struct entry *entry, bool *value)
{
    int64_t index = *value;
    bool ok = read_choice(reader, entry, WORDS("false", "true", "no", "yes", "off", "on", "0", "1"), &index);
    *value = index % 2;
    return ok;
}

bool read_type(struct reader *reader, const struct entry *entry, int64_t *type)
{
    /* Our names and then NumPy's, each in the order of enum type. */
    const char *const *names =
        WORDS("f32", "f64", "i32", "i8", "u8", "float32", "float64", "int32", "int8", "uint8", "real");
    int64_t index = *type;
    if (!read_choice(reader, entry, names, &index))
        return false;
    *type = names[index + 1] ? index % TYPE_COUNT : reader->job->real_is_f64 ? TYPE_F64 : TYPE_F32;
    return true;
}

static bool read_any_number(struct reader *reader, const struct entry *entry, struct text_number *number)
{
    const char *text = "";
    if (!read_text(reader, entry, &text))
        return false;
    if (text_to_number(text, number))
        return true;
    bool is_formula = strpbrk(text, "*/^");
    return reader_fail(reader, entry, "'%.60s' is not a number; %s", text,
                       is_formula ? "a job file does no arithmetic, so write the result"
                                  : "write one like 12, 0.5, 1e4 or 10_000");
}

bool read_whole(struct reader *reader, const struct entry *entry, long double low, long double high,
                long double *value)
{
    struct text_number number;
    if (!entry)
        return true;
    if (!read_any_number(reader, entry, &number))
        return false;
    if (number.wide > high)
        return reader_fail(reader, entry, "%.60s is above the limit of %.0Lf", entry->text, high);
    if (!(number.wide >= low) || number.wide != truncl(number.wide))
        return reader_fail(reader, entry, "%.60s is not a whole number from %.0Lf to %.0Lf", entry->text, low,
                           high);
    *value = number.wide;
    return true;
}

bool read_count(struct reader *reader, const struct entry *entry, int64_t low, int64_t high, int64_t *count)
{
    if (entry_get(entry, "time"))
        return reader_fail(reader, entry, "only snapshots and views can go by the time; give a whole number");
    long double value = (long double)*count;
    bool ok = read_whole(reader, entry, (long double)low, (long double)high, &value);
    *count = (int64_t)value;
    return ok;
}

const char *reader_suggest(struct reader *reader, const struct text_nearest *nearest)
{
    /* Any two short names are within a few edits of each other. */
    bool is_near = nearest->best && 2 * (size_t)nearest->distance <= strlen(nearest->word);
    return is_near ? pool_format(&reader->scratch, "; did you mean '%s'?", nearest->best) : "";
}

bool read_number(struct reader *reader, const struct entry *entry, int64_t type, double *value)
{
    struct text_number number;
    if (!entry)
        return true;
    if (!read_any_number(reader, entry, &number))
        return false;
    *value = type == TYPE_F32 ? number.f32 : number.f64;
    if (!type_holds(type, *value) || (!isfinite(*value) && !number.named))
        return reader_fail(reader, entry, "%.60s does not fit %s; change the number or the type", entry->text,
                           type_name(type));
    if (isnan(*value) && !reader->job->allow_nan)
        return reader_fail(reader, entry, "this is NaN; if that is meant, set allow_nan: true");
    if (*value == 0 && number.wide != 0)
        reader_note(reader,
                    pool_format(&reader->scratch, "%s: %.60s is too small for %s, and becomes 0",
                                document_path(entry, &reader->scratch), entry->text, type_name(type)));
    return true;
}

bool read_duration(struct reader *reader, const struct entry *entry, int64_t *us)
{
    const char *text = NULL;
    if (!read_text(reader, entry, &text))
        return false;
    if (text && !units_parse_duration(text, us, reader->error))
        return reader_blame(reader, entry);
    if (text)
        *us = clamp64(*us, 1, JOB_MAX_DURATION_US); /* 0 would mean that the user said nothing */
    return true;
}

bool read_size(struct reader *reader, const struct entry *entry, int64_t *bytes)
{
    const char *text = NULL;
    if (!read_text(reader, entry, &text))
        return false;
    if (text && !units_parse_size(text, bytes, reader->error))
        return reader_blame(reader, entry);
    return !text || (*bytes > 0 && *bytes <= JOB_MAX_NEEDED_BYTES) ||
           reader_fail(reader, entry, "expected a size above 0 and up to %s",
                       units_size(JOB_MAX_NEEDED_BYTES).text);
}

bool read_field_name(struct reader *reader, const struct entry *entry, int64_t *field)
{
    const struct job *job = reader->job;
    struct text_nearest nearest = {.word = ""};
    if (!read_text(reader, entry, &nearest.word))
        return false;
    for (*field = 0; *field < (int64_t)job->fields_count; ++*field)
        if (!strcmp(job->fields[*field].name, nearest.word))
            return true;
    for (size_t f = 0; f < job->fields_count; f++)
        text_offer(&nearest, job->fields[f].name);
    return reader_fail(reader, entry, "there is no field '%.80s'; did you mean '%s'?", nearest.word,
                       nearest.best);
}

bool read_field_set(struct reader *reader, const struct entry *entry, bool with_constants, int64_t **fields,
                    size_t *count)
{
    const struct job *job = reader->job;
    bool chosen[JOB_MAX_COMPONENTS] = {0}, is_list = entry && entry->kind == ENTRY_LIST;
    for (const struct entry *item = is_list ? entry->first : entry; item;
         item = is_list ? item->next : NULL) {
        int64_t field;
        if (!read_field_name(reader, item, &field))
            return false;
        chosen[field] = true;
    }
    int64_t indices[JOB_MAX_COMPONENTS];
    *count = 0;
    for (size_t f = 0; f < job->fields_count; f++)
        if (entry ? chosen[f] : with_constants || !job->fields[f].constant)
            indices[(*count)++] = (int64_t)f;
    *fields = pool_copy(reader->pool, indices, *count, sizeof *indices);
    return true;
}

void reader_stamp(struct reader *reader, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0)
        vec_push(&reader->stamps, input_stamp(&status));
}

bool read_array_name(struct reader *reader, const struct entry *map, const char **variable)
{
    if (!read_text(reader, entry_get(map, "variable"), variable))
        return false;
    *variable = *variable ? pool_text(reader->pool, *variable) : NULL;
    return true;
}

bool read_array(struct reader *reader, const struct entry *entry, struct job_input *input)
{
    const char *path = "", *variable = NULL;
    if (entry->kind == ENTRY_MAP && entry != entry_get(entry->parent, "from"))
        return read_keys(reader, entry, WORDS("from", "variable")) &&
               read_required(reader, entry, "from", "survey.npz") &&
               read_array(reader, entry_get(entry, "from"), input);
    if (!read_path(reader, entry, &path) || !read_array_name(reader, entry->parent, &variable))
        return false;
    reader_stamp(reader, path);
    return input_open_variable(input, path, variable, reader->error) || reader_blame(reader, entry);
}

bool read_array_values(struct reader *reader, const struct entry *entry, const struct job_input *input,
                       int64_t type, bool allow_nan, uint64_t *hash)
{
    struct input_summary summary;
    if (!input_survey(input, type, allow_nan, &summary, reader->error))
        return reader_blame(reader, entry);
    if (summary.rounded)
        reader_note(reader, pool_format(&reader->scratch,
                                        "%s: values are rounded to %s, and lose precision%s", input->name,
                                        type_name(type), type == TYPE_F32 ? "; type: f64 keeps more" : ""));
    if (hash)
        *hash = hash_pair(*hash, summary.hash);
    return true;
}

void *read_whole_array(struct reader *reader, const struct entry *entry, const struct job_input *input,
                       int64_t type, struct pool *pool)
{
    const struct npy_header *header = &input->header;
    int64_t shape[3] = {1, header->shape[0], header->axes == 2 ? header->shape[1] : 1};
    if (!read_array_values(reader, entry, input, type, false, NULL))
        return NULL;
    void *values = pool_alloc(pool, (size_t)header->count, (size_t)type_bytes(type));
    return input_read_box(input, shape, (struct box){.high = {1, shape[1], shape[2]}}, type, values,
                          reader->error)
               ? values
               : NULL;
}

bool read_row_per_place(struct reader *reader, const struct entry *entry, const struct job_input *input,
                        const char *what)
{
    const struct npy_header *header = &input->header;
    int64_t axes = reader->job->axes;
    return (header->axes == 2 ? header->shape[1] == axes : header->axes == 1 && axes == 1) ||
           reader_fail(reader, entry, "%s has the shape %s, and %s need [N, %d]", input->name,
                       input_shape_text(header->shape, header->axes).text, what, (int)axes);
}

bool read_one_per_axis(struct reader *reader, const struct entry *list, const char *hint)
{
    return list->count == reader->job->axes ||
           reader_fail(reader, list, "a list needs one entry for each axis, which is %d and not %u%s",
                       (int)reader->job->axes, list->count, hint);
}

void reader_stamp_folder_of(struct reader *reader, const char *path)
{
    struct stat status;
    if (stat(dirname(pool_text(&reader->scratch, path)), &status) == 0)
        vec_push(&reader->stamps, input_folder_stamp(&status));
}

bool reader_bound_steps(struct reader *reader, const struct entry *entry, int64_t steps, const char *cause)
{
    struct job *job = reader->job;
    if (job->steps <= steps)
        return true;
    if (entry_get(reader->root, "steps") || steps < job->start.step)
        return reader_fail(reader, entry,
                           "%s, which last until step %lld; give it more, or lower 'steps' to that", cause,
                           (long long)steps);
    reader_note(reader, pool_format(&reader->scratch, "%s: %s, so the job ends at step %lld at the latest",
                                    document_path(entry, &reader->scratch), cause, (long long)steps));
    job->steps = steps;
    return true;
}

void reader_add_index(struct reader *reader, int64_t **indices, size_t *count, int64_t index)
{
    size_t place = 0;
    while (place < *count && (*indices)[place] < index)
        place++;
    if (place < *count && (*indices)[place] == index)
        return;
    int64_t *grown = pool_alloc(reader->pool, ++*count, sizeof *grown);
    for (size_t n = 0; n < *count; n++)
        grown[n] = n == place ? index : (*indices)[n - (n > place)];
    *indices = grown;
}

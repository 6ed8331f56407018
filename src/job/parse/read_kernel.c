/* Loads a job's kernel, and holds it against the job file: which stages it defines, and what it uses.
 * Macros are not expanded, so whatever the preprocessor could change is left to the compiler to refuse. */
#include "base/random.h"
#include "job/reader/reader.h"
#include "job/text.h"
#include "job/token.h"

struct scan {
    struct reader *reader;
    const struct entry *fields;
    struct map stages, values, reductions; /* the names that the job file declares */
    struct map defined, used;              /* the kernel's stages; all of its words */
    int64_t conditions;                    /* open #ifs */
    int64_t dead_from;                     /* inside `#if 0`, the count of open #ifs at its start; else 0 */
    int64_t braces;
    int64_t radius[3]; /* the largest of any stage */
    bool stages_from_macros, has_warned_of_radius;
};

static bool load_source(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *kernel = entry_get(reader->root, "kernel"),
                       *source = entry_get(reader->root, "source");
    if (kernel && source)
        return reader_fail(reader, source, "the job has both 'kernel' and 'source'; keep one");
    if (!kernel && !source)
        return reader_fail(reader, NULL,
                           "the job has no kernel; add kernel: FILE.cl, or its text under source: |");
    const char *text = "", *path = reader->path, *suffix = "";
    job->source_line = 1;
    if (!read_text(reader, kernel ? kernel : source, &text) || !read_path(reader, kernel, &path))
        return false;
    if (kernel && strstr(text, "STAGE("))
        return reader_fail(reader, kernel, "this takes a file's name; put the text itself under source: |");
    if (source && !strpbrk(text, "(\n") && strstr(text, ".cl"))
        return reader_fail(reader, source, "this takes the kernel's text; name its file with kernel: %.60s",
                           text);
    job->source = kernel ? text_read_file(path, reader->pool, reader->error) : pool_text(reader->pool, text);
    if (!job->source)
        return reader_blame(reader, kernel);
    if (kernel)
        reader_stamp(reader, path);
    if (source && source->block_line)
        job->source_line = source->block_line;
    else if (source && source->line && !strchr(text, '\n'))
        job->source_line = source->line;
    else if (source)
        suffix = ":source"; /* its lines are not the file's */
    char *name = pool_format(reader->pool, "%s%s", basename(path), suffix);
    text_make_plain(name, '_');
    for (char *at = name; (at = strpbrk(at, "\"\\"));) /* it will stand in a #line */
        *at = '_';
    job->source_name = name;
    return true;
}

static const char *placed(struct scan *scan, const struct token *token, const char *what)
{
    const struct job *job = scan->reader->job;
    return pool_format(&scan->reader->scratch, "%s:%lld: %s", job->source_name,
                       (long long)job->source_line + token->line, what);
}

#define refuse(scan, token, ...)                           \
    error_set((scan)->reader->error, EXIT_BAD_INPUT, "%s", \
              placed(scan, token, pool_format(&(scan)->reader->scratch, __VA_ARGS__)))

static const char *word_of(struct scan *scan, const struct token *token)
{
    char *word = pool_alloc(&scan->reader->scratch, token->length + 1, 1);
    return memcpy(word, token->text, token->length);
}

static bool is_followed_by(struct token token, const char *text)
{
    return token_next(&token) && token_is(&token, text);
}

/* The NAME of `WORD(NAME`. NULL in a directive, where NAME may be a macro's parameter. */
static const char *argument_of(struct scan *scan, struct token token)
{
    bool found = !token.directive && token_next(&token) && token_is(&token, "(") && token_next(&token);
    return found && token.is_word ? word_of(scan, &token) : NULL;
}

static bool see_stage(struct scan *scan, const struct token *token)
{
    const struct job *job = scan->reader->job;
    const char *name = argument_of(scan, *token);
    scan->stages_from_macros |= token->directive > 0;
    if (!name)
        return true;
    bool is_new = name_add(&scan->defined, name);
    if (scan->conditions)
        return true;
    if (!is_new)
        return refuse(scan, token, "STAGE(%.80s) is defined twice; keep one", name);
    if (!strcmp(name, "monitor"))
        return job_has_monitor_stage(job) ||
               refuse(scan, token,
                      "STAGE(monitor) would never run; add 'monitor' with its values to the job");
    if (!strcmp(name, "control"))
        return job->scalars_count ||
               refuse(scan, token, "STAGE(control) has nothing to update; add 'scalars' to the job");
    return !strcmp(name, "init") || name_is_in(&scan->stages, name) ||
           refuse(scan, token,
                  "STAGE(%.80s) would never run; list it under 'stages' (which %s), or remove it", name,
                  entry_get(scan->reader->root, "stages") ? "lacks it" : "is [update] by default");
}

static const char *suggest_reduction(struct reader *reader, const char *name)
{
    const struct entry *root = reader->root;
    const struct entry *maps[] = {entry_get(root, "totals"), entry_get(entry_get(root, "monitor"), "values")};
    struct text_nearest nearest = {.word = name};
    for (size_t m = 0; m < COUNT_OF(maps); m++)
        for (const struct entry *entry = entry_first(maps[m]); entry; entry = entry->next)
            text_offer(&nearest, entry->key);
    return reader_suggest(reader, &nearest);
}

static bool see_value(struct scan *scan, const struct token *token)
{
    struct job_monitor *monitor = &scan->reader->job->monitor;
    const char *name = argument_of(scan, *token);
    monitor->feeds_kernel |= token_is(token, "MONITOR") && monitor->values_count;
    if (!name || scan->conditions || name_is_in(&scan->values, name))
        return true;
    if (!name_is_in(&scan->reductions, name))
        return refuse(scan, token, "'%.80s' is not a value of the monitor; add it under monitor.values%s%s",
                      name, token_is(token, "REDUCE") ? ", or under totals" : "",
                      suggest_reduction(scan->reader, name));
    return token_is(token, "REDUCE") ||
           refuse(scan, token,
                  "MONITOR cannot give '%.80s', which has bins or is a total; a total is TOTAL(%.80s)", name,
                  name);
}

static bool see_directive(struct scan *scan, const struct token *token)
{
    struct token next = *token;
    if (token_is(token, "if") || token_is(token, "ifdef") || token_is(token, "ifndef")) {
        scan->conditions++;
        bool is_zero = token_is(token, "if") && token_next(&next) && token_is(&next, "0") &&
                       (!token_next(&next) || next.directive < 2);
        scan->dead_from = is_zero && !scan->dead_from ? scan->conditions : scan->dead_from;
    } else if (token_is(token, "endif") || token_is(token, "else") || token_is(token, "elif")) {
        scan->dead_from = scan->dead_from == scan->conditions ? 0 : scan->dead_from;
        scan->conditions -= token_is(token, "endif") && scan->conditions;
    } else if (token_is(token, "include") && !scan->dead_from) {
        return refuse(scan, token, "#include cannot work, as other nodes lack the file; paste its text in");
    }
    return true;
}

static void see_word(struct scan *scan, const struct token *token)
{
    if (scan->stages_from_macros && !scan->braces && !token->directive)
        name_add(&scan->defined, word_of(scan, token));
    struct job_space *space = &scan->reader->job->space;
    if (space->origin_count || space->spacing_count)
        space->is_read |= token_is(token, "COORD") || token_is(token, "SPACING");
    if (!is_followed_by(*token, "("))
        map_put(&scan->used, hash_bytes(token->text, token->length), scan);
}

/* Moves past an argument that is a whole number with or without a sign, and gives its magnitude; else -1. */
static int64_t literal_argument(struct token *token)
{
    if (!token_next(token) || ((token_is(token, "-") || token_is(token, "+")) && !token_next(token)))
        return -1;
    char *end;
    int64_t number = strtoll(token->text, &end, 10);
    bool is_literal = end == token->text + token->length;
    return is_literal && token_next(token) && (token_is(token, ",") || token_is(token, ")")) ? number : -1;
}

/* Only a warning, as the read may stand in a branch that is never taken. The engine checks every read. */
static void see_call(struct scan *scan, const struct token *name)
{
    struct reader *reader = scan->reader;
    const struct entry *variable = map_get(&reader->variables, hash_bytes(name->text, name->length));
    if (scan->has_warned_of_radius || !variable || variable->parent != scan->fields)
        return;
    struct token token = *name;
    token_next(&token);
    for (int64_t axis = 3 - reader->job->axes, distance = 0; axis < 3 && distance >= 0; axis++) {
        distance = literal_argument(&token);
        if (distance <= scan->radius[axis])
            continue;
        const char *what = pool_format(
            &reader->scratch,
            "warning: this read of '%s' needs radius %lld, and the job has %lld; it fails if it runs",
            variable->key, (long long)distance, (long long)scan->radius[axis]);
        reader_note(reader, placed(scan, name, what));
        scan->has_warned_of_radius = true;
        return;
    }
}

static bool see(struct scan *scan, const struct token *token)
{
    if (token->directive == 2)
        return see_directive(scan, token);
    if (scan->dead_from)
        return true;
    if (!token->is_word) {
        scan->braces += token->directive ? 0 : token_is(token, "{") - token_is(token, "}");
        return true;
    }
    if (token_is(token, "STAGE"))
        return see_stage(scan, token);
    if (token_is(token, "MONITOR") || token_is(token, "REDUCE"))
        return see_value(scan, token);
    see_word(scan, token);
    if (!is_followed_by(*token, "("))
        return true;
    see_call(scan, token);
    return scan->conditions || !name_is_about_work_items(token->text, token->length) ||
           refuse(scan, token,
                  "%s has no meaning here, as the engine decides which cells run together; write "
                  "STAGE(update) { ... } for one cell, whose index is I, J, K",
                  word_of(scan, token));
}

static bool require_stage(struct scan *scan, const char *name, const char *key)
{
    return name_is_in(&scan->defined, name) || reader_fail(scan->reader, entry_get(scan->reader->root, key),
                                                           "the kernel lacks STAGE(%s) { ... }; add it to %s",
                                                           name, scan->reader->job->source_name);
}

/* A mistyped --set params.NAME would otherwise add a param, and silently change nothing. */
static bool check_set_params(struct scan *scan)
{
    const struct entry *params = entry_get(scan->reader->root, "params");
    for (const struct entry *entry = entry_first(params); entry; entry = entry->next) {
        if (!entry->added || name_is_in(&scan->used, entry->key) ||
            (scan->reader->until_param && !strcmp(scan->reader->until_param, entry->key)))
            continue;
        struct text_nearest nearest = {.word = entry->key};
        for (const struct entry *other = params->first; other; other = other->next)
            if (!other->added)
                text_offer(&nearest, other->key);
        return reader_fail(
            scan->reader, entry, "neither the job file nor the kernel has this param%s",
            nearest.best ? pool_format(&scan->reader->scratch, "; did you mean '%s'?", nearest.best) : "");
    }
    return true;
}

/* The same for --set fields.NAME. It is no error, as a field that no stage names is still written. */
static void note_set_fields(struct scan *scan)
{
    for (const struct entry *entry = entry_first(scan->fields); entry; entry = entry->next)
        if (entry->added && !name_is_in(&scan->used, entry->key))
            reader_note(
                scan->reader,
                pool_format(&scan->reader->scratch,
                            "warning: neither the job file nor the kernel has the field '%s', so it is added",
                            entry->key));
}

static bool scan_source(struct scan *scan)
{
    struct job *job = scan->reader->job;
    memcpy(scan->radius, job->radius, sizeof scan->radius);
    for (size_t s = 0; s < job->stages_count; s++) {
        name_add(&scan->stages, job->stages[s].name);
        for (int axis = 0; axis < 3; axis++)
            scan->radius[axis] = max64(scan->radius[axis], job->stages[s].radius[axis]);
    }
    for (size_t v = 0; v < job->monitor.values_count; v++)
        name_add(&scan->values, job->monitor.values[v].name);
    for (size_t a = 0; a < job->monitor.arrays_count; a++)
        name_add(&scan->reductions, job->monitor.arrays[a].name);
    for (size_t t = 0; t < job->totals_count; t++)
        name_add(&scan->reductions, job->totals[t].name);
    for (struct token token = {.text = job->source}; token_next(&token);)
        if (!see(scan, &token))
            return false;
    for (size_t s = 0; s < job->stages_count; s++)
        if (!require_stage(scan, job->stages[s].name, "stages"))
            return false;
    note_set_fields(scan);
    job->has_init = name_is_in(&scan->defined, "init");
    job->has_control = job->scalars_count && name_is_in(&scan->defined, "control");
    return (!job_has_monitor_stage(job) || require_stage(scan, "monitor", "monitor")) &&
           check_set_params(scan);
}

bool read_kernel(struct reader *reader)
{
    struct scan scan = {.reader = reader, .fields = entry_get(reader->root, "fields")};
    bool ok = load_source(reader) && scan_source(&scan);
    map_free(&scan.stages);
    map_free(&scan.values);
    map_free(&scan.reductions);
    map_free(&scan.defined);
    map_free(&scan.used);
    return ok;
}

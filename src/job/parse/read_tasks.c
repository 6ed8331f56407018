#include "job/parse/read_tasks.h"

#include "base/units.h"
#include "job/text.h"

#include <limits.h>
#include <stdio.h>

enum {
    DEFAULT_RETRIES = 1,
    MOST_COMMAND_BYTES = 100 << 10, /* Linux takes 128 KiB in one argument */
    MOST_EXPANDED_BYTES = 3 * JOB_MAX_TEXT_BYTES,
    ITEM_COST_BYTES = 8, /* what each text counts for, besides its letters */
};

struct task_reader {
    struct reader *reader;
    struct sweep sweep;
    struct task_parsed *parsed;
    size_t expanded_bytes; /* of all tasks so far, as a short sweep can stand for a lot of text */
};

static bool charge(struct task_reader *at, const char *text)
{
    at->expanded_bytes += strlen(text) + ITEM_COST_BYTES;
    return at->expanded_bytes <= MOST_EXPANDED_BYTES ||
           reader_fail(at->reader, at->parsed->entry, "sweeps make the flow larger than the limit of %d MiB",
                       (int)(MOST_EXPANDED_BYTES / MIB));
}

static bool read_task_name(struct task_reader *at)
{
    struct reader *reader = at->reader;
    const struct entry *entry = entry_get(at->parsed->entry, "name");
    const char *written = "";
    if (!read_required(reader, at->parsed->entry, "name", "mesh") || !read_text(reader, entry, &written))
        return false;
    const char *name = sweep_member_name(&at->sweep, written, &reader->scratch);
    const char *problem = name_problem(name, NAME_JOB, 0);
    at->parsed->task.name = pool_text(reader->pool, name);
    if (problem && at->sweep.count && !sweep_uses_label(&at->sweep, written))
        return reader_fail(reader, entry, "the name '%.80s' %s; " NAME_BY_LABEL, name, problem);
    return read_name(reader, entry, name, NAME_JOB) && charge(at, name);
}

static bool has_plain_parts(const char *path)
{
    size_t part_bytes = 0;
    for (size_t length; *path; path += length) {
        length = text_printable(path);
        part_bytes = *path == '/' ? 0 : part_bytes + length;
        if (!length || part_bytes > NAME_MAX)
            return false;
    }
    return true;
}

static bool read_file_path(struct task_reader *at, const struct entry *entry, const char **path)
{
    struct reader *reader = at->reader;
    const char *text = "", *name = at->parsed->task.name;
    if (!read_text(reader, entry, &text))
        return false;
    text = sweep_fill(&at->sweep, text, &reader->scratch);
    *path = flow_tidy_path(text, reader->pool);
    if (!*path)
        return reader_fail(reader, entry,
                           "task '%s' names '%.200s', which is not a file inside its folder; use a relative "
                           "path that stays there",
                           name, text);
    if (!flow_path_is_tidy(*path) || !has_plain_parts(*path))
        return reader_fail(reader, entry, "task '%s' names '%.200s', which is too long or is not plain text",
                           name, text);
    return charge(at, text);
}

static bool read_paths(struct task_reader *at, const char *key, const char ***paths, size_t *count)
{
    const struct entry *entry = entry_get(at->parsed->entry, key);
    bool is_list = entry && entry->kind == ENTRY_LIST;
    *paths = pool_alloc(&at->reader->scratch, is_list ? entry->count : 1, sizeof **paths);
    for (const struct entry *item = is_list ? entry->first : entry; item; item = is_list ? item->next : NULL)
        if (!read_file_path(at, item, &(*paths)[(*count)++]))
            return false;
    return true;
}

static const char *quoted(const char *text, struct pool *pool)
{
    char *result = pool_alloc(pool, 2 * strlen(text) + sizeof "\"\"", 1), *to = result;
    *to++ = '"';
    for (; *text; text++) {
        if (strchr("\"\\\n", *text))
            *to++ = '\\';
        *to++ = (char)(*text == '\n' ? 'n' : *text);
    }
    *to = '"';
    return result;
}

/* As YAML on one line, which is what --set takes. */
static void write_value(struct task_reader *at, const struct entry *entry, FILE *stream)
{
    struct pool *pool = &at->reader->scratch;
    if (entry->kind == ENTRY_NULL || entry->kind == ENTRY_TEXT) {
        fputs(entry->kind == ENTRY_NULL ? "null" : quoted(sweep_fill(&at->sweep, entry->text, pool), pool),
              stream);
        return;
    }
    fputc(entry->kind == ENTRY_MAP ? '{' : '[', stream);
    for (const struct entry *child = entry->first; child; child = child->next) {
        if (child->key)
            fprintf(stream, "%s: ", quoted(child->key, pool));
        write_value(at, child, stream);
        fputs(child->next ? ", " : "", stream);
    }
    fputc(entry->kind == ENTRY_MAP ? '}' : ']', stream);
}

static const char *setting_of(struct task_reader *at, const struct entry *entry)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = mem_stream(&text, &size);
    fprintf(stream, "%s=", entry->key);
    write_value(at, entry, stream);
    fclose(stream);
    const char *setting = pool_text(at->reader->pool, text);
    free(text);
    return setting;
}

enum { TASK_NEEDS = 4 };

/* A task may say what it needs among its own keys, or under `needs` as a job file does. */
static const struct entry *find_need(const struct task_reader *at, const char *key)
{
    const struct entry *own = entry_get(at->parsed->entry, key);
    return own ? own : entry_get(entry_get(at->parsed->entry, "needs"), key);
}

static bool read_needs(struct task_reader *at)
{
    struct reader *reader = at->reader;
    struct flow_task *task = &at->parsed->task;
    const struct entry *needs = entry_get(at->parsed->entry, "needs");
    const char *flow_zone = reader->job->needs.zone;
    if (!read_keys(reader, needs, WORDS("cores", "gpus", "memory", "zone")))
        return false;
    for (const struct entry *need = entry_first(needs); need; need = need->next)
        if (entry_get(at->parsed->entry, need->key))
            return reader_fail(reader, need, "task '%s' has '%s' twice; keep one", task->name, need->key);
    if (!read_count(reader, find_need(at, "cores"), 1, FLOW_MAX_CORES, &task->cores) ||
        !read_count(reader, find_need(at, "gpus"), 0, FLOW_MAX_GPUS, &task->gpus) ||
        !read_size(reader, find_need(at, "memory"), &task->memory) ||
        !read_text(reader, find_need(at, "zone"), &task->zone) || !charge(at, task->zone))
        return false;
    task->zone = pool_text(reader->pool, task->zone);
    return !*task->zone || !flow_zone || !*flow_zone || !strcmp(task->zone, flow_zone) ||
           reader_fail(reader, find_need(at, "zone"), "the flow's needs keep all its tasks in zone '%s'",
                       flow_zone);
}

static void pass_needs_on(struct task_reader *at)
{
    struct flow_task *task = &at->parsed->task;
    struct pool *pool = at->reader->pool;
    const char *zone = *task->zone ? task->zone : at->reader->job->needs.zone;
    if (find_need(at, "cores"))
        task->settings[task->settings_count++] = pool_format(pool, "needs.cores=%d", (int)task->cores);
    if (find_need(at, "gpus"))
        task->settings[task->settings_count++] = pool_format(pool, "needs.gpus=%d", (int)task->gpus);
    if (task->memory)
        task->settings[task->settings_count++] =
            pool_format(pool, "needs.memory=%lld", (long long)task->memory);
    if (zone && *zone)
        task->settings[task->settings_count++] =
            pool_format(pool, "needs.zone=%s", quoted(zone, &at->reader->scratch));
}

static bool read_simulation(struct task_reader *at, const struct entry *job, const struct entry *set)
{
    struct flow_task *task = &at->parsed->task;
    if (set && set->kind != ENTRY_MAP)
        return reader_fail(at->reader, set, "expected 'key: value' pairs, as in {params.alpha: 0.2}");
    task->settings = pool_alloc(at->reader->pool, entry_count(set) + TASK_NEEDS, sizeof *task->settings);
    /* They come first, so that the task's own `set` has the last word. */
    pass_needs_on(at);
    for (const struct entry *item = entry_first(set); item; item = item->next)
        if (!charge(at, task->settings[task->settings_count++] = setting_of(at, item)))
            return false;
    return read_file_path(at, job, &task->job);
}

static bool add_variable(struct task_reader *at, const char *name, const char *value)
{
    struct flow_task *task = &at->parsed->task;
    task->settings[task->settings_count] = pool_format(at->reader->pool, "%s=%s", name, value);
    return charge(at, task->settings[task->settings_count++]);
}

/* Only a command that may read the label gets it, as a task with other settings is another task. */
static bool needs_label(const struct task_reader *at)
{
    for (const struct entry *key = at->parsed->entry->first; key; key = key->next) {
        if (key->kind == ENTRY_TEXT && sweep_uses_label(&at->sweep, key->text))
            return true;
        for (const struct entry *item = key->kind == ENTRY_LIST ? key->first : NULL; item; item = item->next)
            if (item->kind == ENTRY_TEXT && sweep_uses_label(&at->sweep, item->text))
                return true;
    }
    return false;
}

/* A sweep's values reach a command through its environment, so the shell never reads them as code. */
static bool read_command(struct task_reader *at, const struct entry *run)
{
    struct reader *reader = at->reader;
    struct flow_task *task = &at->parsed->task;
    if (!read_text(reader, run, &task->run))
        return false;
    if (strlen(task->run) > MOST_COMMAND_BYTES)
        return reader_fail(reader, run, "the command is longer than the limit of %d KiB; make it a script",
                           (int)(MOST_COMMAND_BYTES / KIB));
    task->run = pool_text(reader->pool, task->run);
    task->settings = pool_alloc(reader->pool, at->sweep.count + 1, sizeof *task->settings);
    for (size_t i = 0; i < at->sweep.count; i++)
        if (!add_variable(at, at->sweep.variables[i].name, sweep_value(&at->sweep, i)))
            return false;
    return (!needs_label(at) || add_variable(at, SWEEP_LABEL, at->sweep.label)) && charge(at, task->run);
}

static bool read_work(struct task_reader *at)
{
    const struct entry *entry = at->parsed->entry;
    const struct entry *run = entry_get(entry, "run"), *job = entry_get(entry, "job");
    const struct entry *set = entry_get(entry, "set");
    if (!run == !job)
        return reader_fail(at->reader, entry, "task '%s' needs either run: COMMAND or job: FILE",
                           at->parsed->task.name);
    if (run && set)
        return reader_fail(at->reader, set, "this is for a task with a job, and '%s' has a command",
                           at->parsed->task.name);
    return job ? read_simulation(at, job, set) : read_command(at, run);
}

/* A zone that is not named gets `default`, or else the longest of the limits. */
static bool read_limits(struct task_reader *at)
{
    struct reader *reader = at->reader;
    struct flow_task *task = &at->parsed->task;
    const struct entry *time = entry_get(at->parsed->entry, "time");
    if (!time || time->kind != ENTRY_MAP)
        return read_duration(reader, time, &task->time_us);
    task->limits = pool_alloc(reader->pool, time->count, sizeof *task->limits);
    for (const struct entry *item = time->first; item; item = item->next) {
        struct flow_limit *limit = &task->limits[task->limits_count++];
        limit->zone = pool_text(reader->pool, item->key);
        if (!read_duration(reader, item, &limit->time_us) || !charge(at, item->key))
            return false;
        task->time_us = max64(task->time_us, limit->time_us);
    }
    return read_duration(reader, entry_get(time, "default"), &task->time_us);
}

static bool read_task(struct task_reader *at)
{
    struct task_parsed *parsed = at->parsed;
    struct flow_task *task = &parsed->task;
    return read_task_name(at) && read_needs(at) &&
           read_count(at->reader, entry_get(parsed->entry, "retries"), 0, FLOW_MAX_RETRIES, &task->retries) &&
           read_limits(at) && read_work(at) &&
           read_paths(at, "inputs", &parsed->inputs, &parsed->inputs_count) &&
           read_paths(at, "outputs", &parsed->outputs, &parsed->outputs_count);
}

/* A variable does not set the param of its name. It is no error, as equal members also serve to load a grid.
 */
static void note_idle_variables(struct task_reader *at)
{
    const struct entry *task = at->parsed->entry;
    for (size_t v = 0; v < at->sweep.count; v++) {
        const struct flow_variable *variable = &at->sweep.variables[v];
        bool is_used = variable->values_count == 1;
        for (const char *const *key = WORDS("job", "set", "inputs"); *key; key++)
            is_used |= sweep_varies(&at->sweep, entry_get(task, *key), v);
        if (!is_used)
            reader_note(at->reader, pool_format(&at->reader->scratch,
                                                "warning: task '%s' computes the same numbers for each '%s'; "
                                                "pass that on, as in set: {params.%s: $%s}",
                                                entry_get(task, "name")->text, variable->name, variable->name,
                                                variable->name));
    }
}

static bool add_sweep(struct task_reader *at, sweep_list *sweeps)
{
    struct reader *reader = at->reader;
    note_idle_variables(at);
    const char *stem = sweep_stem(&at->sweep, entry_get(at->parsed->entry, "name")->text, &reader->scratch);
    struct flow_sweep sweep = {.table = *stem ? stem : "tasks",
                               .first = at->parsed->task.family,
                               .variables = at->sweep.variables,
                               .variables_count = at->sweep.count};
    for (struct flow_variable *variable = sweep.variables; variable < sweep.variables + sweep.variables_count;
         variable++)
        for (size_t i = 0; i < variable->values_count; i++)
            if (!charge(at, variable->values[i]))
                return false;
    vec_push(sweeps, *(struct flow_sweep *)codec_clone(&flow_sweep_codec, &sweep, reader->pool));
    return true;
}

bool read_tasks(struct reader *reader, const struct entry *list, parsed_list *parsed_tasks,
                sweep_list *sweeps)
{
    struct task_reader at = {.reader = reader};
    if (list->kind != ENTRY_LIST || !list->count)
        return reader_fail(reader, list, "expected a list of tasks, as in [{name: a, run: \"echo hi\"}]");
    for (const struct entry *entry = list->first; entry; entry = entry->next) {
        if (!read_keys(reader, entry,
                       WORDS("name", "run", "job", "set", "inputs", "outputs", "cores", "time", "retries",
                             "sweep", "gpus", "memory", "zone", "needs")) ||
            !sweep_read(reader, entry_get(entry, "sweep"), &at.sweep))
            return false;
        struct flow_task blank = {.run = "",
                                  .job = "",
                                  .zone = "",
                                  .cores = 1,
                                  .retries = DEFAULT_RETRIES,
                                  .family = (int64_t)parsed_tasks->count};
        do {
            if (list->count > FLOW_MAX_TASKS || parsed_tasks->count == FLOW_MAX_TASKS)
                return reader_fail(reader, list, "there are more tasks than the limit of %d", FLOW_MAX_TASKS);
            vec_push(parsed_tasks, (struct task_parsed){.task = blank, .entry = entry});
            at.parsed = vec_last(parsed_tasks);
            if (!read_task(&at))
                return false;
        } while (sweep_next(&at.sweep));
        if (at.sweep.count && !flow_task_is_command(&at.parsed->task) && !add_sweep(&at, sweeps))
            return false;
    }
    return true;
}

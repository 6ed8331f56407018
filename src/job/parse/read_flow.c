/* Reads a flow file, and links its tasks by their files. */
#include "base/random.h"
#include "job/parse/mentions.h"
#include "job/parse/read_tasks.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <unistd.h>

#define TABLE_SUFFIX ".sweep.csv"

struct known_file {
    int64_t index;
    const struct task_parsed *last_user;
};

struct linker {
    struct reader *reader;
    parsed_list parsed_tasks;
    sweep_list sweeps;
    VEC(struct flow_file) files;
    size_t made_count; /* the files with a maker come first */
    struct map by_path, by_name;
    VEC(int64_t) inputs; /* of the task in hand */
    size_t links;
};

static struct known_file *add_file(struct linker *linker, struct flow_file file)
{
    struct known_file *known = pool_alloc(&linker->reader->scratch, 1, sizeof *known);
    known->index = (int64_t)linker->files.count;
    vec_push(&linker->files, file);
    map_put(&linker->by_path, hash_text(file.path), known);
    return known;
}

static const char *maker_name(const struct linker *linker, const struct known_file *known)
{
    return linker->parsed_tasks.at[linker->files.at[known->index].maker].task.name;
}

static bool is_a_log(const struct linker *linker, const char *path)
{
    size_t length = strlen(path), prefix = strlen(FLOW_LOG_FOLDER "/"), suffix = strlen(".log");
    if (length <= prefix + suffix || strncmp(path, FLOW_LOG_FOLDER "/", prefix) != 0 ||
        strcmp(path + length - suffix, ".log") != 0)
        return !strcmp(path, FLOW_LOG_FOLDER);
    char *name =
        pool_format(&linker->reader->scratch, "%.*s", (int)(length - prefix - suffix), path + prefix);
    return map_get(&linker->by_name, hash_text(name));
}

static bool link_name(struct linker *linker, struct task_parsed *parsed)
{
    const struct task_parsed *twin = map_get(&linker->by_name, hash_text(parsed->task.name));
    map_put(&linker->by_name, hash_text(parsed->task.name), parsed);
    if (twin && twin->entry == parsed->entry)
        return reader_fail(linker->reader, entry_get(parsed->entry, "sweep"),
                           "two tasks are named '%s'; list each value once. If they differ, " NAME_BY_LABEL,
                           parsed->task.name);
    return !twin || reader_fail(linker->reader, parsed->entry, "two tasks are named '%s'; rename one",
                                parsed->task.name);
}

static bool link_outputs(struct linker *linker, struct task_parsed *parsed)
{
    struct reader *reader = linker->reader;
    struct flow_task *task = &parsed->task;
    task->outputs = pool_alloc(reader->pool, parsed->outputs_count, sizeof *task->outputs);
    for (size_t i = 0; i < parsed->outputs_count; i++) {
        const char *path = parsed->outputs[i];
        const struct known_file *known = map_get(&linker->by_path, hash_text(path));
        if (known && maker_name(linker, known) == task->name)
            continue;
        if (known)
            return reader_fail(reader, parsed->entry, "tasks '%s' and '%s' both make %s; rename one output",
                               maker_name(linker, known), task->name, path);
        if (is_a_log(linker, path))
            return reader_fail(reader, parsed->entry, "task '%s' makes %s, where logs go; rename the output",
                               task->name, path);
        struct flow_file file = {.path = path, .maker = parsed - linker->parsed_tasks.at};
        task->outputs[task->outputs_count++] = add_file(linker, file)->index;
    }
    linker->made_count = linker->files.count;
    return true;
}

static bool check_folders(struct linker *linker, struct task_parsed *parsed)
{
    for (size_t i = 0; i < parsed->outputs_count; i++) {
        char *folder = pool_text(&linker->reader->scratch, parsed->outputs[i]);
        for (char *slash; (slash = strrchr(folder, '/'));) {
            *slash = '\0';
            const struct known_file *known = map_get(&linker->by_path, hash_text(folder));
            if (known)
                return reader_fail(linker->reader, parsed->entry,
                                   "task '%s' makes %s, but '%s' makes a file named %s; rename one output",
                                   parsed->task.name, parsed->outputs[i], maker_name(linker, known), folder);
        }
    }
    return true;
}

static struct known_file *add_source(struct linker *linker, const struct task_parsed *parsed,
                                     const char *path)
{
    struct reader *reader = linker->reader;
    const char *place = pool_format(&reader->scratch, "%s%s", reader->file->folder, path);
    struct stat status;
    reader_stamp(reader, place);
    if (stat(place, &status) || access(place, R_OK))
        reader_report(reader, parsed->entry,
                      "task '%s' needs %s, which no task makes, and %s cannot be read: %s", parsed->task.name,
                      path, place, strerror(errno));
    else if (!S_ISREG(status.st_mode))
        reader_report(reader, parsed->entry, "task '%s' needs %s, which is not a plain file; list files only",
                      parsed->task.name, path);
    else
        return add_file(linker, (struct flow_file){
                                    .path = path, .maker = FLOW_NO_MAKER, .blob = {.size = status.st_size}});
    return NULL;
}

static bool add_input(struct linker *linker, const struct task_parsed *parsed, const char *path)
{
    struct known_file *known = map_get(&linker->by_path, hash_text(path));
    if (!known)
        known = add_source(linker, parsed, path);
    if (!known)
        return false;
    if (known->last_user != parsed)
        vec_push(&linker->inputs, known->index);
    known->last_user = parsed;
    return ++linker->links <= FLOW_MAX_LINKS ||
           reader_fail(linker->reader, parsed->entry, "the tasks have more inputs than the limit of %d",
                       FLOW_MAX_LINKS);
}

/* The flow's folder is part of what glob is given, where its name must not count as a pattern. */
static const char *without_wildcards(const char *text, struct pool *pool)
{
    char *escaped = pool_alloc(pool, 2 * strlen(text) + 1, 1);
    for (char *to = escaped; *text; *to++ = *text++)
        if (strchr("*?[\\", *text))
            *to++ = '\\';
    return escaped;
}

static bool add_matching_sources(struct linker *linker, const struct task_parsed *parsed, const char *pattern)
{
    struct reader *reader = linker->reader;
    const char *folder = reader->file->folder;
    glob_t found;
    bool any = false, ok = true;
    glob(pool_format(&reader->scratch, "%s%s", without_wildcards(folder, &reader->scratch), pattern),
         GLOB_MARK, NULL, &found);
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i] + strlen(folder);
        const struct known_file *known = map_get(&linker->by_path, hash_text(path));
        /* GLOB_MARK ends a folder's name with a slash, which no tidy path has. */
        if (!flow_path_is_tidy(path) || (known && known->index < (int64_t)linker->made_count))
            continue;
        any = true;
        ok = add_input(linker, parsed, pool_text(reader->pool, path));
    }
    globfree(&found);
    return ok &&
           (any || reader_fail(reader, parsed->entry,
                               "task '%s' needs %s, which matches no output of another task and no file "
                               "beside the flow",
                               parsed->task.name, pattern));
}

/* Files on disk count only if no output matches, as they may be left over from an earlier run. */
static bool add_matches(struct linker *linker, const struct task_parsed *parsed, const char *pattern)
{
    bool any = false;
    for (size_t f = 0; f < linker->made_count; f++) {
        struct flow_file file = linker->files.at[f];
        if (&linker->parsed_tasks.at[file.maker] == parsed || fnmatch(pattern, file.path, FNM_PATHNAME))
            continue;
        any = true;
        if (!add_input(linker, parsed, file.path))
            return false;
    }
    return any || add_matching_sources(linker, parsed, pattern);
}

/* If a task makes the folder's summary, a file on disk is left over from another run. */
static bool is_at_hand(struct linker *linker, const char *path)
{
    struct pool *scratch = &linker->reader->scratch;
    int folder_length = (int)(basename(path) - path);
    const struct known_file *summary =
        map_get(&linker->by_path, hash_text(pool_format(scratch, "%.*ssummary.json", folder_length, path)));
    const struct known_file *known = map_get(&linker->by_path, hash_text(path));
    if (summary && summary->index < (int64_t)linker->made_count)
        return known && known->index < (int64_t)linker->made_count;
    return known || !access(pool_format(scratch, "%s%s", linker->reader->file->folder, path), F_OK);
}

/* A job file that another task makes cannot be read yet, so its files must be listed as inputs. */
static bool add_job_files(struct linker *linker, const struct task_parsed *parsed)
{
    struct reader *reader = linker->reader;
    struct mentions mentions = {0};
    if (!add_input(linker, parsed, parsed->task.job))
        return false;
    const struct known_file *job = map_get(&linker->by_path, hash_text(parsed->task.job));
    if (job->index >= (int64_t)linker->made_count &&
        !mentions_list(reader->file->folder, &parsed->task, reader->pool, &mentions, reader->error))
        return reader_fail(reader, parsed->entry, "task '%s': %s", parsed->task.name, reader->error->text);
    for (size_t i = 0; i < mentions.count; i++)
        if (!(strchr(mentions.paths[i], '*') ? add_matches : add_input)(linker, parsed, mentions.paths[i]))
            return false;
    return !mentions.optional || !is_at_hand(linker, mentions.optional) ||
           add_input(linker, parsed, mentions.optional);
}

static bool link_inputs(struct linker *linker, struct task_parsed *parsed)
{
    linker->inputs.count = 0;
    for (size_t i = 0; i < parsed->inputs_count; i++)
        if (!(strchr(parsed->inputs[i], '*') ? add_matches : add_input)(linker, parsed, parsed->inputs[i]))
            return false;
    if (!flow_task_is_command(&parsed->task) && !add_job_files(linker, parsed))
        return false;
    parsed->task.inputs_count = linker->inputs.count;
    parsed->task.inputs =
        pool_copy(linker->reader->pool, linker->inputs.at, linker->inputs.count, sizeof(int64_t));
    return true;
}

/* A table gives way to the flow's own files and folders, and to earlier tables. */
static void name_tables(struct linker *linker)
{
    struct reader *reader = linker->reader;
    struct map taken = {0}, tries = {0};
    for (size_t f = 0; linker->sweeps.count && f < linker->files.count; f++) {
        const char *path = linker->files.at[f].path;
        name_add(&taken, pool_format(&reader->scratch, "%.*s", (int)strcspn(path, "/"), path));
    }
    vec_each (sweep, &linker->sweeps) {
        const char *stem = sweep->table;
        int *number = map_get(&tries, hash_text(stem));
        if (!number)
            map_put(&tries, hash_text(stem), number = pool_alloc(&reader->scratch, 1, sizeof *number));
        do
            sweep->table = ++*number == 1 ? pool_format(reader->pool, "%s" TABLE_SUFFIX, stem)
                                          : pool_format(reader->pool, "%s.%d" TABLE_SUFFIX, stem, *number);
        while (!name_add(&taken, sweep->table));
    }
    map_free(&taken);
    map_free(&tries);
}

static bool link_tasks(struct linker *linker, struct flow *flow)
{
    static bool (*const passes[])(struct linker *, struct task_parsed *) = {link_name, link_outputs,
                                                                            check_folders, link_inputs};
    struct reader *reader = linker->reader;
    for (size_t pass = 0; pass < COUNT_OF(passes); pass++)
        vec_each (parsed, &linker->parsed_tasks)
            if (!passes[pass](linker, parsed))
                return false;
    flow->tasks = pool_alloc(reader->pool, linker->parsed_tasks.count, sizeof *flow->tasks);
    vec_each (parsed, &linker->parsed_tasks)
        flow->tasks[flow->tasks_count++] = parsed->task;
    flow->files = pool_copy(reader->pool, linker->files.at, linker->files.count, sizeof *flow->files);
    flow->files_count = linker->files.count;
    name_tables(linker);
    flow->sweeps = pool_copy(reader->pool, linker->sweeps.at, linker->sweeps.count, sizeof *flow->sweeps);
    flow->sweeps_count = linker->sweeps.count;
    struct flow_links links;
    return flow_link(flow, &reader->scratch, &links, reader->error) || reader_blame(reader, NULL);
}

static bool read_policy(struct reader *reader, struct flow *flow)
{
    const char *const *policies = WORDS("backfill", "graphene", "spear", "heft");
    int64_t index = -1;
    bool ok = read_choice(reader, entry_get(reader->root, "policy"), policies, &index);
    flow->policy = index < 0 ? "" : pool_text(reader->pool, policies[index]);
    return ok;
}

static bool read_places(struct reader *reader, struct flow *flow)
{
    struct job_file *file = reader->file;
    const struct entry *output = entry_get(reader->root, "output");
    file->folder =
        pool_format(reader->pool, "%.*s", (int)(basename(reader->path) - reader->path), reader->path);
    char *place = realpath(*file->folder ? file->folder : ".", NULL);
    flow->identity = hash_pair(hash_text(flow->name), hash_text(place ? place : file->folder));
    free(place);
    file->output_dir = pool_format(reader->pool, "%s.out", flow->name);
    return read_keys(reader, output, WORDS("dir")) &&
           read_path(reader, entry_get(output, "dir"), &file->output_dir);
}

bool read_flow(struct reader *reader)
{
    struct flow *flow = reader->file->flow = pool_alloc(reader->pool, 1, sizeof *flow);
    struct linker linker = {.reader = reader};
    flow->name = reader->job->name;
    flow->needs = reader->job->needs;
    bool ok = read_policy(reader, flow) && read_places(reader, flow) &&
              read_tasks(reader, entry_get(reader->root, "tasks"), &linker.parsed_tasks, &linker.sweeps) &&
              link_tasks(&linker, flow);
    *reader->job = flow_outline(flow);
    vec_free(&linker.parsed_tasks);
    vec_free(&linker.sweeps);
    vec_free(&linker.files);
    vec_free(&linker.inputs);
    map_free(&linker.by_path);
    map_free(&linker.by_name);
    return ok;
}

#include "gridctl/replay/wfformat.h"

#include "job/text.h"

#include <jansson.h>
#include <math.h>

#define LONGEST_RUN_S 1e9
#define LARGEST_FILE_BYTES 1e18
enum { MOST_TASKS = 100000, MOST_CORES = 1 << 24, MOST_TEXT_BYTES = 1 << 30 };

struct workflow {
    struct pool *pool;
    struct error *error;
    json_t *specified;           /* the array of tasks */
    json_t *task_ids, *file_ids; /* from ids to indices */
    size_t count, files_count;
    struct dag_task *tasks;
    struct dag_file *files; /* the declared ones, then an empty one from each task, for edges without data */
    VEC(size_t) * inputs;   /* for each task */
};

#define fail(w, ...) error_set((w)->error, EXIT_BAD_INPUT, __VA_ARGS__)

static const char *id_of(const json_t *item)
{
    return json_string_value(json_object_get(item, "id"));
}

static bool index_ids(struct workflow *w, const json_t *items, const char *what, json_t *ids)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        const char *id = id_of(json_array_get(items, i));
        if (!id)
            return fail(w, "%s number %zu has no id", what, i + 1);
        if (json_object_get(ids, id))
            return fail(w, "two %ss have the id '%s'", what, id);
        json_object_set_new(ids, id, json_integer((json_int_t)i));
    }
    return true;
}

static bool find(const json_t *ids, const char *id, size_t *index)
{
    const json_t *found = id ? json_object_get(ids, id) : NULL;
    *index = (size_t)json_integer_value(found);
    return found;
}

static bool read_amount(struct workflow *w, const json_t *item, const char *key, double high, double *amount)
{
    const json_t *value = json_object_get(item, key);
    *amount = json_number_value(value);
    return (json_is_number(value) && *amount >= 0 && *amount <= high) ||
           fail(w, "'%s' needs %s, as a number from 0 to %g", id_of(item), key, high);
}

static bool read_files(struct workflow *w, const json_t *files)
{
    for (size_t i = 0; i < w->files_count; i++) {
        double bytes;
        if (!read_amount(w, json_array_get(files, i), "sizeInBytes", LARGEST_FILE_BYTES, &bytes))
            return false;
        w->files[i] = (struct dag_file){.bytes = (int64_t)bytes, .maker = DAG_NO_TASK};
    }
    return true;
}

static bool read_runs(struct workflow *w, const json_t *runs)
{
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        size_t task;
        double seconds, cores = 1;
        if (!find(w->task_ids, id_of(run), &task))
            return fail(w, "run number %zu of workflow.execution.tasks has the id of no task", i + 1);
        if (!read_amount(w, run, "runtimeInSeconds", LONGEST_RUN_S, &seconds) ||
            (json_object_get(run, "coreCount") && !read_amount(w, run, "coreCount", MOST_CORES, &cores)))
            return false;
        w->tasks[task].run_us = llround(seconds * SECOND);
        w->tasks[task].cores = max64(1, (int64_t)ceil(cores));
    }
    for (size_t task = 0; task < w->count; task++)
        if (!w->tasks[task].cores)
            return fail(w, "task '%s' has no run time; add it to workflow.execution.tasks",
                        w->tasks[task].name);
    return true;
}

enum link { LINK_OUTPUT, LINK_INPUT, LINK_PARENT, LINK_CHILD, LINK_COUNT };

static bool read_links(struct workflow *w, size_t task, enum link link)
{
    static const char *const keys[LINK_COUNT] = {"outputFiles", "inputFiles", "parents", "children"};
    const json_t *ids = json_object_get(json_array_get(w->specified, task), keys[link]);
    if (ids && !json_is_array(ids))
        return fail(w, "%s of task '%s' must be a list of ids", keys[link], w->tasks[task].name);
    for (size_t i = 0, other; i < json_array_size(ids); i++) {
        const char *id = json_string_value(json_array_get(ids, i));
        if (!find(link <= LINK_INPUT ? w->file_ids : w->task_ids, id, &other))
            return fail(w, "task '%s' lists '%s' in %s, but the specification has no such id",
                        w->tasks[task].name, id ? id : "?", keys[link]);
        if (link == LINK_OUTPUT) {
            int64_t *maker = &w->files[other].maker;
            if (*maker != DAG_NO_TASK && *maker != (int64_t)task)
                return fail(w, "tasks '%s' and '%s' both make '%s'", w->tasks[*maker].name,
                            w->tasks[task].name, id);
            *maker = (int64_t)task;
        } else if (link == LINK_CHILD) {
            vec_push(&w->inputs[other], w->files_count + task);
        } else {
            vec_push(&w->inputs[task], link == LINK_INPUT ? other : w->files_count + other);
        }
    }
    return true;
}

/* Drops the empty files that repeat what a real one says, as they would slow every offer. `linked` holds, for
 * each maker, the last task that was linked to it, plus one. */
static void keep_inputs(struct workflow *w, size_t task, size_t *linked)
{
    size_t *kept = pool_alloc(w->pool, w->inputs[task].count, sizeof *kept), count = 0;
    for (int pass = 0; pass < 2; pass++) {
        vec_each (file, &w->inputs[task]) {
            int64_t maker = w->files[*file].maker;
            if (pass == 0 ? *file >= w->files_count : *file < w->files_count || linked[maker] == task + 1)
                continue;
            kept[count++] = *file;
            if (maker != DAG_NO_TASK)
                linked[maker] = task + 1;
        }
    }
    w->tasks[task].inputs = kept;
    w->tasks[task].inputs_count = count;
}

static bool read_graph(struct workflow *w)
{
    w->inputs = mem_zeroed(w->count, sizeof *w->inputs);
    size_t *linked = mem_zeroed(w->count, sizeof *linked);
    bool ok = true;
    for (size_t task = 0; task < w->count; task++)
        for (enum link link = 0; ok && link < LINK_COUNT; link++)
            ok = read_links(w, task, link);
    for (size_t task = 0; task < w->count; task++) {
        keep_inputs(w, task, linked);
        vec_free(&w->inputs[task]);
    }
    free(linked);
    free(w->inputs);
    return ok;
}

static bool read_workflow(struct workflow *w, const json_t *workflow)
{
    const json_t *specification = json_object_get(workflow, "specification");
    const json_t *files = json_object_get(specification, "files");
    w->specified = json_object_get(specification, "tasks");
    w->count = json_array_size(w->specified);
    w->files_count = json_array_size(files);
    if (!w->count)
        return fail(w, "there is no workflow.specification.tasks; convert the file to WfFormat 1.5");
    if (w->count > MOST_TASKS)
        return fail(w, "%zu tasks are past the limit of %d", w->count, MOST_TASKS);
    if (!index_ids(w, w->specified, "task", w->task_ids) || !index_ids(w, files, "file", w->file_ids))
        return false;
    w->tasks = pool_alloc(w->pool, w->count, sizeof *w->tasks);
    w->files = pool_alloc(w->pool, w->files_count + w->count, sizeof *w->files);
    for (size_t task = 0; task < w->count; task++) {
        w->tasks[task].name = pool_text(w->pool, id_of(json_array_get(w->specified, task)));
        w->files[w->files_count + task].maker = (int64_t)task;
    }
    return read_files(w, files) &&
           read_runs(w, json_object_get(json_object_get(workflow, "execution"), "tasks")) && read_graph(w);
}

bool wfformat_recognises(const char *path)
{
    /* It is not parsed, so that a file that was cut short is still told as such. */
    char *text = text_load(path, MOST_TEXT_BYTES, &(struct error){0});
    const char *at = text ? text + strspn(text, " \t\n") : "";
    at = *at == '{' || *at == '/' ? at : NULL; /* a comment, which JSON lacks, is told as such too */
    bool is_workflow = false;
    while (at && !is_workflow && (at = strstr(at, "\"workflow\""))) {
        at += strlen("\"workflow\"");
        is_workflow = at[strspn(at, " \t\n")] == ':' && at[strspn(at, " \t\n:")] == '{';
    }
    free(text);
    return is_workflow;
}

bool wfformat_read(const char *path, struct pool *pool, struct dag *dag, struct error *error)
{
    char *text = text_load(path, MOST_TEXT_BYTES, error);
    if (!text)
        return false;
    json_error_t why;
    json_t *root = json_loads(text, JSON_DECODE_INT_AS_REAL, &why);
    free(text);
    if (!root)
        return error_set(error, EXIT_BAD_INPUT, "%s:%d: this is not JSON: %s", path, why.line, why.text);
    struct workflow w = {.pool = pool, .error = error, .task_ids = json_object(), .file_ids = json_object()};
    bool ok = read_workflow(&w, json_object_get(root, "workflow")) || error_prefix(error, "%s", path);
    dag->tasks = w.tasks;
    dag->tasks_count = w.count;
    dag->files = w.files;
    dag->files_count = w.files_count + w.count;
    json_decref(w.task_ids);
    json_decref(w.file_ids);
    json_decref(root);
    return ok;
}

#include "job/flow.h"

#include "job/names.h"

CODEC_DEFINE(blob, BLOB_FIELDS);
CODEC_DEFINE(flow_file, FLOW_FILE_FIELDS);
CODEC_DEFINE(flow_limit, FLOW_LIMIT_FIELDS);
CODEC_DEFINE(flow_task, FLOW_TASK_FIELDS);
CODEC_DEFINE(flow_variable, FLOW_VARIABLE_FIELDS);
CODEC_DEFINE(flow_sweep, FLOW_SWEEP_FIELDS);
CODEC_DEFINE(flow, FLOW_FIELDS);

enum { MOST_NAMED_IN_CYCLE = 12, FLOW_COPIES = 2 };

static void list_users(const struct flow *flow, struct pool *pool, struct flow_links *links)
{
    size_t *first = links->first_user = pool_alloc(pool, flow->files_count + 1, sizeof *first);
    for (size_t t = 0; t < flow->tasks_count; t++)
        for (size_t i = 0; i < flow->tasks[t].inputs_count; i++)
            first[flow->tasks[t].inputs[i]]++;
    for (size_t f = 0; f < flow->files_count; f++)
        first[f + 1] += first[f];
    links->users = pool_alloc(pool, first[flow->files_count], sizeof *links->users);
    for (size_t t = flow->tasks_count; t-- > 0;)
        for (size_t i = 0; i < flow->tasks[t].inputs_count; i++)
            links->users[--first[flow->tasks[t].inputs[i]]] = (int64_t)t;
}

/* A task that could not be ordered has an input whose maker could not be either. */
static const struct flow_file *blocked_input(const struct flow *flow, const size_t *missing, int64_t task)
{
    for (const int64_t *input = flow->tasks[task].inputs;; input++)
        if (flow->files[*input].maker != FLOW_NO_MAKER && missing[flow->files[*input].maker])
            return &flow->files[*input];
}

static bool name_cycle(const struct flow *flow, const size_t *missing, struct pool *pool, struct error *error)
{
    bool *seen = pool_alloc(pool, flow->tasks_count, sizeof *seen);
    int64_t start = 0;
    while (!missing[start])
        start++;
    for (; !seen[start]; start = blocked_input(flow, missing, start)->maker)
        seen[start] = true;
    const char *text = pool_format(pool, "'%s'", flow->tasks[start].name);
    int64_t task = start;
    for (int named = 0; named < MOST_NAMED_IN_CYCLE && (!named || task != start); named++) {
        const struct flow_file *file = blocked_input(flow, missing, task);
        task = file->maker;
        text = pool_format(pool, "%s%s needs %.80s from '%s'", text, named ? ", which" : "", file->path,
                           flow->tasks[task].name);
    }
    return error_set(error, EXIT_BAD_INPUT,
                     "the tasks form a cycle: %s%s; remove one of these inputs, or rename an output", text,
                     task == start ? "" : ", and so on");
}

bool flow_link(const struct flow *flow, struct pool *pool, struct flow_links *links, struct error *error)
{
    struct pool scratch = {0};
    size_t *missing = pool_alloc(&scratch, flow->tasks_count, sizeof *missing), ordered = 0;
    list_users(flow, pool, links);
    links->order = pool_alloc(pool, flow->tasks_count, sizeof *links->order);
    for (size_t t = 0; t < flow->tasks_count; t++) {
        for (size_t i = 0; i < flow->tasks[t].inputs_count; i++)
            missing[t] += flow->files[flow->tasks[t].inputs[i]].maker != FLOW_NO_MAKER;
        if (!missing[t])
            links->order[ordered++] = (int64_t)t;
    }
    for (size_t next = 0; next < ordered; next++) {
        const struct flow_task *task = &flow->tasks[links->order[next]];
        for (const int64_t *file = task->outputs; file && file < task->outputs + task->outputs_count; file++)
            for (size_t u = links->first_user[*file]; u < links->first_user[*file + 1]; u++)
                if (!--missing[links->users[u]])
                    links->order[ordered++] = links->users[u];
    }
    bool ok = ordered == flow->tasks_count || name_cycle(flow, missing, &scratch, error);
    pool_free(&scratch);
    return ok;
}

bool flow_is_spec(const void *spec, size_t size)
{
    struct pool pool = {0};
    const struct flow *flow = codec_decode(&flow_codec, spec, size, &pool);
    bool is_flow = flow && flow->tasks_count;
    pool_free(&pool);
    return is_flow;
}

bool blob_is_sane(const struct blob *blob)
{
    return blob->size >= 0 && blob->size <= BLOB_MAX_BYTES &&
           (int64_t)blob->data.size == (blob_is_inline(blob) ? blob->size : 0);
}

static bool is_duration(int64_t us)
{
    return us >= 0 && us <= JOB_MAX_DURATION_US;
}

/* Counts in `listed` how often each file is an output. */
static bool task_is_sane(const struct flow *flow, int64_t index, size_t *listed)
{
    const struct flow_task *task = &flow->tasks[index];
    bool ok = !name_problem(task->name, NAME_JOB, 0) && task->cores >= 1 && task->cores <= FLOW_MAX_CORES &&
              task->retries >= 0 && task->retries <= FLOW_MAX_RETRIES && is_duration(task->time_us) &&
              (uint64_t)task->gpus <= FLOW_MAX_GPUS && (uint64_t)task->memory <= JOB_MAX_NEEDED_BYTES &&
              task->family >= 0 && task->family <= index;
    for (size_t i = 0; ok && i < task->limits_count; i++)
        ok = is_duration(task->limits[i].time_us);
    for (size_t i = 0; ok && i < task->inputs_count; i++)
        ok = (uint64_t)task->inputs[i] < flow->files_count;
    for (size_t i = 0; ok && i < task->outputs_count; i++)
        ok = (uint64_t)task->outputs[i] < flow->files_count && flow->files[task->outputs[i]].maker == index &&
             !listed[task->outputs[i]]++;
    return ok;
}

size_t flow_sweep_members(const struct flow_sweep *sweep)
{
    int64_t members = 1;
    for (size_t v = 0; v < sweep->variables_count; v++)
        members = min64(members * (int64_t)sweep->variables[v].values_count, FLOW_MAX_TASKS + 1);
    return (size_t)members;
}

/* Sweeps come in the order of their tasks, and share none. */
static bool sweeps_are_sane(const struct flow *flow)
{
    int64_t next = 0;
    for (size_t s = 0; s < flow->sweeps_count; s++) {
        const struct flow_sweep *sweep = &flow->sweeps[s];
        int64_t members = (int64_t)flow_sweep_members(sweep);
        if (!members || sweep->first < next || sweep->first > (int64_t)flow->tasks_count - members ||
            !flow_path_is_tidy(sweep->table) || *sweep->table == '.' || strchr(sweep->table, '/'))
            return false;
        next = sweep->first + members;
    }
    return true;
}

static bool flow_is_sane(const struct flow *flow)
{
    bool ok = flow->tasks_count && flow->tasks_count <= FLOW_MAX_TASKS &&
              !name_problem(flow->name, NAME_JOB, 0) && flow->needs.cores >= 0 &&
              (uint64_t)flow->needs.gpus <= INT32_MAX &&
              (uint64_t)flow->needs.memory <= JOB_MAX_NEEDED_BYTES && is_duration(flow->needs.time_us) &&
              sweeps_are_sane(flow);
    size_t *listed = mem_zeroed(flow->files_count + 1, sizeof *listed);
    for (size_t t = 0; ok && t < flow->tasks_count; t++)
        ok = task_is_sane(flow, (int64_t)t, listed);
    for (size_t f = 0; ok && f < flow->files_count; f++)
        ok = flow_path_is_tidy(flow->files[f].path) && blob_is_sane(&flow->files[f].blob) &&
             (listed[f] || flow->files[f].maker == FLOW_NO_MAKER);
    free(listed);
    return ok;
}

struct flow *flow_decode(const void *spec, size_t size, struct pool *pool, struct error *error)
{
    struct flow *flow = codec_decode(&flow_codec, spec, size, pool);
    if (flow && flow_is_sane(flow))
        return flow;
    error_format(error, EXIT_BAD_INPUT, "the flow's description is damaged, or from another version");
    return NULL;
}

struct job flow_outline(const struct flow *flow)
{
    return (struct job){.format = JOB_FORMAT,
                        .name = flow->name,
                        .source = "",
                        .inputs_hash = flow->identity,
                        .steps = (int64_t)flow->tasks_count,
                        .checkpoint_copies = FLOW_COPIES,
                        .needs = flow->needs};
}

int64_t flow_own_time_limit(const struct flow_task *task, const char *zone)
{
    for (size_t i = 0; i < task->limits_count; i++)
        if (!strcmp(task->limits[i].zone, zone))
            return task->limits[i].time_us;
    return 0;
}

int64_t flow_time_limit(const struct flow_task *task, const char *zone)
{
    int64_t own_us = flow_own_time_limit(task, zone);
    return own_us ? own_us : task->time_us;
}

char *flow_tidy_path(const char *path, struct pool *pool)
{
    char *tidy = pool_alloc(pool, strlen(path) + 1, 1);
    size_t size = 0;
    if (*path == '/')
        return NULL;
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length == 2 && !strncmp(path, "..", 2)) {
            if (!size)
                return NULL;
            const char *slash = memrchr(tidy, '/', size);
            size = slash ? (size_t)(slash - tidy) : 0;
        } else if (length > 1 || (length && *path != '.')) {
            if (size)
                tidy[size++] = '/';
            memcpy(tidy + size, path, length);
            size += length;
        }
    }
    tidy[size] = '\0';
    return size ? tidy : NULL;
}

bool flow_path_is_tidy(const char *path)
{
    if (strlen(path) > FLOW_MAX_PATH_BYTES)
        return false;
    for (;; path++) {
        size_t length = strcspn(path, "/");
        if (length <= 2 && strspn(path, ".") == length)
            return false;
        path += length;
        if (!*path)
            return true;
    }
}

const char *flow_log_path(const struct flow_task *task, struct pool *pool)
{
    return pool_format(pool, FLOW_LOG_FOLDER "/%s.log", task->name);
}

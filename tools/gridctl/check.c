#include "gridctl/commands.h"

#include "cli/console.h"
#include "cli/describe.h"
#include "cli/plain.h"
#include "compute/worker/one_shot.h"
#include "job/plan.h"
#include "os/files.h"

#include <inttypes.h>

struct estimate {
    int64_t cells, memory_bytes, checkpoint_bytes, series_bytes;
};

static bool compile(const struct job *job, struct pool *pool, struct check_result *result,
                    struct error *error)
{
    int interrupt_fd = tool_interrupt_fd();
    const char *cache = common_make_cache(pool, error);
    struct worker_options options = {.cache_dir = cache, .threads = 1, .cpu_share = 1};
    struct buf *spec = codec_encode(&job_codec, job);
    bool ok = cache && one_shot_check(&options, spec, interrupt_fd, pool, result, error);
    buf_unref(spec);
    if (cache)
        files_remove_tree(cache);
    files_close(interrupt_fd);
    return ok;
}

static void print_json(const struct job *job, struct estimate estimate, const text_list *warnings)
{
    json_t *shape = json_array(), *texts = json_array();
    for (int64_t axis = 3 - job->axes; axis < 3; axis++)
        json_array_append_new(shape, json_integer(job->shape[axis]));
    vec_each (warning, warnings)
        json_array_append_new(texts, plain_json(*warning));
    // clang-format off
    describe_print(json_pack("{so so sI sI sI sI sI so}",
        "name", plain_json(job->name),
        "shape", shape,
        "cells", (json_int_t)estimate.cells,
        "steps", (json_int_t)job->steps,
        "memory_bytes", (json_int_t)estimate.memory_bytes,
        "checkpoint_bytes", (json_int_t)estimate.checkpoint_bytes,
        "series_bytes", (json_int_t)estimate.series_bytes,
        "warnings", texts));
    // clang-format on
}

static void print_text(const struct job *job, struct estimate estimate, const text_list *warnings,
                       bool compiles)
{
    vec_each (warning, warnings)
        console_say("%s", *warning);
    char *name = plain_line(job->name);
    const char *verdict = warnings->count ? "compiles, but see the warnings" : "is valid and compiles";
    printf("%s %s: %s cells, ", name, compiles ? verdict : "is valid so far",
           units_count((double)estimate.cells).text);
    if (job->monitor.has_until && job->steps == JOB_MAX_STEPS)
        puts("as many steps as 'until' needs");
    else
        printf("%s%" PRId64 " steps\n", job->monitor.has_until ? "at most " : "", job->steps);
    printf("memory: about %s, over all nodes\n", units_size(estimate.memory_bytes).text);
    printf("disk: %s for each copy of a checkpoint\n", units_size(estimate.checkpoint_bytes).text);
    if (estimate.series_bytes)
        printf("disk: %s for each copy of the series\n", units_size(estimate.series_bytes).text);
    free(name);
}

/* A simulation's job file is read in full only when its task starts, as its inputs may not exist before. */
static bool check_flow(const struct job_file *file, bool as_json)
{
    const struct flow *flow = file->flow;
    json_int_t simulations = 0, tasks = (json_int_t)flow->tasks_count;
    for (size_t t = 0; t < flow->tasks_count; t++)
        simulations += !flow_task_is_command(&flow->tasks[t]);
    json_t *warnings = json_array();
    for (size_t i = 0; i < file->notes_count; i++) {
        json_array_append_new(warnings, plain_json(file->notes[i]));
        if (!as_json)
            console_say("%s", file->notes[i]);
    }
    char *name = plain_line(flow->name);
    if (as_json)
        describe_print(json_pack("{so sI sI sI sO}", "name", plain_json(flow->name), "tasks", tasks,
                                 "simulations", simulations, "files", (json_int_t)flow->files_count,
                                 "warnings", warnings));
    else
        printf("%s is a valid flow. Commands: %lld, simulations: %lld, files: %zu\n", name,
               tasks - simulations, simulations, flow->files_count);
    free(name);
    json_decref(warnings);
    return true;
}

static bool check(struct job_file *file, bool as_json, struct error *error)
{
    struct check_result result = {0};
    if (file->flow)
        return check_flow(file, as_json);
    if (!compile(&file->job, &file->pool, &result, error))
        return false;
    text_list warnings = {0};
    for (size_t i = 0; i < file->notes_count; i++)
        vec_push(&warnings, file->notes[i]);
    for (char *rest = pool_text(&file->pool, result.warnings ? result.warnings : ""), *line;
         (line = strsep(&rest, "\n"));)
        if (*line)
            vec_push(&warnings, line);
    const struct plan *plan = plan_make(&file->job, &file->pool);
    struct estimate estimate = {.cells = plan->cells,
                                .memory_bytes =
                                    plan->cells * plan_memory_per_cell(plan) + plan_memory_per_device(plan),
                                .checkpoint_bytes = plan->cells * plan->state.cell_bytes};
    for (size_t n = 0; n < file->job.forcings_count; n++)
        estimate.series_bytes += file->job.forcings[n].frames * plan->cells * plan->forcings[n].cell_bytes;
    if (as_json)
        print_json(&file->job, estimate, &warnings);
    else
        print_text(&file->job, estimate, &warnings, result.is_complete);
    vec_free(&warnings);
    return true;
}

int check_main(int argc, char **argv)
{
    struct common common = {0};
    text_list settings = {0};
    const struct option_row rows[] = {SET_ROW(settings), COMMON_ROWS(common)};
    const struct usage usage = {
        .program = "gridctl check",
        .operands = "JOB",
        .about = "Validates a job file, compiles its kernel on this machine, estimates its memory, and "
                 "warns of a stage that runs unvectorised. It does not use the grid.",
        .least_operands = 1,
        .most_operands = 1,
        .rows = rows,
        .rows_count = COUNT_OF(rows)};
    const char *path = NULL;
    int exit_code;
    if (options_read(&usage, argc, argv, &path, &exit_code)) {
        struct error error;
        struct job_file *file = job_file_read(path, settings.at, settings.count, &error);
        exit_code = file && check(file, common.json, &error) ? tool_flush_output() : console_fail(&error);
        job_file_free(file);
    }
    vec_free(&settings);
    return exit_code;
}

#include "output/manifest.h"

#include "base/random.h"
#include "cli/plain.h"
#include "output/contents.h"
#include "output/partial.h"
#include "output/times.h"

#include <inttypes.h>

#define MANIFEST ".gridnode.json"

static struct manifest_entry *find_exact(const struct manifest *manifest, const char *name)
{
    return map_get(&manifest->by_name, hash_text(name));
}

static struct manifest_entry *put(struct manifest *manifest, const char *name, uint64_t definition,
                                  int64_t every)
{
    struct manifest_entry *entry = find_exact(manifest, name);
    if (!entry) {
        entry = pool_alloc(&manifest->pool, 1, sizeof *entry);
        vec_push(&manifest->entries, entry);
        map_put(&manifest->by_name, hash_text(name), entry);
    }
    *entry = (struct manifest_entry){
        .name = pool_text(&manifest->pool, name), .definition = definition, .every = every};
    return entry;
}

struct manifest_entry *manifest_find(const struct manifest *manifest, const char *path)
{
    struct file_name pattern;
    struct manifest_entry *entry = find_exact(manifest, path);
    return entry || folder_parse_name(path, &pattern) < 0 ? entry : find_exact(manifest, pattern.text);
}

struct file_name manifest_name_of(const struct job *job, const struct output *output)
{
    if (output->kind == OUTPUT_VIEW)
        return folder_name(job->views[output->index].name, ".*.npy");
    if (output->kind == OUTPUT_PROBE)
        return folder_name(job->probes[output->index].name, ".npy");
    return (struct file_name){FOLDER_MONITOR};
}

/* Each step of a view has its own file, which is the same whatever `every` is. */
static uint64_t define_view(const struct job *job, struct job_view view)
{
    view.every = view.clock = 0;
    view.period = 0;
    view.is_initial = false;
    return strcmp(view.name, job->fields[view.field].name) ? codec_hash(&job_view_codec, &view)
                                                           : DEFINED_BY_JOB;
}

static void put_view(struct manifest *manifest, const struct job *job, const char *name,
                     const struct job_view *view)
{
    struct job_view cadence = {.period = view->period, .clock = view->clock, .is_initial = view->is_initial};
    put(manifest, name, define_view(job, *view), max64(view->every, 1))->cadence =
        !view->every || view->is_initial ? codec_hash(&job_view_codec, &cadence) : 0;
}

static void put_simulation(struct manifest *manifest, const struct job *job)
{
    put(manifest, FOLDER_SUMMARY, DEFINED_BY_JOB, 0);
    put(manifest, folder_name(job->name, ".xdmf").text, DEFINED_BY_JOB, 0);
    if (job->clock)
        put(manifest, FOLDER_TIMES, hash_text(job->scalars[job->clock - 1].name), 0);
    static const char *const suffixes[] = {".npy", ".png", ".*.npy"};
    for (size_t r = 0; r < job->results_count; r++)
        for (size_t s = 0; s < COUNT_OF(suffixes); s++)
            put(manifest, folder_name(job->fields[job->results[r]].name, suffixes[s]).text, DEFINED_BY_JOB,
                0);
    struct outputs outputs = outputs_list(job, &manifest->pool);
    vec_each (output, &outputs) {
        struct file_name name = manifest_name_of(job, output);
        if (output->kind == OUTPUT_VIEW)
            put_view(manifest, job, name.text, &job->views[output->index]);
        else
            put(manifest, name.text, output->id, output->every);
        for (size_t n = 0; output->kind == OUTPUT_MONITOR && n < job->monitor.arrays_count; n++)
            put(manifest, folder_name(job->monitor.arrays[n].name, ".npy").text, output->id, 0);
        if (output->kind == OUTPUT_PROBE)
            put(manifest, partial_name(name.text, PARTIAL_GROWING).text, output->id, output->every);
    }
}

static void put_report(struct manifest *manifest, const struct flow *flow, const char *name)
{
    for (size_t f = 0; f < flow->files_count; f++)
        if (!strcmp(flow->files[f].path, name))
            return; /* the user's own file has the name */
    put(manifest, name, DEFINED_BY_JOB, 0);
}

static void put_tasks(struct manifest *manifest, const struct flow *flow)
{
    for (size_t f = 0; f < flow->files_count; f++)
        if (flow->files[f].maker != FLOW_NO_MAKER)
            put(manifest, flow->files[f].path, DEFINED_BY_TASK, 0);
    for (size_t t = 0; t < flow->tasks_count; t++)
        put(manifest, flow_log_path(&flow->tasks[t], &manifest->pool), DEFINED_BY_TASK, 0);
    for (size_t s = 0; s < flow->sweeps_count; s++)
        put(manifest, flow->sweeps[s].table, DEFINED_BY_TASK, 0);
}

void manifest_describe(struct manifest *manifest, const struct job *job, const struct flow *flow)
{
    *manifest = (struct manifest){.format = MANIFEST_FORMAT, .identity = job_identity(job)};
    manifest->name = pool_text(&manifest->pool, job->name);
    if (!flow) {
        put_simulation(manifest, job);
        manifest->contents = contents_describe(job);
        return;
    }
    put_report(manifest, flow, FOLDER_SUMMARY);
    put_report(manifest, flow, FOLDER_UNFINISHED);
    put_tasks(manifest, flow);
}

static uint64_t get_hash(const json_t *json)
{
    return json_is_string(json) ? strtoull(json_string_value(json), NULL, 16) : 0;
}

static int64_t get_step(const json_t *object, const char *key)
{
    return clamp64(json_integer_value(json_object_get(object, key)), 0, JOB_MAX_STEPS + 1L);
}

static void migrate(struct manifest *manifest, const struct folder *folder, const struct job *job,
                    const struct flow *flow)
{
    json_t *summary =
        folder_read_json(folder, folder_has(folder, FOLDER_SUMMARY) ? FOLDER_SUMMARY : FOLDER_HIDDEN_SUMMARY);
    manifest->step = flow ? 0 : get_step(summary, "steps");
    json_decref(summary);
    struct job_monitor rows = {.values = job->monitor.values, .values_count = job->monitor.values_count};
    struct manifest_entry *monitor = find_exact(manifest, FOLDER_MONITOR);
    if (monitor && monitor->definition == codec_hash(&job_monitor_codec, &rows)) {
        rows.every = job->monitor.every;
        monitor->definition = codec_hash(&job_monitor_codec, &rows);
    }
    if (flow && manifest->identity == job_identity(job))
        put_tasks(manifest, flow);
}

void manifest_read(struct manifest *manifest, const struct folder *folder, const struct job *job,
                   const struct flow *flow)
{
    json_t *json = folder_read_json(folder, MANIFEST), *file;
    const char *name = json_string_value(json_object_get(json, "name"));
    *manifest = (struct manifest){.format = json_integer_value(json_object_get(json, "format")),
                                  .identity = get_hash(json_object_get(json, "identity")),
                                  .spec_hash = get_hash(json_object_get(json, "spec")),
                                  .dataset = get_hash(json_object_get(json, "dataset")),
                                  .step = get_step(json, "step")};
    manifest->name = pool_text(&manifest->pool, name ? name : "");
    const json_t *monitor = json_object_get(json, "monitor");
    manifest->monitor =
        (struct checksum){.bytes = max64(json_integer_value(json_object_get(monitor, "bytes")), 0),
                          .hash = get_hash(json_object_get(monitor, "hash"))};
    json_object_foreach(json_object_get(json, "files"), name, file)
    {
        if (!flow_path_is_tidy(name))
            continue;
        bool is_old = manifest->format == 1;
        struct manifest_entry *entry =
            put(manifest, name, get_hash(is_old ? file : json_object_get(file, "definition")),
                get_step(file, "every"));
        entry->from = is_old ? MANIFEST_FROM_UNKNOWN : get_step(file, "from");
        entry->cadence = get_hash(json_object_get(file, "cadence"));
    }
    json_decref(json);
    if (manifest->format == 1)
        migrate(manifest, folder, job, flow);
}

static json_t *hash_json(uint64_t hash)
{
    return json_sprintf("%016" PRIx64, hash);
}

bool manifest_write(const struct manifest *manifest, const struct folder *folder, struct error *error)
{
    json_t *files = json_object();
    vec_each (entry, &manifest->entries) {
        json_t *file = json_pack("{so}", "definition", hash_json((*entry)->definition));
        if ((*entry)->every) {
            json_object_set_new(file, "every", json_integer((*entry)->every));
            json_object_set_new(file, "from", json_integer((*entry)->from));
        }
        if ((*entry)->cadence)
            json_object_set_new(file, "cadence", hash_json((*entry)->cadence));
        json_object_set_new(files, (*entry)->name, file);
    }
    json_t *json = json_pack("{si so so so so sI so}", "format", MANIFEST_FORMAT, "name",
                             plain_json(manifest->name), "identity", hash_json(manifest->identity), "spec",
                             hash_json(manifest->spec_hash), "dataset", hash_json(manifest->dataset), "step",
                             (json_int_t)manifest->step, "files", files);
    if (manifest->monitor.bytes)
        json_object_set_new(json, "monitor",
                            json_pack("{sI so}", "bytes", (json_int_t)manifest->monitor.bytes, "hash",
                                      hash_json(manifest->monitor.hash)));
    if (manifest->contents)
        json_object_set(json, "contents", manifest->contents);
    folder_sync(folder);
    bool ok = partial_write_json(folder, MANIFEST, json, error);
    folder_sync(folder);
    json_decref(json);
    return ok;
}

void manifest_free(struct manifest *manifest)
{
    json_decref(manifest->contents);
    vec_free(&manifest->entries);
    map_free(&manifest->by_name);
    pool_free(&manifest->pool);
    *manifest = (struct manifest){0};
}

#include "job/parse/mentions.h"

#include "job/reader/reader.h"
#include "job/text.h"

struct listing {
    const char *job;
    struct pool *pool;
    struct error *error;
    VEC(const char *) paths;
};

static bool add_path(struct listing *listing, const struct entry *entry, const char *suffix)
{
    if (!entry || entry->kind != ENTRY_TEXT)
        return true;
    const char *slash = *entry->text == '/' ? NULL : strrchr(listing->job, '/');
    const char *path = pool_format(listing->pool, "%.*s%s%s", slash ? (int)(slash + 1 - listing->job) : 0,
                                   listing->job, entry->text, suffix);
    path = flow_tidy_path(path, listing->pool);
    if (!path)
        return error_set(listing->error, EXIT_BAD_INPUT,
                         "%s names '%.200s', which is outside the task's folder; put it beside the flow file",
                         listing->job, entry->text);
    vec_push(&listing->paths, path);
    return true;
}

static bool add_each(struct listing *listing, const struct entry *map, const char *const *keys)
{
    for (const struct entry *item = entry_first(map); item; item = item->next) {
        for (const char *const *key = keys; *key; key++) {
            const struct entry *path = entry_get(item, *key);
            if (path && path->kind == ENTRY_MAP)
                path = entry_get(path, "from");
            bool is_snapshots = !strcmp(*key, "series") && path && path->kind == ENTRY_TEXT &&
                                !entry_get(item, "variable") && frames_names_snapshots(path->text);
            if (!add_path(listing, path, is_snapshots ? ".*.npy" : ""))
                return false;
        }
    }
    return true;
}

static const struct entry *load(const char *folder, const struct flow_task *task, struct pool *pool,
                                struct error *error)
{
    const char *path = pool_format(pool, "%s%s", folder, task->job);
    const char *text = text_read_file(path, pool, error);
    struct entry *root = text ? document_parse(text, path, pool, error) : NULL;
    for (size_t i = 0; root && root->kind == ENTRY_MAP && i < task->settings_count; i++)
        if (!document_set(root, task->settings[i], pool, error))
            return NULL;
    if (root && (root->kind != ENTRY_MAP || entry_get(root, "tasks"))) {
        error_format(error, EXIT_BAD_INPUT, "%s is not a simulation's job file", path);
        return NULL;
    }
    return root;
}

bool mentions_list(const char *folder, const struct flow_task *task, struct pool *pool,
                   struct mentions *mentions, struct error *error)
{
    struct pool scratch = {0};
    struct listing listing = {.job = task->job, .pool = pool, .error = error};
    const struct entry *root = load(folder, task, &scratch, error);
    bool ok = root && add_path(&listing, entry_get(root, "kernel"), "") &&
              add_path(&listing, entry_get(root, "start"), "/summary.json") &&
              add_path(&listing, entry_get(root, "start"), "/*.npy") &&
              add_each(&listing, entry_get(root, "fields"), WORDS("from", "series")) &&
              add_each(&listing, entry_get(root, "tables"), WORDS("from")) &&
              add_each(&listing, entry_get(root, "sources"), WORDS("at", "signal")) &&
              add_each(&listing, entry_get(entry_get(root, "output"), "probes"), WORDS("points", "at"));
    size_t count = listing.paths.count;
    ok = ok && add_path(&listing, entry_get(root, "start"), "/monitor.csv");
    *mentions = (struct mentions){.paths = pool_copy(pool, listing.paths.at, count, sizeof(char *)),
                                  .count = count,
                                  .optional = listing.paths.count > count ? *vec_last(&listing.paths) : NULL};
    vec_free(&listing.paths);
    pool_free(&scratch);
    return ok;
}

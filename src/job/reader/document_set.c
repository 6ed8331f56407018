/* Applies a --set to a job's document, before any of it is checked. */
#include "job/reader/document.h"

#include "job/job.h"

#include <strings.h>

static bool is_at(const struct entry *entry, const char *path, struct pool *pool)
{
    return entry && !strcasecmp(document_path(entry, pool), path);
}

/* Whether a map's keys are the user's own names, in which case matters. */
static bool holds_names(const struct entry *map, struct pool *pool)
{
    static const char *const paths[] = {"fields",  "params",         "scalars",      "tables",       "totals",
                                        "sources", "monitor.values", "output.views", "output.probes"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (is_at(map, paths[i], pool))
            return true;
    return false;
}

/* A param or a scalar: `4` and `{value: 4}` mean the same there. */
static bool is_named_number(const struct entry *entry, struct pool *pool)
{
    return is_at(entry->parent, "params", pool) || is_at(entry->parent, "scalars", pool);
}

/* Finds or makes a child. NULL if the parent can have none by this key. */
static struct entry *descend(struct entry *parent, const char *key, struct pool *pool)
{
    if (parent->kind == ENTRY_TEXT && is_named_number(parent, pool)) {
        struct entry value = {parent, .key = "value", .text = parent->text, .line = parent->line,
                              .kind = ENTRY_TEXT};
        parent->first = pool_copy(pool, &value, 1, sizeof value);
        parent->count = 1;
    } else if (parent->kind == ENTRY_TEXT || !*key) {
        return NULL;
    } else if (parent->kind == ENTRY_LIST) {
        char *end;
        unsigned long index = strtoul(key, &end, 10);
        struct entry *item = *end ? NULL : parent->first;
        for (; item && index; index--)
            item = item->next;
        return item;
    }
    parent->kind = ENTRY_MAP;
    int (*compare)(const char *, const char *) = holds_names(parent, pool) ? strcmp : strcasecmp;
    struct entry *last = NULL;
    for (struct entry *child = parent->first; child; last = child, child = child->next)
        if (!compare(child->key, key))
            return child;
    last = entry_add_child(pool, parent, last);
    last->key = key;
    last->added = true;
    return last;
}

/* Moves a value into an entry, and marks all of it as coming from --set. */
static void graft(struct entry *entry, const struct entry *value)
{
    struct entry moved = *value;
    moved.parent = entry->parent;
    moved.next = entry->next;
    moved.key = entry->key;
    moved.added = entry->added;
    moved.line = moved.block_line = 0;
    *entry = moved;
    for (struct entry *child = entry_first(entry); child; child = child->next) {
        child->parent = entry;
        graft(child, child);
    }
}

/* A name with no value would still declare a field or a scalar, or be an incomplete view. */
static void remove_entry(struct entry *entry)
{
    struct entry **link = &entry->parent->first;
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    entry->parent->count--;
}

bool document_set(struct entry *root, const char *setting, struct pool *pool, struct error *error)
{
    char *path = pool_text(pool, setting), *text = strchr(path, '=');
    if (!text)
        return error_set(error, EXIT_BAD_INPUT, "--set %.80s: write KEY=VALUE, as in params.alpha=0.2",
                         setting);
    *text++ = 0;
    const char *name = pool_format(pool, "--set %.80s", path);
    const struct entry *value = document_parse(text, name, pool, error);
    if (!value)
        return false;
    struct entry *entry = root;
    for (int depth = 1; path; depth++) {
        if (depth > JOB_MAX_NESTING)
            return error_set(error, EXIT_BAD_INPUT, "%s: the nesting is deeper than the limit of %d", name,
                             JOB_MAX_NESTING);
        const char *key = strsep(&path, "."), *above = document_path(entry, pool);
        if (!(entry = descend(entry, key, pool)))
            return error_set(error, EXIT_BAD_INPUT, "%s: %s has no part '%.80s'; set it as a whole", name,
                             *above ? above : "the job", key);
    }
    if (value->kind == ENTRY_NULL && !entry->added && holds_names(entry->parent, pool)) {
        remove_entry(entry);
        return true;
    }
    if (value->kind == ENTRY_TEXT && entry->kind == ENTRY_MAP && is_named_number(entry, pool))
        entry = descend(entry, "value", pool); /* keeps its type */
    if (entry)
        graft(entry, value);
    return true;
}

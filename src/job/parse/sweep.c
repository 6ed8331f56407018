#include "job/parse/sweep.h"

#include "job/flow.h"

#include <inttypes.h>

#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

enum { MOST_VARIABLES = 32, MOST_VALUE_BYTES = 1024 };

static bool read_range(struct reader *reader, const struct entry *entry, struct sweep_variable *variable)
{
    int64_t from = 1, to = 0, by = 1;
    if (!read_keys(reader, entry, WORDS("from", "to", "by")) || !read_required(reader, entry, "to", "20") ||
        !read_count(reader, entry_get(entry, "from"), INT32_MIN, INT32_MAX, &from) ||
        !read_count(reader, entry_get(entry, "to"), from, INT32_MAX, &to) ||
        !read_count(reader, entry_get(entry, "by"), 1, INT32_MAX, &by))
        return false;
    variable->count = (size_t)((to - from) / by + 1);
    if (variable->count > FLOW_MAX_TASKS)
        return reader_fail(reader, entry, "this makes more tasks than the limit of %d", FLOW_MAX_TASKS);
    variable->values = pool_alloc(&reader->scratch, variable->count, sizeof *variable->values);
    for (size_t i = 0; i < variable->count; i++)
        variable->values[i] = pool_format(&reader->scratch, "%" PRId64, from + (int64_t)i * by);
    return true;
}

static bool read_variable(struct reader *reader, const struct entry *entry, struct sweep_variable *variable)
{
    const char *name = variable->name = entry->key;
    if (!*name || name[strspn(name, WORD_LETTERS)] || (*name >= '0' && *name <= '9'))
        return reader_fail(reader, entry,
                           "a variable's name is made of letters, digits and _; choose another");
    if (entry->kind == ENTRY_MAP)
        return read_range(reader, entry, variable);
    if (entry->kind != ENTRY_LIST || !entry->count)
        return reader_fail(reader, entry, "expected values, as in [0.1, 0.2] or {from: 1, to: 20}");
    variable->values = pool_alloc(&reader->scratch, entry->count, sizeof *variable->values);
    for (const struct entry *item = entry->first; item; item = item->next) {
        if (!read_text(reader, item, &variable->values[variable->count++]))
            return false;
        if (strlen(item->text) > MOST_VALUE_BYTES)
            return reader_fail(reader, item, "the value is longer than the limit of %d bytes",
                               MOST_VALUE_BYTES);
    }
    return true;
}

static const struct sweep_variable *find_variable(const struct sweep *sweep, const char *name, size_t length)
{
    for (size_t i = 0; i < sweep->count; i++)
        if (!strncmp(sweep->variables[i].name, name, length) && !sweep->variables[i].name[length])
            return &sweep->variables[i];
    return NULL;
}

bool sweep_read(struct reader *reader, const struct entry *entry, struct sweep *sweep)
{
    *sweep = (struct sweep){0};
    if (entry && (entry->kind != ENTRY_MAP || entry->count > MOST_VARIABLES))
        return reader_fail(reader, entry, "expected up to %d variables, as in {alpha: [0.1, 0.2]}",
                           MOST_VARIABLES);
    sweep->variables = pool_alloc(&reader->scratch, entry_count(entry), sizeof *sweep->variables);
    size_t combinations = 1;
    for (const struct entry *item = entry_first(entry); item; item = item->next) {
        if (find_variable(sweep, item->key, strlen(item->key)))
            return reader_fail(reader, item, "repeated key; keep one");
        if (!read_variable(reader, item, &sweep->variables[sweep->count]))
            return false;
        combinations *= sweep->variables[sweep->count++].count;
        if (combinations > FLOW_MAX_TASKS)
            return reader_fail(reader, entry, "this makes more tasks than the limit of %d", FLOW_MAX_TASKS);
    }
    return true;
}

bool sweep_next(struct sweep *sweep)
{
    for (size_t i = sweep->count; i-- > 0;) {
        if (++sweep->variables[i].at < sweep->variables[i].count)
            return true;
        sweep->variables[i].at = 0;
    }
    return false;
}

/* The value that the text begins with a reference to, or NULL. */
static const char *value_at(const struct sweep *sweep, const char *text, size_t *taken)
{
    if (*text != '$')
        return NULL;
    size_t braces = text[1] == '{', length = strspn(text + 1 + braces, WORD_LETTERS);
    const struct sweep_variable *variable = find_variable(sweep, text + 1 + braces, length);
    if (!variable || (braces && text[2 + length] != '}'))
        return NULL;
    *taken = 1 + length + 2 * braces;
    return variable->values[variable->at];
}

char *sweep_fill(const struct sweep *sweep, const char *text, struct pool *pool)
{
    VEC(char) filled = {0};
    for (size_t taken = 1; *text; text += taken, taken = 1) {
        const char *value = value_at(sweep, text, &taken);
        if (!value)
            vec_push(&filled, *text);
        for (; value && *value && filled.count < JOB_MAX_TEXT_BYTES; value++)
            vec_push(&filled, *value);
    }
    vec_push(&filled, '\0');
    char *result = pool_text(pool, filled.at);
    vec_free(&filled);
    return result;
}

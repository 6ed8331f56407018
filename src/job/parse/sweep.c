#include "job/parse/sweep.h"

#include "base/random.h"
#include "job/parse/range.h"

#include <inttypes.h>

#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"
#define LABEL_LETTERS WORD_LETTERS ".+-"
#define NAME_JOINTS "-_=.,+ "

enum { MOST_VALUE_BYTES = 1024, LABEL_HASH_BYTES = 1 + 16 };

static bool read_variable(struct reader *reader, const struct entry *entry, struct flow_variable *variable)
{
    const char *name = variable->name = entry->key;
    if (!*name || name[strspn(name, WORD_LETTERS)] || (*name >= '0' && *name <= '9'))
        return reader_fail(reader, entry,
                           "a variable's name is made of letters, digits and _; choose another");
    if (entry->kind == ENTRY_MAP)
        return range_read(reader, entry, variable);
    if (entry->kind != ENTRY_LIST || !entry->count)
        return reader_fail(reader, entry, "expected values, as in [0.1, 0.2] or {from: 1, to: 20}");
    variable->values = pool_alloc(&reader->scratch, entry->count, sizeof *variable->values);
    for (const struct entry *item = entry->first; item; item = item->next) {
        if (!read_text(reader, item, &variable->values[variable->values_count++]))
            return false;
        if (strlen(item->text) > MOST_VALUE_BYTES)
            return reader_fail(reader, item, "the value is longer than the limit of %d bytes",
                               MOST_VALUE_BYTES);
    }
    return true;
}

/* The variable's index, or the sweep's count. */
static size_t find_variable(const struct sweep *sweep, const char *name, size_t length)
{
    size_t i = 0;
    while (i < sweep->count &&
           (strncmp(sweep->variables[i].name, name, length) != 0 || sweep->variables[i].name[length]))
        i++;
    return i;
}

/* No value keeps a bare = or %, so no two combinations are spelt alike. */
static void make_label(struct sweep *sweep)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = mem_stream(&text, &size);
    for (size_t i = 0; i < sweep->count; i++) {
        fprintf(stream, "%s%s=", i ? "_" : "", sweep->variables[i].name);
        for (const char *at = sweep_value(sweep, i); *at; at++)
            if (strchr(LABEL_LETTERS, *at))
                fputc(*at, stream);
            else
                fprintf(stream, "%%%02X", (uint8_t)*at);
    }
    fclose(stream);
    if (size <= SWEEP_LABEL_BYTES)
        memcpy(sweep->label, text, size + 1);
    else
        snprintf(sweep->label, sizeof sweep->label, "%.*s@%016" PRIx64, SWEEP_LABEL_BYTES - LABEL_HASH_BYTES,
                 text, hash_text(text));
    free(text);
}

bool sweep_read(struct reader *reader, const struct entry *entry, struct sweep *sweep)
{
    *sweep = (struct sweep){0};
    if (entry && (entry->kind != ENTRY_MAP || entry->count > SWEEP_MOST_VARIABLES))
        return reader_fail(reader, entry, "expected up to %d variables, as in {alpha: [0.1, 0.2]}",
                           SWEEP_MOST_VARIABLES);
    sweep->variables = pool_alloc(&reader->scratch, entry_count(entry), sizeof *sweep->variables);
    uint64_t combinations = 1;
    for (const struct entry *item = entry_first(entry); item; item = item->next) {
        if (find_variable(sweep, item->key, strlen(item->key)) < sweep->count)
            return reader_fail(reader, item, "repeated key; keep one");
        if (!read_variable(reader, item, &sweep->variables[sweep->count]))
            return false;
        combinations *= sweep->variables[sweep->count++].values_count;
        if (combinations > FLOW_MAX_TASKS)
            return reader_fail(reader, entry, "this makes more tasks than the limit of %d; take fewer values",
                               FLOW_MAX_TASKS);
    }
    make_label(sweep);
    return true;
}

bool sweep_next(struct sweep *sweep)
{
    for (size_t i = sweep->count; i-- > 0;) {
        if (++sweep->at[i] < sweep->variables[i].values_count) {
            make_label(sweep);
            return true;
        }
        sweep->at[i] = 0;
    }
    return false;
}

struct reference {
    size_t length;   /* 0 if there is none */
    size_t variable; /* the sweep's count for the label */
};

static struct reference reference_at(const struct sweep *sweep, const char *text)
{
    if (*text != '$' || !sweep->count)
        return (struct reference){0};
    size_t braces = text[1] == '{', length = strspn(text + 1 + braces, WORD_LETTERS);
    const char *name = text + 1 + braces;
    size_t variable = find_variable(sweep, name, length);
    bool is_label = length == strlen(SWEEP_LABEL) && text_after(name, SWEEP_LABEL);
    if ((variable == sweep->count && !is_label) || (braces && name[length] != '}'))
        return (struct reference){0};
    return (struct reference){.length = 1 + length + 2 * braces, .variable = variable};
}

static bool refers_to(const struct sweep *sweep, const char *text, size_t variable)
{
    for (; (text = strchr(text, '$')); text++) {
        struct reference reference = reference_at(sweep, text);
        if (reference.length && reference.variable == variable)
            return true;
    }
    return false;
}

bool sweep_uses_label(const struct sweep *sweep, const char *text)
{
    return refers_to(sweep, text, sweep->count);
}

bool sweep_varies(const struct sweep *sweep, const struct entry *entry, size_t variable)
{
    if (entry && entry->kind == ENTRY_TEXT)
        return refers_to(sweep, entry->text, variable) || sweep_uses_label(sweep, entry->text);
    for (const struct entry *child = entry_first(entry); child; child = child->next)
        if (sweep_varies(sweep, child, variable))
            return true;
    return false;
}

char *sweep_fill(const struct sweep *sweep, const char *text, struct pool *pool)
{
    VEC(char) filled = {0};
    while (*text) {
        struct reference reference = reference_at(sweep, text);
        if (!reference.length) {
            vec_push(&filled, *text++);
            continue;
        }
        const char *value =
            reference.variable < sweep->count ? sweep_value(sweep, reference.variable) : sweep->label;
        for (; *value && filled.count < JOB_MAX_TEXT_BYTES; value++)
            vec_push(&filled, *value);
        text += reference.length;
    }
    vec_push(&filled, '\0');
    char *result = pool_text(pool, filled.at);
    vec_free(&filled);
    return result;
}

/* Stored outcomes and checkpoints are found by these names, so another spelling would redo finished work. */
const char *sweep_member_name(const struct sweep *sweep, const char *written, struct pool *pool)
{
    const char *name = sweep_fill(sweep, written, pool);
    if (sweep_uses_label(sweep, written))
        return name;
    for (size_t i = 0; i < sweep->count; i++) {
        if (refers_to(sweep, written, i))
            continue;
        char *value = pool_text(pool, sweep_value(sweep, i));
        for (char *slash = value; (slash = strchr(slash, '/'));)
            *slash = '_';
        name = pool_format(pool, "%s-%s", name, value);
    }
    return name;
}

const char *sweep_stem(const struct sweep *sweep, const char *written, struct pool *pool)
{
    size_t length = 0;
    while (written[length] && !reference_at(sweep, written + length).length)
        length++;
    while (written[length] && length && strchr(NAME_JOINTS, written[length - 1]))
        length--;
    return pool_format(pool, "%.*s", (int)length, written);
}

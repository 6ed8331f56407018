#include "job/reader/document.h"

#include "base/map.h"
#include "base/random.h"
#include "base/units.h"
#include "job/flow.h"

#include <stdio.h>
#include <strings.h>
#include <yaml.h>

enum { COPY_COST_BYTES = 16 }; /* what each value that an alias repeats counts for, besides its text */

struct builder {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *text, *name;
    struct pool *pool;
    struct error *error;
    struct map anchors; /* only finished entries, so that an alias cannot make a cycle */
    size_t copied_bytes;
};

static int event_line(const struct builder *builder)
{
    return (int)builder->event.start_mark.line + 1;
}

static bool fail(struct builder *builder, int line, const char *what)
{
    return error_set(builder->error, EXIT_BAD_INPUT, "%s:%d: %s", builder->name, line, what);
}

static bool too_deep(struct builder *builder)
{
    return fail(builder, event_line(builder),
                pool_format(builder->pool, "the nesting is deeper than the limit of %d", JOB_MAX_NESTING));
}

static bool is_json(const char *text)
{
    return text[strspn(text, " \t\n")] == '{';
}

/* A line from its first character that is not a space. Lines count from 0 here. */
static const char *line_content(const char *text, size_t line)
{
    while (line-- && strchr(text, '\n'))
        text = strchr(text, '\n') + 1;
    return text + strspn(text, " ");
}

static bool syntax_error(struct builder *builder)
{
    /* libyaml's words for these mistakes do not name them. The first is no mistake in JSON. */
    static const struct {
        const char *start, *cause;
    } slips[] = {
        {"\t", "this line is indented with a tab; YAML needs spaces"},
        {"//", "a comment starts with #, and not with //"},
        {"```", "this line is a Markdown fence; remove it"},
    };
    const yaml_parser_t *parser = &builder->parser;
    size_t line = parser->problem_mark.line;
    if (parser->error == YAML_READER_ERROR) /* which has an offset, and no line */
        for (size_t i = 0; i < parser->problem_offset && builder->text[i]; i++)
            line += builder->text[i] == '\n';
    const char *content = line_content(builder->text, line);
    const char *what = parser->problem ? parser->problem : "this is not YAML or JSON";
    if (parser->context && strstr(what, "expected ':'")) { /* libyaml notices that a line late */
        line = parser->context_mark.line;
        content = line_content(builder->text, line);
        what = "expected 'key: value', with a colon and then a space";
    } else if (parser->context) {
        what = pool_format(builder->pool, "%s, %s from line %zu", what, parser->context,
                           parser->context_mark.line + 1);
    } else if (strstr(what, "mapping values")) {
        what = "a colon is out of place; check the indentation and the line before, or quote the value";
    }
    if (text_after(line_content(builder->text, 0), "//")) { /* libyaml takes that for the start of a value */
        line = 0;
        content = line_content(builder->text, line);
    }
    for (size_t i = is_json(builder->text) ? 1 : 0; i < COUNT_OF(slips); i++)
        if (text_after(content, slips[i].start))
            what = slips[i].cause;
    return fail(builder, (int)line + 1, what);
}

static bool advance(struct builder *builder)
{
    yaml_event_delete(&builder->event);
    return yaml_parser_parse(&builder->parser, &builder->event) || syntax_error(builder);
}

static bool take_text(struct builder *builder, const char **text)
{
    const char *value = (const char *)builder->event.data.scalar.value;
    if (strlen(value) != builder->event.data.scalar.length)
        return fail(builder, event_line(builder), "a text holds a zero byte; remove it");
    *text = pool_text(builder->pool, value);
    return true;
}

static bool take_scalar(struct builder *builder, struct entry *entry)
{
    const char *value = (const char *)builder->event.data.scalar.value;
    yaml_scalar_style_t style = builder->event.data.scalar.style;
    if (style == YAML_PLAIN_SCALAR_STYLE && (!*value || !strcmp(value, "~") || !strcasecmp(value, "null")))
        return true;
    entry->kind = ENTRY_TEXT;
    entry->block_line = style == YAML_LITERAL_SCALAR_STYLE ? event_line(builder) + 1 : 0;
    return take_text(builder, &entry->text);
}

struct entry *entry_add_child(struct pool *pool, struct entry *parent, struct entry *last)
{
    struct entry *child = pool_alloc(pool, 1, sizeof *child);
    child->parent = parent;
    *(last ? &last->next : &parent->first) = child;
    parent->count++;
    return child;
}

/* An alias is a copy, so that --set changes one place only. */
static bool copy_entry(struct builder *builder, const struct entry *from, struct entry *to, int depth)
{
    builder->copied_bytes += COPY_COST_BYTES + (from->kind == ENTRY_TEXT ? strlen(from->text) : 0);
    if (builder->copied_bytes > JOB_MAX_TEXT_BYTES)
        return fail(builder, event_line(builder),
                    pool_format(builder->pool, "aliases make the file larger than the limit of %d MiB",
                                (int)(JOB_MAX_TEXT_BYTES / MIB)));
    if (from->kind >= ENTRY_LIST && depth > JOB_MAX_NESTING)
        return too_deep(builder);
    to->kind = from->kind;
    if (from->kind == ENTRY_TEXT)
        to->text = from->text;
    struct entry *last = NULL;
    for (const struct entry *child = entry_first(from); child; child = child->next) {
        last = entry_add_child(builder->pool, to, last);
        last->key = child->key;
        last->line = child->line;
        if (!copy_entry(builder, child, last, depth + 1))
            return false;
    }
    return true;
}

/* Parsing millions of values takes seconds, so a section that is far past its limit is not read to its end.
 * The reader refuses those that are only a little past it, and says more. */
static bool is_of_bearable_length(struct builder *builder, const struct entry *entry, int depth)
{
    static const struct {
        const char *key, *items;
        int most;
    } limits[] = {{"shape", "axes", 3},
                  {"fields", "components", JOB_MAX_COMPONENTS},
                  {"stages", "stages", JOB_MAX_STAGES},
                  {"tasks", "tasks", FLOW_MAX_TASKS}};
    for (size_t i = 0; entry->count > FLOW_MAX_TASKS && depth == 2 && entry->key && i < COUNT_OF(limits); i++)
        if (!strcasecmp(entry->key, limits[i].key))
            return fail(builder, entry->line,
                        pool_format(builder->pool, "%s: there are more %s than the limit of %d", entry->key,
                                    limits[i].items, limits[i].most));
    return true;
}

static bool take_entry(struct builder *builder, struct entry *entry, int depth);

static bool take_children(struct builder *builder, struct entry *entry, int depth)
{
    if (depth > JOB_MAX_NESTING)
        return too_deep(builder);
    for (struct entry *last = NULL; advance(builder);) {
        yaml_event_type_t type = builder->event.type;
        if (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT)
            return true;
        last = entry_add_child(builder->pool, entry, last);
        last->line = event_line(builder);
        if (!is_of_bearable_length(builder, entry, depth))
            return false;
        if (entry->kind == ENTRY_MAP && type != YAML_SCALAR_EVENT) /* too much nesting is reported first */
            return take_entry(builder, last, depth + 1) &&
                   fail(builder, last->line, "a key must be a plain word");
        if (entry->kind == ENTRY_MAP && !(take_text(builder, &last->key) && advance(builder)))
            return false;
        if (!take_entry(builder, last, depth + 1))
            return false;
    }
    return false;
}

/* Fills the entry from the current event, and leaves the entry's last event current. */
static bool take_entry(struct builder *builder, struct entry *entry, int depth)
{
    const yaml_event_t *event = &builder->event;
    if (event->type == YAML_ALIAS_EVENT) {
        struct entry *from = map_get(&builder->anchors, hash_text((const char *)event->data.alias.anchor));
        return from ? copy_entry(builder, from, entry, depth)
                    : fail(builder, event_line(builder), "this alias has no finished anchor before it");
    }
    const yaml_char_t *anchor = event->data.scalar.anchor;
    if (event->type != YAML_SCALAR_EVENT) {
        bool is_list = event->type == YAML_SEQUENCE_START_EVENT;
        entry->kind = is_list ? ENTRY_LIST : ENTRY_MAP;
        anchor = is_list ? event->data.sequence_start.anchor : event->data.mapping_start.anchor;
    }
    uint64_t anchor_id = anchor ? hash_text((const char *)anchor) : 0;
    if (!(entry->kind ? take_children(builder, entry, depth) : take_scalar(builder, entry)))
        return false;
    if (anchor_id)
        map_put(&builder->anchors, anchor_id, entry);
    return true;
}

static struct entry *take_stream(struct builder *builder)
{
    struct entry *root = pool_alloc(builder->pool, 1, sizeof *root);
    while (advance(builder)) {
        if (builder->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (builder->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        struct entry *document = pool_alloc(builder->pool, 1, sizeof *document);
        if (!advance(builder))
            break;
        document->line = event_line(builder);
        if (!take_entry(builder, document, 1))
            break;
        if (root->kind && document->kind) {
            fail(builder, document->line, "a second document starts here; keep one job in each file");
            break;
        }
        root = document->kind ? document : root;
    }
    return NULL;
}

/* The code of an escape "\uXXXX", or 0. */
static unsigned long escaped_code(const char *at)
{
    char digits[5] = "";
    if (at[0] == '\\' && at[1] == 'u')
        strncat(digits, at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtoul(digits, NULL, 16) : 0;
}

/* JSON writes a character past U+FFFF as two escapes, which libyaml refuses; YAML writes it as one. */
static void join_surrogates(char *text)
{
    enum { ESCAPE_BYTES = 6, HIGH = 0xd800, LOW = 0xdc00, HALF = 0x400 };
    char *out = text;
    for (const char *at = text; *at;) {
        unsigned long high = escaped_code(at) - HIGH;
        unsigned long low = high < HALF ? escaped_code(at + ESCAPE_BYTES) - LOW : HALF;
        if (low < HALF) {
            out += sprintf(out, "\\U%08lX", 0x10000 + high * HALF + low);
            at += 2 * (size_t)ESCAPE_BYTES;
            continue;
        }
        if (*at == '\\' && at[1])
            *out++ = *at++;
        *out++ = *at++;
    }
    *out = 0;
}

struct entry *document_parse(const char *text, const char *name, struct pool *pool, struct error *error)
{
    if (strstr(text, "\n%TAG")) { /* libyaml compares each of these with all before it */
        error_format(error, EXIT_BAD_INPUT, "%s: a job file has no use for %%TAG lines; remove them", name);
        return NULL;
    }
    char *copy = mem_text(text);
    if (is_json(copy))
        join_surrogates(copy);
    struct builder builder = {.text = copy, .name = name, .pool = pool, .error = error};
    if (!yaml_parser_initialize(&builder.parser))
        abort(); /* out of memory */
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)copy, strlen(copy));
    struct entry *root = take_stream(&builder);
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    map_free(&builder.anchors);
    free(copy);
    return root;
}

const char *document_path(const struct entry *entry, struct pool *pool)
{
    if (!entry->parent)
        return "";
    const char *above = document_path(entry->parent, pool), *dot = *above ? "." : "";
    if (entry->key)
        return pool_format(pool, "%s%s%.80s", above, dot, entry->key);
    size_t index = 0;
    for (const struct entry *sibling = entry->parent->first; sibling != entry; sibling = sibling->next)
        index++;
    return pool_format(pool, "%s%s%zu", above, dot, index);
}

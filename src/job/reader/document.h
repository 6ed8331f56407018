/* A YAML or JSON text as a tree that remembers its lines, and the --set edits to it.
 * Time and memory are linear in the text. Scalars are untyped, and repeated keys are kept. */
#pragma once

#include "base/error.h"

enum entry_kind { ENTRY_NULL, ENTRY_TEXT, ENTRY_LIST, ENTRY_MAP };

struct entry {
    struct entry *parent, *next;
    const char *key; /* NULL unless the parent is a map */
    union {
        const char *text;
        struct entry *first; /* of a list or a map; NULL for ENTRY_NULL */
    };
    uint32_t count;     /* of its children */
    int32_t line;       /* from 1, that of its key if it has one; 0 if it came from --set */
    int32_t block_line; /* the first line of a `|` block's text; else 0 */
    uint8_t kind;       /* enum entry_kind */
    bool added;         /* by --set: the file lacks its key */
};

static inline struct entry *entry_first(const struct entry *entry)
{
    return entry && entry->kind != ENTRY_TEXT ? entry->first : NULL;
}

/* Appends a null entry after `last`, which is NULL if the parent has no children yet. */
struct entry *entry_add_child(struct pool *pool, struct entry *parent, struct entry *last);

/* `name` is for errors. An empty text gives ENTRY_NULL. */
struct entry *document_parse(const char *text, const char *name, struct pool *pool, struct error *error);
/* Applies one KEY=VALUE to a job's document, where KEY is a path with dots and VALUE is YAML. */
bool document_set(struct entry *root, const char *setting, struct pool *pool, struct error *error);
/* As --set writes it: "fields.u.type", "stages.0". Empty for the root. */
const char *document_path(const struct entry *entry, struct pool *pool);

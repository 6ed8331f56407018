/* What each name of a kernel stands for, where it stands. */
#include "base/random.h"
#include "compute/codegen/syntax.h"
#include "job/names.h"

#include <math.h>

const char QUALIFIERS[] = " const volatile restrict __restrict register inline __inline __inline__ "
                          "private __private global __global "
                          "local __local constant __constant static extern typedef kernel __kernel ";

struct symbol *scope_declare(struct syntax *syntax, const char *name, enum symbol_kind kind)
{
    struct symbol *symbol = pool_alloc(syntax->pool, 1, sizeof *symbol);
    *symbol =
        (struct symbol){.kind = kind, .name = name, .hidden = map_get(&syntax->symbols, hash_text(name))};
    /* Then the compiler sees the clash. */
    if (!syntax->in_function && symbol->hidden && symbol->hidden->kind == SYMBOL_PARAM)
        syntax->fixed_params[symbol->hidden->index] = true;
    map_put(&syntax->symbols, hash_text(name), symbol);
    vec_push(&syntax->declared, symbol);
    return symbol;
}

void scope_leave(struct syntax *syntax, size_t count)
{
    while (syntax->declared.count > count) {
        const struct symbol *symbol = syntax->declared.at[--syntax->declared.count];
        if (symbol->hidden)
            map_put(&syntax->symbols, hash_text(symbol->name), symbol->hidden);
        else
            map_remove(&syntax->symbols, hash_text(symbol->name));
    }
}

const struct symbol *scope_find(const struct syntax *syntax, const struct word *word)
{
    return word->is_name ? map_get(&syntax->symbols, hash_text(word->text)) : NULL;
}

const struct symbol *scope_find_array(const struct syntax *syntax, const struct word *word)
{
    const struct symbol *symbol = scope_find(syntax, word);
    while (symbol && symbol->kind != SYMBOL_FIELD && symbol->kind != SYMBOL_TABLE &&
           symbol->kind != SYMBOL_HANDLE)
        symbol = symbol->hidden;
    return symbol;
}

static struct symbol *declare_number(struct syntax *syntax, const char *name, enum symbol_kind kind,
                                     int64_t number)
{
    struct symbol *symbol = scope_declare(syntax, name, kind);
    symbol->is_constant = symbol->has_number = symbol->traits.is_whole = true;
    symbol->number = number;
    return symbol;
}

void scope_begin_kernel(struct syntax *syntax)
{
    const struct job *job = syntax->job;
    for (int64_t axis = 0; axis < job->axes; axis++)
        declare_number(syntax, pool_format(syntax->pool, "N%c", (int)('I' + axis)), SYMBOL_VARIABLE,
                       job->shape[3 - job->axes + axis]);
    for (size_t n = 0; n < job->params_count; n++)
        declare_number(syntax, job->params[n].name, SYMBOL_PARAM,
                       (int64_t)fmax(fmin(ceil(job->params[n].value), INT32_MAX), INT32_MIN))
            ->index = n;
    for (size_t n = 0; n < job->tables_count; n++) {
        struct symbol *table =
            declare_number(syntax, job->tables[n].name, SYMBOL_TABLE, job_table_length(&job->tables[n], 0));
        table->is_constant = false;
        table->index = n;
    }
    for (size_t n = 0; n < job->fields_count; n++)
        scope_declare(syntax, job->fields[n].name, SYMBOL_FIELD)->index = n;
}

bool scope_type(const struct syntax *syntax, const struct word *word, struct traits *traits)
{
    const struct symbol *symbol = scope_find(syntax, word);
    if (symbol) {
        *traits = symbol->traits;
        return symbol->kind == SYMBOL_TYPE;
    }
    const char *text = word->text;
    *traits = (struct traits){.is_floating = text_after(text, "float") || text_after(text, "double") ||
                                             word_is(word, "real"),
                              .is_vector = strpbrk(text, "23468"),
                              .is_void = word_is(word, "void")};
    traits->is_whole = !traits->is_floating && !traits->is_void && !text_after(text, "half");
    return word->is_name &&
           (name_is_type(text) ||
            word_is_among(word, " real void signed unsigned _Bool size_t ptrdiff_t intptr_t uintptr_t "));
}

bool scope_begins_type(const struct syntax *syntax, const struct word *word)
{
    return word->is_name &&
           (scope_type(syntax, word, &(struct traits){0}) || word_is_among(word, QUALIFIERS) ||
            word_is_among(word, " struct union enum typeof __typeof__ __auto_type "));
}

static const char *member_key(const struct syntax *syntax, const struct word *name)
{
    return pool_format(syntax->pool, ".%s", name->text);
}

void scope_declare_member(struct syntax *syntax, const struct word *name, struct traits traits)
{
    struct symbol *member = scope_declare(syntax, member_key(syntax, name), SYMBOL_VARIABLE);
    if (!member->hidden || !memcmp(&member->hidden->traits, &traits, sizeof traits))
        member->traits = traits;
}

struct traits scope_member(const struct syntax *syntax, const struct word *name)
{
    const struct symbol *member = map_get(&syntax->symbols, hash_text(member_key(syntax, name)));
    return member ? member->traits : (struct traits){0};
}

static enum meaning look_up(const void *context, const struct word *name, int64_t *number)
{
    const struct symbol *symbol = scope_find(context, name);
    if (scope_type(context, name, &(struct traits){0}))
        return MEANS_TYPE;
    *number = symbol ? symbol->number : 0;
    return symbol && symbol->has_number ? MEANS_NUMBER : MEANS_NOTHING;
}

bool scope_evaluate(const struct syntax *syntax, const struct word *first, const struct word *end,
                    int64_t *value)
{
    word_list words = {0};
    for (const struct word *word = first; word < end; word++) {
        bool is_settled = word_is(word, "LEN") && word->instead; /* by lookups_settle_length */
        vec_push(&words, is_settled ? (struct word){.text = word->instead} : *word);
        word = is_settled ? syntax->words + word[1].partner : word;
    }
    bool ok = words.count &&
              words_evaluate(words.at, words.at + words.count, (struct glossary){look_up, syntax}, value);
    vec_free(&words);
    return ok;
}

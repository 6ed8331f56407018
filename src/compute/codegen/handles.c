/* Lets helper functions read fields, by their names or through FIELD parameters; see kernels/handles.cl. A
 * helper may be called before it is defined, so the calls are gathered first, as a graph along which fields
 * spread: from an argument to its parameter, and from a helper's reads to its caller's. */
#include "base/random.h"
#include "compute/codegen/syntax.h"
#include "compute/codegen/tables.h"

enum { SET_WORDS = JOB_MAX_COMPONENTS / 64 };

struct field_set {
    uint64_t bits[SET_WORDS];
    struct edge *edges;     /* to the sets that hold all of its fields too */
    struct field_set *next; /* in the list of those whose fields have yet to spread */
    bool is_listed;
};

struct edge {
    struct field_set *to;
    struct edge *next;
};

struct function {
    bool is_stage;
    struct field_set reads; /* of a stage: those whose check has been written */
    size_t arity;
    struct field_set **parameters; /* NULL for one that is no FIELD */
};

struct handle_read {
    struct word *name;
    const struct field_set *fields;
    bool has_component;
};

struct stage_call {
    struct word *open;
    struct function *stage;
    const struct field_set *reads;
};

static bool holds(const struct field_set *set, size_t field)
{
    return set->bits[field / 64] >> field % 64 & 1;
}

static void list(struct handles *handles, struct field_set *set)
{
    if (set->is_listed)
        return;
    set->is_listed = true;
    set->next = handles->sets;
    handles->sets = set;
}

static void add(struct handles *handles, struct field_set *set, size_t field)
{
    set->bits[field / 64] |= (uint64_t)1 << field % 64;
    list(handles, set);
}

static void connect(struct syntax *syntax, struct field_set *from, struct field_set *to)
{
    from->edges =
        pool_copy(syntax->pool, &(struct edge){.to = to, .next = from->edges}, 1, sizeof(struct edge));
}

static void spread(struct handles *handles)
{
    for (struct field_set *set; (set = handles->sets);) {
        handles->sets = set->next;
        set->is_listed = false;
        for (const struct edge *edge = set->edges; edge; edge = edge->next) {
            for (int n = 0; n < SET_WORDS; n++) {
                if (set->bits[n] & ~edge->to->bits[n])
                    list(handles, edge->to);
                edge->to->bits[n] |= set->bits[n];
            }
        }
    }
}

static struct field_set *new_set(struct syntax *syntax)
{
    return pool_alloc(syntax->pool, 1, sizeof(struct field_set));
}

static uint64_t key_of(const char *name, size_t arity)
{
    return hash_pair(hash_text(name), arity);
}

struct function *handles_declare(struct syntax *syntax, const char *name, size_t arity, bool is_stage)
{
    struct function *function = is_stage ? NULL : map_get(&syntax->handles.helpers, key_of(name, arity));
    if (function)
        return function;
    function = pool_alloc(syntax->pool, 1, sizeof *function);
    *function = (struct function){.is_stage = is_stage,
                                  .arity = arity,
                                  .parameters = pool_alloc(syntax->pool, arity, sizeof(struct field_set *))};
    map_put(&syntax->handles.helpers, key_of(name, arity), function);
    return function;
}

/* A handle is renamed, as a field or a table of the same name is a macro. */
static const char *handle_text(struct syntax *syntax, const struct symbol *symbol)
{
    return symbol->kind == SYMBOL_HANDLE ? pool_format(syntax->pool, "gn_given_%s", symbol->name)
                                         : pool_format(syntax->pool, "gn_handle_of(%zu)", symbol->index);
}

/* FIELD is a word of the language only here, where nothing but a type of that name could stand. */
bool handles_take_parameter(struct syntax *syntax, size_t position)
{
    struct function *function = syntax->handles.function;
    struct word *type = syntax->at + word_is(syntax->at, "const"), *name = type + 1;
    if (!word_is(type, "FIELD") || scope_type(syntax, type, &(struct traits){0}) ||
        !word_is_among(name + name->is_name, " , ) ") || position >= function->arity)
        return false;
    if (!function->parameters[position])
        function->parameters[position] = new_set(syntax);
    type->instead = "struct gn_handle";
    if (name->is_name) {
        struct symbol *symbol = scope_declare(syntax, name->text, SYMBOL_HANDLE);
        symbol->fields = function->parameters[position];
        name->instead = handle_text(syntax, symbol);
    }
    syntax->at = name + name->is_name;
    return true;
}

/* The argument is a field or a handle, within any number of SHIFTs. To pass a field counts as reading it. */
static void pass(struct syntax *syntax, const struct word *helper, struct word *word,
                 struct field_set *parameter, struct field_set *reads)
{
    for (; word_is(word, "SHIFT") && word_is(word + 1, "("); word += 2) {
        if ((int64_t)syntax_count_arguments(syntax, word + 1) != 1 + syntax->job->axes) {
            syntax_refuse(syntax, word,
                          "SHIFT takes a field and an offset for each axis, as in SHIFT(u, %.*s)",
                          3 * (int)syntax->job->axes - 2, "1, 0, 0");
            return;
        }
        word->instead = "GN_SHIFT";
        word->is_name = false;
    }
    const struct symbol *symbol = scope_find_array(syntax, word);
    if (!symbol || symbol->kind == SYMBOL_TABLE || !word_is_among(word + 1, " , ) ")) {
        syntax_refuse(syntax, word,
                      "a FIELD parameter of '%s' takes a field's name alone, or SHIFT(name, offsets)",
                      helper->text);
        return;
    }
    word->instead = handle_text(syntax, symbol);
    word->is_name = false;
    if (symbol->kind == SYMBOL_HANDLE) {
        connect(syntax, symbol->fields, parameter);
    } else {
        add(&syntax->handles, parameter, symbol->index);
        add(&syntax->handles, reads, symbol->index);
    }
}

void handles_call(struct syntax *syntax, struct word *name, const struct symbol *helper)
{
    struct handles *handles = &syntax->handles;
    struct word *open = name + 1, *close = syntax->words + open->partner;
    /* Of overloads, the symbol is that of the last. */
    struct function *callee =
        map_get(&handles->helpers, key_of(name->text, syntax_count_arguments(syntax, open)));
    callee = callee ? callee : handles_declare(syntax, helper->name, helper->arity, false);
    struct field_set *reads = handles->function->is_stage ? new_set(syntax) : &handles->function->reads;
    connect(syntax, &callee->reads, reads);
    if (handles->function->is_stage)
        vec_push(&handles->calls,
                 (struct stage_call){.open = open, .stage = handles->function, .reads = reads});
    size_t position = 0;
    for (struct word *word = open + 1; word < close && position < callee->arity;
         word = syntax_after(syntax, word)) {
        if ((word == open + 1 || word_is(word - 1, ",")) && callee->parameters[position])
            pass(syntax, name, word, callee->parameters[position], reads);
        position += word_is(word, ",");
    }
}

void handles_read(struct syntax *syntax, struct word *name, const struct symbol *field)
{
    struct handles *handles = &syntax->handles;
    struct word *open = name + 1, *close = syntax->words + open->partner, *last_comma = NULL;
    if (handles->function->is_stage || !word_is(close, ")"))
        return;
    struct field_set *fields = field->fields;
    if (field->kind == SYMBOL_FIELD) {
        add(handles, fields = new_set(syntax), field->index);
        add(handles, &handles->function->reads, field->index);
    }
    for (struct word *word = open + 1; word < close; word = syntax_after(syntax, word))
        last_comma = word_is(word, ",") ? word : last_comma;
    int64_t extra = (int64_t)syntax_count_arguments(syntax, open) - syntax->job->axes;
    if (extra != 0 && extra != 1)
        syntax_refuse(syntax, name, "'%s' takes an offset for each axis, then the component if it has any",
                      name->text);
    open->after = pool_format(syntax->pool, "gn_cell, GN_SHIFT(%s, ", handle_text(syntax, field));
    if (extra == 1 && last_comma)
        last_comma->instead = "),";
    else
        close->instead = "), 0)";
    vec_push(&handles->reads,
             (struct handle_read){.name = name, .fields = fields, .has_component = extra == 1});
}

/* A read has one type in C. To convert another field to it would change the arithmetic. */
static void settle_read(struct syntax *syntax, const struct handle_read *read)
{
    const struct job_field *first = NULL;
    for (size_t f = 0; f < syntax->job->fields_count; f++) {
        const struct job_field *field = &syntax->job->fields[f];
        if (!holds(read->fields, f))
            continue;
        first = first ? first : field;
        if (field->type != first->type)
            syntax_refuse(
                syntax, read->name,
                "'%s' is given both '%s', which is %s, and '%s', which is %s; write a function for each type",
                read->name->text, first->name, type_name(first->type), field->name, type_name(field->type));
        if (field->has_components != read->has_component)
            syntax_refuse(syntax, read->name, "this reads '%s', which takes an offset for each axis%s",
                          field->name,
                          field->has_components ? ", then the component" : " and has no components");
    }
    int64_t real = syntax->job->real_is_f64 ? TYPE_F64 : TYPE_F32; /* for a helper that is never called */
    read->name->instead =
        pool_format(syntax->pool, "gn_read_through_%s", TABLES_TYPES[first ? first->type : real]);
}

/* The compiler then holds the fields against the stage's `reads`, as it does those in the stage's own body.
 */
static void settle_call(struct syntax *syntax, const struct stage_call *call)
{
    const char *checks = "";
    for (size_t f = 0; f < syntax->job->fields_count; f++)
        if (holds(call->reads, f) && !holds(&call->stage->reads, f))
            checks =
                pool_format(syntax->pool, "%s(void)GN_READER(%s), ", checks, syntax->job->fields[f].name);
    for (int n = 0; n < SET_WORDS; n++)
        call->stage->reads.bits[n] |= call->reads->bits[n];
    if (*checks)
        call->open->after =
            pool_format(syntax->pool, "(%sgn_cell)%s", checks, word_is(call->open + 1, ")") ? "" : ", ");
}

void handles_settle(struct syntax *syntax)
{
    struct handles *handles = &syntax->handles;
    spread(handles);
    vec_each (read, &handles->reads)
        settle_read(syntax, read);
    vec_each (call, &handles->calls)
        settle_call(syntax, call);
    map_free(&handles->helpers);
    vec_free(&handles->reads);
    vec_free(&handles->calls);
}

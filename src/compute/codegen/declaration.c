/* Declarations. A variable with no first value gets zero, and a function gets the cell as a hidden first
 * parameter. */
#include "compute/codegen/syntax.h"

enum { LARGEST_INLINED = 4000000 }; /* words */

static const char QUALIFIERS[] = " const volatile restrict __restrict register inline __inline __inline__ "
                                 "private __private global __global "
                                 "local __local constant __constant static extern typedef kernel __kernel ";

struct specifiers {
    struct traits traits;
    struct word *first, *end;
    bool is_const, is_static, is_typedef;
    bool is_elsewhere; /* not in private memory */
};

struct declarator {
    struct word *name, *parameters; /* NULL for none */
    struct traits traits;
};

static bool is_attribute(const struct word *word)
{
    return word_is(word, "__attribute__") && word_is(word + 1, "(");
}

bool declaration_begins(const struct syntax *syntax, const struct word *word)
{
    return word->is_name &&
           (scope_type(syntax, word, &(struct traits){0}) || word_is_among(word, QUALIFIERS) ||
            word_is_among(word, " struct union enum typeof __typeof__ __auto_type "));
}

static void follow_enumerators(struct syntax *syntax)
{
    const struct word *close = syntax->words + syntax->at->partner;
    int64_t number = 0;
    bool is_known = true;
    for (syntax->at++; syntax->at < close; syntax->at++) {
        struct word *name = syntax->at++;
        if (word_is(syntax->at, "=")) {
            syntax->at++;
            expression_follow_one(syntax, IN_CONSTANT);
            is_known = scope_evaluate(syntax, name + 2, syntax->at, &number);
        }
        struct symbol *symbol = scope_declare(syntax, name->text, SYMBOL_VARIABLE);
        symbol->is_constant = true;
        symbol->has_number = is_known;
        symbol->number = number;
        number += number < INT64_MAX;
    }
    syntax->at = syntax_after(syntax, close);
}

/* Of its members only the sizes matter. */
static void follow_tagged_type(struct syntax *syntax)
{
    bool is_enum = word_is(syntax->at++, "enum");
    while (is_attribute(syntax->at))
        syntax->at = syntax_after(syntax, syntax->at + 1);
    syntax->at += syntax->at->is_name;
    if (!word_is(syntax->at, "{"))
        return;
    if (is_enum) {
        follow_enumerators(syntax);
        return;
    }
    for (const struct word *close = syntax->words + syntax->at->partner;
         syntax->at <= close && syntax->at->text[0];)
        if (word_is(syntax->at, "["))
            expression_follow_brackets(syntax, IN_CONSTANT);
        else
            syntax->at++;
}

static struct specifiers follow_specifiers(struct syntax *syntax)
{
    struct specifiers specifiers = {.first = syntax->at};
    for (bool has_type = false; syntax->at->is_name;) {
        const struct word *word = syntax->at;
        struct traits traits;
        if (word_is_among(word, " struct union enum ")) {
            follow_tagged_type(syntax);
            specifiers.traits.is_record = !word_is(word, "enum");
            has_type = true;
        } else if (word_is_among(word, " __attribute__ typeof __typeof__ ") && word_is(word + 1, "(")) {
            syntax->at++;
            expression_follow_brackets(syntax, IN_CONSTANT);
            has_type |= !is_attribute(word);
        } else if (word_is_among(word, QUALIFIERS) || word_is(word, "__auto_type")) {
            specifiers.is_const |= word_is(word, "const");
            specifiers.is_static |= word_is_among(word, " static extern ");
            specifiers.is_typedef |= word_is(word, "typedef");
            specifiers.is_elsewhere |= word_is_among(word, " constant __constant local __local ");
            syntax->at++;
        } else if (scope_type(syntax, word, &traits) && !(has_type && scope_find(syntax, word))) {
            specifiers.traits = traits;
            has_type = true;
            syntax->at++;
        } else {
            break;
        }
    }
    specifiers.end = syntax->at;
    return specifiers;
}

/* Up to whatever follows it: an =, a comma, a semicolon, a body, or the bracket that it stands in. */
static struct declarator follow_declarator(struct syntax *syntax, struct traits traits)
{
    struct declarator declarator = {.traits = traits};
    for (int64_t depth = 0;;) {
        struct word *word = syntax->at;
        if (is_attribute(word)) {
            syntax->at = syntax_after(syntax, word + 1);
        } else if (word_is(word, "[")) {
            declarator.traits.is_array |= word[-1].is_name || !declarator.name;
            expression_follow_brackets(syntax, IN_CONSTANT);
        } else if (word_is(word, "(") && declarator.name) {
            declarator.parameters = word;
            syntax->at = syntax_after(syntax, word);
        } else if (word_is_among(word, " * ( ") || word_is_among(word, QUALIFIERS) ||
                   (depth && word_is(word, ")")) || (word->is_name && !declarator.name)) {
            declarator.name = word->is_name && !word_is_among(word, QUALIFIERS) ? word : declarator.name;
            declarator.traits.is_pointer |= word_is(word, "*");
            declarator.traits.is_array &= !word_is(word, "*");
            declarator.traits.is_void &= !word_is(word, "*");
            depth += word_is(word, "(") - word_is(word, ")");
            syntax->at++;
        } else {
            return declarator;
        }
    }
}

struct traits declaration_follow_type(struct syntax *syntax)
{
    return follow_declarator(syntax, follow_specifiers(syntax).traits).traits;
}

/* Declares them. An array among them is a pointer. */
static void follow_parameters(struct syntax *syntax, struct word *open)
{
    struct word *resume = syntax->at, *close = syntax->words + open->partner;
    if (word_is(open + 1, "void") && open + 2 == close)
        open[1].instead = "";
    open->after =
        open + 1 == close || open[1].instead ? "struct gn_cell *gn_cell" : "struct gn_cell *gn_cell, ";
    for (syntax->at = open + 1; syntax->at < close; syntax->at++) {
        struct declarator declarator = follow_declarator(syntax, follow_specifiers(syntax).traits);
        declarator.traits.is_pointer |= declarator.traits.is_array;
        declarator.traits.is_array = false;
        if (declarator.name)
            scope_declare(syntax, declarator.name->text, SYMBOL_VARIABLE)->traits = declarator.traits;
    }
    syntax->at = resume;
}

static void follow_function(struct syntax *syntax, const struct specifiers *specifiers,
                            const struct declarator *declarator)
{
    bool is_stage = word_is(declarator->name, "STAGE"), was_in_function = syntax->in_function;
    struct symbol *function =
        scope_declare(syntax, declarator->name->text, is_stage ? SYMBOL_VARIABLE : SYMBOL_FUNCTION);
    size_t scope = syntax->declared.count;
    syntax->in_function = true;
    if (!is_stage)
        follow_parameters(syntax, declarator->parameters);
    if (word_is(syntax->at, "{")) {
        struct word *open = syntax->at, *close = syntax->words + open->partner;
        syntax->turns = 1;
        syntax->size = (double)(close - open);
        syntax_follow_block(syntax);
        open->after = is_stage ? " struct gn_cell *const gn_cell = &gn_context->cell; GN_BEGIN_FUNCTION"
                               : " GN_BEGIN_FUNCTION";
        if (!is_stage && !declarator->traits.is_void) { /* it may end without a return */
            const char *type = "";
            for (const struct word *word = specifiers->first; word < declarator->name;
                 word = is_attribute(word) ? syntax_after(syntax, word + 1) : word + 1)
                if (!is_attribute(word) && !word_is_among(word, " static extern inline __inline __inline__ "))
                    type = pool_format(syntax->pool, "%s %s", type, word->text);
            close->before = pool_format(syntax->pool, "return GN_ZERO(%s); ", type);
        }
        function->turns = syntax->turns;
        function->size = syntax->size;
        if (function->size > LARGEST_INLINED)
            syntax->refusal = syntax_message(syntax, open,
                                             pool_format(syntax->pool,
                                                         "error: with the functions that it calls written "
                                                         "out, this has more than %d tokens; use a loop",
                                                         LARGEST_INLINED));
    }
    scope_leave(syntax, scope);
    syntax->in_function = was_in_function;
}

/* As a compiler takes it: `const int n = 2 * R + 1` may size an array. */
static bool is_constant(const struct syntax *syntax, const struct word *word)
{
    for (int64_t depth = 0; word->text[0] && (depth || !word_is_among(word, " , ; ) ")); word++) {
        const struct symbol *symbol = scope_find(syntax, word);
        if (word_is_among(word, " sizeof LEN ") && word[1].text[0]) {
            word = syntax_after(syntax, word + 1);
            while (word_is(word, "["))
                word = syntax_after(syntax, word);
            word--;
        } else if (word->is_name && !(symbol && symbol->is_constant && !symbol->traits.is_array) &&
                   !scope_type(syntax, word, &(struct traits){0})) {
            return false;
        } else {
            depth += word_is_among(word, " ( { [ ") - word_is_among(word, " ) } ] ");
        }
    }
    return true;
}

static void follow_variable(struct syntax *syntax, const struct specifiers *specifiers,
                            const struct declarator *declarator, enum context context)
{
    struct traits traits = declarator->traits;
    struct symbol *symbol =
        scope_declare(syntax, declarator->name->text, specifiers->is_typedef ? SYMBOL_TYPE : SYMBOL_VARIABLE);
    bool is_private =
        syntax->in_function && !specifiers->is_static && (!specifiers->is_elsewhere || traits.is_pointer);
    bool is_integer = !traits.is_floating && !traits.is_pointer && !traits.is_array && !traits.is_record;
    symbol->traits = traits;
    if (word_is(syntax->at, "=")) {
        const struct word *first = ++syntax->at;
        symbol->is_constant =
            !is_private || (specifiers->is_const && is_integer && is_constant(syntax, first));
        bool wanted_reals = syntax->wants_reals;
        syntax->wants_reals = traits.is_floating;
        expression_follow_one(syntax, symbol->is_constant ? IN_CONSTANT : context);
        syntax->wants_reals = wanted_reals;
        symbol->has_number = scope_evaluate(syntax, first, syntax->at, &symbol->number);
    } else if (is_private && !specifiers->is_typedef) {
        syntax_wrap(syntax, declarator->name, "",
                    traits.is_array ? " = {}"
                                    : pool_format(syntax->pool, " = GN_ZERO_FOR(%s)", symbol->name));
    }
}

void declaration_follow(struct syntax *syntax, enum context context)
{
    const struct specifiers specifiers = follow_specifiers(syntax);
    for (bool goes_on = true; goes_on; syntax->at += goes_on = word_is(syntax->at, ",")) {
        struct declarator declarator = follow_declarator(syntax, specifiers.traits);
        bool has_body = word_is(syntax->at, "{");
        if (declarator.parameters)
            follow_function(syntax, &specifiers, &declarator);
        else if (declarator.name)
            follow_variable(syntax, &specifiers, &declarator, context);
        if (declarator.parameters && has_body)
            return;
    }
    syntax->at += word_is(syntax->at, ";");
}

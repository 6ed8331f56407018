/* Follows declarations and statements. A variable with no first value gets zero, a function gets the cell as
 * a hidden first parameter, and short loops are unrolled. */
#include "compute/codegen/grammar.h"

#include "compute/codegen/expression.h"
#include "compute/codegen/undefined.h"

#include <math.h>

/* A row vectorises only if no loop is left in it. But unrolling a long loop can take the compiler minutes,
 * and gains little if the loop is a search. */
enum { MOST_UNROLLED_TURNS = 1024, LONGEST_UNROLLED_SEARCH = 64, DEEPEST_STATEMENT = 256 };
enum { LARGEST_INLINED = 4000000 }; /* words */

static void follow_block(struct syntax *syntax);
static void follow_statement(struct syntax *syntax);

struct specifiers {
    struct traits traits;
    struct word *first, *end;
    bool is_const, is_static, is_typedef;
    bool is_elsewhere; /* not in private memory */
    bool is_deduced;   /* from the first value */
};

struct declarator {
    struct word *name, *parameters; /* NULL for none */
    struct traits traits;
};

static struct specifiers follow_specifiers(struct syntax *syntax);
static struct declarator follow_declarator(struct syntax *syntax, struct traits traits);

static bool is_attribute(const struct word *word)
{
    return word_is(word, "__attribute__") && word_is(word + 1, "(");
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
            expression_follow_value(syntax, NULL, (struct traits){0}, IN_CONSTANT);
            is_known = scope_evaluate(syntax, name + 2, syntax->at, &number);
        }
        struct symbol *symbol = scope_declare(syntax, name->text, SYMBOL_VARIABLE);
        symbol->is_constant = symbol->traits.is_whole = true;
        symbol->has_number = is_known;
        symbol->number = number;
        number += number < INT64_MAX;
    }
    syntax->at = syntax_after(syntax, close);
}

static void follow_members(struct syntax *syntax)
{
    const struct word *close = syntax->words + syntax->at->partner;
    struct traits traits = {0};
    if (++syntax->depth > DEEPEST_STATEMENT)
        syntax_refuse(syntax, syntax->at, "this is nested too deeply");
    for (syntax->at++; syntax->at < close && !syntax->refusal; syntax->at++) {
        traits = word_is(syntax->at - 1, ",") ? traits : follow_specifiers(syntax).traits;
        struct declarator member = follow_declarator(syntax, traits);
        if (member.name)
            scope_declare_member(syntax, member.name, member.traits);
    }
    syntax->depth--;
    syntax->at = syntax_after(syntax, close);
}

static void follow_tagged_type(struct syntax *syntax)
{
    bool is_enum = word_is(syntax->at++, "enum");
    while (is_attribute(syntax->at))
        syntax->at = syntax_after(syntax, syntax->at + 1);
    syntax->at += syntax->at->is_name;
    if (word_is(syntax->at, "{"))
        (is_enum ? follow_enumerators : follow_members)(syntax);
}

static struct specifiers follow_specifiers(struct syntax *syntax)
{
    struct specifiers specifiers = {.first = syntax->at};
    for (bool has_type = false; syntax->at->is_name;) {
        const struct word *word = syntax->at;
        struct traits traits;
        if (word_is_among(word, " struct union enum ")) {
            follow_tagged_type(syntax);
            specifiers.traits =
                (struct traits){.is_whole = word_is(word, "enum"), .is_record = !word_is(word, "enum")};
            has_type = true;
        } else if (word_is_among(word, " __attribute__ typeof __typeof__ ") && word_is(word + 1, "(")) {
            syntax->at++;
            expression_follow_brackets(syntax, IN_CONSTANT);
            has_type |= !is_attribute(word);
        } else if (word_is_among(word, QUALIFIERS) || word_is(word, "__auto_type")) {
            specifiers.is_deduced |= word_is(word, "__auto_type");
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
            declarator.traits.is_array |= !declarator.name || word[-1].is_name;
            declarator.traits.axes += declarator.traits.is_array;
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

static struct traits follow_type(struct syntax *syntax)
{
    return follow_declarator(syntax, follow_specifiers(syntax).traits).traits;
}

/* Declares them, and gives the function an example of each. An array among them is a pointer. */
static void follow_parameters(struct syntax *syntax, struct symbol *function, struct word *open)
{
    struct word *resume = syntax->at, *close = syntax->words + open->partner;
    if (word_is(open + 1, "void") && open + 2 == close)
        open[1].instead = "";
    open->after =
        open + 1 == close || open[1].instead ? "struct gn_cell *gn_cell" : "struct gn_cell *gn_cell, ";
    function->parameters = pool_alloc(syntax->pool, function->arity, sizeof *function->parameters);
    size_t position = 0;
    for (syntax->at = open + 1; syntax->at < close; position += word_is(syntax->at++, ",")) {
        if (handles_take_parameter(syntax, position))
            continue;
        const struct specifiers specifiers = follow_specifiers(syntax);
        struct declarator declarator = follow_declarator(syntax, specifiers.traits);
        if (position < function->arity && !declarator.traits.is_array && specifiers.first < specifiers.end)
            function->parameters[position] = undefined_example(
                syntax, declarator.traits, syntax_type_text(syntax, specifiers.first, specifiers.end));
        declarator.traits.is_pointer |= declarator.traits.is_array;
        declarator.traits.is_array = false;
        if (declarator.name)
            scope_declare(syntax, declarator.name->text, SYMBOL_VARIABLE)->traits = declarator.traits;
    }
    syntax->at = resume;
}

/* `type` is that of its result, or NULL for none. */
static void follow_body(struct syntax *syntax, struct symbol *function, const char *type, bool is_stage)
{
    struct word *open = syntax->at, *close = syntax->words + open->partner;
    syntax->turns = 1;
    syntax->size = (double)(close - open);
    const char *cell_names = is_stage ? "" : cell_names_declare(syntax, open);
    follow_block(syntax);
    open->after = is_stage ? " struct gn_cell *const gn_cell = &gn_context->cell; GN_BEGIN_FUNCTION"
                           : " GN_BEGIN_FUNCTION";
    if (type) /* it may end without a return */
        close->before = pool_format(syntax->pool, "return GN_ZERO(%s); ", type);
    if (*cell_names) {
        open->after = pool_format(syntax->pool, "%s%s {", open->after, cell_names);
        close->before = pool_format(syntax->pool, "} %s", close->before ? close->before : "");
    }
    function->turns = syntax->turns;
    function->size = syntax->size;
    if (function->size > LARGEST_INLINED)
        syntax_refuse(
            syntax, open,
            "with the functions that it calls written out, this has more than %d tokens; use a loop",
            LARGEST_INLINED);
}

static bool is_overloadable(const struct word *first, const struct word *end)
{
    while (first < end && !strcasestr(first->text, "overloadable"))
        first++;
    return first < end;
}

static void follow_function(struct syntax *syntax, const struct specifiers *specifiers,
                            const struct declarator *declarator)
{
    bool is_stage = word_is(declarator->name, "STAGE"), was_in_function = syntax->in_function;
    struct symbol *function =
        scope_declare(syntax, declarator->name->text, is_stage ? SYMBOL_VARIABLE : SYMBOL_FUNCTION);
    size_t scope = syntax->declared.count;
    syntax->in_function = true;
    function->arity = syntax_count_arguments(syntax, declarator->parameters);
    struct function *outer = syntax->handles.function;
    syntax->handles.function = handles_declare(syntax, function->name, function->arity, is_stage);
    if (!is_stage)
        follow_parameters(syntax, function, declarator->parameters);
    /* Which overload a call means depends on its arguments' own types. */
    if (is_overloadable(specifiers->first, syntax->at))
        function->parameters = NULL;
    else
        function->traits = declarator->traits;
    if (word_is(syntax->at, "{")) {
        const char *type = is_stage || declarator->traits.is_void
                               ? NULL
                               : syntax_type_text(syntax, specifiers->first, declarator->name);
        syntax->result = type ? undefined_example(syntax, declarator->traits, type) : NULL;
        follow_body(syntax, function, type, is_stage);
    }
    scope_leave(syntax, scope);
    syntax->in_function = was_in_function;
    syntax->handles.function = outer;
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
            !is_private || (specifiers->is_const && is_integer && syntax_is_constant(syntax, first));
        bool wanted_reals = syntax->wants_reals;
        syntax->wants_reals = traits.is_floating;
        bool has_integers = !traits.is_floating && !traits.is_pointer && !traits.is_record &&
                            !specifiers->is_deduced && (traits.is_whole || !symbol->is_constant);
        expression_follow_value(syntax, has_integers ? symbol->name : NULL, traits,
                                symbol->is_constant ? IN_CONSTANT : context);
        syntax->wants_reals = wanted_reals;
        symbol->has_number = scope_evaluate(syntax, first, syntax->at, &symbol->number);
    } else if (is_private && !specifiers->is_typedef) {
        syntax_wrap(syntax, declarator->name, "",
                    traits.is_array ? " = {}"
                                    : pool_format(syntax->pool, " = GN_ZERO_FOR(%s)", symbol->name));
    }
}

static void follow_declaration(struct syntax *syntax, enum context context)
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

/* The user's own pragma has the last word. */
static void follow_for(struct syntax *syntax, bool has_pragma)
{
    struct word *keyword = syntax->at, *open = keyword + 1, *close = syntax->words + open->partner;
    size_t scope = syntax->declared.count;
    syntax->at = open + 1;
    if (scope_begins_type(syntax, syntax->at))
        follow_declaration(syntax, IN_INDEX);
    for (; syntax->at < close; syntax->at++)
        expression_follow(syntax, IN_INDEX);
    double own = syntax_count_turns(syntax, open), turns_before = syntax->turns;
    bool had_exit = syntax->has_exit;
    syntax->turns = 1;
    syntax->has_exit = false;
    syntax->at = close + 1;
    follow_statement(syntax);
    double turns = own * syntax->turns;
    if (!has_pragma && turns <= MOST_UNROLLED_TURNS && !(syntax->has_exit && own > LONGEST_UNROLLED_SEARCH))
        keyword->before = "GN_UNROLL ";
    syntax->turns = fmax(turns, turns_before);
    syntax->has_exit |= had_exit;
    scope_leave(syntax, scope);
}

/* Returns whether there were any. */
static bool skip_pragmas(struct syntax *syntax)
{
    const struct word *first = syntax->at;
    while (syntax->at->is_directive ||
           (word_is_among(syntax->at, " _Pragma __attribute__ ") && word_is(syntax->at + 1, "(")))
        syntax->at = syntax_after(syntax, syntax->at + !syntax->at->is_directive);
    return syntax->at > first;
}

/* Labels, and the heads of statements that end with another. Returns whether there was one. */
static bool follow_head(struct syntax *syntax)
{
    struct word *word = syntax->at;
    if (word_is_among(word, " if while switch ") && word_is(word + 1, "(")) {
        syntax->at++;
        bool is_flag =
            word_is(word, "if") && word[1].partner - (word + 1 - syntax->words) <= 2 + word_is(word + 2, "!");
        expression_follow_brackets(syntax, word_is(word, "switch") || is_flag ? IN_INDEX : IN_CODE);
    } else if (word_is(word, "case")) {
        syntax->at++;
        expression_follow_value(syntax, NULL, (struct traits){0}, IN_CONSTANT);
        syntax->at += word_is(syntax->at, ":");
    } else if (word_is(word, "do")) {
        syntax->at++;
        follow_statement(syntax);
    } else if (word->is_name && word_is(word + 1, ":")) {
        syntax->at += 2;
    }
    return syntax->at > word;
}

static void follow_simple_statement(struct syntax *syntax, bool has_pragma)
{
    if (word_is(syntax->at, "{")) {
        follow_block(syntax);
    } else if (word_is(syntax->at, "for") && word_is(syntax->at + 1, "(")) {
        follow_for(syntax, has_pragma);
    } else if (scope_begins_type(syntax, syntax->at)) {
        follow_declaration(syntax, IN_CODE);
    } else {
        syntax->has_exit |= word_is_among(syntax->at, " break return goto ");
        bool returns = word_is(syntax->at, "return");
        syntax->at += returns + 2 * (word_is(syntax->at, "goto") && syntax->at[1].is_name);
        undefined_fit(syntax, returns ? syntax->result : NULL, expression_follow(syntax, IN_CODE), IN_CODE);
        syntax->at += word_is(syntax->at, ";");
    }
}

/* A chain of `else if` is one loop here, however long. */
static void follow_statement(struct syntax *syntax)
{
    if (++syntax->depth > DEEPEST_STATEMENT)
        syntax_refuse(syntax, syntax->at, "this is nested too deeply");
    for (bool goes_on = !syntax->refusal; goes_on; syntax->at += goes_on = word_is(syntax->at, "else")) {
        bool has_pragma = skip_pragmas(syntax);
        while (follow_head(syntax))
            has_pragma = skip_pragmas(syntax);
        follow_simple_statement(syntax, has_pragma);
    }
    syntax->depth--;
}

static void follow_block(struct syntax *syntax)
{
    struct word *close = syntax->words + syntax->at->partner;
    size_t scope = syntax->declared.count;
    for (syntax->at++; syntax->at < close && !syntax->refusal;) {
        const struct word *first = syntax->at;
        follow_statement(syntax);
        syntax->at += syntax->at == first;
    }
    syntax->at = syntax_after(syntax, close);
    scope_leave(syntax, scope);
}

void grammar_follow(struct syntax *syntax)
{
    syntax->follow_block = follow_block;
    syntax->follow_type = follow_type;
    scope_begin_kernel(syntax);
    cell_names_begin_kernel(syntax);
    for (syntax->at = syntax->words; syntax->at->text[0] && !syntax->refusal;) {
        const struct word *first = syntax->at;
        if (!skip_pragmas(syntax))
            follow_declaration(syntax, IN_CONSTANT);
        if (syntax->at == first)
            syntax->at = syntax_after(syntax, first);
    }
    handles_settle(syntax);
}

/* The recursive descent. Each index, each use of a pointer and each division gets its check (see
 * kernels/checks.cl), a variable with no first value gets zero, a function gets the cell as a hidden first
 * parameter, and short loops are unrolled. */
#include "compute/codegen/grammar.h"

#include "compute/codegen/functions.h"

#include <math.h>

/* A row vectorises only if no loop is left in it. But unrolling a long loop can take the compiler minutes,
 * and gains little if the loop is a search. */
enum { MOST_UNROLLED_TURNS = 1024, LONGEST_UNROLLED_SEARCH = 64, DEEPEST_STATEMENT = 256 };
enum { DEEPEST_OPERAND = 1024, MOST_WARNINGS = 20 };
enum { LARGEST_INLINED = 4000000 }; /* words */

/* From its opening brace. */
static void follow_block(struct syntax *syntax);
static void follow_statement(struct syntax *syntax);
static bool begins_declaration(const struct syntax *syntax, const struct word *word);
/* In a cast, up to its closing bracket. */
static struct traits follow_type(struct syntax *syntax);
/* Up to a comma; and up to a semicolon or a closing bracket. */
static void follow_one_expression(struct syntax *syntax, enum context context);
static void follow_expression(struct syntax *syntax, enum context context);
/* From an opening bracket to past its partner. */
static void follow_brackets(struct syntax *syntax, enum context context);

static bool ends_expression(const struct word *word)
{
    return !word->text[0] || word_is_among(word, " ; ) ] } ");
}

static const char *opening(const struct syntax *syntax, const char *macro, const struct word *word)
{
    return pool_format(syntax->pool, "%s(%lld, ", macro, syntax_line(syntax, word));
}

static void use_param(struct syntax *syntax, struct word *word, size_t param, enum context context)
{
    /* It chooses between branches, or its value may make an operation a simpler one. */
    bool is_switch =
        word_is_among(word + 1, " == != ") || (word > syntax->words && word_is_among(word - 1, " == != ")) ||
        (word_is(word + 1, "?") && word > syntax->words && word_is_among(word - 1, " ( = , return "));
    syntax->fixed_params[param] |= context != IN_CODE || is_switch;
    vec_push(&syntax->param_uses, (struct param_use){.word = word, .param = param});
}

/* Of a built-in that writes through it. */
static void check_last_argument(struct syntax *syntax, struct word *open)
{
    struct word *last = NULL, *close = syntax->words + open->partner, *resume = syntax->at;
    for (struct word *word = open + 1; word < close; word = syntax_after(syntax, word))
        last = word_is(word, ",") && word + 1 < close ? word + 1 : last;
    syntax->at = close;
    if (last)
        syntax_wrap(syntax, last, opening(syntax, "GN_POINTER", open), ")");
    syntax->at = resume;
}

static void follow_call(struct syntax *syntax, struct word *name, const struct symbol *symbol,
                        enum context context)
{
    struct word *open = syntax->at;
    if (word_is(name, "printf") && !symbol)
        syntax->refusal = syntax_message(syntax, name,
                                         "error: printf has no place in a kernel, whose cells may be "
                                         "computed twice and on other machines; "
                                         "write the value to a field and add a probe, or use REDUCE");
    /* A kernel may overload a built-in function, which takes no cell. */
    while (symbol && symbol->kind == SYMBOL_FUNCTION && functions_has(symbol->name) &&
           symbol->arity != syntax_count_arguments(syntax, open))
        symbol = symbol->hidden;
    const struct symbol *array = scope_find_array(syntax, name);
    bool is_helper = symbol && symbol->kind == SYMBOL_FUNCTION;
    bool needs_cell =
        word_is_among(name, " RANDOM MONITOR ") || (!symbol && word_is_among(name, " TOTAL COORD SPACING "));
    if (!syntax->in_function && (array || is_helper || needs_cell)) {
        syntax_refuse(syntax, name, "%s(...) works inside a stage or a function only", name->text);
        syntax->at = syntax_after(syntax, open);
        return;
    }
    if (is_helper) {
        open->after = word_is(open + 1, ")") ? "gn_cell" : "gn_cell, ";
        syntax->turns = fmax(syntax->turns, symbol->turns);
        syntax->size += symbol->size;
        handles_call(syntax, name, symbol);
    }
    if (!symbol && word_is_among(name, " COORD SPACING "))
        lookups_check_axis(syntax, name);
    if (word_is(name, "LEN"))
        lookups_settle_length(syntax, name);
    if (word_is_among(name, " NEXT LEN MONITOR ") || (word_is(name, "TOTAL") && syntax->job->totals_count)) {
        syntax->at = syntax_after(syntax, open);
        return;
    }
    if (array && array->kind == SYMBOL_TABLE)
        lookups_check_indices(syntax, name, array);
    else if (array)
        handles_read(syntax, name, array);
    bool is_load = text_after(name->text, "vload");
    if (!symbol && (is_load || text_after(name->text, "vstore")) && context != IN_CONSTANT) {
        long lanes = strtol(name->text + strcspn(name->text, "123468"), NULL, 10);
        lanes = lanes == 3 && strstr(name->text, "a_half") ? 4 : lanes;
        open->after = pool_format(syntax->pool, "%lld, %s, %ld, ", syntax_line(syntax, name), name->text,
                                  lanes ? lanes : 1);
        name->instead = is_load ? "GN_LOAD_VECTOR" : "GN_STORE_VECTOR";
    }
    bool names_value = word_is(name, "REDUCE") && open[1].is_name;
    open[1].is_name &= !names_value;
    follow_brackets(syntax, array && context == IN_CODE ? IN_INDEX : context);
    if (!symbol && word_is_among(name, " sincos modf frexp fract remquo lgamma_r ") && context != IN_CONSTANT)
        check_last_argument(syntax, open);
}

/* `root` is the variable that the operand begins with, if it does. The compiler checks a literal index into
 * an array. */
static void follow_index(struct syntax *syntax, struct word *first, const struct symbol *root,
                         enum context context, bool is_address)
{
    struct word *open = syntax->at, *close = syntax->words + open->partner;
    const struct symbol *field =
        word_is(first, "NEXT") && open == first + 4 ? scope_find(syntax, first + 2) : NULL;
    follow_brackets(syntax, context == IN_CODE ? IN_INDEX : context);
    bool is_literal =
        root && root->traits.is_array && open == first + 1 && close == open + 2 && word_is_number(open + 1);
    if (context == IN_CONSTANT || is_literal || !word_is(close, "]") ||
        (is_address && !word_is_among(syntax->at, " [ . -> ")))
        return;
    if (field && field->kind == SYMBOL_FIELD) {
        open->after = pool_format(syntax->pool, "GN_COMPONENT(%zu, ", field->index);
        close->instead = ")]";
        return;
    }
    bool is_plain = open == first + 1 ||
                    (root && root->traits.is_array && !root->traits.is_pointer && !root->traits.is_record);
    open->instead = "), ";
    close->instead = ")";
    syntax_wrap(
        syntax, first,
        pool_format(syntax->pool, "%s(", opening(syntax, is_plain ? "GN_INDEX" : "GN_INDEX_ONCE", open)), "");
}

static void follow_operand(struct syntax *syntax, enum context context, bool is_address);

/* Returns whether that was a cast, and so the whole operand. */
static bool follow_parenthesis(struct syntax *syntax, enum context context)
{
    struct word *open = syntax->at;
    if (word_is(open + 1, "{") && syntax->in_function) {
        syntax->at++;
        follow_block(syntax);
        syntax->at = syntax_after(syntax, open);
        return false;
    }
    if (!begins_declaration(syntax, open + 1)) {
        follow_brackets(syntax, context);
        return false;
    }
    syntax->at++;
    struct traits traits = follow_type(syntax);
    syntax->at = syntax_after(syntax, open);
    if (word_is(syntax->at, "{") || (traits.is_vector && !traits.is_pointer && word_is(syntax->at, "("))) {
        follow_brackets(syntax, context);
        return false;
    }
    follow_operand(syntax,
                   context == IN_CODE && !traits.is_floating && !traits.is_pointer && !traits.is_void
                       ? IN_INDEX
                       : context,
                   false);
    return true;
}

static void follow_postfixes(struct syntax *syntax, struct word *first, const struct symbol *root,
                             enum context context, bool is_address)
{
    for (struct word *word; word_is_among(word = syntax->at, " ( [ . -> ++ -- ");) {
        if (word_is(word, "(")) {
            follow_call(syntax, word - 1, word == first + 1 ? root : NULL, context);
        } else if (word_is(word, "[")) {
            follow_index(syntax, first, root, context, is_address);
        } else {
            if (word_is(word, "->") && context != IN_CONSTANT)
                syntax_wrap(syntax, first, opening(syntax, "GN_POINTER", word), ")");
            syntax->at += 1 + (word_is_among(word, " . -> ") && word[1].is_name);
        }
    }
}

static void follow_primary(struct syntax *syntax, enum context context, bool is_address)
{
    struct word *first = syntax->at;
    const struct symbol *symbol = scope_find(syntax, first);
    if (word_is(first, "(")) {
        if (follow_parenthesis(syntax, context))
            return;
    } else if (word_is_among(first, " { [ ")) { /* an initialiser, or a position in one */
        follow_brackets(syntax, word_is(first, "[") ? IN_CONSTANT : context);
        return;
    } else if (word_is(first, ".") && first[1].is_name) { /* likewise */
        syntax->at += 2;
        return;
    } else if (ends_expression(first) || word_is_among(first, " , : ")) {
        return;
    } else {
        syntax->at++;
    }
    if (symbol && symbol->kind == SYMBOL_PARAM)
        use_param(syntax, first, symbol->index, context);
    if (symbol && symbol->kind == SYMBOL_HANDLE && !word_is(first + 1, "("))
        syntax_refuse(syntax, first,
                      "'%s' is a FIELD; read it with round brackets, or give it to another FIELD parameter",
                      first->text);
    follow_postfixes(syntax, first, symbol, context, is_address);
}

static void follow_operand(struct syntax *syntax, enum context context, bool is_address)
{
    struct word *first = syntax->at;
    bool is_size = word_is_among(first, " sizeof vec_step _Alignof __alignof__ ");
    if (++syntax->depth > DEEPEST_OPERAND) {
        syntax->refusal = syntax_message(syntax, first, "error: this is nested too deeply");
        syntax->at = syntax_after(syntax, first);
    } else if (is_size && word_is(first + 1, "(") && begins_declaration(syntax, first + 2)) {
        syntax->at += 2;
        follow_type(syntax);
        syntax->at = syntax_after(syntax, first + 1);
    } else if (is_size || word_is_among(first, " + - ! ~ ++ -- & * ")) {
        syntax->at++;
        follow_operand(syntax, is_size ? IN_CONSTANT : context, word_is(first, "&"));
        if (word_is(first, "*") && context != IN_CONSTANT && syntax->at > first + 1 &&
            !word_is_number(first + 1))
            syntax_wrap(syntax, first + 1, opening(syntax, "GN_POINTER", first), ")");
    } else {
        follow_primary(syntax, context, is_address);
    }
    syntax->depth--;
}

/* The two numbers must stand side by side in the source, where no macro has brought them together. */
static void warn_of_whole_quotient(struct syntax *syntax, const struct word *left)
{
    const struct word *right = left + 2;
    int64_t a, b;
    if (word_is_number(left) && word_is_number(right) && !word_is_fraction(left) &&
        !word_is_fraction(right) && right->origin == left->origin + 2 &&
        syntax->warning_count < MOST_WARNINGS && scope_evaluate(syntax, left, left + 1, &a) &&
        scope_evaluate(syntax, right, right + 1, &b) && b > 0 && a % b) {
        const char *warning = syntax_message(
            syntax, left,
            pool_format(syntax->pool, "warning: %lld/%lld is %lld, as both are integers; write %lld.0/%lld\n",
                        (long long)a, (long long)b, (long long)(a / b), (long long)a, (long long)b));
        if (strstr(syntax->warnings, warning))
            return;
        syntax->warnings = pool_format(syntax->pool, "%s%s", syntax->warnings, warning);
        syntax->warning_count++;
    }
}

/* The divisor has just been followed. */
static void check_division(struct syntax *syntax, struct word *left, struct word *operator,
                           enum context context)
{
    const struct word *right = operator+ 1;
    if (word_is(operator, "/") && syntax->wants_reals && operator- left <= 1 + word_is_among(left, " + - "))
        warn_of_whole_quotient(syntax, operator- 1);
    bool is_safe = syntax->at == right + 1 && word_is_number(right) &&
                   (word_is_fraction(right) || strtod(right->text, NULL) != 0);
    /* Any compiler folds two numbers, and multiplies in place of dividing by a power of two. */
    bool is_exact = is_safe && ((operator== left + 1 && word_is_number(left)) ||
                                frexp(strtod(right->text, NULL), &(int){0}) == 0.5);
    if (context == IN_CONSTANT || syntax->at == right ||
        (syntax->forbids_division ? is_exact : is_safe || word_is_fraction(operator- 1)))
        return;
    syntax_wrap(syntax, left,
                pool_format(syntax->pool, "%s(",
                            opening(syntax, operator->text[1] ? "GN_DIVIDE_INTO" : "GN_DIVIDE", operator)),
                "))");
    operator->instead = pool_format(syntax->pool, "), %s, (", operator->text);
}

static void follow_one_expression(struct syntax *syntax, enum context context)
{
    struct word *term = syntax->at;
    bool wanted_reals = syntax->wants_reals;
    syntax->wants_reals &= context != IN_INDEX;
    follow_operand(syntax, context, false);
    for (int64_t questions = 0;
         !ends_expression(syntax->at) && !word_is(syntax->at, ",") && !syntax->refusal;) {
        struct word *operator= syntax->at;
        questions += word_is(operator, "?") - word_is(operator, ":");
        if (questions < 0)
            break;
        if (operator->is_name || operator->is_directive ||
            word_is_among(operator, " { ( [ ")) { /* a mistake, or a pragma */
            term = operator;
            follow_operand(syntax, context, false);
            continue;
        }
        syntax->at++;
        if (word_is_among(operator, " /= %= ") && syntax->depth++ < DEEPEST_OPERAND)
            follow_one_expression(syntax, context);
        else
            follow_operand(syntax, context, false);
        syntax->depth -= word_is_among(operator, " /= %= ");
        if (word_is_among(operator, " == != ") && syntax->hides_comparisons && context != IN_CONSTANT)
            operator->after = " GN_LATE_ZERO +";
        if (word_is_among(operator, " / % /= %= "))
            check_division(syntax, term, operator, context);
        else if (!word_is(operator, "*"))
            term = operator+ 1;
    }
    syntax->wants_reals = wanted_reals;
}

static void follow_expression(struct syntax *syntax, enum context context)
{
    for (follow_one_expression(syntax, context); !ends_expression(syntax->at) && !syntax->refusal;
         follow_one_expression(syntax, context))
        syntax->at++;
}

static void follow_brackets(struct syntax *syntax, enum context context)
{
    const struct word *open = syntax->at, *close = syntax->words + open->partner;
    bool wanted_reals = syntax->wants_reals;
    syntax->wants_reals &= !word_is(open, "[");
    for (syntax->at++; syntax->at < close && !syntax->refusal; syntax->at++)
        follow_expression(syntax, context);
    syntax->wants_reals = wanted_reals;
    syntax->at = syntax_after(syntax, open);
}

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

static bool begins_declaration(const struct syntax *syntax, const struct word *word)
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
            follow_one_expression(syntax, IN_CONSTANT);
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

/* Of its members only the sizes and the enumerators matter. */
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
            follow_brackets(syntax, IN_CONSTANT);
        else if (word_is(syntax->at, "enum"))
            follow_tagged_type(syntax);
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
            follow_brackets(syntax, IN_CONSTANT);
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
            declarator.traits.is_array |= !declarator.name || word[-1].is_name;
            follow_brackets(syntax, IN_CONSTANT);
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

/* Declares them. An array among them is a pointer. */
static void follow_parameters(struct syntax *syntax, struct word *open)
{
    struct word *resume = syntax->at, *close = syntax->words + open->partner;
    if (word_is(open + 1, "void") && open + 2 == close)
        open[1].instead = "";
    open->after =
        open + 1 == close || open[1].instead ? "struct gn_cell *gn_cell" : "struct gn_cell *gn_cell, ";
    size_t position = 0;
    for (syntax->at = open + 1; syntax->at < close; position += word_is(syntax->at++, ",")) {
        if (handles_take_parameter(syntax, position))
            continue;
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
    function->arity = syntax_count_arguments(syntax, declarator->parameters);
    struct function *outer = syntax->handles.function;
    syntax->handles.function = handles_declare(syntax, function->name, function->arity, is_stage);
    if (!is_stage)
        follow_parameters(syntax, declarator->parameters);
    if (word_is(syntax->at, "{")) {
        struct word *open = syntax->at, *close = syntax->words + open->partner;
        syntax->turns = 1;
        syntax->size = (double)(close - open);
        const char *cell_names = is_stage ? "" : cell_names_declare(syntax, open);
        follow_block(syntax);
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
        if (*cell_names) {
            open->after = pool_format(syntax->pool, "%s%s {", open->after, cell_names);
            close->before = pool_format(syntax->pool, "} %s", close->before ? close->before : "");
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
        follow_one_expression(syntax, symbol->is_constant ? IN_CONSTANT : context);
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
    if (begins_declaration(syntax, syntax->at))
        follow_declaration(syntax, IN_INDEX);
    for (; syntax->at < close; syntax->at++)
        follow_expression(syntax, IN_INDEX);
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
        follow_brackets(syntax, word_is(word, "switch") || is_flag ? IN_INDEX : IN_CODE);
    } else if (word_is(word, "case")) {
        syntax->at++;
        follow_one_expression(syntax, IN_CONSTANT);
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
    } else if (begins_declaration(syntax, syntax->at)) {
        follow_declaration(syntax, IN_CODE);
    } else {
        syntax->has_exit |= word_is_among(syntax->at, " break return goto ");
        syntax->at +=
            word_is(syntax->at, "return") + 2 * (word_is(syntax->at, "goto") && syntax->at[1].is_name);
        follow_expression(syntax, IN_CODE);
        syntax->at += word_is(syntax->at, ";");
    }
}

/* A chain of `else if` is one loop here, however long. */
static void follow_statement(struct syntax *syntax)
{
    if (++syntax->depth > DEEPEST_STATEMENT)
        syntax->refusal = syntax_message(syntax, syntax->at, "error: this is nested too deeply");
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

/* Expressions. Each index, each use of a pointer and each division gets its check; see kernels/checks.cl. */
#include "compute/codegen/syntax.h"

#include <math.h>

enum { DEEPEST_OPERAND = 1024 };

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
    if (symbol && symbol->kind == SYMBOL_FUNCTION) {
        open->after = word_is(open + 1, ")") ? "gn_cell" : "gn_cell, ";
        syntax->turns = fmax(syntax->turns, symbol->turns);
        syntax->size += symbol->size;
    }
    if (word_is_among(name, " NEXT LEN MONITOR ")) {
        syntax->at = syntax_after(syntax, open);
        return;
    }
    bool takes_indices = symbol && (symbol->kind == SYMBOL_FIELD || symbol->kind == SYMBOL_TABLE);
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
    expression_follow_brackets(syntax, takes_indices && context == IN_CODE ? IN_INDEX : context);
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
    expression_follow_brackets(syntax, context == IN_CODE ? IN_INDEX : context);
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
        syntax_follow_block(syntax);
        syntax->at = syntax_after(syntax, open);
        return false;
    }
    if (!declaration_begins(syntax, open + 1)) {
        expression_follow_brackets(syntax, context);
        return false;
    }
    syntax->at++;
    struct traits traits = declaration_follow_type(syntax);
    syntax->at = syntax_after(syntax, open);
    if (word_is(syntax->at, "{") || (traits.is_vector && !traits.is_pointer && word_is(syntax->at, "("))) {
        expression_follow_brackets(syntax, context);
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
        expression_follow_brackets(syntax, word_is(first, "[") ? IN_CONSTANT : context);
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
    follow_postfixes(syntax, first, symbol, context, is_address);
}

static void follow_operand(struct syntax *syntax, enum context context, bool is_address)
{
    struct word *first = syntax->at;
    bool is_size = word_is_among(first, " sizeof vec_step _Alignof __alignof__ ");
    if (++syntax->depth > DEEPEST_OPERAND) {
        syntax->refusal = syntax_message(syntax, first, "error: this is nested too deeply");
        syntax->at = syntax_after(syntax, first);
    } else if (is_size && word_is(first + 1, "(") && declaration_begins(syntax, first + 2)) {
        syntax->at += 2;
        declaration_follow_type(syntax);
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
        !word_is_fraction(right) && right->origin == left->origin + 2 && !syntax->warnings &&
        scope_evaluate(syntax, left, left + 1, &a) && scope_evaluate(syntax, right, right + 1, &b) && b > 0 &&
        a % b)
        syntax->warnings = syntax_message(
            syntax, left,
            pool_format(syntax->pool, "warning: %lld/%lld is %lld, as both are integers; write %lld.0/%lld\n",
                        (long long)a, (long long)b, (long long)(a / b), (long long)a, (long long)b));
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
    if (context == IN_CONSTANT || is_safe || syntax->at == right || word_is_fraction(operator- 1))
        return;
    syntax_wrap(syntax, left,
                pool_format(syntax->pool, "%s(",
                            opening(syntax, operator->text[1] ? "GN_DIVIDE_INTO" : "GN_DIVIDE", operator)),
                "))");
    operator->instead = pool_format(syntax->pool, "), %s, (", operator->text);
}

void expression_follow_one(struct syntax *syntax, enum context context)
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
            expression_follow_one(syntax, context);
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

void expression_follow(struct syntax *syntax, enum context context)
{
    for (expression_follow_one(syntax, context); !ends_expression(syntax->at) && !syntax->refusal;
         expression_follow_one(syntax, context))
        syntax->at++;
}

void expression_follow_brackets(struct syntax *syntax, enum context context)
{
    const struct word *open = syntax->at, *close = syntax->words + open->partner;
    bool wanted_reals = syntax->wants_reals;
    syntax->wants_reals &= !word_is(open, "[");
    for (syntax->at++; syntax->at < close && !syntax->refusal; syntax->at++)
        expression_follow(syntax, context);
    syntax->wants_reals = wanted_reals;
    syntax->at = syntax_after(syntax, open);
}

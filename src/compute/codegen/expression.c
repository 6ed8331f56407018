#include "compute/codegen/expression.h"

#include "compute/codegen/checks.h"
#include "compute/codegen/functions.h"
#include "compute/codegen/undefined.h"

#include <math.h>

enum { DEEPEST_OPERAND = 1024 };

/* What the items between two brackets are converted to, as examples for undefined_fit. */
struct wanted {
    const char *const *firsts;
    size_t count;
    const char *others;
};

struct list {
    struct operand last;
    bool has_real;
};

static const char *const ONLY_THE_SECOND_IS_INT[] = {NULL, "0"};
static const char *const ONLY_THE_SECOND_IS_LONG[] = {NULL, "0L"};

static struct operand follow_one(struct syntax *syntax, enum context context);
static struct operand follow_operand(struct syntax *syntax, enum context context, bool is_address);

static bool ends_expression(const struct word *word)
{
    return !word->text[0] || word_is_among(word, " ; ) ] } ");
}

/* Gives an operand the words from `first` up to the present one. */
static struct operand since(const struct syntax *syntax, struct word *first, struct operand operand)
{
    operand.first = first;
    operand.last = syntax->at - 1;
    return operand;
}

/* Returns whether there is room. The caller goes up again either way. */
static bool go_deeper(struct syntax *syntax)
{
    if (++syntax->depth <= DEEPEST_OPERAND)
        return true;
    syntax_refuse(syntax, syntax->at, "this is nested too deeply");
    syntax->at = syntax_after(syntax, syntax->at);
    return false;
}

/* One number of an array or a vector. Inner braces may be left out, so their depth says nothing. */
static const char *item_example(struct syntax *syntax, const char *example, struct traits traits)
{
    if (!example || !traits.is_whole)
        return NULL;
    for (int n = 0; n < traits.axes + traits.is_vector; n++)
        example = pool_format(syntax->pool, "%s[0]", example);
    return example;
}

static struct list follow_list(struct syntax *syntax, struct wanted wanted, enum context context);

/* The place that an initialiser names, as in `[2] =` or `.x =`. */
static void follow_designator(struct syntax *syntax)
{
    const struct word *first = syntax->at;
    while (word_is(syntax->at, "[") || (word_is(syntax->at, ".") && syntax->at[1].is_name))
        if (word_is(syntax->at, "["))
            expression_follow_brackets(syntax, IN_CONSTANT);
        else
            syntax->at += 2;
    syntax->at += syntax->at > first && word_is(syntax->at, "=");
}

static struct operand follow_item(struct syntax *syntax, const char *example, enum context context)
{
    struct word *first = syntax->at;
    if (word_is(first, "{")) {
        follow_list(syntax, (struct wanted){.others = example}, context);
        return since(syntax, first, (struct operand){.traits.is_record = true});
    }
    struct operand value = follow_one(syntax, context);
    undefined_fit(syntax, example, value, context);
    return value;
}

/* From an opening bracket to past its partner. */
static struct list follow_list(struct syntax *syntax, struct wanted wanted, enum context context)
{
    const struct word *open = syntax->at, *close = syntax->words + open->partner;
    struct list list = {0};
    bool wanted_reals = syntax->wants_reals, has_room = go_deeper(syntax);
    syntax->wants_reals &= !word_is(open, "[");
    syntax->at += has_room;
    for (size_t n = 0; syntax->at < close && !syntax->refusal; n++, syntax->at++) {
        if (word_is(open, "{"))
            follow_designator(syntax);
        list.last = follow_item(syntax, n < wanted.count ? wanted.firsts[n] : wanted.others, context);
        list.has_real |= list.last.traits.is_floating;
    }
    syntax->depth--;
    syntax->wants_reals = wanted_reals;
    syntax->at = syntax_after(syntax, open);
    return list;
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

static struct wanted wanted_by(const struct word *name, const struct symbol *symbol,
                               const struct symbol *array)
{
    if (array)
        return (struct wanted){.others = array->kind == SYMBOL_TABLE ? "0L" : "0"};
    if (symbol && symbol->kind == SYMBOL_FUNCTION && symbol->parameters)
        return (struct wanted){.firsts = symbol->parameters, .count = symbol->arity};
    if (!symbol && word_is_among(name, " pown rootn ldexp SHIFT "))
        return (struct wanted){.firsts = ONLY_THE_SECOND_IS_INT, .count = 2, .others = "0"};
    if (!symbol && text_after(name->text, "vstore"))
        return (struct wanted){.firsts = ONLY_THE_SECOND_IS_LONG, .count = 2};
    if (!symbol && text_after(name->text, "vload"))
        return (struct wanted){.firsts = ONLY_THE_SECOND_IS_LONG + 1, .count = 1};
    return (struct wanted){.others = word_is(name, "RANDOM") ? "0u" : NULL};
}

/* Returns whether the arguments are expressions that are still to be followed. */
static bool begin_call(struct syntax *syntax, struct word *name, const struct symbol *symbol,
                       const struct symbol *array)
{
    struct word *open = name + 1;
    bool is_helper = symbol && symbol->kind == SYMBOL_FUNCTION;
    bool needs_cell =
        word_is_among(name, " RANDOM MONITOR ") || (!symbol && word_is_among(name, " TOTAL COORD SPACING "));
    if (word_is(name, "printf") && !symbol)
        syntax_refuse(
            syntax, name,
            "printf has no place in a kernel, whose cells may be computed twice and on other machines; "
            "write the value to a field and add a probe, or use REDUCE");
    if (!syntax->in_function && (array || is_helper || needs_cell)) {
        syntax_refuse(syntax, name, "%s(...) works inside a stage or a function only", name->text);
        return false;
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
    if (word_is_among(name, " NEXT LEN MONITOR ") || (word_is(name, "TOTAL") && syntax->job->totals_count))
        return false;
    if (array && array->kind == SYMBOL_TABLE)
        lookups_check_indices(syntax, name, array);
    else if (array)
        handles_read(syntax, name, array);
    open[1].is_name &= !word_is(name, "REDUCE"); /* which names a value there, whatever is in scope */
    return true;
}

static struct operand follow_call(struct syntax *syntax, struct word *name, const struct symbol *symbol,
                                  enum context context)
{
    struct word *open = syntax->at;
    /* A kernel may overload a built-in function, which takes no cell. */
    while (symbol && symbol->kind == SYMBOL_FUNCTION && functions_has(symbol->name) &&
           symbol->arity != syntax_count_arguments(syntax, open))
        symbol = symbol->hidden;
    const struct symbol *array = scope_find_array(syntax, name);
    struct list arguments = {0};
    if (begin_call(syntax, name, symbol, array))
        arguments = follow_list(syntax, wanted_by(name, symbol, array),
                                array && context == IN_CODE ? IN_INDEX : context);
    syntax->at = syntax_after(syntax, open);
    if (!symbol && context != IN_CONSTANT) {
        checks_call(syntax, name, arguments.last);
        undefined_call(syntax, name, arguments.last, context);
    }
    return operand_of_call(syntax, name, symbol, arguments.has_real);
}

/* `root` is the variable that the operand begins with, if it does. */
static void follow_index(struct syntax *syntax, struct word *first, const struct symbol *root,
                         enum context context, bool is_address)
{
    struct word *open = syntax->at;
    follow_list(syntax, (struct wanted){.others = checks_indexed_field(syntax, first, open) ? "0" : NULL},
                context == IN_CODE ? IN_INDEX : context);
    if (context != IN_CONSTANT && (!is_address || word_is_among(syntax->at, " [ . -> ")))
        checks_index(syntax, first, root, open);
}

static struct operand follow_postfixes(struct syntax *syntax, struct word *first, struct operand operand,
                                       enum context context, bool is_address)
{
    const struct symbol *root = scope_find(syntax, first);
    for (struct word *word; word_is_among(word = syntax->at, " ( [ . -> ++ -- ");) {
        operand = since(syntax, first, operand);
        if (word_is(word, "(")) {
            operand = follow_call(syntax, word - 1, word == first + 1 ? root : NULL, context);
        } else if (word_is(word, "[")) {
            follow_index(syntax, first, root, context, is_address);
            operand = operand_of_item(operand);
        } else if (word_is_among(word, " ++ -- ")) {
            syntax->at++;
            undefined_assign(syntax, operand, word, (struct operand){0}, NULL, context);
        } else {
            if (word_is(word, "->") && context != IN_CONSTANT)
                checks_pointer(syntax, operand, word);
            syntax->at += 1 + word[1].is_name;
            operand = operand_of_member(syntax, operand, word + 1);
        }
    }
    return operand;
}

/* Or a literal of a vector, an array or a struct. */
static struct operand follow_cast(struct syntax *syntax, enum context context, bool is_address)
{
    struct word *open = syntax->at++;
    struct traits traits = syntax->follow_type(syntax);
    const char *example =
        undefined_example(syntax, traits, syntax_type_text(syntax, open + 1, syntax->words + open->partner));
    bool is_vector = traits.is_vector && !traits.is_pointer;
    syntax->at = syntax_after(syntax, open);
    example = is_vector || traits.is_array ? item_example(syntax, example, traits) : example;
    if (word_is(syntax->at, "{") || (is_vector && word_is(syntax->at, "("))) {
        follow_list(syntax, (struct wanted){.others = example}, context);
        return follow_postfixes(syntax, open, (struct operand){.traits = traits}, context, is_address);
    }
    bool is_index = context == IN_CODE && !traits.is_floating && !traits.is_pointer && !traits.is_void;
    struct operand value = follow_operand(syntax, is_index ? IN_INDEX : context, false);
    undefined_fit(syntax, example, value, context);
    return (struct operand){.traits = traits, .is_constant = value.is_constant};
}

static struct operand follow_primary(struct syntax *syntax, enum context context, bool is_address)
{
    struct word *first = syntax->at;
    const struct symbol *symbol = scope_find(syntax, first);
    struct operand operand = {0};
    if (word_is(first, "(") && word_is(first + 1, "{") && syntax->in_function) {
        syntax->at++;
        syntax->follow_block(syntax);
        syntax->at = syntax_after(syntax, first);
    } else if (word_is(first, "(") && scope_begins_type(syntax, first + 1)) {
        return follow_cast(syntax, context, is_address);
    } else if (word_is_among(first, " ( { [ ")) {
        operand = follow_list(syntax, (struct wanted){0}, context).last;
    } else if (ends_expression(first) || word_is_among(first, " , : ")) {
        return operand;
    } else {
        operand = operand_of_word(syntax, syntax->at++);
    }
    if (symbol && symbol->kind == SYMBOL_PARAM)
        use_param(syntax, first, symbol->index, context);
    if (symbol && symbol->kind == SYMBOL_HANDLE && !word_is(first + 1, "("))
        syntax_refuse(syntax, first,
                      "'%s' is a FIELD; read it with round brackets, or give it to another FIELD parameter",
                      first->text);
    return follow_postfixes(syntax, first, operand, context, is_address);
}

static struct operand follow_prefix(struct syntax *syntax, enum context context)
{
    struct word *sign = syntax->at++;
    struct operand operand = follow_operand(syntax, context, word_is(sign, "&"));
    if (word_is(sign, "*") && context != IN_CONSTANT && !word_is_number(sign + 1))
        checks_pointer(syntax, operand, sign);
    else if (word_is(sign, "-"))
        undefined_negate(syntax, sign, operand, context);
    else if (word_is_among(sign, " ++ -- "))
        undefined_assign(syntax, operand, sign, (struct operand){0}, NULL, context);
    operand.traits.is_pointer |= word_is(sign, "&");
    return word_is(sign, "*")   ? operand_of_item(operand)
           : word_is(sign, "!") ? operand_of_test(operand, operand)
                                : operand;
}

static struct operand follow_size(struct syntax *syntax)
{
    struct word *open = ++syntax->at;
    if (word_is(open, "(") && scope_begins_type(syntax, open + 1)) {
        syntax->at++;
        syntax->follow_type(syntax);
        syntax->at = syntax_after(syntax, open);
    } else {
        follow_operand(syntax, IN_CONSTANT, false);
    }
    return (struct operand){.traits.is_whole = true, .is_constant = true};
}

static struct operand follow_operand(struct syntax *syntax, enum context context, bool is_address)
{
    struct word *first = syntax->at;
    struct operand operand = {0};
    if (go_deeper(syntax))
        operand = word_is_among(first, " sizeof vec_step _Alignof __alignof__ ") ? follow_size(syntax)
                  : word_is_among(first, " + - ! ~ ++ -- & * ") ? follow_prefix(syntax, context)
                                                                : follow_primary(syntax, context, is_address);
    syntax->depth--;
    return since(syntax, first, operand);
}

static struct operand follow_product(struct syntax *syntax, enum context context)
{
    struct operand left = follow_operand(syntax, context, false);
    struct chain chain = {0};
    for (struct word *sign; word_is_among(sign = syntax->at, " * / % ") && !syntax->refusal;) {
        syntax->at++;
        struct operand right = follow_operand(syntax, context, false);
        if (!word_is(sign, "*") || !undefined_link(syntax, &chain, left, sign, right, context))
            undefined_end_chain(syntax, &chain);
        const char *check = word_is(sign, "*") ? NULL : checks_division(syntax, left, sign, right, context);
        if (check) {
            syntax_wrap(syntax, left.first, pool_format(syntax->pool, "%s(", check), "))");
            sign->instead = pool_format(syntax->pool, "), %s, (", sign->text);
        }
        left = since(syntax, left.first, operand_of_both(left, right));
    }
    undefined_end_chain(syntax, &chain);
    return left;
}

static struct operand follow_sum(struct syntax *syntax, enum context context)
{
    struct operand left = follow_product(syntax, context);
    struct chain chain = {0};
    for (struct word *sign; word_is_among(sign = syntax->at, " + - ") && !syntax->refusal;) {
        syntax->at++;
        struct operand right = follow_product(syntax, context);
        if (!undefined_link(syntax, &chain, left, sign, right, context))
            undefined_end_chain(syntax, &chain);
        bool is_distance = word_is(sign, "-") && (right.traits.is_pointer || right.traits.is_array);
        left = since(syntax, left.first,
                     is_distance ? operand_of_test(left, right) : operand_of_both(left, right));
    }
    undefined_end_chain(syntax, &chain);
    return left;
}

/* A sum, with whatever is assigned to it. */
static struct operand follow_assignment(struct syntax *syntax, enum context context)
{
    struct operand target = follow_sum(syntax, context);
    struct word *sign = syntax->at;
    if (!word_assigns(sign))
        return target;
    if (go_deeper(syntax)) {
        syntax->at++;
        struct operand value = follow_one(syntax, context);
        const char *check =
            word_is_among(sign, " /= %= ") ? checks_division(syntax, target, sign, value, context) : NULL;
        undefined_assign(syntax, target, sign, value, check, context);
    }
    syntax->depth--;
    return target;
}

/* The operators that are left need nothing written around their operands, so their precedence does not
 * matter. */
static struct operand follow_one(struct syntax *syntax, enum context context)
{
    struct word *first = syntax->at;
    bool wanted_reals = syntax->wants_reals;
    syntax->wants_reals &= context != IN_INDEX;
    struct operand value = follow_assignment(syntax, context),
                   choices = {.traits.is_whole = true, .is_constant = true};
    for (int64_t questions = 0;
         !ends_expression(syntax->at) && (questions || !word_is(syntax->at, ",")) && !syntax->refusal;) {
        struct word *sign = syntax->at;
        questions += word_is(sign, "?") - word_is(sign, ":");
        if (questions < 0)
            break;
        /* Anything else is a mistake, or a pragma. */
        syntax->at += !sign->is_name && !sign->is_directive && !word_is_among(sign, " { ( [ ");
        struct operand next = follow_assignment(syntax, context);
        if (word_is_among(sign, " == != ") && syntax->hides_comparisons && context != IN_CONSTANT)
            sign->after = " GN_LATE_ZERO +";
        choices.is_constant &= value.is_constant;
        choices = word_is(sign, ":") ? operand_of_both(choices, value) : choices;
        value = word_is_among(sign, " ? , : ") ? next : operand_of_test(value, next);
    }
    syntax->wants_reals = wanted_reals;
    bool is_record = value.traits.is_record;
    value = operand_of_both(value, choices);
    value.traits.is_record = is_record;
    return since(syntax, first, value);
}

struct operand expression_follow_value(struct syntax *syntax, const char *example, struct traits traits,
                                       enum context context)
{
    bool has_items = traits.is_array || traits.is_vector;
    if (word_is(syntax->at, "{"))
        return follow_list(syntax, (struct wanted){.others = item_example(syntax, example, traits)}, context)
            .last;
    return follow_item(syntax, has_items ? item_example(syntax, example, traits) : example, context);
}

struct operand expression_follow(struct syntax *syntax, enum context context)
{
    struct word *first = syntax->at;
    struct operand last = follow_one(syntax, context);
    while (!ends_expression(syntax->at) && !syntax->refusal) {
        syntax->at++;
        last = follow_one(syntax, context);
    }
    return since(syntax, first, last);
}

void expression_follow_brackets(struct syntax *syntax, enum context context)
{
    follow_list(syntax, (struct wanted){0}, context);
}

#include "compute/codegen/operand.h"

static const struct operand UNKNOWN, REAL = {.traits.is_floating = true}, WHOLE = {.traits.is_whole = true};

static struct operand of_type(int64_t type)
{
    return type_is_float(type) ? REAL : WHOLE;
}

static struct operand of_scalar(const struct job *job, const struct word *name)
{
    for (size_t n = 0; n < job->scalars_count; n++)
        if (word_is(name, job->scalars[n].name))
            return of_type(job->scalars[n].type);
    return UNKNOWN;
}

static bool is_real_constant(const struct syntax *syntax, const struct word *word)
{
    int length = (int)strlen(word->text) - 2;
    bool is_float = length > 0 && !strcmp(word->text + length, "_F");
    struct word stem = {.text =
                            is_float ? pool_format(syntax->pool, "%.*s", length, word->text) : word->text};
    return word_is_among(&stem, REAL_CONSTANTS) ||
           word_is_among(word,
                         " FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON INFINITY NAN MAXFLOAT "
                         "HUGE_VAL HUGE_VALF ");
}

struct operand operand_of_word(const struct syntax *syntax, const struct word *word)
{
    const struct symbol *symbol = scope_find(syntax, word);
    struct operand operand = UNKNOWN;
    if (word_is_number(word) || word->text[0] == '\'')
        operand = word_is_fraction(word) ? REAL : WHOLE;
    else if (word->text[0] == '"')
        return (struct operand){.traits = {.is_whole = true, .is_array = true}};
    else if (symbol && symbol->kind == SYMBOL_PARAM)
        operand = of_type(syntax->job->params[symbol->index].type);
    else if (symbol)
        operand.traits = symbol->traits;
    else if (word_is_among(word, " I J K CELL STEP "))
        return WHOLE;
    else if (word_is_among(word, WHOLE_CONSTANTS))
        operand = WHOLE;
    else if (is_real_constant(syntax, word))
        return REAL;
    else
        return word->is_name ? of_scalar(syntax->job, word) : UNKNOWN;
    operand.is_constant = !symbol || symbol->is_constant;
    return operand;
}

static struct operand of_array(const struct job *job, const struct symbol *array)
{
    if (array->kind == SYMBOL_TABLE)
        return of_type(job->tables[array->index].type);
    if (array->kind == SYMBOL_FIELD)
        return of_type(job->fields[array->index].type);
    for (size_t f = 0; f < job->fields_count; f++) /* a FIELD parameter may be given any of them */
        if (!type_is_float(job->fields[f].type))
            return UNKNOWN;
    return REAL;
}

struct operand operand_of_call(const struct syntax *syntax, const struct word *name,
                               const struct symbol *symbol, bool has_real_argument)
{
    const struct symbol *array = scope_find_array(syntax, word_is(name, "NEXT") ? name + 2 : name);
    if (array)
        return of_array(syntax->job, array);
    if (word_is(name, "NEXT"))
        return of_scalar(syntax->job, name + 2);
    if (symbol)
        return symbol->kind == SYMBOL_FUNCTION ? (struct operand){.traits = symbol->traits} : UNKNOWN;
    if (word_is(name, "LEN"))
        return (struct operand){.traits.is_whole = true, .is_constant = true};
    if (word_is_among(name, " RANDOM MONITOR TOTAL COORD SPACING "))
        return REAL;
    if (text_after(name->text, "convert_") || text_after(name->text, "as_"))
        return strstr(name->text, "_float") || strstr(name->text, "_double") ? REAL : WHOLE;
    if (text_after(name->text, "is") || word_is_among(name, " signbit ilogb "))
        return WHOLE;
    return has_real_argument && !text_after(name->text, "__") ? REAL : UNKNOWN;
}

struct operand operand_of_item(struct operand whole)
{
    whole.traits.is_vector &= whole.traits.is_array || whole.traits.is_pointer;
    whole.traits.is_array = whole.traits.is_pointer = whole.is_constant = false;
    return whole;
}

struct operand operand_of_member(const struct syntax *syntax, struct operand whole, const struct word *name)
{
    if (whole.traits.is_record)
        return (struct operand){.traits = scope_member(syntax, name)};
    whole.traits.is_vector = whole.is_constant = false;
    return whole;
}

struct operand operand_of_both(struct operand a, struct operand b)
{
    bool a_points = a.traits.is_pointer || a.traits.is_array,
         b_points = b.traits.is_pointer || b.traits.is_array;
    if (a_points || b_points)
        return (struct operand){.traits = a_points ? a.traits : b.traits};
    return (struct operand){.traits = {.is_floating = a.traits.is_floating || b.traits.is_floating,
                                       .is_whole = a.traits.is_whole && b.traits.is_whole,
                                       .is_vector = a.traits.is_vector || b.traits.is_vector},
                            .is_constant = a.is_constant && b.is_constant};
}

struct operand operand_of_test(struct operand a, struct operand b)
{
    return (struct operand){.traits.is_whole = true, .is_constant = a.is_constant && b.is_constant};
}

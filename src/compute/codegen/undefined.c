#include "compute/codegen/undefined.h"

#include "job/names.h"

enum { FITS_ANY_INTEGER = 128 };

static bool applies(const struct syntax *syntax, enum context context)
{
    return !syntax->job->fast_math && context != IN_CONSTANT;
}

/* Between the sign before an operand and the one after it there must be something for the compiler to read.
 */
static bool has_words(struct operand operand)
{
    return operand.first && operand.first <= operand.last;
}

static const char *last_link(struct syntax *syntax, const struct chain *chain)
{
    return pool_format(syntax->pool, "GN_WRAP(gn_left%d, %s, gn_right%d);", chain->links - 1,
                       chain->sign->text, chain->links);
}

bool undefined_link(struct syntax *syntax, struct chain *chain, struct operand left, struct word *sign,
                    struct operand right, enum context context)
{
    if (!applies(syntax, context) || !may_be_whole(left.traits) || !may_be_whole(right.traits) ||
        (left.is_constant && right.is_constant) || !has_words(left) || !has_words(right))
        return false;
    const char *before = chain->links ? pool_format(syntax->pool, " const __auto_type gn_left%d = %s",
                                                    chain->links, last_link(syntax, chain))
                                      : "";
    *chain = (struct chain){.first = left.first, .last = right.last, .sign = sign, .links = chain->links + 1};
    sign->instead = pool_format(syntax->pool, ");%s const __auto_type gn_right%d = (", before, chain->links);
    return true;
}

void undefined_end_chain(struct syntax *syntax, struct chain *chain)
{
    if (chain->links)
        syntax_enclose(syntax, chain->first, chain->last, "({ const __auto_type gn_left0 = (",
                       pool_format(syntax->pool, "); %s })", last_link(syntax, chain)));
    chain->links = 0;
}

void undefined_negate(struct syntax *syntax, struct word *sign, struct operand operand, enum context context)
{
    if (!applies(syntax, context) || !may_be_whole(operand.traits) || operand.is_constant ||
        !has_words(operand))
        return;
    sign->instead = "";
    syntax_enclose(syntax, operand.first, operand.last, "GN_NEGATE(", ")");
}

/* The number that is all of the operand, within any brackets; or NULL. */
static const struct word *literal_of(struct operand value)
{
    while (value.first + 2 <= value.last && word_is(value.first, "(") && word_is(value.last, ")")) {
        value.first++;
        value.last--;
    }
    return value.first == value.last && word_is_number(value.first) ? value.first : NULL;
}

static bool may_be_out_of_range(struct operand value)
{
    return has_words(value) && may_be_real(value.traits) &&
           !(literal_of(value) && strtod(literal_of(value)->text, NULL) < FITS_ANY_INTEGER);
}

/* A literal's cast may size an array, and nothing longer could. */
void undefined_fit(struct syntax *syntax, const char *example, struct operand value, enum context context)
{
    if (!example || syntax->job->fast_math || !may_be_out_of_range(value) ||
        (context == IN_CONSTANT && (!value.traits.is_floating || literal_of(value))))
        return;
    syntax_enclose(
        syntax, value.first, value.last,
        pool_format(syntax->pool, "%s(%s, ", context == IN_CONSTANT ? "GN_FIT_CONSTANT" : "GN_FIT", example),
        ")");
}

const char *undefined_example(struct syntax *syntax, struct traits traits, const char *type)
{
    bool has_integers = !traits.is_floating && !traits.is_pointer && !traits.is_record && !traits.is_void;
    return has_integers && !strchr(type, '{') ? pool_format(syntax->pool, "(*(__typeof__(%s) *)0)", type)
                                              : NULL;
}

static bool has_side_effects(struct operand target)
{
    for (const struct word *word = target.first; word <= target.last; word++)
        if (word_assigns(word) || word_is_among(word, " ++ -- { ") ||
            (word->is_name && word_is(word + 1, "(") && !word_is(word, "NEXT")))
            return true;
    return false;
}

static bool is_indexed_vector(const struct syntax *syntax, const struct word *first, const struct word *last)
{
    const struct symbol *symbol = scope_find(syntax, first);
    return symbol && symbol->traits.is_vector && !symbol->traits.is_array && !symbol->traits.is_pointer &&
           word_is(first + 1, "[") && first[1].instead && syntax->words + first[1].partner == last;
}

/* GN_UPDATE names its target several times, so one with side effects is reached through a pointer. A vector's
 * component has no address, so members are chosen after that, and of `v[n++]` only the index is kept. */
static void find_target_once(struct syntax *syntax, struct operand target, const char *update)
{
    struct word *first = target.first, *last = target.last;
    for (; word_is(first, "(") && syntax->words + first->partner == last && first + 1 < last; first++, last--)
        first->instead = last->instead = "";
    if (is_indexed_vector(syntax, first, last)) {
        last->instead = pool_format(syntax->pool, "); %s%s%s%sgn_place%s", update, first->before, first->text,
                                    first[1].instead, last->instead);
        first->before = "({ const __auto_type gn_place = (";
        first->instead = first[1].instead = "";
        return;
    }
    while (last - 2 >= first && word_is(last - 1, ".") && !word_is(first, "*"))
        last -= 2;
    syntax_enclose(syntax, first, last, "({ const __auto_type gn_place = &(",
                   pool_format(syntax->pool, "); %s(*gn_place)", update));
}

static void write_update(struct syntax *syntax, struct operand target, struct word *sign,
                         const char *computed)
{
    bool is_step = word_is_among(sign, " ++ -- "), is_prefix = sign < target.first;
    const char *begin = pool_format(syntax->pool, "GN_UPDATE(%s, %s, (",
                                    is_step && !is_prefix ? "gn_old" : "gn_new", computed);
    const char *middle = is_step ? "), ((char)1" : "), (", *end = "))";
    if (has_side_effects(target)) {
        find_target_once(syntax, target, begin);
        begin = "";
        end = ")); })";
    }
    sign->instead = is_prefix ? "" : middle;
    syntax_wrap(syntax, target.first, begin, pool_format(syntax->pool, "%s%s", is_prefix ? middle : "", end));
}

void undefined_assign(struct syntax *syntax, struct operand target, struct word *sign, struct operand value,
                      const char *division, enum context context)
{
    bool is_step = word_is_among(sign, " ++ -- ");
    bool is_concerned = applies(syntax, context) && may_be_whole(target.traits);
    struct traits lane = target.traits;
    lane.is_vector = false;
    if (!has_words(target) || !(is_step || has_words(value)) || value.traits.is_record)
        return;
    if (division) {
        write_update(syntax, target, sign,
                     pool_format(syntax->pool, "%sgn_old, %c, gn_value)", division, sign->text[0]));
    } else if (is_concerned && (is_step || word_is_among(sign, " += -= *= ") ||
                                (word_is(sign, "/=") && may_be_real(value.traits)))) {
        write_update(syntax, target, sign,
                     sign->text[0] == '/'
                         ? "gn_old / gn_value"
                         : pool_format(syntax->pool, "GN_WRAP(gn_old, %c, gn_value)", sign->text[0]));
    } else if (applies(syntax, context) && may_be_whole(lane) && word_is(sign, "=") &&
               may_be_out_of_range(value)) {
        sign->instead = "), (";
        syntax_wrap(syntax, target.first, "GN_ASSIGN((", "))");
    }
}

/* Such as convert_int4_sat_rte. */
static void saturate_conversion(struct syntax *syntax, struct word *name)
{
    const char *rest = name->text + strlen("convert_");
    const char *type = pool_format(syntax->pool, "%.*s", (int)strcspn(rest, "_"), rest);
    const char *mode = strstr(rest, "_rt"), *lanes = type + strcspn(type, "123468");
    if (!name_is_type(type) || text_after(type, "float") || text_after(type, "double"))
        return;
    name->instead = *lanes ? "GN_CONVERT_LANES" : "GN_CONVERT";
    name[1].after = pool_format(syntax->pool, "%s, '%c', %s%s", name->text, mode && mode[3] ? mode[3] : 'z',
                                lanes, *lanes ? ", " : "");
}

void undefined_call(struct syntax *syntax, struct word *name, struct operand last, enum context context)
{
    if (!applies(syntax, context) || !has_words(last))
        return;
    if (word_is_among(name, " mul24 mad24 "))
        name->instead = word_is(name, "mul24") ? "GN_MUL24" : "GN_MAD24";
    else if (last.traits.is_whole)
        return;
    else if (text_after(name->text, "convert_"))
        saturate_conversion(syntax, name);
    else if (word_is_among(name, " copysign signbit ") || name_is_type(text_after(name->text, "as_")))
        syntax_enclose(syntax, last.first, last.last, "gn_plain_nan(", ")");
}

#include "compute/codegen/checks.h"

#include <math.h>

enum { MOST_WARNINGS = 20 };

static const char *opening(const struct syntax *syntax, const char *macro, const struct word *word)
{
    return pool_format(syntax->pool, "%s(%lld, ", macro, syntax_line(syntax, word));
}

const struct symbol *checks_indexed_field(const struct syntax *syntax, const struct word *first,
                                          const struct word *open)
{
    const struct symbol *field =
        word_is(first, "NEXT") && open == first + 4 ? scope_find(syntax, first + 2) : NULL;
    return field && field->kind == SYMBOL_FIELD ? field : NULL;
}

/* The compiler checks a literal index into an array. */
void checks_index(struct syntax *syntax, struct word *first, const struct symbol *root, struct word *open)
{
    struct word *close = syntax->words + open->partner;
    const struct symbol *field = checks_indexed_field(syntax, first, open);
    bool is_literal =
        root && root->traits.is_array && open == first + 1 && close == open + 2 && word_is_number(open + 1);
    if (is_literal || !word_is(close, "]"))
        return;
    if (field) {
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

void checks_pointer(struct syntax *syntax, struct operand pointer, const struct word *use)
{
    if (pointer.first && pointer.first <= pointer.last)
        syntax_enclose(syntax, pointer.first, pointer.last, opening(syntax, "GN_POINTER", use), ")");
}

void checks_call(struct syntax *syntax, struct word *name, struct operand last)
{
    bool is_load = text_after(name->text, "vload");
    if (is_load || text_after(name->text, "vstore")) {
        long lanes = strtol(name->text + strcspn(name->text, "123468"), NULL, 10);
        lanes = lanes == 3 && strstr(name->text, "a_half") ? 4 : lanes;
        name[1].after = pool_format(syntax->pool, "%lld, %s, %ld, ", syntax_line(syntax, name), name->text,
                                    lanes ? lanes : 1);
        name->instead = is_load ? "GN_LOAD_VECTOR" : "GN_STORE_VECTOR";
    }
    /* These write through their last argument. */
    if (word_is_among(name, " sincos modf frexp fract remquo lgamma_r ") && last.first > name + 2)
        checks_pointer(syntax, last, name + 1);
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

const char *checks_division(struct syntax *syntax, struct operand left, const struct word *sign,
                            struct operand right, enum context context)
{
    if (left.first > left.last || right.first > right.last)
        return NULL;
    if (word_is(sign, "/") && syntax->wants_reals &&
        sign - left.first <= 1 + word_is_among(left.first, " + - "))
        warn_of_whole_quotient(syntax, left.last);
    bool is_safe = right.first == right.last && word_is_number(right.first) &&
                   (word_is_fraction(right.first) || strtod(right.first->text, NULL) != 0);
    /* Any compiler folds two numbers, and multiplies in place of dividing by a power of two. */
    bool is_exact = is_safe && ((left.first == left.last && word_is_number(left.first)) ||
                                frexp(strtod(right.first->text, NULL), &(int){0}) == 0.5);
    if (context == IN_CONSTANT ||
        (syntax->forbids_division ? is_exact : is_safe || word_is_fraction(left.last)))
        return NULL;
    return opening(syntax, "GN_DIVIDE", sign);
}

#include "compute/codegen/syntax.h"

#include <math.h>
#include <stdarg.h>

const char REAL_CONSTANTS[] =
    " M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2 ";
const char WHOLE_CONSTANTS[] =
    " true false CHAR_BIT CHAR_MAX CHAR_MIN SCHAR_MAX SCHAR_MIN UCHAR_MAX SHRT_MAX SHRT_MIN USHRT_MAX INT_MAX"
    " INT_MIN UINT_MAX LONG_MAX LONG_MIN ULONG_MAX FLT_DIG FLT_MANT_DIG FLT_MAX_10_EXP FLT_MAX_EXP "
    "FLT_MIN_10_EXP"
    " FLT_MIN_EXP FLT_RADIX DBL_DIG DBL_MANT_DIG DBL_MAX_10_EXP DBL_MAX_EXP DBL_MIN_10_EXP DBL_MIN_EXP ";

void syntax_enclose(struct syntax *syntax, struct word *first, struct word *last, const char *before,
                    const char *after)
{
    first->before = first->before ? pool_format(syntax->pool, "%s%s", before, first->before) : before;
    last->after = last->after ? pool_format(syntax->pool, "%s%s", last->after, after) : after;
}

void syntax_wrap(struct syntax *syntax, struct word *first, const char *before, const char *after)
{
    syntax_enclose(syntax, first, syntax->at - 1, before, after);
}

const char *syntax_type_text(const struct syntax *syntax, const struct word *first, const struct word *end)
{
    char *text = NULL;
    size_t size;
    FILE *out = mem_stream(&text, &size);
    for (const struct word *word = first; word < end; word++) {
        if (word_is(word, "__attribute__") && word_is(word + 1, "("))
            word = syntax->words + word[1].partner;
        else if (!word_is_among(word, " static extern register inline __inline __inline__ "))
            fprintf(out, " %s", word->text);
    }
    fclose(out);
    const char *kept = pool_text(syntax->pool, text);
    free(text);
    return kept;
}

long long syntax_line(const struct syntax *syntax, const struct word *word)
{
    return (long long)syntax->job->source_line + word->line;
}

const char *syntax_message(const struct syntax *syntax, const struct word *word, const char *text)
{
    return pool_format(syntax->pool, "%s:%lld: %s", syntax->job->source_name, syntax_line(syntax, word),
                       text);
}

void syntax_refuse(struct syntax *syntax, const struct word *word, const char *format, ...)
{
    if (syntax->refusal)
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    syntax->refusal = syntax_message(syntax, word, pool_format(syntax->pool, "error: %s", text));
}

struct word *syntax_after(const struct syntax *syntax, const struct word *word)
{
    return syntax->words + max64(word->partner, word - syntax->words) + (word->text[0] != '\0');
}

/* The first of these texts from this word on, outside any brackets; or else the end. */
static struct word *find(const struct syntax *syntax, struct word *word, const struct word *end,
                         const char *texts)
{
    while (word < end && !word_is_among(word, texts))
        word = syntax_after(syntax, word);
    return word;
}

double syntax_count_turns(struct syntax *syntax, struct word *open)
{
    struct word *close = syntax->words + open->partner, *test = find(syntax, open + 1, close, " ; ") + 1;
    if (test + 2 >= close || !test->is_name || !word_is_among(test + 1, " < <= > >= != "))
        return 1;
    struct word *start = find(syntax, open + 1, test, " = "), *step = find(syntax, test, close, " ; ");
    struct word *stride_at = find(syntax, step, close, " += -= ++ -- *= /= <<= >>= = ");
    int64_t first, bound, stride = 1;
    if (start >= test || !scope_evaluate(syntax, start + 1, find(syntax, start, test, " , ; "), &first) ||
        !scope_evaluate(syntax, test + 2, find(syntax, test, step, " && "), &bound) ||
        word_is_among(stride_at, " *= /= <<= >>= "))
        return 1;
    if (word_is_among(stride_at, " += -= ") &&
        !scope_evaluate(syntax, stride_at + 1, find(syntax, stride_at, close, " , "), &stride))
        stride = 1;
    struct symbol *counter = scope_declare(syntax, test->text, SYMBOL_VARIABLE);
    counter->has_number = true;
    counter->number = fabs((double)bound) > fabs((double)first) ? bound : first;
    double span = fabs((double)bound - (double)first) + word_is_among(test + 1, " <= >= ");
    return fmax(ceil(span / fmax(fabs((double)stride), 1)), 1);
}

bool syntax_is_constant(const struct syntax *syntax, const struct word *word)
{
    for (int64_t depth = 0; word->text[0] && (depth || !word_is_among(word, " , ; ) ")); word++) {
        const struct symbol *symbol = scope_find(syntax, word);
        if (word_is_among(word, " sizeof LEN ") && word[1].text[0]) {
            word = syntax_after(syntax, word + 1);
            while (word_is(word, "["))
                word = syntax_after(syntax, word);
            word--;
        } else if (word->is_name && !(symbol && symbol->is_constant && !symbol->traits.is_array) &&
                   !word_is_among(word, WHOLE_CONSTANTS) && !scope_type(syntax, word, &(struct traits){0})) {
            return false;
        } else {
            depth += word_is_among(word, " ( { [ ") - word_is_among(word, " ) } ] ");
        }
    }
    return true;
}

size_t syntax_count_arguments(const struct syntax *syntax, const struct word *open)
{
    const struct word *close = syntax->words + open->partner;
    size_t count = open + 1 < close && !(word_is(open + 1, "void") && open + 2 == close);
    for (const struct word *word = open + 1; word < close; word = syntax_after(syntax, word))
        count += word_is(word, ",");
    return count;
}

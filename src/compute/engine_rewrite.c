#include "compute/engine_rewrite.h"

#include "job/token.h"

#include <ctype.h>

enum { LONGEST_UNROLLED_SEARCH = 64 };

const char *const REWRITE_FUNCTION_NAMES[MATH_FUNCTION_COUNT] = {"exp", "log", "sin", "cos", "tanh", "pow"};

static const char *const CONSTANTS[] = {"M_E",        "M_LOG2E", "M_LOG10E", "M_LN2",  "M_LN10",
                                        "M_PI",       "M_PI_2",  "M_PI_4",   "M_1_PI", "M_2_PI",
                                        "M_2_SQRTPI", "M_SQRT2", "M_SQRT1_2"};

struct rewriter {
    const struct job *job;
    const struct usage *usage;
    FILE *out;
    struct token before[4]; /* the latest first */
    bool in_pragma, after_pragma, in_macro;
    int64_t braces;
    VEC(bool) brackets; /* for each open [, whether it is a component's */
};

static int position_in(const struct token *token, const char *const *words, size_t count)
{
    for (size_t n = 0; n < count; n++)
        if (token_is(token, words[n]))
            return (int)n;
    return -1;
}

static bool declares_f64(const struct job *job)
{
    bool found = job->real_is_f64;
    for (size_t n = 0; n < job->fields_count; n++)
        found |= job->fields[n].type == TYPE_F64;
    for (size_t n = 0; n < job->params_count; n++)
        found |= job->params[n].type == TYPE_F64;
    for (size_t n = 0; n < job->scalars_count; n++)
        found |= job->scalars[n].type == TYPE_F64;
    for (size_t n = 0; n < job->tables_count; n++)
        found |= job->tables[n].type == TYPE_F64;
    return found;
}

struct usage rewrite_usage(const struct job *job, bool own_functions)
{
    /* A monitor's terms are doubles. */
    struct usage usage = {.f64 = declares_f64(job) || job->monitor.values_count};
    for (struct token token = {job->source}; token_next(&token);) {
        int function = position_in(&token, REWRITE_FUNCTION_NAMES, MATH_FUNCTION_COUNT);
        if (function >= 0)
            usage.functions[function] = own_functions;
        usage.f64 |= token.is_word && memmem(token.text, token.length, "double", strlen("double"));
    }
    return usage;
}

static bool has_any(const struct token *token, const char *letters)
{
    for (size_t n = 0; n < token->length; n++)
        if (strchr(letters, token->text[n]))
            return true;
    return false;
}

static bool is_bare_fraction(const struct token *token)
{
    char first = token->text[0], last = token->text[token->length - 1];
    if (token->length < 2 || !(isdigit((uint8_t)first) || first == '.') ||
        !(isdigit((uint8_t)last) || last == '.'))
        return false;
    return has_any(token, has_any(token, "xX") ? "pP" : ".eE");
}

/* The field in `NEXT(field)` just before this token, or -1. */
static int next_field(const struct rewriter *rewriter)
{
    const struct token *before = rewriter->before;
    if (!token_is(&before[3], "NEXT") || !token_is(&before[2], "(") || !token_is(&before[0], ")"))
        return -1;
    for (size_t f = 0; f < rewriter->job->fields_count; f++)
        if (token_is(&before[1], rewriter->job->fields[f].name))
            return (int)f;
    return -1;
}

static bool is_large_count(const struct job *job, const struct token *token)
{
    for (size_t n = 0; token->is_word && n < job->params_count; n++)
        if (token_is(token, job->params[n].name))
            return job->params[n].value > LONGEST_UNROLLED_SEARCH;
    return isdigit((uint8_t)token->text[0]) && strtod(token->text, NULL) > LONGEST_UNROLLED_SEARCH;
}

/* Whether the `for` at this token has a large bound and a `break`. Unrolling that takes long, and gains
 * little. */
static bool is_long_search(const struct job *job, struct token token)
{
    bool is_long = false, in_header = true;
    for (int64_t depth = 0; (in_header || is_long) && token_next(&token);) {
        depth +=
            token_is(&token, "(") + token_is(&token, "{") - token_is(&token, ")") - token_is(&token, "}");
        is_long |= in_header && is_large_count(job, &token);
        in_header &= depth > 0;
        if (token_is(&token, "break"))
            return true;
        if (depth <= 0 && (token_is(&token, ";") || token_is(&token, "}")))
            break;
    }
    return false;
}

static void write_prefix(struct rewriter *rewriter, const struct token *token)
{
    int function = position_in(token, REWRITE_FUNCTION_NAMES, MATH_FUNCTION_COUNT);
    if (function >= 0 && rewriter->usage->functions[function])
        fputs("gn_", rewriter->out);
    /* A row vectorises only if no loop is left in it. The user's own pragma has the last word. */
    if (token_is(token, "for") && !rewriter->after_pragma && !is_long_search(rewriter->job, *token))
        fputs("GN_UNROLL ", rewriter->out);
    if (token_is(token, "]") && rewriter->brackets.count && rewriter->brackets.at[--rewriter->brackets.count])
        fputc(')', rewriter->out);
}

static void write_suffix(struct rewriter *rewriter, const struct token *token)
{
    int constant = position_in(token, CONSTANTS, COUNT_OF(CONSTANTS));
    if (!rewriter->job->real_is_f64 && !rewriter->in_pragma && (constant >= 0 || is_bare_fraction(token)))
        fputs(constant >= 0 ? "_F" : "f", rewriter->out);
    bool in_function = token->directive ? rewriter->in_macro : rewriter->braces > 0;
    if (rewriter->usage->hides_comparisons && in_function && (token_is(token, "==") || token_is(token, "!=")))
        fputs(" GN_LATE_ZERO + ", rewriter->out);
    if (token_is(token, "[")) {
        int field = next_field(rewriter);
        vec_push(&rewriter->brackets, field >= 0);
        if (field >= 0)
            fprintf(rewriter->out, "GN_COMPONENT(%d, ", field);
    }
}

static void remember(struct rewriter *rewriter, const struct token *token)
{
    const struct token *before = rewriter->before;
    rewriter->in_pragma =
        token->directive == 2 ? token_is(token, "pragma") : rewriter->in_pragma && token->directive > 2;
    rewriter->after_pragma = rewriter->in_pragma || token_is(token, "_Pragma") ||
                             token_is(token, "opencl_unroll_hint") ||
                             (rewriter->after_pragma && !token->is_word);
    rewriter->in_macro = token->directive == 2 ? token_is(token, "define") : rewriter->in_macro;
    rewriter->braces += token->directive ? 0 : token_is(token, "{") - token_is(token, "}");
    memmove(rewriter->before + 1, before, sizeof rewriter->before - sizeof *token);
    rewriter->before[0] = *token;
}

void rewrite_kernel(const struct job *job, const struct usage *usage, FILE *out)
{
    struct rewriter rewriter = {job, usage, out, .before = {{""}, {""}, {""}, {""}}};
    const char *copied = job->source;
    for (struct token token = {job->source}; token_next(&token); copied = token.text + token.length) {
        fwrite(copied, 1, (size_t)(token.text - copied), out);
        write_prefix(&rewriter, &token);
        fwrite(token.text, 1, token.length, out);
        write_suffix(&rewriter, &token);
        remember(&rewriter, &token);
    }
    fputs(copied, out);
    vec_free(&rewriter.brackets);
}

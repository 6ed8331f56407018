#include "compute/codegen/rewrite.h"

#include "base/map.h"
#include "base/random.h"
#include "job/token.h"

#include <ctype.h>
#include <math.h>

enum { LONGEST_UNROLLED_SEARCH = 64, MOST_UNROLLED_TRIPS = 1024, DEEPEST_SURVEY = 32 };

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
    struct map constants; /* the digits of each `#define N 9` and `const int N = 9` so far */
    VEC(bool) brackets;   /* for each open [, whether it is a component's */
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
    if (own_functions)
        usage.functions = functions_find(job->source);
    for (struct token token = {.text = job->source}; token_next(&token);)
        usage.f64 |= token.is_word && memmem(token.text, token.length, "double", strlen("double"));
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

/* What a word of a loop's header stands for, as far as it could be the loop's bound; else 0. */
static double size_of(const struct rewriter *rewriter, const struct token *token)
{
    const struct job *job = rewriter->job;
    if (!token->is_word)
        return isdigit((uint8_t)token->text[0]) ? strtod(token->text, NULL) : 0;
    for (size_t n = 0; n < job->params_count; n++)
        if (token_is(token, job->params[n].name))
            return fabs(job->params[n].value);
    for (size_t n = 0; n < job->tables_count; n++)
        if (token_is(token, job->tables[n].name))
            return (double)job->tables[n].entries.size / (double)type_bytes(job->tables[n].type);
    int axis = position_in(token, (const char *const[]){"NI", "NJ", "NK"}, (size_t)job->axes);
    if (axis >= 0)
        return (double)job->shape[3 - job->axes + axis];
    const char *digits = map_get(&rewriter->constants, hash_bytes(token->text, token->length));
    return digits ? strtod(digits, NULL) : 0;
}

struct loop {
    double trips, all_trips; /* guesses: its own, and with those of the loops in it */
    bool breaks;
};

/* Moves from a `for` to the last token of its statement. */
static struct loop survey_loop(const struct rewriter *rewriter, struct token *token, int nesting)
{
    double bound = 0, sides = 1, inner_turns = 1;
    bool in_header = true, breaks = false;
    for (int64_t depth = 0; token_next(token);) {
        if (token_is(token, "for") && nesting < DEEPEST_SURVEY) {
            struct loop inner = survey_loop(rewriter, token, nesting + 1);
            inner_turns = fmax(inner_turns, inner.all_trips);
            breaks |= inner.breaks;
        } else {
            depth +=
                token_is(token, "(") + token_is(token, "{") - token_is(token, ")") - token_is(token, "}");
        }
        bound = in_header ? fmax(bound, size_of(rewriter, token)) : bound;
        sides = in_header && token_is(token, "-") ? 2 : sides;
        in_header &= depth > 0;
        breaks |= token_is(token, "break");
        if (depth <= 0 && (token_is(token, ";") || token_is(token, "}")))
            break;
    }
    double trips = fmax(sides * bound, 1);
    return (struct loop){.trips = trips, .all_trips = trips * inner_turns, .breaks = breaks};
}

/* Unrolling a long loop can take the compiler minutes, and gains little if the loop is a search. */
static bool is_worth_unrolling(const struct rewriter *rewriter, struct token token)
{
    struct loop loop = survey_loop(rewriter, &token, 0);
    return loop.all_trips <= MOST_UNROLLED_TRIPS && !(loop.breaks && loop.trips > LONGEST_UNROLLED_SEARCH);
}

static void write_prefix(struct rewriter *rewriter, const struct token *token)
{
    /* A row vectorises only if no loop is left in it. The user's own pragma has the last word. */
    if (token_is(token, "for") && !rewriter->after_pragma && is_worth_unrolling(rewriter, *token))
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
    const struct token *name = token_is(&before[1], "define") ? &before[0] : NULL;
    if (token_is(&before[0], "=") && (token_is(&before[3], "const") || token_is(&before[3], "constant")))
        name = &before[1];
    if (name && isdigit((uint8_t)token->text[0]))
        map_put(&rewriter->constants, hash_bytes(name->text, name->length), (void *)token->text);
    memmove(rewriter->before + 1, before, sizeof rewriter->before - sizeof *token);
    rewriter->before[0] = *token;
}

void rewrite_kernel(const struct job *job, const struct usage *usage, FILE *out)
{
    struct rewriter rewriter = {.job = job, .usage = usage, .out = out, .before = {{""}, {""}, {""}, {""}}};
    const char *copied = job->source;
    for (struct token token = {.text = job->source}; token_next(&token); copied = token.text + token.length) {
        fwrite(copied, 1, (size_t)(token.text - copied), out);
        write_prefix(&rewriter, &token);
        fwrite(token.text, 1, token.length, out);
        write_suffix(&rewriter, &token);
        remember(&rewriter, &token);
    }
    fputs(copied, out);
    vec_free(&rewriter.brackets);
    map_free(&rewriter.constants);
}

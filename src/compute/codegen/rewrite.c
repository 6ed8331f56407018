#include "compute/codegen/rewrite.h"

#include "compute/codegen/grammar.h"
#include "job/macros.h"

#include <ctype.h>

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

/* Ends the list with a few empty words, of which the first closes whatever is left open. */
static void pair_brackets(word_list *words)
{
    VEC(int32_t) open = {0};
    int32_t count = (int32_t)words->count, last_line = count ? vec_last(words)->line : 0;
    for (int32_t n = 0; n < count; n++) {
        words->at[n].partner = word_is_among(&words->at[n], " ( [ { ") ? count : 0;
        if (words->at[n].partner)
            vec_push(&open, n);
        else if (open.count && word_is_among(&words->at[n], " ) ] } "))
            words->at[open.at[--open.count]].partner = n;
    }
    for (int n = 0; n < 4; n++)
        vec_push(words, (struct word){.text = "", .line = last_line});
    vec_free(&open);
}

static const char *suffix_of(const struct job *job, const struct word *word)
{
    if (job->real_is_f64)
        return "";
    if (!word_is_fraction(word))
        return word->is_name && word_is_among(word, REAL_CONSTANTS) ? "_F" : "";
    char last = word->text[strlen(word->text) - 1];
    return isdigit((uint8_t)last) || last == '.' ? "f" : "";
}

static const char *write_words(const struct job *job, const word_list *words, struct pool *pool)
{
    char *text = NULL;
    size_t size;
    FILE *out = mem_stream(&text, &size);
    int32_t line = 0;
    for (const struct word *word = words->at; word->text[0]; word++) {
        /* A directive among a macro's arguments has the macro's line. */
        line += word > words->at && (word->is_directive || word[-1].is_directive) && line >= word->line &&
                fputc('\n', out);
        for (; line < word->line; line++)
            fputc('\n', out);
        fprintf(out, " %s%s%s%s", word->before ? word->before : "",
                word->instead ? word->instead : word->text, suffix_of(job, word),
                word->after ? word->after : "");
    }
    fclose(out);
    const char *kept = pool_text(pool, text);
    free(text);
    return kept;
}

static void settle_params(struct syntax *syntax, struct rewrite_options options, struct rewritten *rewritten)
{
    const struct job *job = syntax->job;
    vec_each (use, &syntax->param_uses) {
        syntax->fixed_params[use->param] |=
            options.fixes_params || !type_is_float(job->params[use->param].type);
        if (syntax->fixed_params[use->param])
            continue;
        use->word->instead = pool_format(syntax->pool, "GN_PARAM(%s)", use->word->text);
        rewritten->has_free_params = true;
    }
}

/* Whether a word would leave the arithmetic's bits to the compiler. */
static bool is_inexact(const struct word *word, struct pool *pool)
{
    const char *name = text_after(word->text, "__builtin_");
    if (name && *name)
        return functions_has(name) || functions_has(pool_format(pool, "%.*s", (int)strlen(name) - 1, name));
    return (word->is_directive || word->text[0] == '"') &&
           ((strstr(word->text, "FP_CONTRACT") && !strstr(word->text, "OFF")) ||
            strstr(word->text, "clang fp") || strstr(word->text, "float_control"));
}

bool rewrite_kernel(const struct job *job, struct rewrite_options options, struct pool *pool,
                    struct rewritten *rewritten, struct error *error)
{
    struct pool scratch = {0};
    word_list words = {0};
    bool ok = macros_expand(job, &scratch, &words, error);
    if (!ok)
        words.count = 0;
    pair_brackets(&words);
    struct syntax syntax = {.job = job,
                            .pool = &scratch,
                            .hides_comparisons = options.hides_comparisons,
                            .forbids_division = options.forbids_division,
                            .words = words.at,
                            .wants_reals = true,
                            .warnings = "",
                            .fixed_params = pool_alloc(pool, job->params_count, sizeof(bool))};
    *rewritten = (struct rewritten){.has_f64 = declares_f64(job),
                                    .forbids_division = options.forbids_division,
                                    .fixed_params = syntax.fixed_params};
    for (const struct word *word = words.at; word->text[0]; word++) {
        if (!job->fast_math && is_inexact(word, &scratch))
            syntax_refuse(&syntax, word,
                          "%s gives other bits on other devices; do without it, or set math: fast",
                          word->text);
        rewritten->has_f64 |= word->is_name && strstr(word->text, "double");
        if (word->is_name && options.own_functions)
            functions_mention(&rewritten->functions, word->text);
        if (options.forbids_division && word_is(word + 1, "(") && functions_divides(word->text))
            rewritten->inexact_call = pool_text(pool, word->text);
    }
    grammar_follow(&syntax);
    settle_params(&syntax, options, rewritten);
    rewritten->text = write_words(job, &words, pool);
    rewritten->warnings = pool_text(pool, syntax.warnings);
    ok = ok && (!syntax.refusal || error_set(error, EXIT_BAD_INPUT, "%s", syntax.refusal));
    map_free(&syntax.symbols);
    map_free(&syntax.cell_names);
    vec_free(&syntax.declared);
    vec_free(&syntax.param_uses);
    vec_free(&words);
    pool_free(&scratch);
    return ok;
}

#include "compute/codegen/macros.h"

#include "base/random.h"
#include "job/token.h"

#include <stdarg.h>
#include <stdio.h>

enum { DEEPEST_ARGUMENTS = 256, WORDS_READ_FOR_ONE = 4 };

typedef VEC(word_list) argument_list;

/* Some words that are being expanded. Pending ones below the floor are not theirs. */
struct input {
    size_t floor;
    bool reads_source;
};

void macros_fail(struct preprocessor *preprocessor, int32_t line, const char *format, ...)
{
    if (preprocessor->has_failed)
        return;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    preprocessor->has_failed = true;
    error_format(preprocessor->error, EXIT_BAD_INPUT, "%s:%lld: error: %s", preprocessor->job->source_name,
                 (long long)preprocessor->job->source_line + line, text);
}

/* The bytes count too, as pasting makes few words of many. */
static void count_work(struct preprocessor *preprocessor, const struct word *word)
{
    preprocessor->made += 1 + (int64_t)(strlen(word->text) / sizeof *word);
    if (preprocessor->made > (int64_t)WORDS_READ_FOR_ONE * MOST_WORDS ||
        preprocessor->pending.count > MOST_WORDS)
        macros_fail(preprocessor, word->line,
                    "the macros expand to more than %d tokens; use a function or a loop", MOST_WORDS);
}

static bool read_word(struct preprocessor *preprocessor, struct input input, struct word *word)
{
    while (preprocessor->pending.count > input.floor) {
        struct pending next = preprocessor->pending.at[--preprocessor->pending.count];
        if (!next.ends) {
            *word = next.word;
            count_work(preprocessor, word);
            return !preprocessor->has_failed;
        }
        next.ends->is_active = false;
    }
    return input.reads_source && directives_read(preprocessor, word) && !preprocessor->has_failed;
}

static void put_back(struct preprocessor *preprocessor, const struct word *words, size_t count)
{
    while (count--)
        vec_push(&preprocessor->pending, (struct pending){.word = words[count]});
}

static struct macro *macro_of(const struct preprocessor *preprocessor, struct word *word)
{
    struct macro *macro =
        word->is_name && !word->is_spent ? map_get(&preprocessor->macros, hash_text(word->text)) : NULL;
    word->is_spent |= macro && macro->is_active;
    return word->is_spent ? NULL : macro;
}

/* After the opening bracket. */
static void read_arguments(struct preprocessor *preprocessor, struct input input, const struct macro *macro,
                           const struct word *name, argument_list *arguments)
{
    struct word word;
    vec_push(arguments, (word_list){0});
    for (int64_t depth = 0; read_word(preprocessor, input, &word);) {
        depth += word_is(&word, "(") - word_is(&word, ")");
        macro_of(preprocessor, &word);
        if (depth < 0) {
            if (macro->is_variadic && arguments->count + 1 == macro->parameter_count)
                vec_push(arguments, (word_list){0});
            size_t given = arguments->count - (!macro->parameter_count && !vec_last(arguments)->count);
            if (given != macro->parameter_count)
                macros_fail(preprocessor, name->line, "macro '%.80s' takes %zu arguments, and is given %zu",
                            name->text, macro->parameter_count, given);
            return;
        }
        if (!depth && word_is(&word, ",") &&
            !(macro->is_variadic && arguments->count == macro->parameter_count))
            vec_push(arguments, (word_list){0});
        else
            vec_push(vec_last(arguments), word);
    }
    macros_fail(preprocessor, name->line, "a ) is missing after the arguments of macro '%.80s'", name->text);
}

static const word_list *argument_for(const struct macro *macro, const argument_list *arguments,
                                     const struct word *word)
{
    for (size_t n = 0; word < macro->body + macro->body_count && word->is_name && n < macro->parameter_count;
         n++)
        if (word_is(word, macro->parameters[n].text))
            return &arguments->at[n];
    return NULL;
}

const char *macros_spell(const struct word *words, size_t count, struct pool *pool)
{
    size_t size = 1;
    for (size_t n = 0; n < count; n++)
        size += strlen(words[n].text) + 1;
    char *text = pool_alloc(pool, size, 1), *end = text;
    for (size_t n = 0; n < count; n++)
        end = stpcpy(
            stpcpy(end, n && (words[n].is_spaced || words[n].origin != words[n - 1].origin + 1) ? " " : ""),
            words[n].text);
    return text;
}

static struct word quote(const word_list *argument, struct pool *pool)
{
    const char *text = macros_spell(argument->at, argument->count, pool);
    char *quoted = pool_alloc(pool, 2 * strlen(text) + 3, 1), *end = quoted;
    for (*end++ = '"'; *text; *end++ = *text++)
        if (*text == '"' || *text == '\\')
            *end++ = '\\';
    *end = '"';
    return (struct word){.text = quoted};
}

static void paste(struct word *left, const struct word *right, struct pool *pool)
{
    left->text = pool_format(pool, "%s%s", left->text, right->text);
    left->is_spent = false;
}

/* `, ## __VA_ARGS__` drops its comma if there are none, as in GNU C. */
static void substitute(struct preprocessor *preprocessor, const struct macro *macro,
                       const argument_list *arguments, word_list *out)
{
    const struct word *end = macro->body + macro->body_count;
    bool has_left = false;
    for (const struct word *word = macro->body; word < end && !preprocessor->has_failed; word++) {
        bool is_pasted = word_is(word, "##") && word + 1 < end;
        word += is_pasted;
        const word_list *argument = argument_for(macro, arguments, word);
        const word_list *quoted = word_is(word, "#") ? argument_for(macro, arguments, word + 1) : NULL;
        size_t first = out->count;
        if (quoted) {
            vec_push(out, quote(quoted, preprocessor->pool));
            word++;
        } else if (!argument) {
            vec_push(out, *word);
        } else if (is_pasted || (word + 1 < end && word_is(word + 1, "##"))) {
            vec_each (given, argument)
                vec_push(out, *given);
        } else {
            macros_expand_words(preprocessor, argument->at, argument->count, out);
        }
        if (is_pasted && has_left && word_is(&out->at[first - 1], ",") && macro->is_variadic) {
            out->count -= out->count == first;
        } else if (is_pasted && has_left && out->count > first) {
            paste(&out->at[first - 1], &out->at[first], preprocessor->pool);
            count_work(preprocessor, &out->at[first - 1]);
            vec_cut(out->at, &out->count, first, 1, sizeof *out->at);
        }
        has_left = out->count > first || (is_pasted && has_left && out->count);
    }
}

/* Gives false if the name stands without the arguments that it needs. */
static bool replace(struct preprocessor *preprocessor, struct input input, struct macro *macro,
                    const struct word *name)
{
    argument_list arguments = {0};
    word_list replacement = {0};
    struct word next;
    if (macro->takes_arguments) {
        if (!read_word(preprocessor, input, &next))
            return false;
        if (!word_is(&next, "(")) {
            put_back(preprocessor, &next, 1);
            return false;
        }
        read_arguments(preprocessor, input, macro, name, &arguments);
    }
    substitute(preprocessor, macro, &arguments, &replacement);
    vec_each (word, &replacement)
        word->line = name->line;
    macro->is_active = true;
    vec_push(&preprocessor->pending, (struct pending){.ends = macro});
    put_back(preprocessor, replacement.at, replacement.count);
    vec_each (argument, &arguments)
        vec_free(argument);
    vec_free(&arguments);
    vec_free(&replacement);
    return true;
}

static void expand(struct preprocessor *preprocessor, struct input input, word_list *out)
{
    for (struct word word; read_word(preprocessor, input, &word);) {
        struct macro *macro = macro_of(preprocessor, &word);
        if (macro && replace(preprocessor, input, macro, &word))
            continue;
        if (word_is(&word, "__LINE__"))
            word = (struct word){.text = pool_format(preprocessor->pool, "%lld",
                                                     (long long)preprocessor->job->source_line + word.line),
                                 .line = word.line};
        vec_push(out, word);
        if (out->count > MOST_WORDS)
            macros_fail(preprocessor, word.line,
                        "the macros expand to more than %d tokens; use a function or a loop", MOST_WORDS);
    }
}

void macros_expand_words(struct preprocessor *preprocessor, const struct word *words, size_t count,
                         word_list *out)
{
    struct input input = {.floor = preprocessor->pending.count};
    if (++preprocessor->depth > DEEPEST_ARGUMENTS && count)
        macros_fail(preprocessor, words->line, "macros are nested more than %d deep", DEEPEST_ARGUMENTS);
    put_back(preprocessor, words, count);
    expand(preprocessor, input, out);
    preprocessor->pending.count = input.floor;
    preprocessor->depth--;
}

static void split_source(struct preprocessor *preprocessor)
{
    word_list *source = &preprocessor->source;
    size_t directive = 0;
    for (struct token token = {.text = preprocessor->job->source};
         token_next(&token) && !preprocessor->has_failed;) {
        token.length = strncmp(token.text, "...", 3) ? token.length : 3;
        directive = token.directive == 1 ? source->count : directive;
        vec_push(source, (struct word){.text = memcpy(pool_alloc(preprocessor->pool, token.length + 1, 1),
                                                      token.text, token.length),
                                       .line = (int32_t)token.line,
                                       .origin = (int32_t)source->count,
                                       .is_name = token.is_word,
                                       .is_spaced = token.spaced,
                                       .is_directive = token.directive == 1});
        if (token.directive)
            source->at[directive].partner = (int32_t)source->count;
        if (source->count > MOST_WORDS)
            macros_fail(preprocessor, (int32_t)token.line,
                        "the kernel has more than %d tokens; put its numbers in a table", MOST_WORDS);
    }
}

bool macros_expand(const struct job *job, struct pool *pool, word_list *words, struct error *error)
{
    struct preprocessor preprocessor = {.job = job, .pool = pool, .error = error};
    split_source(&preprocessor);
    expand(&preprocessor, (struct input){.reads_source = true}, words);
    if (preprocessor.conditions.count)
        macros_fail(&preprocessor, vec_last(&preprocessor.conditions)->line, "this #if has no #endif");
    vec_free(&preprocessor.source);
    vec_free(&preprocessor.conditions);
    vec_free(&preprocessor.pending);
    map_free(&preprocessor.macros);
    return !preprocessor.has_failed;
}

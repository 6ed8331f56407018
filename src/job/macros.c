#include "job/macros.h"

#include "base/map.h"
#include "base/random.h"
#include "job/names.h"
#include "job/token.h"

#include <stdarg.h>
#include <stdio.h>

struct macro {
    const struct word *parameters, *body;
    size_t parameter_count, body_count;
    bool takes_arguments, is_variadic;
    bool is_active; /* its replacement is being read */
};

/* Words to be read before the source's next, the first of them last; and where a macro's end. */
struct pending {
    struct word word;
    struct macro *ends;
};

struct conditional {
    bool is_taken, was_taken;
    int32_t line;
};

struct preprocessor {
    const struct job *job;
    struct pool *pool;
    struct error *error;
    bool has_failed;
    word_list source; /* a directive's first word is marked as one, and its partner is where it ends */
    size_t next;
    struct map macros;
    VEC(struct conditional) conditions;
    VEC(struct pending) pending;
    int64_t made, depth;
};

__attribute__((format(printf, 3, 4))) static void fail(struct preprocessor *preprocessor, int32_t line,
                                                       const char *format, ...);
/* Appends the expansion of just these words. */
static void expand_words(struct preprocessor *preprocessor, const struct word *words, size_t count,
                         word_list *out);
/* The words as one text. */
static const char *spell_words(const struct word *words, size_t count, struct pool *pool);

/* Of the compiler's macros, a kernel sees those that every device has. */
static bool is_defined(const struct preprocessor *preprocessor, const struct word *name)
{
    return map_get(&preprocessor->macros, hash_text(name->text)) || name_is_standard_macro(name->text) ||
           word_is_among(name, " __OPENCL_VERSION__ __OPENCL_C_VERSION__ __ENDIAN_LITTLE__ cl_khr_fp64 ");
}

static enum meaning look_up(const void *context, const struct word *name, int64_t *number)
{
    const char *version = text_after(name->text, "CL_VERSION_1_");
    *number = version                            ? 100 + 10 * (*version - '0')
              : strstr(name->text, "_VERSION__") ? 120
                                                 : is_defined(context, name);
    return version || !name_is_standard_macro(name->text) ? MEANS_NUMBER : MEANS_NOTHING;
}

static bool holds(struct preprocessor *preprocessor, const struct word *name, const struct word *end)
{
    word_list asked = {0}, expanded = {0};
    int64_t value = 0;
    if (word_is_among(name, " ifdef ifndef ") && name + 1 < end)
        return is_defined(preprocessor, name + 1) == word_is(name, "ifdef");
    for (const struct word *word = name + 1; word < end; word++) {
        vec_push(&asked, *word);
        if (!word_is(word, "defined") || word + 1 == end)
            continue;
        bool has_brackets = word + 3 < end && word_is(word + 1, "(");
        *vec_last(&asked) =
            (struct word){.text = is_defined(preprocessor, word + 1 + has_brackets) ? "1" : "0"};
        word += 1 + 2 * has_brackets;
    }
    expand_words(preprocessor, asked.at, asked.count, &expanded);
    if (!expanded.count || !words_evaluate(expanded.at, expanded.at + expanded.count,
                                           (struct glossary){look_up, preprocessor}, &value))
        fail(preprocessor, name->line,
             "#%s takes an expression of whole numbers and of the kernel's own macros", name->text);
    vec_free(&asked);
    vec_free(&expanded);
    return value;
}

static bool is_skipping(const struct preprocessor *preprocessor)
{
    return preprocessor->conditions.count && !vec_last(&preprocessor->conditions)->is_taken;
}

static void follow_condition(struct preprocessor *preprocessor, const struct word *name,
                             const struct word *end)
{
    if (word_is_among(name, " if ifdef ifndef ")) {
        struct conditional opened = {.was_taken = is_skipping(preprocessor), .line = name->line};
        vec_push(&preprocessor->conditions, opened);
    }
    if (!preprocessor->conditions.count) {
        fail(preprocessor, name->line, "this #%s has no #if", name->text);
    } else if (word_is(name, "endif")) {
        preprocessor->conditions.count--;
    } else {
        struct conditional *condition = vec_last(&preprocessor->conditions);
        condition->is_taken =
            !condition->was_taken && (word_is(name, "else") || holds(preprocessor, name, end));
        condition->was_taken |= condition->is_taken;
    }
}

/* Returns where the body begins. */
static const struct word *read_parameters(struct preprocessor *preprocessor, struct macro *macro,
                                          const struct word *word, const struct word *end)
{
    struct word *parameters = pool_alloc(preprocessor->pool, (size_t)(end - word), sizeof *parameters);
    macro->takes_arguments = true;
    macro->parameters = parameters;
    for (const struct word *first = word++; word < end; word++) {
        if (word_is(word, ")"))
            return word + 1;
        if (word->is_name || (word_is(word, "...") && !word[-1].is_name))
            parameters[macro->parameter_count++].text = word->is_name ? word->text : "__VA_ARGS__";
        else if (!word_is_among(word, " , ... ") || word == first + 1)
            break;
        macro->is_variadic |= word_is(word, "...");
    }
    fail(preprocessor, end[-1].line, "a macro's parameters are names between commas, and end with )");
    return end;
}

static void define(struct preprocessor *preprocessor, const struct word *name, const struct word *end)
{
    struct macro *macro = pool_alloc(preprocessor->pool, 1, sizeof *macro);
    macro->body = name + 1;
    if (macro->body < end && word_is(macro->body, "(") && !macro->body->is_spaced)
        macro->body = read_parameters(preprocessor, macro, macro->body, end);
    macro->body_count = (size_t)(end - macro->body);
    map_put(&preprocessor->macros, hash_text(name->text), macro);
}

/* A loop's pragma may name a macro. */
static struct word hand_on(struct preprocessor *preprocessor, const struct word *first,
                           const struct word *end)
{
    word_list words = {0};
    const struct word *rest = end - first > 3 && word_is_among(first + 2, " unroll clang ") ? first + 3 : end;
    for (const struct word *word = first; word < rest; word++)
        vec_push(&words, *word);
    expand_words(preprocessor, rest, (size_t)(end - rest), &words);
    struct word line = {.text = spell_words(words.at, words.count, preprocessor->pool),
                        .line = first->line,
                        .is_directive = true};
    vec_free(&words);
    return line;
}

/* Follows the directives up to the source's next word that counts. Gives false at the end. Those that are no
 * #define, #undef or condition are the compiler's. */
static bool read_source(struct preprocessor *preprocessor, struct word *word)
{
    while (preprocessor->next < preprocessor->source.count && !preprocessor->has_failed) {
        const struct word *first = &preprocessor->source.at[preprocessor->next++], *name = first + 1;
        if (!first->is_directive && !is_skipping(preprocessor)) {
            *word = *first;
            return true;
        }
        if (!first->is_directive)
            continue;
        const struct word *end = preprocessor->source.at + (preprocessor->next = (size_t)first->partner);
        bool has_subject = name + 1 < end && name[1].is_name;
        if (name < end && word_is_among(name, " if ifdef ifndef elif else endif ")) {
            follow_condition(preprocessor, name, end);
        } else if (name == end || is_skipping(preprocessor) || word_is(name, "line")) {
            continue;
        } else if (word_is(name, "define") && has_subject) {
            define(preprocessor, name + 1, end);
        } else if (word_is(name, "undef") && has_subject) {
            map_remove(&preprocessor->macros, hash_text(name[1].text));
        } else {
            *word = hand_on(preprocessor, first, end);
            return true;
        }
    }
    return false;
}

enum { DEEPEST_ARGUMENTS = 256, WORDS_READ_FOR_ONE = 4 };

typedef VEC(word_list) argument_list;

/* Some words that are being expanded. Pending ones below the floor are not theirs. */
struct input {
    size_t floor;
    bool reads_source;
};

static void fail(struct preprocessor *preprocessor, int32_t line, const char *format, ...)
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
        fail(preprocessor, word->line, "the macros expand to more than %d tokens; use a function or a loop",
             MOST_WORDS);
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
    return input.reads_source && read_source(preprocessor, word) && !preprocessor->has_failed;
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
                fail(preprocessor, name->line, "macro '%.80s' takes %zu arguments, and is given %zu",
                     name->text, macro->parameter_count, given);
            return;
        }
        if (!depth && word_is(&word, ",") &&
            !(macro->is_variadic && arguments->count == macro->parameter_count))
            vec_push(arguments, (word_list){0});
        else
            vec_push(vec_last(arguments), word);
    }
    fail(preprocessor, name->line, "a ) is missing after the arguments of macro '%.80s'", name->text);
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

static const char *spell_words(const struct word *words, size_t count, struct pool *pool)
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
    const char *text = spell_words(argument->at, argument->count, pool);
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
            expand_words(preprocessor, argument->at, argument->count, out);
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
            fail(preprocessor, word.line,
                 "the macros expand to more than %d tokens; use a function or a loop", MOST_WORDS);
    }
}

static void expand_words(struct preprocessor *preprocessor, const struct word *words, size_t count,
                         word_list *out)
{
    struct input input = {.floor = preprocessor->pending.count};
    if (++preprocessor->depth > DEEPEST_ARGUMENTS && count)
        fail(preprocessor, words->line, "macros are nested more than %d deep", DEEPEST_ARGUMENTS);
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
            fail(preprocessor, (int32_t)token.line,
                 "the kernel has more than %d tokens; put its numbers in a table", MOST_WORDS);
    }
}

bool macros_expand(const struct job *job, struct pool *pool, word_list *words, struct error *error)
{
    struct preprocessor preprocessor = {.job = job, .pool = pool, .error = error};
    split_source(&preprocessor);
    expand(&preprocessor, (struct input){.reads_source = true}, words);
    if (preprocessor.conditions.count)
        fail(&preprocessor, vec_last(&preprocessor.conditions)->line, "this #if has no #endif");
    vec_free(&preprocessor.source);
    vec_free(&preprocessor.conditions);
    vec_free(&preprocessor.pending);
    map_free(&preprocessor.macros);
    return !preprocessor.has_failed;
}

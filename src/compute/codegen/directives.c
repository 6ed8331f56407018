/* Follows a kernel's #define, #undef and conditions. Any other directive is the compiler's. */
#include "base/random.h"
#include "compute/codegen/macros.h"
#include "job/names.h"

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
    macros_expand_words(preprocessor, asked.at, asked.count, &expanded);
    if (!expanded.count || !words_evaluate(expanded.at, expanded.at + expanded.count,
                                           (struct glossary){look_up, preprocessor}, &value))
        macros_fail(preprocessor, name->line,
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
        struct condition opened = {.was_taken = is_skipping(preprocessor), .line = name->line};
        vec_push(&preprocessor->conditions, opened);
    }
    if (!preprocessor->conditions.count) {
        macros_fail(preprocessor, name->line, "this #%s has no #if", name->text);
    } else if (word_is(name, "endif")) {
        preprocessor->conditions.count--;
    } else {
        struct condition *condition = vec_last(&preprocessor->conditions);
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
    macros_fail(preprocessor, end[-1].line, "a macro's parameters are names between commas, and end with )");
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
    macros_expand_words(preprocessor, rest, (size_t)(end - rest), &words);
    struct word line = {.text = macros_spell(words.at, words.count, preprocessor->pool),
                        .line = first->line,
                        .is_directive = true};
    vec_free(&words);
    return line;
}

bool directives_read(struct preprocessor *preprocessor, struct word *word)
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

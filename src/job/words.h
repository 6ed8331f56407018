/* A kernel as a list of tokens with its macros expanded, and what the engine writes around each. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

enum { MOST_WORDS = 4000000 }; /* that macros may make of a kernel */

struct word {
    const char *text;
    const char *before, *instead, *after; /* NULL for nothing */
    int32_t line;                         /* from 0; a macro's words have that of its use */
    int32_t origin;                       /* its number among the source's tokens */
    int32_t partner;                      /* of a bracket */
    bool is_name;
    bool is_spaced;    /* from the word before, in the source */
    bool is_directive; /* the text is a whole line for the compiler, such as a #pragma */
    bool is_spent;     /* a macro's name within that macro, which stays as it is */
};

typedef VEC(struct word) word_list;

static inline bool word_is(const struct word *word, const char *text)
{
    return word->text[0] == text[0] && !strcmp(word->text, text);
}

/* Each text in the list stands between spaces. */
bool word_is_among(const struct word *word, const char *list);
/* Such as 0.5 and 1e3, with or without a suffix. */
bool word_is_fraction(const struct word *word);
bool word_is_number(const struct word *word);

static inline bool word_assigns(const struct word *word)
{
    return word_is_among(word, " = += -= *= /= %= &= |= ^= <<= >>= ");
}

enum meaning { MEANS_NOTHING, MEANS_NUMBER, MEANS_TYPE };

struct glossary {
    enum meaning (*look_up)(const void *context, const struct word *name, int64_t *number);
    const void *context;
};

/* The value of an expression of whole numbers, such as an #if has. Casts are passed over, and fractions are
 * rounded up. Gives false for anything else. */
bool words_evaluate(const struct word *first, const struct word *end, struct glossary glossary,
                    int64_t *value);

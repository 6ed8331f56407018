#include "job/token.h"

#include "base/mem.h"
#include "base/random.h"
#include "job/text.h"

#include <ctype.h>

enum { MACRO_BRACKET_POSITION = 4 }; /* # define NAME ( */

static bool is_no_break_space(const struct token *token, const char *at)
{
    return (uint8_t)*at >= 0x80 && !token->keeps_no_break_spaces && text_after(at, NO_BREAK_SPACE);
}

static bool is_word_byte(const struct token *token, const char *at)
{
    return (isalnum((uint8_t)*at) || *at == '_' || (uint8_t)*at >= 0x80) && !is_no_break_space(token, at);
}

/* The bytes of a backslash that joins two lines, with its line end; or 0. */
static size_t splice_length(const char *at)
{
    size_t blanks = *at == '\\' ? strspn(at + 1, " \t") : 0;
    return *at == '\\' && at[1 + blanks] == '\n' ? blanks + 2 : 0;
}

/* The bytes of one comment, splice or blank; or 0. */
static size_t gap_length(const struct token *token, const char *at)
{
    if (is_no_break_space(token, at))
        return strlen(NO_BREAK_SPACE);
    const char *end = at + 2;
    if (at[0] == '/' && at[1] == '*') {
        while (*end && !(end[0] == '*' && end[1] == '/'))
            end++;
        return (size_t)(end - at) + (*end ? 2 : 0);
    }
    if (at[0] == '/' && at[1] == '/') {
        while (*end && *end != '\n')
            end += splice_length(end) ? splice_length(end) : 1;
        return (size_t)(end - at);
    }
    return isspace((uint8_t)*at) ? 1 : splice_length(at);
}

static size_t token_length(const struct token *token, const char *at)
{
    size_t length = 1;
    if (*at == '"' || *at == '\'') {
        while (at[length] && at[length] != *at && at[length] != '\n')
            length += at[length] == '\\' && at[length + 1] ? 2 : 1;
        return length + (at[length] == *at);
    }
    if (isdigit((uint8_t)*at) || (*at == '.' && isdigit((uint8_t)at[1]))) {
        while (is_word_byte(token, at + length) || at[length] == '.' ||
               ((at[length] == '+' || at[length] == '-') && strchr("eEpP", at[length - 1])))
            length++;
        return length;
    }
    if (is_word_byte(token, at)) {
        while (is_word_byte(token, at + length))
            length++;
        return length;
    }
    if (at[1] == *at && strchr("<>+-&|#", *at))
        return (*at == '<' || *at == '>') && at[2] == '=' ? 3 : 2;
    return (at[1] == '=' && strchr("<>+-*/%&|^=!", *at)) || (*at == '-' && at[1] == '>') ? 2 : 1;
}

bool token_next(struct token *token)
{
    const char *at = token->text + token->length;
    bool starts_line = !token->length;
    token->spaced = false;
    for (size_t gap; (gap = gap_length(token, at)); at += gap) {
        starts_line |= *at == '\n';
        token->spaced = true;
    }
    if (!*at)
        return false;
    for (const char *passed = token->text; passed < at; passed++)
        token->line += *passed == '\n';
    token->directive = starts_line ? *at == '#' : token->directive ? token->directive + 1 : 0;
    token->text = at;
    token->length = token_length(token, at);
    token->is_word = is_word_byte(token, at) && !isdigit((uint8_t)*at);
    return true;
}

bool token_is(const struct token *token, const char *text)
{
    return token->length == strlen(text) && !memcmp(token->text, text, token->length);
}

uint64_t token_hash_source(const char *source)
{
    uint64_t hash = 0;
    bool defines = false;
    /* Stored identities count a no-break space. */
    for (struct token token = {.text = source, .keeps_no_break_spaces = true}; token_next(&token);) {
        defines = token.directive == 2 ? token_is(&token, "define") : defines;
        /* Two kinds of spacing have a meaning: the end of a directive, and `f(x)` against `f (x)` in one. */
        bool takes_arguments =
            defines && token.directive == MACRO_BRACKET_POSITION && token_is(&token, "(") && !token.spaced;
        uint64_t place = 2 * (uint64_t)token.directive + takes_arguments;
        hash = hash_pair(hash, hash_bytes(token.text, token.length) + place);
    }
    return hash;
}

/* Splits OpenCL C into tokens, leaving out comments and spacing. It does not expand macros, and never
 * fails: what is malformed is the compiler's to report. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct token {
    const char *text; /* points into the source */
    size_t length;
    int64_t line;               /* from 0 */
    bool is_word;               /* an identifier or a keyword */
    bool spaced;                /* space or a comment comes before it */
    size_t directive;           /* its position in a preprocessor line, where the # is 1; 0 outside one */
    bool keeps_no_break_spaces; /* as parts of words; otherwise they are spacing */
};

/* Start with `(struct token){source}`. Returns false at the end. */
bool token_next(struct token *token);
bool token_is(const struct token *token, const char *text);
/* Equal for two sources that differ only in comments and spacing. Stored names depend on it. */
uint64_t token_hash_source(const char *source);

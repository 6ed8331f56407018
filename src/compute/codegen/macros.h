/* C's preprocessor, for a user's kernel. The engine must see each index and division that a macro makes, and
 * OpenCL has no call that gives the preprocessed text. Only the kernel's own macros are expanded. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "compute/codegen/words.h"
#include "job/job.h"

/* The words' texts live in the pool. The caller frees the list, also after an error. */
bool macros_expand(const struct job *job, struct pool *pool, word_list *words, struct error *error);

/* What macros.c and directives.c share. */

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

struct condition {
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
    VEC(struct condition) conditions;
    VEC(struct pending) pending;
    int64_t made, depth;
};

__attribute__((format(printf, 3, 4))) void macros_fail(struct preprocessor *preprocessor, int32_t line,
                                                       const char *format, ...);
/* Appends the expansion of just these words. */
void macros_expand_words(struct preprocessor *preprocessor, const struct word *words, size_t count,
                         word_list *out);
/* The words as one text. */
const char *macros_spell(const struct word *words, size_t count, struct pool *pool);
/* Follows the directives up to the source's next word that counts. Gives false at the end. */
bool directives_read(struct preprocessor *preprocessor, struct word *word);

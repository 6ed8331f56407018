/* C's preprocessor, for a user's kernel. The engine must see each index and division that a macro makes, and
 * OpenCL has no call that gives the preprocessed text. Only the kernel's own macros are expanded. */
#pragma once

#include "base/error.h"
#include "job/job.h"
#include "job/words.h"

/* The words' texts live in the pool. The caller frees the list, also after an error. */
bool macros_expand(const struct job *job, struct pool *pool, word_list *words, struct error *error);

/* The changes that the engine makes to a user's kernel, which macros cannot make. No line moves. */
#pragma once

#include "compute/codegen/functions.h"
#include "job/job.h"

#include <stdio.h>

/* What the kernel mentions, and so what must be compiled and tested with it. */
struct usage {
    struct functions functions;
    bool f64;
    bool hides_comparisons; /* a choice, not a finding: see GN_LATE_ZERO in kernels/language.cl */
};

/* With `own_functions`, exp and its like are the engine's; without, none counts as used. */
struct usage rewrite_usage(const struct job *job, bool own_functions);
/* Makes 0.1 and M_PI `real`, asks for loops of a known length to be unrolled, and checks the index in
 * NEXT(f)[q]. */
void rewrite_kernel(const struct job *job, const struct usage *usage, FILE *out);

/* The changes that the engine makes to a user's kernel, which macros cannot make. No line moves. */
#pragma once

#include "base/error.h"
#include "compute/codegen/functions.h"
#include "job/job.h"

struct rewrite_options {
    bool own_functions;     /* exp and its like are the engine's */
    bool fixes_params;      /* all are compiled in, and not only those that the compiler had better know */
    bool hides_comparisons; /* see GN_LATE_ZERO in kernels/language.cl */
    bool forbids_division;  /* of floats, which the device would not round correctly */
};

#define REWRITE_DIVISION_MARK "gn_inexact_division"

struct rewritten {
    const char *text;
    const char *warnings; /* as a compiler would give them */
    struct functions functions;
    bool has_f64;
    bool forbids_division;    /* the compiler will then fail, with REWRITE_DIVISION_MARK, if it finds one */
    const char *inexact_call; /* with that, a function that divides or takes a root; NULL for none */
    const bool
        *fixed_params; /* the others are read as the kernel runs, so that a new value needs no new program */
    bool has_free_params;
};

/* Expands the kernel's macros, makes 0.1 and M_PI `real`, asks for short loops to be unrolled, gives each
 * variable a first value, and checks each index and each division. All of it lives in the pool. */
bool rewrite_kernel(const struct job *job, struct rewrite_options options, struct pool *pool,
                    struct rewritten *rewritten, struct error *error);

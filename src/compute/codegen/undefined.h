/* With exact maths, gives one result to the operations that C leaves to the device; see kernels/undefined.cl.
 * All of these come once the operands have been followed, and do nothing where nothing is needed. */
#pragma once

#include "compute/codegen/operand.h"

/* A run of additions or of multiplications, which is written as a list of variables. As nested macros, a long
 * sum would pass the compiler's limit on brackets. */
struct chain {
    struct word *first, *last, *sign;
    int links;
};

/* Returns whether the operation wraps round, and so has joined the chain. */
bool undefined_link(struct syntax *syntax, struct chain *chain, struct operand left, struct word *sign,
                    struct operand right, enum context context);
void undefined_end_chain(struct syntax *syntax, struct chain *chain);
void undefined_negate(struct syntax *syntax, struct word *sign, struct operand operand, enum context context);
/* For a value that is converted to the type of `example`, an expression that is never evaluated; NULL for
 * none. */
void undefined_fit(struct syntax *syntax, const char *example, struct operand value, enum context context);
/* Likewise, if the type's traits make that worth while. */
const char *undefined_example(struct syntax *syntax, struct traits traits, const char *type);
/* `sign` is `=`, `+=`, `++` or their like. With `++` and `--`, the value is 1 and has no words. `division`
 * is the check that a `/=` or `%=` needs, or NULL. */
void undefined_assign(struct syntax *syntax, struct operand target, struct word *sign, struct operand value,
                      const char *division, enum context context);
/* Of a built-in function, with its last argument. */
void undefined_call(struct syntax *syntax, struct word *name, struct operand last, enum context context);

/* Writes the checks of kernels/checks.cl around indices, pointers and divisions, once they have been
 * followed. */
#pragma once

#include "compute/codegen/operand.h"

/* `first` begins what is indexed, and `root` is the variable that it names, if it does. */
void checks_index(struct syntax *syntax, struct word *first, const struct symbol *root, struct word *open);
/* The field whose new value is indexed, as in NEXT(f)[q], or NULL. */
const struct symbol *checks_indexed_field(const struct syntax *syntax, const struct word *first,
                                          const struct word *open);
void checks_pointer(struct syntax *syntax, struct operand pointer, const struct word *use);
/* Of a built-in function, with its last argument. */
void checks_call(struct syntax *syntax, struct word *name, struct operand last);
/* The beginning of the macro that checks this `/`, `%`, `/=` or `%=`, up to its dividend; NULL if it needs
 * none. */
const char *checks_division(struct syntax *syntax, struct operand left, const struct word *sign,
                            struct operand right, enum context context);

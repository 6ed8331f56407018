/* Follows a kernel's expressions. Declarations and statements within them go back through the syntax's hooks.
 */
#pragma once

#include "compute/codegen/operand.h"

/* Up to a comma. If `example` is not NULL, the value or a list's items are converted to its type; see
 * undefined_fit. */
struct operand expression_follow_value(struct syntax *syntax, const char *example, struct traits traits,
                                       enum context context);
/* Up to a semicolon or a closing bracket. */
struct operand expression_follow(struct syntax *syntax, enum context context);
/* From an opening bracket to past its partner. */
void expression_follow_brackets(struct syntax *syntax, enum context context);

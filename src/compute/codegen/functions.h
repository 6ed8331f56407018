/* The engine's own maths functions in a job's program: which of them a kernel needs, and their text. */
#pragma once

#include "math_list.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Zeroed, it leaves every function to the device. */
struct functions {
    bool used[MATH_FUNCTION_COUNT];
};

struct gn_question;

/* Takes note of a name that the kernel has, if it is one of theirs. */
void functions_mention(struct functions *functions, const char *name);
bool functions_has(const char *name);
/* Whether a built-in function of this name may divide, or take a square root. */
bool functions_divides(const char *name);
const char *functions_name(enum math_function function);

/* Their definitions. They need GN_INLINE and GN_HAS_F64. */
void functions_write(const struct functions *functions, bool has_f64, FILE *out);
/* The kernel gn_answer, for the known-answer test. It follows the definitions. */
void functions_write_test(const struct functions *functions, FILE *out);
/* Macros that turn the built-ins' names into the engine's. They stand between its code and the user's. */
void functions_write_names(const struct functions *functions, FILE *out);

/* The bits that every device must give: those of the same text, compiled as C for this machine. */
uint64_t functions_answer(const struct gn_question *question);

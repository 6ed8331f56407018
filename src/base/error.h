/* An error is a message for the user and the exit code that it leads to.
 * A function that can fail takes one as its last argument, and returns false or NULL. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

enum exit_code {
    EXIT_DONE = 0,
    EXIT_JOB_FAILED = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_NO_GRID = 3,
    EXIT_INTERRUPTED = 130,
};

enum { ERROR_TEXT_BYTES = 4096 };

struct error {
    enum exit_code code;
    char text[ERROR_TEXT_BYTES]; /* what was wrong, where, and what to do; no final newline */
};

void error_format(struct error *error, enum exit_code code, const char *format, ...) PRINTF_LIKE(3, 4);
void error_format_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool error_false(void)
{
    return false;
}

/* Both give false, for `return error_set(...)`. They are macros so that the analyser can see that. */
#define error_set(...) (error_format(__VA_ARGS__), error_false())
/* Puts "PREFIX: " before the text. */
#define error_prefix(...) (error_format_prefix(__VA_ARGS__), error_false())

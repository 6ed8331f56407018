/* Standard error, shared by log lines and one progress bar. Any thread may call these. */
#pragma once

#include "base/error.h"

/* Prints one line, or several, above the bar. Control characters in it are shown as plain text. */
void console_say(const char *format, ...) PRINTF_LIKE(1, 2);
/* Prints "PROGRAM: TEXT", and returns the exit code, for `return console_fail(&error)` in main. */
int console_fail(const struct error *error);
/* On a terminal, redraws the bar. Elsewhere, prints a plain line now and then. */
void console_progress(double fraction, const char *text);
void console_progress_end(void);

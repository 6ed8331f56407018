/* Standard error, shared by log lines and one progress bar. Any thread may call these. */
#pragma once

#include "base/mem.h"

/* Prints one line, or several, above the bar. Control characters in it are shown as plain text. */
void console_say(const char *format, ...) PRINTF_LIKE(1, 2);
/* On a terminal, redraws the bar. Elsewhere, prints a plain line now and then. */
void console_progress(double fraction, const char *text);
void console_progress_end(void);

#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *error, enum exit_code code, const char *format, ...)
{
    char text[ERROR_TEXT_BYTES]; /* the arguments may point into the error itself */
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    error->code = code;
    memcpy(error->text, text, strlen(text) + 1);
}

void error_format_prefix(struct error *error, const char *format, ...)
{
    char prefix[ERROR_TEXT_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(prefix, sizeof prefix, format, args);
    va_end(args);
    error_format(error, error->code, "%s: %s", prefix, error->text);
}

#include "cli/plain.h"

#include "job/text.h"

#include <stdio.h>

enum { ESCAPE_BYTES = 4 };

static char *escape(const char *text, const char *kept)
{
    char *plain = mem_zeroed(strlen(text) + 1, ESCAPE_BYTES), *to = plain;
    while (*text) {
        size_t bytes = strchr(kept, *text) ? 1 : text_printable(text);
        if (bytes) {
            to = mempcpy(to, text, bytes);
            text += bytes;
        } else {
            to += snprintf(to, ESCAPE_BYTES + 1, "\\x%02x", (unsigned char)*text++);
        }
    }
    return plain;
}

char *plain_line(const char *text)
{
    return escape(text, "");
}

char *plain_lines(const char *text)
{
    return escape(text, "\n\t");
}

json_t *plain_json(const char *text)
{
    json_t *json = json_string(text);
    if (!json) {
        char *plain = plain_lines(text);
        json = json_string(plain);
        free(plain);
    }
    return json;
}

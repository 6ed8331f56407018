/* Makes text from users and peers harmless: valid UTF-8, with nothing that a terminal would obey. */
#pragma once

#include <jansson.h>

/* Control characters and bytes that are not UTF-8 become "\x1b" and so on. The caller frees the result. */
char *plain_line(const char *text);
/* The same, but newlines and tabs stay. */
char *plain_lines(const char *text);
/* A JSON string. Control characters stay, as JSON escapes them; text that is not UTF-8 is made plain. */
json_t *plain_json(const char *text);

/* Makes text from users and peers harmless: valid UTF-8, with nothing that a terminal would obey. */
#pragma once

/* Control characters and bytes that are not UTF-8 become "\x1b" and so on. The caller frees the result. */
char *plain_line(const char *text);
/* The same, but newlines and tabs stay. */
char *plain_lines(const char *text);

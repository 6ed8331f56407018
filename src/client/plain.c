#include "client/plain.h"

#include "base/mem.h"

#include <stdbool.h>
#include <stdio.h>

enum { ESCAPE_BYTES = 4 };

static bool is_printable(uint32_t code)
{
    bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    bool reorders_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool no_character = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff;
    return !control && !reorders_text && !no_character && code <= 0x10ffff;
}

/* The bytes of the printable character that starts here; 0 if none does. */
static size_t printable_bytes(const unsigned char *at)
{
    static const uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000};
    if (at[0] < 0x80)
        return is_printable(at[0]);
    if (at[0] < 0xc0 || at[0] >= 0xf8)
        return 0;
    size_t bytes = 2 + (size_t)(at[0] >= 0xe0) + (size_t)(at[0] >= 0xf0);
    uint32_t code = at[0] & (0x7fU >> bytes);
    for (size_t i = 1; i < bytes; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    return code >= least_code[bytes] && is_printable(code) ? bytes : 0;
}

static char *escape(const char *text, const char *kept)
{
    char *plain = mem_zeroed(strlen(text) + 1, ESCAPE_BYTES), *to = plain;
    while (*text) {
        size_t bytes = strchr(kept, *text) ? 1 : printable_bytes((const unsigned char *)text);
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
